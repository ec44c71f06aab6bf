"""The keys and values of the tokens already read, so that a new token costs one position's work."""

from collections.abc import Sequence

import torch
from torch import Tensor


class KVCache:
    """Room for `shape` = (rows, heads, capacity, head size) in each layer, allocated once.

    Every row has its own length, so rows need no padding and can be restarted one by one.
    """

    def __init__(self, layers: int, shape: tuple[int, int, int, int], like: Tensor) -> None:
        rows, heads, _, size = shape
        self.keys = like.new_zeros(layers, *shape)
        self.values = like.new_zeros(layers, *shape)
        self.last_key = like.new_zeros(layers, rows, heads, 1, size)  # before smearing
        self._recent_keys: dict[int, Tensor] = {}  # each layer's in the last pass, for `rewind`
        self.lengths = [0] * rows

    def advance(self, count: int) -> tuple[Tensor, Tensor | None]:
        """Claim `count` more places in each row.

        Returns their positions, (B, T), and what each may attend to, (B, 1, T, S). The mask is
        None when plain causal attention is right, which is faster.
        """
        device, starts = self.keys.device, set(self.lengths)
        positions = torch.tensor(self.lengths, device=device)[:, None]
        positions = positions + torch.arange(count, device=device)
        self.lengths = [length + count for length in self.lengths]
        self._slots = positions[:, None, :, None]
        if starts == {0} or (len(starts) == 1 and count == 1):
            return positions, None
        return positions, torch.arange(max(self.lengths), device=device) <= self._slots

    def append(self, layer: int, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        """Write a layer's keys and values to the places just claimed, and return all it holds."""
        slots, rows, seen = self._slots.expand_as(k), k.size(0), max(self.lengths)
        keys = self.keys[layer, :rows].scatter_(2, slots, k)
        values = self.values[layer, :rows].scatter_(2, slots, v)
        return keys[:, :, :seen], values[:, :, :seen]

    def previous_keys(self, layer: int, k: Tensor) -> Tensor:
        """For each new token, the key of the token before it. The newest waits for the next step."""
        carried = self.last_key[layer, : k.size(0)]
        keys = self._recent_keys[layer] = torch.cat([carried, k], dim=2)  # (B, H, 1 + T, K)
        carried.copy_(k[:, :, -1:])
        return keys[:, :, :-1]

    def rewind(self, counts: Sequence[int]) -> None:
        """Forget so many of the tokens that each row has just read.

        Their keys and values lie past the row's length, where nothing looks. The carried key has
        no length to shorten, so the right one must be put back.
        """
        self.lengths = [length - count for length, count in zip(self.lengths, counts, strict=True)]
        rows, places = list(range(len(counts))), [-1 - count for count in counts]
        for layer, keys in self._recent_keys.items():
            self.last_key[layer, : len(rows), :, 0] = keys[rows, :, places]

    def select(self, rows: Sequence[int]) -> None:
        """Keep these rows, in this order. A row may be named twice, as beams are."""
        seen = max(self.lengths, default=0)
        self.lengths = [self.lengths[row] for row in rows]
        if len(rows) > self.keys.size(1):
            stores = self.keys, self.values, self.last_key
            self.keys, self.values, self.last_key = (store[:, list(rows)] for store in stores)
        # Copying is slow, so copy only the filled part of the rows that move.
        elif targets := [target for target, row in enumerate(rows) if target != row]:
            sources = torch.tensor([rows[target] for target in targets], device=self.keys.device)
            for layer in (*self.keys, *self.values, *self.last_key):
                filled = layer[:, :, :seen]
                for target, moved in zip(targets, filled.index_select(0, sources), strict=True):
                    filled[target] = moved

    def add_rows(self, count: int) -> None:
        """Take back into use rows that `select` gave up. Each needs a `replace` before it is read."""
        self.lengths += [0] * count

    def replace(self, rows: Sequence[int], other: "KVCache") -> None:
        """Overwrite these rows with the rows of a cache of no greater capacity."""
        index, capacity = list(rows), other.keys.size(3)
        self.keys[:, index, :, :capacity] = other.keys
        self.values[:, index, :, :capacity] = other.values
        self.last_key[:, index] = other.last_key
        for row, length in zip(index, other.lengths, strict=True):
            self.lengths[row] = length
