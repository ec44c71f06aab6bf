"""The sampler challenge: a decoding loop, the temperatures that work, and the best healthy text."""

import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from derail.challenges.calling import Entrant, Remote, Service
from derail.challenges.services import (
    UNLIMITED,
    Allowance,
    bundled,
    continued,
    generator_from,
    is_ids,
    require_ids,
    require_rows,
    special_ids,
    variant,
)
from derail.challenges.tasks import (
    Build,
    Contest,
    OwnCase,
    Scored,
    brief,
    require,
    rng_for,
    scored_or_failed,
)
from derail.data.text import corpus_words, openings, words
from derail.experiments.repeats import repeat_curve, short_sentences
from derail.experiments.text_statistics import seq_rep
from derail.experiments.yardstick import real_word_share
from derail.model.native import NativeModel

CASES, LENGTH, BUDGET = 32, 48, 400  # prompts; and for each, tokens to write and tokens to read
FEWEST_WORDS, MOST_REPEATED_PAIRS = 24, 2
NOISE = 0.2
COMMON, SHUNNED = 400, 0.25  # past so many tokens, this share of those that begin a word
MOST_ROWS = 512
CONTEST_ROOM = 128  # rows, and tokens in each, so that no entry can fill the grader's memory


def _require_one_each(tokens: list[int], rows: int) -> None:
    if len(tokens) != rows:
        raise ValueError(f"`step` needs a token for each of the {rows} rows, and got {len(tokens)}")


class MeteredModel(Service):
    """A model and its cache. Each token that it reads, in any row, costs one from the budget."""

    offered = ("start", "step", "keep", "budget")

    def __init__(
        self, lm: NativeModel, budget: float = UNLIMITED, bias: Tensor | float = 0
    ) -> None:
        self.lm, self.tokens, self.bias = lm, Allowance(budget, "tokens"), bias
        self.cache = lm.new_cache(0, 0)
        self.most_rows = MOST_ROWS if budget == UNLIMITED else CONTEST_ROOM
        self.context = lm.context_length if budget == UNLIMITED else CONTEST_ROOM

    @property
    def budget(self) -> float:
        return self.tokens.left

    def start(self, prompts: list[list[int]]) -> Tensor:
        lm = self.lm
        require_rows("prompts", prompts, lm.vocab_size, self.context, self.most_rows)
        self.tokens.spend(sum(map(len, prompts)))
        self.cache = lm.new_cache(len(prompts), self.context)
        lm.prefill(self.cache, {row: prompt[:-1] for row, prompt in enumerate(prompts)})
        return lm.step(self.cache, [prompt[-1] for prompt in prompts]) + self.bias

    def step(self, tokens: list[int]) -> Tensor:
        require_ids("tokens", tokens, self.lm.vocab_size, MOST_ROWS)
        _require_one_each(tokens, rows=len(self.cache.lengths))
        if max(self.cache.lengths) >= self.context:
            raise ValueError(f"the context of {self.context} tokens is full")
        self.tokens.spend(len(tokens))
        return self.lm.step(self.cache, tokens) + self.bias

    def keep(self, rows: list[int]) -> None:
        require_ids("rows", rows, len(self.cache.lengths), self.most_rows)
        self.cache.select(rows)


# Build


class LookUp(MeteredModel):
    """A stand-in whose logits are looked up, by a row's sum. So every token of the row matters."""

    def __init__(self, logits: Tensor) -> None:
        self.logits, self.tokens, self.sums = logits, Allowance(10**5, "tokens"), list[int]()

    def start(self, prompts: list[list[int]]) -> Tensor:
        require_rows("prompts", prompts, self.logits.size(1), 100, MOST_ROWS)
        self.tokens.spend(sum(map(len, prompts)))
        self.sums = [sum(prompt) % len(self.logits) for prompt in prompts]
        return self.logits[self.sums]

    def step(self, tokens: list[int]) -> Tensor:
        require_ids("tokens", tokens, self.logits.size(1), MOST_ROWS)
        _require_one_each(tokens, rows=len(self.sums))
        self.tokens.spend(len(tokens))
        self.sums = [(a + b) % len(self.logits) for a, b in zip(self.sums, tokens, strict=True)]
        return self.logits[self.sums]

    def keep(self, rows: list[int]) -> None:
        require_ids("rows", rows, len(self.sums), MOST_ROWS)
        self.sums = [self.sums[row] for row in rows]

    def best_path(self, prompt: list[int], length: int) -> list[int]:
        path = list(prompt)
        for _ in range(length):
            path.append(int(self.logits[sum(path) % len(self.logits)].argmax()))
        return path[len(prompt) :]


NEVER = 99  # a stop token that no table has


def _decode(
    work: Entrant,
    model: LookUp,
    prompts: list[list[int]],
    length: int,
    *,
    temperature: float = 0,
    top_p: float = 1,
    stop: int = NEVER,
    seed: int = 0,
) -> list[list[int]]:
    rows = work.call("decode_batch", model, prompts, length, temperature, top_p, stop, seed)
    is_shaped = isinstance(rows, list) and len(rows) == len(prompts)
    require(
        is_shaped and all(is_ids(row, NEVER) for row in rows),
        f"Expected a list of tokens for each of {len(prompts)} prompts, and got {brief(rows)}.",
    )
    return list(rows)


