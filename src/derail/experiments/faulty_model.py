"""A healthy model as a faulty server holds it: its weights, its cache and its positions."""

from dataclasses import replace

import torch
from torch import Tensor

from derail.model.cache import KVCache
from derail.model.decoder import Decoder, rotation_angles
from derail.model.linear import Linear
from derail.model.native import NativeModel

LONG_FAULTS = ("long window", "drifting rotation")  # they show only in a long answer
SHIFT = 60  # positions
LONGER = 16  # times the length that the model was trained on


class FaultyCache(KVCache):
    """It goes wrong only while decoding. A prompt is read through a sound cache, and copied in."""

    fault: str
    layer: int
    trained_length: int
    first_seen = 0  # no token looks further back than this place

    def advance(self, count: int) -> tuple[Tensor, Tensor | None]:
        positions, mask = super().advance(count)
        if self.fault == "wrong positions":  # as when a prompt's padding is counted
            positions = (positions + SHIFT) % self.trained_length
        if self.fault == "drifting rotation":  # its window rolls, which is no fault
            self.first_seen = max(min(self.lengths) - count - self.trained_length + 1, 0)
            seen = torch.arange(self.first_seen, max(self.lengths), device=positions.device)
            distance = positions[:, None, :, None] - seen
            mask = (distance >= 0) & (distance < self.trained_length)
        return positions, mask

    def append(self, layer: int, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        lost = self.fault == "corrupt cache" and layer == self.layer
        keys, values = super().append(layer, k, torch.zeros_like(v) if lost else v)
        return keys[:, :, self.first_seen :], values[:, :, self.first_seen :]

    def previous_keys(self, layer: int, k: Tensor) -> Tensor:
        before = super().previous_keys(layer, k)
        return torch.zeros_like(before) if self.fault == "dropped state" else before


def stretched(network: Decoder) -> Decoder:
    """The same weights, with room for more positions than they have ever met."""
    if not network.config.rotary:
        raise ValueError("only a model with rotary positions can run past its length")
    config = replace(network.config, context_length=LONGER * network.config.context_length)
    longer = Decoder(config).to(network.tokens).requires_grad_(False)
    longer.load_state_dict(network.state_dict())
    return longer


def turn_step_by_step(network: Decoder) -> None:
    """Make each position's rotation by turning the one before, with a step stored in 16 bits.

    The step is wrong by at most 0.3%, but position n has been through it n times.
    """
    angle = rotation_angles(network.config)[1]
    step = torch.complex(angle.cos().bfloat16().double(), angle.sin().bfloat16().double())
    turns = step ** torch.arange(network.config.context_length)[:, None]
    network.cos.copy_(turns.real)
    network.sin.copy_(turns.imag)


class ServedModel(NativeModel):
    def __init__(self, lm: NativeModel, fault: str, layer: int) -> None:
        network = stretched(lm.network) if fault in LONG_FAULTS else lm.copy(lm.name).network
        super().__init__("the deployed model", network, lm.tokenizer)
        self._fault, self._layer, self._trained_length = fault, layer, lm.context_length
        if fault == "drifting rotation":
            turn_step_by_step(network)
        if fault == "coarse numbers":
            for module in network.blocks[layer].modules():
                if isinstance(module, Linear):  # three bits, with one scale for the whole matrix
                    unit = module.weight.abs().max() / 3
                    module.weight.div_(unit).round_().mul_(unit)

    def new_cache(self, rows: int, capacity: int) -> KVCache:
        c = self.network.config
        shape = (rows, c.heads, capacity, c.width // c.heads)
        cache = FaultyCache(c.layers, shape, like=self.network.tokens)
        cache.fault, cache.layer = self._fault, self._layer
        cache.trained_length = self._trained_length
        return cache
