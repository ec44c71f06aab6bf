"""The training loop: next-token prediction, with a checkpoint that an interrupted run resumes."""

import errno
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save as serialise
from torch import Tensor
from torch.nn import functional as F
from tqdm import trange

from derail.model.decoder import Decoder
from derail.model.storage import require_no_model, reserved
from derail.saving import save
from derail.training.muon import Muon

BATCH = 16
WARM_UP_STEPS = 20
DECAY_SHARE = 0.4
CHECKPOINT_EVERY = 100
START_AGAIN = "delete it or choose another output folder"


def learning_rate_factor(step: int, steps: int) -> float:
    """A short warm-up, a plateau, then a straight line down to zero."""
    return min((step + 1) / WARM_UP_STEPS, 1.0, (steps - step) / (DECAY_SHARE * steps))


def matmul_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has instructions for it. Elsewhere it is the slower choice."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


class Learner:
    """A decoder and its optimizers, which take a step on any batch and can be saved together."""

    def __init__(self, decoder: Decoder, checkpoint: Path) -> None:
        self.decoder, self.checkpoint = decoder, checkpoint
        self.device = decoder.tokens.device
        self.dtype = matmul_dtype(self.device)
        matrices = [p for p in decoder.blocks.parameters() if p.ndim == 2]
        others = [p for p in decoder.parameters() if not any(p is m for m in matrices)]
        self.optimizers = [
            Muon(matrices, lr=0.01, weight_decay=0.03, dtype=self.dtype),
            torch.optim.AdamW(others, lr=0.005, betas=(0.9, 0.95), weight_decay=0.0),
        ]

    def loss(self, batch: Tensor) -> Tensor:
        """The mean negative log probability of each token, given those before it in its row."""
        batch = batch.to(self.device, torch.long)
        with torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16):
            logits = self.decoder(batch[:, :-1])
        return F.cross_entropy(logits.float().flatten(0, 1), batch[:, 1:].flatten())

    def update(self, batch: Tensor, factor: float) -> float:
        """Take one step, at `factor` times the full learning rate. Returns the batch's loss."""
        loss = self.loss(batch)
        loss.backward()
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["lr"] = optimizer.defaults["lr"] * factor
            optimizer.step()
            optimizer.zero_grad()
        return loss.item()

    def write_checkpoint(self, about: dict[str, str]) -> None:
        tensors = dict(self.decoder.state_dict())
        for number, optimizer in enumerate(self.optimizers):
            for index, state in optimizer.state_dict()["state"].items():
                tensors |= {f"{number}/{index}/{name}": value for name, value in state.items()}
        save(self.checkpoint, serialise(tensors, {"format": "1", **about}))

    def restore(self, tensors: dict[str, Tensor]) -> None:
        self.decoder.load_state_dict({k: v for k, v in tensors.items() if "/" not in k})
        saved = [optimizer.state_dict() for optimizer in self.optimizers]
        for key, value in tensors.items():
            if "/" in key:
                number, index, name = key.split("/")
                saved[int(number)]["state"].setdefault(int(index), {})[name] = value
        for optimizer, state in zip(self.optimizers, saved, strict=True):
            optimizer.load_state_dict(state)


@contextmanager
def training_in(folder: Path) -> Iterator[None]:
    """Keep a folder for one run, from its first checkpoint to its saved model."""
    try:
        with reserved(folder):
            require_no_model(folder)
            yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        advice = "Free some space and train again: it goes on from its last checkpoint"
        raise OSError(f"the disk that holds {folder} is full. {advice}.") from error


def read_checkpoint(path: Path) -> tuple[dict[str, str], dict[str, Tensor]]:
    """What `write_checkpoint` was told, and the tensors for `restore`."""
    try:
        with safe_open(path, "pt") as file:
            # Copies, since Windows can neither replace nor delete a file that a tensor still maps.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
            return file.metadata() or {}, tensors
    except SafetensorError:
        raise ValueError(f"the checkpoint {path} is damaged: {START_AGAIN}") from None


class Trainer(Learner):
    """One pass over `rows`, (count, context + 1), in their order."""

    def __init__(self, decoder: Decoder, rows: Tensor, checkpoint: Path) -> None:
        super().__init__(decoder, checkpoint)
        self.batches = rows.split(BATCH)
        self.run = hashlib.sha256(repr(decoder.config).encode() + rows.numpy().data).hexdigest()

    def fit(self) -> None:
        start, steps = self.resume(), len(self.batches)
        with trange(start, steps, initial=start, total=steps, desc="Training", unit="step") as bar:
            for step in bar:
                bar.set_postfix(loss=f"{self.learn(step):.3f}", refresh=False)
                if (step + 1) % CHECKPOINT_EVERY == 0:
                    self.save(step + 1)

    def learn(self, step: int) -> float:
        return self.update(self.batches[step], learning_rate_factor(step, len(self.batches)))

    def save(self, step: int) -> None:
        self.write_checkpoint({"run": self.run, "step": str(step)})

    def resume(self) -> int:
        """Load the checkpoint, if there is one, and return the number of steps already taken."""
        if not self.checkpoint.exists():
            return 0
        about, tensors = read_checkpoint(self.checkpoint)
        if about.get("run") != self.run:
            raise ValueError(f"{self.checkpoint} is from a run with other settings: {START_AGAIN}")
        self.restore(tensors)
        return int(about["step"])