def _random_table(rng: random.Random) -> tuple[LookUp, list[list[int]]]:
    table = LookUp(3 * torch.randn(53, 12, generator=generator_from(rng)))
    return table, [rng.choices(range(12), k=rng.randint(1, 5)) for _ in range(24)]


def _same(prompts: list[list[int]], found: list[list[int]], expected: list[list[int]]) -> None:
    for prompt, yours, right in zip(prompts, found, expected, strict=True):
        require(
            yours == right, f"For the prompt {prompt}, expected {right}, and got {brief(yours)}."
        )


def _greedy(work: Entrant, rng: random.Random) -> None:
    """At temperature 0, each row gets its most probable tokens, and not its prompt."""
    table, prompts = _random_table(rng)
    _same(prompts, _decode(work, table, prompts, 6), [table.best_path(p, 6) for p in prompts])


def _stopping(work: Entrant, rng: random.Random) -> tuple[LookUp, list[list[int]], list[list[int]]]:
    table, prompts = _random_table(rng)
    paths = [table.best_path(prompt, 10) for prompt in prompts]
    stop = Counter(token for path in paths for token in set(path)).most_common(3)[-1][0]
    expected = [path[: path.index(stop)] if stop in path else path for path in paths]
    _same(prompts, _decode(work, table, prompts, 10, stop=stop), expected)
    return table, prompts, expected


def _stops(work: Entrant, rng: random.Random) -> None:
    """A row ends at the stop token, which is left out, while the others go on."""
    _stopping(work, rng)


def _wastes_nothing(work: Entrant, rng: random.Random) -> None:
    """The model reads no token twice, none for a row that has ended, and none after the last."""
    table, prompts, texts = _stopping(work, rng)
    needed = sum(map(len, prompts)) + sum(min(len(text), 9) for text in texts)
    spent = table.tokens.size - table.budget
    require(spent <= needed, f"It read {spent} tokens, where {needed} are enough.")


def _draws(
    work: Entrant, rng: random.Random, probs: list[float], shares: list[float], **how: Any
) -> None:
    order = rng.sample(range(len(probs)), len(probs))  # so that the best token is not the first
    table = LookUp(torch.tensor([[probs[token] for token in order]]).log() + 5)
    rows = _decode(work, table, [[0]] * 500, 8, seed=rng.randrange(1000), **how)
    counts = Counter(token for row in rows for token in row)
    found = [counts[order.index(token)] / 4000 for token in range(len(probs))]
    require(
        all(abs(a - b) < (0.035 if b else 1e-9) for a, b in zip(found, shares, strict=True)),
        f"From the probabilities {probs} with {how}, expected the shares {shares}, and got {found}.",
    )


def _temperature(work: Entrant, rng: random.Random) -> None:
    """Tokens are drawn from softmax(logits / temperature)."""
    _draws(work, rng, [0.6, 0.3, 0.1], [0.783, 0.196, 0.022], temperature=0.5)
    _draws(work, rng, [0.6, 0.3, 0.1], [0.473, 0.334, 0.193], temperature=2)


def _top_p(work: Entrant, rng: random.Random) -> None:
    """Top-p keeps the fewest best tokens whose probability is at least p, after the temperature."""
    _draws(work, rng, [0.5, 0.3, 0.2], [0.625, 0.375, 0], temperature=1, top_p=0.6)
    _draws(work, rng, [0.6, 0.3, 0.1], [1, 0, 0], temperature=0.5, top_p=0.7)


def _extremes(work: Entrant, rng: random.Random) -> None:
    """A tiny temperature, or a top-p of 0, gives the most probable token."""
    _draws(work, rng, [0.5, 0.3, 0.2], [1, 0, 0], temperature=1e-38)
    _draws(work, rng, [0.5, 0.3, 0.2], [1, 0, 0], temperature=1, top_p=0)


def _seeds(work: Entrant, rng: random.Random) -> None:
    """A seed gives the same texts again. Rows, steps and other seeds get other random numbers."""
    table = LookUp(torch.zeros(1, 12))
    first, again, other = (
        _decode(work, table, [[0]] * 2, 12, temperature=1, seed=s) for s in (1, 1, 2)
    )
    require(first == again, "The same seed gave other texts.")
    require(first != other, "Another seed gave the same texts.")
    require(first[0] != first[1], "Two rows got the same text.")
    require(len(set(first[0])) > 1, "Every step got the same token.")


# Your own case


@dataclass(frozen=True)
class SamplerCase:
    lm: NativeModel
    model: Remote  # as `decode_batch` takes it. It never writes a special token.
    prompts: list[list[int]]
    phrase: list[int]


