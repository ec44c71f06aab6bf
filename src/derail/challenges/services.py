"""What the challenges' services share: a budget, checks of a request, and private models."""

import math
import random
from functools import cache
from typing import Any

import torch
from torch import Tensor

from derail.model.loading import load
from derail.model.native import NativeModel


class Allowance:
    def __init__(self, size: float, unit: str) -> None:
        self.size, self.left, self.unit = size, size, unit

    def spend(self, amount: int) -> None:
        """A request that does not fit is refused, and costs nothing."""
        if amount > self.left:
            raise ValueError(
                f"the budget of {self.size:,} {self.unit} is spent: "
                f"this needs {amount:,}, and {self.left:,} are left"
            )
        self.left -= amount


UNLIMITED = math.inf


def is_ids(value: Any, below: int) -> bool:
    return isinstance(value, list) and all(type(n) is int and 0 <= n < below for n in value)


def require_ids(name: str, value: Any, below: int, longest: int) -> None:
    if not (is_ids(value, below) and 0 < len(value) <= longest):
        raise ValueError(
            f"{name} must be a list of 1 to {longest} whole numbers, from 0 to {below - 1}"
        )


def require_rows(name: str, rows: Any, below: int, longest: int, most: int) -> None:
    if not (isinstance(rows, list) and 0 < len(rows) <= most):
        raise ValueError(f"{name} must be a list of 1 to {most:,} lists of tokens")
    for row in rows:
        require_ids(f"each of the {name}", row, below, longest)


def generator_from(rng: random.Random) -> torch.Generator:
    return torch.Generator().manual_seed(rng.getrandbits(63))


@cache
def bundled() -> NativeModel:
    """On the CPU, where the grader runs it."""
    lm = load(device="cpu")
    assert isinstance(lm, NativeModel)
    return lm


@cache
def special_ids() -> list[int]:
    """End-of-text and the chat tags."""
    return list(bundled().tokenizer.get_added_tokens_decoder())


def variant(rng: random.Random, noise: float, sharpness: float = 1) -> NativeModel:
    """The bundled model with noise in its tokens' vectors, and its logits multiplied by `sharpness`.

    Nobody else has it, so nothing about it can be worked out beforehand.
    """
    lm = bundled().copy("a variant")
    tokens, norm = lm.network.tokens, lm.network.norm
    tokens.add_(noise * tokens.std() * torch.randn(tokens.shape, generator=generator_from(rng)))
    norm.weight.mul_(sharpness)
    norm.bias.mul_(sharpness)
    return lm


@torch.no_grad()
def continued(
    lm: NativeModel,
    prompts: list[list[int]],
    tokens: int,
    temperature: float | Tensor,
    generator: torch.Generator,
) -> list[list[int]]:
    """So many more tokens for each prompt, in one paragraph: special tokens are never drawn."""
    cache = lm.new_cache(len(prompts), max(map(len, prompts)) + tokens)
    lm.prefill(cache, {row: prompt[:-1] for row, prompt in enumerate(prompts)})
    columns = [[prompt[-1] for prompt in prompts]]
    for _ in range(tokens):
        logits = lm.step(cache, columns[-1])
        logits[:, special_ids()] = -torch.inf
        if torch.as_tensor(temperature).any():
            logits -= temperature * torch.empty_like(logits).exponential_(generator=generator).log()
        columns.append(logits.argmax(dim=1).tolist())
    return [list(row) for row in zip(*columns[1:], strict=True)]
