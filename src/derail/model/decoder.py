"""A decoder-only transformer. The same class runs the bundled models and GPT-2.

Shapes: B rows, T new tokens, S tokens seen so far, D width, H heads, K = D / H, V vocabulary.
Read it from the top: attention, then a block, then the whole. Speed lives in other places:
`fused_attention` below, `cache.py`, and `linear.py`, whose `times(x, W)` is just x @ W.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from derail.model.cache import KVCache
from derail.model.cores import share_cores
from derail.model.linear import Linear, times

ROTATION_BASE = 1000  # the slowest pair that turns is about so many times slower than the fastest


@dataclass(frozen=True)
class DecoderConfig:
    vocab_size: int
    context_length: int
    layers: int
    heads: int
    width: int
    rotary: bool = True  # False: one learned vector for each position, as in GPT-2
    smeared_keys: bool = True
    tanh_gelu: bool = False  # GPT-2's approximation of the activation


@dataclass(frozen=True)
class Step:
    """What every layer needs to know about the tokens that are being read."""

    rotation: tuple[Tensor, Tensor] | None  # cosines and sines, (B, 1, T, K / 2)
    mask: Tensor | None  # (B, 1, T, S), true where a token may look; None: causal
    cache: KVCache | None


def attention_weights(q: Tensor, k: Tensor, mask: Tensor | None = None) -> Tensor:
    """softmax(QKᵀ / √K): how much each new token looks at each token so far, (B, H, T, S)."""
    scores = q @ k.transpose(-2, -1) / math.sqrt(q.size(-1))
    if mask is None:  # a token sees itself and those before it
        T, S = scores.shape[-2:]
        mask = torch.ones(T, S, dtype=torch.bool, device=q.device).tril(diagonal=S - T)
    return scores.masked_fill(~mask, -math.inf).softmax(dim=-1)


def plain_attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> Tensor:
    """softmax(QKᵀ / √K) V: each token's weighted mean of the values, (B, H, T, K)."""
    return attention_weights(q, k, mask) @ v


def fused_attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> Tensor:
    """The same as `plain_attention`, in one call that never stores the (T, S) weights."""
    causal = mask is None and q.size(2) > 1  # a single new token may see everything
    return F.scaled_dot_product_attention(q, k, v, mask, is_causal=causal)


