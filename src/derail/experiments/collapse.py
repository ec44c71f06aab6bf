"""How does a server's text change as an answer grows long?"""

import torch
from torch.nn.functional import cross_entropy

from derail.decoding.results import Generation
from derail.detection.cycles import final_cycle
from derail.experiments.faults import Deployment

STRETCH = 128  # tokens that are measured together


@torch.no_grad()
def loss_by_stretch(server: Deployment, ids: list[int]) -> list[float]:
    """Feed a text through the server's cache, as if it were writing it. In nats a token."""
    engine, losses = server.lm, []
    cache = engine.new_cache(1, engine.context_length)
    for start in range(0, len(ids) - STRETCH, STRETCH):
        if cache.lengths[0] + STRETCH > engine.context_length:  # the window slides, as in decoding
            engine.prefill(cache, {0: ids[start - engine.context_length // 2 : start]})
        given, following = ids[start : start + STRETCH], ids[start + 1 : start + STRETCH + 1]
        losses.append(cross_entropy(engine.read(cache, [given])[0], torch.tensor(following)).item())
    return losses


def stretches(generation: Generation) -> list[str]:
    texts = [token.text for token in generation.tokens]
    return ["".join(texts[start : start + STRETCH]) for start in range(0, len(texts), STRETCH)]


def has_looped(generation: Generation, length: int) -> bool:
    """Whether the text was in an exact loop at the end of any stretch of its first so many tokens."""
    ids = generation.token_ids
    return any(final_cycle(ids[:end]) for end in range(STRETCH, length + 1, STRETCH))
