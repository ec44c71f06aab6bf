"""The cure challenge: tune the loops out of a model, in few steps and for a limited loss.

The model and its optimiser stay with the marker. A student's loss is made from log probabilities,
so only its gradient with respect to those has to be sent.
"""

import base64
import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from derail.challenges.calling import Entrant, Failed, Remote, Service, in_this_process
from derail.challenges.services import Allowance, bundled, continued, generator_from, require_rows
from derail.challenges.tasks import (
    Build,
    Contest,
    OwnCase,
    Scored,
    brief,
    is_close,
    require,
    rng_for,
    scored_or_failed,
)
from derail.data.almanac import Fact, almanac
from derail.data.text import held_out
from derail.experiments.facts import quiz
from derail.experiments.repeats import repeat_curve, short_sentences
from derail.experiments.text_statistics import ngrams, seq_rep
from derail.model.native import NativeModel
from derail.training.on_policy import Descent
from derail.training.tuning import blend
from derail.validation import require_number

STEPS, TOKENS_A_STEP, WRITES = 48, 640, 8  # the budgets
MOST_ROWS, LONGEST_ROW = 32, 128
PROMPTS, OPENING, LENGTH = 160, 8, 96  # in the test
LOSS_LIMIT = 0.15  # nats a token, which is about 5%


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


def _with_tuner(function: Callable[..., object], workshop: Remote, *arguments: object) -> None:
    with torch.enable_grad():
        function(Tuner(workshop), *arguments)


@cache
def human_rows() -> Tensor:
    """(rows, 64): human text that the model has never seen."""
    rows = [bundled().encode(paragraph)[:64] for paragraph in held_out()]
    return torch.tensor([row for row in rows if len(row) == 64])


# Build


def _differentiated(loss: Callable[..., Tensor], probs: list[list[float]], *rest: object) -> object:
    logprobs = torch.tensor(probs).log().requires_grad_()
    value = loss(logprobs, *rest)
    return [value, torch.autograd.grad(value, logprobs)[0].flatten()]


def _ditto(
    work: Entrant, probs: list[list[float]], period: int, decay: float
) -> tuple[Any, list[Any]]:
    found = work.call("ditto_loss", probs, period, decay, through=_differentiated)
    require(
        isinstance(found, list) and len(found) == 2 and isinstance(found[1], list), "No gradient."
    )
    return found[0], found[1]


def _ditto_is(
    work: Entrant, probs: list[list[float]], period: int, decay: float, *each: float
) -> None:
    found, _ = _ditto(work, probs, period, decay)
    expected = -sum(map(math.log, each)) / len(each)
    require(
        is_close(found, expected, 1e-4),
        f"For the logs of {probs}, period {period} and decay {decay}, expected {expected:.4f}, "
        f"and got {brief(found)}.",
    )


def _one_token(work: Entrant, _: random.Random) -> None:
    """A token is compared with the one in the copy before, whether it is above its aim or below."""
    _ditto_is(work, [[0.4, 0.9]], 1, 0.5, 1 - 0.7)
    _ditto_is(work, [[0.8, 0.1]], 1, 0.25, 1 - 0.1)


def _whole_rows(work: Entrant, _: random.Random) -> None:
    """It is the mean over every row and every token after the first copy, even in a last part."""
    probs = [[0.2, 0.4, 0.5, 0.6, 0.9], [0.6, 0.8, 0.3, 0.1, 0.35]]
    _ditto_is(work, probs, 2, 0.5, 0.6, 0.6, 0.35, 1, 0.7, 0.8)


def _aim_is_fixed(work: Entrant, _: random.Random) -> None:
    """No gradient flows into the aim, and the gradient stays finite at a probability of 1."""
    _, (aim, token) = _ditto(work, [[0.4, 0.9]], 1, 0.5)
    require(
        is_close(token, 3, 1e-3), f"The second token's gradient should be 3, and is {brief(token)}."
    )
    require(
        is_close(aim, 0, 1e-6), "The first copy has a gradient: the model could raise it instead."
    )
    value, gradient = _ditto(work, [[1e-30, 1]], 1, 0.5)
    require(all(is_close(x, 0, 1e9) for x in (value, *gradient)), "It is not finite at p = 1.")


