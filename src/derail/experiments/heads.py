"""Which attention heads do the copying, and what happens without them?"""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor

from derail.model.decoder import Attention, Decoder, attention_weights
from derail.model.language_model import LanguageModel

Head = tuple[int, int]  # layer, head
INDUCTION_THRESHOLD = 0.2  # six times the score of a head that looks at all places equally


def attention_layers(lm: LanguageModel[Any]) -> list[Attention]:
    if not isinstance(lm.network, Decoder):
        raise ValueError(f"{lm.name} does not run on Derail's decoder, so its heads are hidden")
    return [module for module in lm.network.modules() if isinstance(module, Attention)]


def attention(lm: LanguageModel[Any], ids: list[int]) -> Tensor:
    """(layers, heads, T, T): how much each token, in a row, looks at each earlier one."""
    patterns = []

    def record(layer: Attention, inputs: tuple[Any, ...]) -> None:
        q, k, _ = layer.project(*inputs)
        patterns.append(attention_weights(q, k)[0].cpu())

    with ExitStack() as hooks:
        for layer in attention_layers(lm):
            hooks.enter_context(layer.register_forward_pre_hook(record))
        lm.logits(ids)
    return torch.stack(patterns)


def induction_scores(lm: LanguageModel[Any], seed: int = 0, trials: int = 32) -> Tensor:
    """(layers, heads): in random tokens that are said again, the weight on what came next before."""
    generator, weights = torch.Generator().manual_seed(seed), []
    for _ in range(trials):
        ids = torch.randperm(lm.vocab_size, generator=generator)[:20].tolist()
        weights.append(attention(lm, ids + ids[:10])[:, :, -1, 10])
    return torch.stack(weights).mean(dim=0)


@contextmanager
def switched_off(lm: LanguageModel[Any], heads: Iterable[Head]) -> Iterator[None]:
    """Inside this block, the output of these heads is zero."""

    def silence(head: int, count: int, _module: object, inputs: tuple[Tensor]) -> Tensor:
        y = inputs[0].clone()  # (B, T, D): the heads' outputs, side by side
        y.unflatten(-1, (count, -1))[..., head, :] = 0
        return y

    layers = attention_layers(lm)
    with ExitStack() as hooks:
        for layer, head in heads:
            if not (0 <= layer < len(layers) and 0 <= head < layers[layer].heads):
                raise ValueError(f"{lm.name} has no head {head} in layer {layer}")
            hook = partial(silence, head, layers[layer].heads)
            hooks.enter_context(layers[layer].out.register_forward_pre_hook(hook))
        yield
