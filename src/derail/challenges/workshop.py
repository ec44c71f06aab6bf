"""Where a student tunes a model that they cannot touch.

The model and its optimiser stay with the marker. A student's loss is made from log probabilities,
so only its gradient with respect to those has to be sent.
"""

import base64
from typing import Any

import numpy as np
import torch
from torch import Tensor

from derail.challenges.calling import Remote, Service
from derail.challenges.services import Allowance, bundled, continued, require_rows
from derail.training.on_policy import Descent
from derail.validation import require_number

STEPS, TOKENS_A_STEP, WRITES = 48, 640, 8  # the budgets
MOST_ROWS, LONGEST_ROW = 32, 128


class Workshop(Service):
    """The model that is being tuned."""

    offered = ("write", "read", "step", "budget")

    def __init__(self, steps: int = STEPS) -> None:
        self.model = bundled().copy("tuned")
        self.descent, self.generator = Descent(self.model), torch.Generator().manual_seed(0)
        self.steps, self.writes = Allowance(steps, "steps"), Allowance(WRITES, "writes")
        self.tokens, self.pending = Allowance(TOKENS_A_STEP, "tokens for one step"), list[Tensor]()
        self.rates: list[float] = []
        self.rows: list[list[int]] = []
        self.last_step: list[tuple[list[int], Tensor, Tensor]] = []  # row, `now` and gradient

    @property
    def budget(self) -> dict[str, float]:
        return {"steps": self.steps.left, "writes": self.writes.left, "tokens": self.tokens.left}

    def write(self, prompts: list[list[int]], length: int, temperature: float) -> list[list[int]]:
        require_rows("prompts", prompts, self.model.vocab_size, LONGEST_ROW - 1, MOST_ROWS)
        require_number("length", length, 1, LONGEST_ROW - max(map(len, prompts)), whole=True)
        require_number("temperature", temperature, 0, 10)
        self.writes.spend(1)
        written = continued(self.model, prompts, length, temperature, self.generator)
        return [prompt + text for prompt, text in zip(prompts, written, strict=True)]

    @torch.enable_grad()
    def read(self, rows: list[list[int]]) -> tuple[Tensor, Tensor]:
        require_rows("rows", rows, self.model.vocab_size, LONGEST_ROW, MOST_ROWS)
        if len({len(row) for row in rows}) > 1:
            raise ValueError("the rows of one `read` must all have the same length")
        self.steps.spend(0 if self.steps.left else 1)  # with no step left, nothing can be learned
        self.tokens.spend(len(rows) * len(rows[0]))
        ids = torch.tensor(rows)
        self.pending.append(self.model.forward(ids).log_softmax(dim=2))
        self.rows += rows
        return self.pending[-1].detach(), bundled().forward(ids).log_softmax(dim=2)

    def step(self, gradients: list[str], rate: float) -> None:
        require_number("rate", rate, 0, 0.1)
        flat = [torch.tensor(np.frombuffer(base64.b64decode(g), np.float32)) for g in gradients]
        if not all(gradient.isfinite().all() for gradient in flat):
            raise ValueError("the gradient is NaN or infinite: keep every logarithm finite")
        shaped = [gradient.view_as(read) for gradient, read in zip(flat, self.pending, strict=True)]
        self.steps.spend(1)
        torch.autograd.backward(self.pending, shaped)
        self.descent.step(rate)
        self.rates.append(rate)
        nows = [now for read in self.pending for now in read.detach()]
        row_gradients = [gradient for read in shaped for gradient in read]
        self.last_step = list(zip(self.rows[-len(nows) :], nows, row_gradients, strict=False))
        self.pending, self.tokens.left = [], TOKENS_A_STEP


class Tuner:
    """On the student's side: a `Workshop`, with ordinary tensors that have gradients."""

    def __init__(self, workshop: Remote) -> None:
        self._workshop, self._read = workshop, list[Tensor]()

    @property
    def budget(self) -> dict[str, float]:
        return dict(self._workshop.budget)

    def write(self, prompts: Any, length: int, temperature: float = 0) -> Tensor:
        """Each prompt, with so many more tokens from the model as it now is."""
        if len({len(prompt) for prompt in prompts}) > 1:
            raise ValueError("the prompts of one `write` must all have the same length")
        return torch.tensor(self._workshop.write(prompts, length, temperature))

    def read(self, rows: Any) -> tuple[Tensor, Tensor]:
        """Log probabilities of the token after each place, now and before tuning: (B, T, V)."""
        now, before = self._workshop.read(rows)
        self._read.append(now.requires_grad_())
        return now, before

    def step(self, loss: Tensor, rate: float) -> None:
        """Lower a loss that was made from what has been read since the last step."""
        if not (self._read and isinstance(loss, Tensor) and loss.requires_grad and loss.dim() == 0):
            raise ValueError("the loss must be a tensor of one number, made from what `read` gave")
        gradients = torch.autograd.grad(loss, self._read, materialize_grads=True)
        self._workshop.step(
            [base64.b64encode(g.numpy().tobytes()).decode() for g in gradients], rate
        )
        self._read = []
