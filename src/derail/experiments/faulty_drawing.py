"""Engines that run a healthy model, and go wrong in how they draft or draw its tokens."""

from collections.abc import Sequence

import torch
from torch import Tensor

from derail.decoding.batch import Batch
from derail.decoding.drafts import draft
from derail.decoding.request import Request
from derail.decoding.speculation import DraftingBatch

MATCH = 2  # tokens that must have come before, for a draft: servers are often set up so
GUESSES = 3  # tokens in a draft
PLAUSIBLE = 0.01


class LooseDrafts(Batch):
    """To accept more drafts, it takes any that is not very improbable.

    Only that rule is imitated. Checking a token at a time gives the text that wider passes would.
    """

    def choose(self, requests: Sequence[Request], probs: Tensor) -> Tensor:
        chosen = super().choose(requests, probs)
        for row, request in enumerate(requests):
            guesses = draft(request.window, MATCH) if self.lm.rewinds else []
            if guesses and probs[row, guesses[0]] > PLAUSIBLE:
                chosen[row] = guesses[0]
        return chosen


class StaleDrafts(DraftingBatch):
    """It takes rejected tokens out of the cache, but still carries the last one's key."""

    def drafts(self) -> list[list[int]]:
        length = min(self.room(), GUESSES)
        return [draft(request.window, MATCH)[:length] for request in self.running]

    def forget(self, rejected: list[int], padding: list[int]) -> None:
        self.cache.rewind(padding)
        self.cache.lengths = [n - r for n, r in zip(self.cache.lengths, rejected, strict=True)]


class StuckNoise(Batch):
    """A GPU draws by a race: the token with the greatest probability / noise wins.

    That is exact if the noise is new at each step. Here the generator is seeded again every time.
    """

    def choose(self, requests: Sequence[Request], probs: Tensor) -> Tensor:
        noise = torch.empty_like(probs)
        for row, request in zip(noise, requests, strict=True):
            row.exponential_(generator=torch.Generator().manual_seed(request.seed % 2**64))
        return (probs / noise).argmax(dim=-1, keepdim=True)