def _tune(work: Entrant, rng: random.Random, steps: int) -> tuple[Workshop, list[list[int]]]:
    lm, workshop = bundled(), Workshop(steps)
    sentences = [lm.encode(s) for s in short_sentences(lm, 12, seed=rng.getrandbits(64))]
    work.call("ditto_tune", workshop, sentences, human_rows(), steps, 0.004, through=_with_tuner)
    return workshop, sentences


def _schedule(work: Entrant, rng: random.Random) -> None:
    """It takes every step, at a rate that falls in a straight line from `rate` towards zero."""
    rates, expected = _tune(work, rng, 4)[0].rates, [0.004, 0.003, 0.002, 0.001]
    require(
        len(rates) == 4 and np.allclose(rates, expected),
        f"Expected {expected}, and got {brief(rates)}.",
    )


def _rows(work: Entrant, rng: random.Random) -> None:
    """Each step reads the next sentence five times after end-of-text, and the next two human rows."""
    workshop, sentences = _tune(work, rng, 3)
    expected = [[bundled().eos_id, *5 * sentence] for sentence in sentences[:3]]
    expected += human_rows()[:6].tolist()
    lacking = [row for row in expected if row not in workshop.rows]
    require(not lacking, f"It never read {brief(bundled().decode(lacking[0] if lacking else []))}.")


def _works(work: Entrant, rng: random.Random) -> None:
    """In 12 steps it cuts the copying of other sentences by a fifth, for under 0.2 nats of loss."""
    tuned, lm = _tune(work, rng, 12)[0].model, bundled()
    others = short_sentences(lm, 8, seed=rng.getrandbits(64))
    before, after = (copying(model, others, 5) for model in (lm, tuned))
    require(
        after < 0.8 * before,
        f"A fifth copy's probability went from {before:.2f} to {after:.2f}. "
        "Does place t of `now` score token t + 1?",
    )
    rise = loss_rise(tuned, human_rows()[-8:])
    require(rise < 0.2, f"The loss rose by {rise:.2f}.")


def copying(model: NativeModel, sentences: list[str], copy: int = 2) -> float:
    return float(np.mean([repeat_curve(model, s, copy).token_prob[-1] for s in sentences]))


# Compete


@cache
def _private_text(key: str) -> Tensor:
    """What the untuned model writes at T = 1. Nobody can have trained on it.

    It is as long as the test's texts, so that no change can hide beyond its end.
    """
    rng = random.Random(f"{key}/cure")
    starts = [row[:3] for row in rng.sample(human_rows().tolist(), PROMPTS)]
    written = continued(bundled(), starts, OPENING + LENGTH - 3, 1, generator_from(rng))
    return torch.tensor([start + text for start, text in zip(starts, written, strict=True)])


@torch.no_grad()
def loss_rise(model: NativeModel, rows: Tensor) -> float:
    """In nats a token, if the untuned model's probabilities are the truth: a KL divergence."""
    each = []
    for part in rows.split(8):
        before, now = (m.forward(part).log_softmax(dim=2) for m in (bundled(), model))
        each.append((before.exp() * (before - now)).sum(dim=2))
    return torch.cat(each).mean().nan_to_num(math.inf).item()


def moved_back(model: NativeModel, rows: Tensor, rise: float) -> NativeModel:
    """Towards the untuned model, until it is within the limit. The loss goes as distance squared."""
    for _ in range(8):
        model = blend(bundled(), model, max(0.99 * (LOSS_LIMIT / rise) ** 0.5, 0.2))
        if (rise := loss_rise(model, rows)) <= LOSS_LIMIT:
            return model
    return bundled()