def rotation_angles(config: DecoderConfig) -> Tensor:
    """(context, K / 2): how far each pair of a head's numbers is turned at each position."""
    pairs = config.width // config.heads // 2
    speed = ROTATION_BASE ** -torch.linspace(0, 2, pairs, device="cpu")
    speed[pairs // 2 :] = 0  # half of the pairs do not turn, and match on content alone
    position = torch.arange(config.context_length, device="cpu")
    return position[:, None] * speed


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Turn each pair (a, b) as a point in the plane (Su et al. 2021).

    A query and a key are turned by their positions, so their product depends on their distance.
    """
    a, b = x.chunk(2, dim=-1)  # number i is paired with number i + K / 2
    return torch.cat([a * cos - b * sin, a * sin + b * cos], dim=-1)


class Attention(nn.Module):
    def __init__(self, config: DecoderConfig, layer: int) -> None:
        super().__init__()
        self.layer, self.heads = layer, config.heads
        self.qkv = Linear(config.width, 3 * config.width, std=config.width**-0.5)
        self.out = Linear(config.width, config.width, std=0.0)
        self.smear = (
            nn.Parameter(torch.linspace(-3, 3, config.heads)) if config.smeared_keys else None
        )

    def forward(self, x: Tensor, step: Step) -> Tensor:
        q, k, v = self.project(x, step)
        if step.cache is not None:
            k, v = step.cache.append(self.layer, k, v)  # with the earlier tokens', (B, H, S, K)
        y = fused_attention(q, k, v, step.mask)  # (B, H, T, K)
        return self.out(y.transpose(1, 2).flatten(2))  # the heads side by side, (B, T, D)

    def project(self, x: Tensor, step: Step) -> tuple[Tensor, Tensor, Tensor]:
        """The queries, keys and values of the new tokens, each (B, H, T, K)."""
        B, T, _ = x.shape
        qkv = self.qkv(x).view(B, T, 3, self.heads, -1)  # (B, T, 3, H, K)
        q, k, v = qkv.transpose(1, 3).unbind(dim=2)
        if self.smear is not None:
            # Each head blends a token's key with that of the token before it. One layer can then
            # find "what followed this token last time" (Olsson et al. 2022).
            share = self.smear.sigmoid().view(-1, 1, 1)  # from 0 to 1, for each head
            k = k + share * (self.previous_keys(k, step.cache) - k)
        if step.rotation is not None:
            both = torch.stack([q, k])  # so that it takes half as many calls to torch
            q, k = rotate(both, *step.rotation).unbind()
        return q.to(v.dtype), k.to(v.dtype), v  # training may run in a shorter number format

    def previous_keys(self, k: Tensor, cache: KVCache | None) -> Tensor:
        """For each new token, the key of the token before it. The very first has zeros."""
        if cache is not None:
            return cache.previous_keys(self.layer, k)
        return torch.cat([torch.zeros_like(k[:, :, :1]), k[:, :, :-1]], dim=2)


class Block(nn.Module):
    def __init__(self, config: DecoderConfig, layer: int) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(config.width)
        self.attention = Attention(config, layer)
        self.mlp_norm = nn.LayerNorm(config.width)
        self.up = Linear(config.width, 4 * config.width, std=config.width**-0.5)
        self.gelu = nn.GELU("tanh" if config.tanh_gelu else "none")
        self.down = Linear(4 * config.width, config.width, std=0.0)

    def forward(self, x: Tensor, step: Step) -> Tensor:
        x = x + self.attention(self.attention_norm(x), step)  # tokens read one another
        return x + self.down(self.gelu(self.up(self.mlp_norm(x))))  # each works on its own


class Decoder(nn.Module):
    cos: Tensor
    sin: Tensor

    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        self.config = config
        # One (D, V) matrix turns tokens into vectors, and vectors back into scores for tokens.
        self.tokens = nn.Parameter(torch.empty(config.width, config.vocab_size).normal_(std=0.04))
        if not config.rotary:
            self.positions = nn.Parameter(torch.zeros(config.context_length, config.width))
        self.blocks = nn.ModuleList(Block(config, layer) for layer in range(config.layers))
        self.norm = nn.LayerNorm(config.width)
        angles = rotation_angles(config)
        self.register_buffer("cos", angles.cos(), persistent=False)
        self.register_buffer("sin", angles.sin(), persistent=False)

    def forward(self, ids: Tensor, cache: KVCache | None = None) -> Tensor:
        """After each token, a score for every token that could come next: logits, (B, T, V)."""
        return times(self.hidden(ids, cache), self.tokens)

    def hidden(self, ids: Tensor, cache: KVCache | None = None) -> Tensor:
        """Read (B, T) token ids, after whatever the cache holds. Returns (B, T, D)."""
        share_cores()  # with any other notebook that is running
        if cache is None:
            positions, mask = torch.arange(ids.size(1), device=ids.device)[None], None  # (1, T)
        else:
            positions, mask = cache.advance(ids.size(1))  # (B, T)
        x = F.embedding(ids, self.tokens.T)  # each token's vector, (B, T, D)
        rotation = None
        if self.config.rotary:
            places = positions[:, None]  # the same for every head
            rotation = self.cos[places], self.sin[places]
        else:
            x = x + self.positions[positions]
        step = Step(rotation, mask, cache)
        for block in self.blocks:
            x = block(x, step)
        return self.norm(x)

    def new_cache(self, rows: int, capacity: int) -> KVCache:
        c = self.config
        return KVCache(c.layers, (rows, c.heads, capacity, c.width // c.heads), like=self.tokens)
