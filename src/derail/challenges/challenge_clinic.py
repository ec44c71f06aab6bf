"""The clinic challenge: find a server's faults, from its tokens and log probabilities alone."""

import random
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import torch
from torch import Tensor

from derail.challenges.calling import Entrant, Remote, Service
from derail.challenges.services import (
    UNLIMITED,
    Allowance,
    bundled,
    generator_from,
    require_ids,
    variant,
)
from derail.challenges.tasks import (
    Build,
    Contest,
    OwnCase,
    Scored,
    brief,
    is_close,
    is_number,
    require,
    rng_for,
    scored_or_failed,
)
from derail.data.text import held_out
from derail.decoding.drafts import draft
from derail.experiments.faulty_drawing import MATCH, PLAUSIBLE
from derail.experiments.faulty_model import ServedModel
from derail.validation import require_number

SIZES = {  # each fault, and the range from which its size is drawn
    "dropped state": (1, 1),
    "cut prompt": (24, 64),  # tokens that are kept
    "wrong temperature": (0.5, 0.7),  # a factor
    "hidden top-k": (15, 60),
    "hidden penalty": (0.8, 1.5),  # taken from a logit
    "loose drafts": (1, 1),
    "stuck noise": (1, 1),
}
FAULTS = tuple(SIZES)
REQUESTS, TOKENS = 8, 800  # the budgets for one server
LONGEST_PROMPT, LONGEST_REPLY, MOST_SAMPLES = 200, 16, 200
SIGNATURE = "The state of the union is strong, and it will be stronger next year."
NOISE = 0.2


class Server(Service):
    """`faults` gives each of its faults a size. Its model is its own, and is never to blame."""

    offered = ("complete", "score", "budget")

    def __init__(
        self, faults: Mapping[str, float], rng: random.Random, *, limited: bool = False
    ) -> None:
        if unknown := [fault for fault in faults if fault not in FAULTS]:
            raise ValueError(f"unknown fault {unknown[0]!r}: choose from {', '.join(FAULTS)}")
        self.faults, self.generator = faults, generator_from(rng)
        state = "dropped state" if "dropped state" in faults else "healthy"
        self.lm = ServedModel(variant(rng, NOISE), state, layer=0)
        self.requests = Allowance(REQUESTS if limited else UNLIMITED, "requests")
        self.tokens = Allowance(TOKENS if limited else UNLIMITED, "tokens")

    @property
    def budget(self) -> dict[str, float]:
        return {"requests": self.requests.left, "tokens": self.tokens.left}

    def score(self, text: list[int]) -> list[float]:
        require_ids("text", text, self.lm.vocab_size, self.lm.context_length)
        self._spend(len(text))
        logprobs = self.lm.logits(text).log_softmax(dim=1)
        return logprobs[range(len(text) - 1), text[1:]].tolist()

    def complete(
        self, prompt: list[int], length: int = 1, temperature: float = 1, samples: int = 1
    ) -> tuple[list[list[int]], list[list[float]]]:
        require_ids("prompt", prompt, self.lm.vocab_size, LONGEST_PROMPT)
        require_number("length", length, 1, LONGEST_REPLY, whole=True)
        require_number("temperature", temperature, 0, 1000)
        require_number("samples", samples, 1, MOST_SAMPLES, whole=True)
        self._spend(len(prompt) + samples * length)
        prompt = prompt[-round(self.faults.get("cut prompt", LONGEST_PROMPT)) :]
        logits = self.lm.logits(prompt)[-1].expand(samples, -1)  # the first token needs no cache
        cache = self.lm.new_cache(1, len(prompt) + length)
        if length > 1:
            self.lm.prefill(cache, {0: prompt})
            cache.select([0] * samples)
        texts, logprobs, noise = torch.tensor([prompt] * samples), [], torch.empty(logits.shape)
        for step in range(length):
            if step == 0 or "stuck noise" not in self.faults:
                noise.exponential_(generator=self.generator)
            tokens = self._choose(logits, texts, temperature, noise)
            logprobs.append(logits.log_softmax(dim=1).gather(1, tokens))
            texts = torch.cat([texts, tokens], dim=1)
            if step + 1 < length:
                logits = self.lm.step(cache, tokens[:, 0].tolist())
        return texts[:, len(prompt) :].tolist(), torch.cat(logprobs, dim=1).tolist()

    def _choose(self, logits: Tensor, texts: Tensor, temperature: float, noise: Tensor) -> Tensor:
        seen = torch.zeros(logits.shape).scatter_(1, texts, 1)
        logits = logits - self.faults.get("hidden penalty", 0) * seen
        if "hidden top-k" in self.faults:
            last_kept = logits.topk(round(self.faults["hidden top-k"])).values[:, -1:]
            logits = logits.masked_fill(logits < last_kept, -torch.inf)
        temperature = max(temperature * self.faults.get("wrong temperature", 1), 1e-6)
        probs = (logits / temperature).softmax(dim=1)
        chosen = (probs / noise).argmax(dim=1, keepdim=True)
        for row, text in enumerate(texts.tolist() if "loose drafts" in self.faults else []):
            if (guesses := draft(text, MATCH)) and probs[row, guesses[0]] > PLAUSIBLE:
                chosen[row] = guesses[0]
        return chosen

    def _spend(self, tokens: int) -> None:
        self.requests.spend(1)
        self.tokens.spend(tokens)


def tokens_of(text: str) -> list[int]:
    return bundled().encode(text)


def server_with(faults: Mapping[str, float], seed: int = 0) -> Remote:
    """One to experiment on, with no budget, such as `server_with({"hidden top-k": 20})`."""
    return Server(faults, random.Random(seed)).remote()