_cured: WeakKeyDictionary[Entrant, NativeModel | Failed] = WeakKeyDictionary()


def cured_by(work: Entrant) -> NativeModel:
    """The model that a student's `cure` makes. Two tasks need it, and it is made once."""
    if work not in _cured:
        workshop = Workshop()
        try:
            work.call("cure", workshop, human_rows(), through=_with_tuner)
            workshop.model.network.requires_grad_(False)
            _cured[work] = workshop.model
        except Failed as failure:
            _cured[work] = failure
    if isinstance(found := _cured[work], Failed):
        raise found
    return found


def tuned_by(cure: Callable[..., object]) -> NativeModel:
    """The model that a function makes, to experiment on. It is not yet held to the limit."""
    try:
        return cured_by(in_this_process({"cure": cure}))
    except Failed as failure:
        raise ValueError(f"the cure did not run. {failure}") from None


def greedy_texts(model: NativeModel, prompts: list[list[int]]) -> list[list[int]]:
    """96 tokens after each prompt, as in the contest: end-of-text is never written."""
    return continued(model, prompts, LENGTH, 0, torch.Generator())


def _test_cure(work: Entrant, key: str) -> Iterator[Scored]:
    tuned, text, lm = cured_by(work), _private_text(key), bundled()
    rise = loss_rise(tuned, text)
    model = tuned if rise <= LOSS_LIMIT else moved_back(tuned, text, rise)
    moved = "" if model is tuned else ", so the model was moved back"
    note = f"[The loss rose by {rise:.3f}{moved}.] "
    prompts = text[:, :OPENING].tolist()
    written = greedy_texts(model, prompts)
    for prompt, ids, other in zip(prompts, written, [written[-1], *written], strict=False):
        # Without the other text's, one stock paragraph would do for all.
        fresh = ngrams(ids, 4).keys() - ngrams(other, 4).keys()
        yield Scored(
            100 * len(fresh) / (LENGTH - 3), f"{note}{lm.decode(prompt)} |{lm.decode(ids)}"
        )


def _play(work: Entrant, key: str) -> list[Scored]:
    return scored_or_failed(_test_cure(work, key), PROMPTS)


# Your own case


@dataclass(frozen=True)
class CureCase:
    sentences: list[str]
    facts: list[Fact]
    prompts: list[list[int]]


def own_case(name: str) -> CureCase:
    rng, lm = rng_for(name), bundled()
    sentences = short_sentences(lm, 12, seed=rng.getrandbits(64))
    facts = rng.sample([fact for fact in almanac() if fact.exposures], 40)
    return CureCase(
        sentences, facts, [row[:OPENING] for row in rng.sample(human_rows().tolist(), 48)]
    )


def _figures(name: str, work: Entrant) -> Iterator[float]:
    case = own_case(name)
    yield sum(math.log(repeat_curve(bundled(), s, 2).copy_prob[1]) for s in case.sentences)
    try:
        model = cured_by(work)
    except Failed as failure:
        raise Failed(f"The other figures need your `cure`, which did not run. {failure}") from None
    yield copying(model, case.sentences)
    yield sum(answer.correct for answer in quiz(model, case.facts))
    yield float(np.mean([seq_rep(ids) for ids in greedy_texts(model, case.prompts)]))


TOLERANCES = {"untuned_logprob": 0.02, "copying": 0.08, "facts": 4, "repeats": 0.1}
RUNGS = {"default": 20, "baseline": 46, "strong": 55}
TASKS = (
    Build("ditto_loss", 12, (_one_token, _whole_rows, _aim_is_fixed)),
    Build("ditto_tune", 16, (_schedule, _rows, _works)),
    OwnCase("cure_figures", 12, TOLERANCES, _figures),
    Contest("cure", 30, "percent of 4-grams that are new", RUNGS, _play),
)