def own_case(name: str) -> SamplerCase:
    rng = rng_for(name)
    lm = variant(rng, noise=0.1, sharpness=rng.uniform(0.7, 1.5))
    prompts = [lm.encode(text) for text in openings(24, seed=rng.randrange(10**6))]
    phrases = map(lm.encode, short_sentences(lm, 20, seed=rng.randrange(10**6)))
    phrase = max(phrases, key=lambda ids: repeat_curve(lm, ids).tipping_point or 0)
    bias = torch.zeros(lm.vocab_size)
    bias[special_ids()] = -1000
    return SamplerCase(lm, MeteredModel(lm, bias=bias).remote(), prompts, phrase)


def _crossing(case: SamplerCase, temperatures: list[float], measure: Any, level: float) -> float:
    """Where a measure of the texts, which falls as the temperature rises, passes this level."""
    heat = torch.tensor(temperatures).repeat_interleave(len(case.prompts))[:, None]
    texts = continued(case.lm, case.prompts * len(temperatures), 64, heat, torch.Generator())
    means = np.reshape([measure(text) for text in texts], (len(temperatures), -1)).mean(axis=1)
    return float(np.interp(-level, np.maximum.accumulate(-means), temperatures))


def _real_share(ids: list[int]) -> float:
    return real_word_share(text_of(ids))


def _figures(name: str, _: Entrant) -> Iterator[float]:
    case = own_case(name)
    curve = repeat_curve(case.lm, case.phrase)
    yield math.log(curve.copy_prob[0])
    yield curve.tipping_point or 0
    scale = float(case.lm.network.norm.weight.norm() / bundled().network.norm.weight.norm())
    yield _crossing(case, [scale * t for t in (0.4, 0.55, 0.7, 0.85)], seq_rep, 0.2)
    yield _crossing(case, [scale * t for t in (1.0, 1.25, 1.5, 1.75)], _real_share, 0.8)


# Compete


def text_of(ids: Sequence[int]) -> str:
    return bundled().decode(ids)


def flaw(ids: Sequence[int]) -> str:
    """Why a text is not healthy, or nothing if it is."""
    if set(ids) & set(special_ids()):
        return "it holds a special token, such as end-of-text"
    found = words(text_of(ids))
    pairs = list(pairwise(found))
    if (repeats := len(pairs) - len(set(pairs))) > MOST_REPEATED_PAIRS:
        return f"{repeats} of its pairs of words repeat an earlier pair"
    if len(unknown := [word for word in found[1:-1] if word not in corpus_words()]) > 1:
        return f"these are not real words: {', '.join(unknown)}"
    if seq_rep(list(ids), n=3):  # digits and signs are no words, and must not serve as padding
        return "a run of three tokens comes twice"
    return f"it has only {len(found)} words" if len(found) < FEWEST_WORDS else ""


def private_model(rng: random.Random) -> MeteredModel:
    """It shuns some words, and each prompt has its own. So no stock text is probable for all."""
    lm = variant(rng, NOISE)
    bias = torch.zeros(lm.vocab_size)
    starts = [n for n in range(COMMON, lm.vocab_size) if str(lm.tokenizer.id_to_token(n))[0] == "Ġ"]
    bias[rng.sample(starts, int(SHUNNED * len(starts)))] = -20
    return MeteredModel(lm, BUDGET, bias)


def practice_model(seed: int = 0) -> Remote:
    """One like the contest's, with a fresh budget, on which to step through a function."""
    return private_model(random.Random(seed)).remote()


def _play_one(work: Entrant, model: MeteredModel, prompt: list[int]) -> Iterator[Scored]:
    lm, ids = model.lm, work.call("best_text", model, prompt)
    require(
        is_ids(ids, lm.vocab_size) and len(ids) == LENGTH,
        f"Expected a list of {LENGTH} tokens, without the prompt, and got {brief(ids)}.",
    )
    logits = lm.logits(prompt + ids)[len(prompt) - 1 : -1] + model.bias
    logprobs = logits.log_softmax(dim=1)[range(LENGTH), ids]
    text = f"{lm.decode(prompt)} |{lm.decode(ids)}"
    if reason := flaw(ids):
        yield Scored(0, f"Not healthy, as {reason}: {text}")
    else:
        yield Scored(100 * logprobs.mean().exp().item(), text)


def _play(work: Entrant, key: str) -> Iterator[Scored]:
    rng = random.Random(f"{key}/sampler")
    for prompt in openings(CASES, seed=rng.getrandbits(64)):
        yield from scored_or_failed(_play_one(work, private_model(rng), bundled().encode(prompt)))


PROPERTIES = _greedy, _stops, _wastes_nothing, _temperature, _top_p, _extremes, _seeds
TOLERANCES = {"phrase_logprob": 0.02, "tipping_point": 0, "coolest": 0.12, "hottest": 0.12}
RUNGS = {"default": 4, "baseline": 19, "strong": 31}
TASKS = (
    Build("decode_batch", 28, PROPERTIES),
    OwnCase("sampler_figures", 12, TOLERANCES, _figures),
    Contest("best_text", 30, "percent probability a token", RUNGS, _play),
)