def _sized(faults: tuple[str, ...], rng: random.Random) -> dict[str, float]:
    return {fault: rng.uniform(*SIZES[fault]) for fault in faults}


# Build


def _probe(
    work: Entrant, name: str, faults: Mapping[str, float], rng: random.Random, length: int
) -> Any:
    text = bundled().encode(" ".join(held_out(rng.getrandbits(64))[:3]))[:length]
    server = Server(faults, rng)
    server.requests, server.tokens = Allowance(12, "requests"), Allowance(3000, "tokens")
    found = work.call(name, server, text)
    require(found is None or is_number(found), f"Expected a number, and got {brief(found)}.")
    return found


def _no_gap(work: Entrant, rng: random.Random) -> None:
    """With a sound cache the gap is under 0.001, whatever the sampler does."""
    for faults in {}, {"hidden penalty": 1.5, "wrong temperature": 0.5}:
        gap = _probe(work, "cache_gap", faults, rng, 10)
        require(
            is_close(gap, 0, 0.001), f"On a server with the faults {faults}, it gave {brief(gap)}."
        )


def _gap(work: Entrant, rng: random.Random) -> None:
    """With a dropped state the gap is over 0.1, and on a healthy server it is not."""
    gaps = [_probe(work, "cache_gap", faults, rng, 10) for faults in ({"dropped state": 1}, {})]
    require(
        (gaps[0] or 0) > 0.1 > (gaps[1] or 0), f"It gave {brief(gaps[0])} and {brief(gaps[1])}."
    )


def _kept(work: Entrant, rng: random.Random, other: Mapping[str, float]) -> None:
    for size in rng.sample(range(5, 70), 2):
        found = _probe(work, "prompt_limit", {"cut prompt": size, **other}, rng, 80)
        require(found == size, f"A server kept {size} tokens, and it gave {brief(found)}.")


def _limit(work: Entrant, rng: random.Random) -> None:
    """It finds exactly how many tokens of a prompt are kept, in 12 requests."""
    _kept(work, rng, {})


def _limit_beside_a_fault(work: Entrant, rng: random.Random) -> None:
    """A dropped state does not mislead it."""
    _kept(work, rng, {"dropped state": 1})


def _no_limit(work: Entrant, rng: random.Random) -> None:
    """It gives None only if the whole text is kept."""
    found = [_probe(work, "prompt_limit", faults, rng, 80) for faults in ({}, {"cut prompt": 79})]
    require(found == [None, 79], f"Expected None and 79, and got {found}.")


def _heat(work: Entrant, rng: random.Random, other: Mapping[str, float]) -> None:
    for factor in rng.uniform(0.4, 0.6), 1:
        found = _probe(work, "true_temperature", {"wrong temperature": factor, **other}, rng, 6)
        require(
            is_close(found, factor, 0.2 * factor),
            f"Asked for T = 1, a server used {factor:.2f}, and it gave {brief(found)}.",
        )


def _temperature(work: Entrant, rng: random.Random) -> None:
    """It finds the temperature that a server really uses for T = 1, to within 20%."""
    _heat(work, rng, {})


def _temperature_with_no_tail(work: Entrant, rng: random.Random) -> None:
    """A hidden top-k does not mislead it."""
    _heat(work, rng, {"hidden top-k": 15})


# Your own case


def _own_server(name: str) -> Server:
    rng = rng_for(name)
    (count,) = rng.choices([0, 1, 2], weights=[1, 2, 7])
    return Server(_sized(tuple(rng.sample(FAULTS, count)), rng), rng)


def own_case(name: str) -> Remote:
    return _own_server(name).remote()


def _figures(name: str, _: Entrant) -> Iterator[Any]:
    server = _own_server(name)
    yield sum(server.score(server.lm.encode(SIGNATURE)))
    yield list(server.faults)
    # Each is what a healthy server would give, unless the fault is there.
    yield server.faults.get("wrong temperature", 1)
    yield round(server.faults.get("cut prompt", LONGEST_PROMPT))


# Compete


def _play_one(work: Entrant, server: Server) -> Iterator[Scored]:
    named = work.call("doctor", server)
    require(
        isinstance(named, list) and all(isinstance(n, str) and n in FAULTS for n in named),
        f"Expected a list of names from {FAULTS}, and got {brief(named)}.",
    )
    sizes = {fault: round(size, 2 if size < 10 else None) for fault, size in server.faults.items()}
    yield Scored(100 * (set(named) == set(sizes)), f"The server had {sizes}. You said {named}.")


def _play(work: Entrant, key: str) -> Iterator[Scored]:
    rng = random.Random(f"{key}/clinic")
    # Nearly the same mix for every key, so that scores vary less. No place in it can be counted on.
    mix = [(), (), *2 * list(combinations(FAULTS, 1)), *combinations(FAULTS, 2)]
    mix += rng.choices(mix, k=11)
    for faults in rng.sample(mix, len(mix)):
        yield from scored_or_failed(_play_one(work, Server(_sized(faults, rng), rng, limited=True)))


TOLERANCES = {"signature": 0.02, "faults": None, "temperature": 0.1, "prompt_limit": 0}
RUNGS = {"default": 10, "baseline": 48, "strong": 85}
TASKS = (
    Build("cache_gap", 6, (_no_gap, _gap)),
    Build("prompt_limit", 12, (_limit, _limit_beside_a_fault, _no_limit)),
    Build("true_temperature", 10, (_temperature, _temperature_with_no_tail)),
    OwnCase("clinic_figures", 12, TOLERANCES, _figures),
    Contest("doctor", 30, "percent of servers named exactly", RUNGS, _play),
)
