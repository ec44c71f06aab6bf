"""Running rows of unequal length through a transformers network as one batch.

Shorter rows are padded on the left. A mask hides the padding, and positions count only real tokens.
"""

import inspect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import CausalLMOutputWithPast

from derail.model.cores import share_cores

# Newer releases of transformers call every model's cache `cache`. Colab has an older one.
CACHE = "cache" if hasattr(CausalLMOutputWithPast, "cache") else "past_key_values"


class NoCache(ValueError):
    """The network returned nothing from which to go on."""


class Group:
    """Rows that started together, and so share one transformers cache."""

    def __init__(self, network: Any, texts: Sequence[Sequence[int]]) -> None:
        self.network = network
        self.memory: Any = None
        width = max(map(len, texts))
        self.mask = torch.tensor([[0] * (width - len(t)) + [1] * len(t) for t in texts])  # (B, T)
        self.logits = self._read([[0] * (width - len(t)) + list(t) for t in texts])  # (B, V)

    def step(self, places: list[int], tokens: Sequence[int]) -> None:
        """Keep the rows at these places, in this order, and give each one more token."""
        if places != list(range(len(self.mask))):
            self.memory.reorder_cache(torch.tensor(places, device=self.network.device))
        self.mask = nn.functional.pad(self.mask[places], (0, 1), value=1)
        self.logits = self._read([[token] for token in tokens])

    def _read(self, rows: list[list[int]]) -> Tensor:
        ids = torch.tensor(rows, device=self.network.device)
        mask = self.mask.to(ids.device)
        positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -ids.size(1) :]
        options = {"attention_mask": mask, "position_ids": positions, "logits_to_keep": 1}
        options = {name: value for name, value in options.items() if takes(self.network, name)}
        share_cores()
        output = self.network(ids, use_cache=True, **options, **{CACHE: self.memory})
        self.memory = output.get(CACHE)
        if self.memory is None:
            raise NoCache
        return output.logits[:, -1].cpu()


def takes(network: nn.Module, argument: str) -> bool:
    return argument in inspect.signature(network.forward).parameters


@dataclass
class PaddedRow:
    ids: tuple[int, ...] = ()
    group: Group | None = None  # None until it has been read
    place: int = 0  # in its group


class PaddedCache:
    """What each row has been given, and where the network's memory of that is."""

    def __init__(self, network: nn.Module, rows: int, context_length: int) -> None:
        self.network, self.context_length = network, context_length
        self.rows = [PaddedRow() for _ in range(rows)]

    def select(self, rows: Sequence[int]) -> None:
        self.rows = [replace(self.rows[row]) for row in rows]

    def add_rows(self, count: int) -> None:
        self.rows += [PaddedRow() for _ in range(count)]

    def step(self, tokens: Sequence[int]) -> Tensor:
        """Give each row one more token, and return the logits (B, V) for the one after."""
        running, unread = defaultdict(list), defaultdict(list)
        for row, token in zip(self.rows, tokens, strict=True):
            row.ids += (int(token),)
            # Padding takes room too, so a group can fill the context before its rows do.
            if row.group and row.group.mask.size(1) < self.context_length:
                running[row.group].append(row)
            else:  # a network that cannot be told the positions gets rows of one length only
                unread[0 if takes(self.network, "position_ids") else len(row.ids)].append(row)

        for group, rows in running.items():
            group.step([row.place for row in rows], [row.ids[-1] for row in rows])
            for place, row in enumerate(rows):
                row.place = place
        for rows in unread.values():
            texts = list(dict.fromkeys(row.ids for row in rows))  # one prompt is read only once
            group = Group(self.network, texts)
            for row in rows:
                row.group, row.place = group, texts.index(row.ids)
        return torch.stack([row.group.logits[row.place] for row in self.rows if row.group])
