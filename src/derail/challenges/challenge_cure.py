"""The cure challenge: tune the loops out of a model, in few steps and for a limited loss."""

import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from derail.challenges.calling import Entrant, Failed, Remote, in_this_process
from derail.challenges.services import bundled, continued, generator_from
from derail.challenges.tasks import (
    Build,
    Contest,
    OwnCase,
    Scored,
    brief,
    is_close,
    require,
    rng_for,
    scored_or_failed,
)
from derail.challenges.workshop import Tuner, Workshop
from derail.data.almanac import Fact, almanac
from derail.data.text import held_out
from derail.experiments.facts import quiz
from derail.experiments.repeats import repeat_curve, short_sentences
from derail.experiments.text_statistics import ngrams, seq_rep
from derail.model.native import NativeModel
from derail.training.tuning import blend

PROMPTS, OPENING, LENGTH = 160, 8, 96  # in the test
LOSS_LIMIT = 0.15  # nats a token, which is about 5%


def _with_tuner(function: Callable[..., object], workshop: Remote, *arguments: object) -> None:
    with torch.enable_grad():
        function(Tuner(workshop), *arguments)


@cache
def human_rows() -> Tensor:
    """(rows, 64): human text that the model has never seen."""
    rows = [bundled().encode(paragraph)[:64] for paragraph in held_out()]
    return torch.tensor([row for row in rows if len(row) == 64])


# Build


def _differentiated(loss: Callable[..., Tensor], probs: list[list[float]], *rest: object) -> object:
    logprobs = torch.tensor(probs).log().requires_grad_()
    value = loss(logprobs, *rest)
    return [value, torch.autograd.grad(value, logprobs)[0].flatten()]


def _ditto(
    work: Entrant, probs: list[list[float]], period: int, decay: float
) -> tuple[Any, list[Any]]:
    found = work.call("ditto_loss", probs, period, decay, through=_differentiated)
    require(
        isinstance(found, list) and len(found) == 2 and isinstance(found[1], list), "No gradient."
    )
    return found[0], found[1]


def _ditto_is(
    work: Entrant, probs: list[list[float]], period: int, decay: float, *each: float
) -> None:
    found, _ = _ditto(work, probs, period, decay)
    expected = -sum(map(math.log, each)) / len(each)
    require(
        is_close(found, expected, 1e-4),
        f"For the logs of {probs}, period {period} and decay {decay}, expected {expected:.4f}, "
        f"and got {brief(found)}.",
    )


def _one_token(work: Entrant, _: random.Random) -> None:
    """A token is compared with the one in the copy before, whether it is above its aim or below."""
    _ditto_is(work, [[0.4, 0.9]], 1, 0.5, 1 - 0.7)
    _ditto_is(work, [[0.8, 0.1]], 1, 0.25, 1 - 0.1)


def _whole_rows(work: Entrant, _: random.Random) -> None:
    """It is the mean over every row and every token after the first copy, even in a last part."""
    probs = [[0.2, 0.4, 0.5, 0.6, 0.9], [0.6, 0.8, 0.3, 0.1, 0.35]]
    _ditto_is(work, probs, 2, 0.5, 0.6, 0.6, 0.35, 1, 0.7, 0.8)


def _aim_is_fixed(work: Entrant, _: random.Random) -> None:
    """No gradient flows into the aim, and the gradient stays finite at a probability of 1."""
    _, (aim, token) = _ditto(work, [[0.4, 0.9]], 1, 0.5)
    require(
        is_close(token, 3, 1e-3), f"The second token's gradient should be 3, and is {brief(token)}."
    )
    require(
        is_close(aim, 0, 1e-6), "The first copy has a gradient: the model could raise it instead."
    )
    value, gradient = _ditto(work, [[1e-30, 1]], 1, 0.5)
    require(all(is_close(x, 0, 1e9) for x in (value, *gradient)), "It is not finite at p = 1.")


def _tune(work: Entrant, rng: random.Random, steps: int) -> tuple[Workshop, list[list[int]]]:
    lm, workshop = bundled(), Workshop(steps)
    sentences = [lm.encode(s) for s in short_sentences(lm, 12, seed=rng.getrandbits(64))]
    work.call("ditto_tune", workshop, sentences, human_rows(), steps, 0.004, through=_with_tuner)
    return workshop, sentences


def _schedule(work: Entrant, rng: random.Random) -> None:
    """It takes every step, at a rate that falls in a straight line from `rate` towards zero."""
    rates, expected = _tune(work, rng, 4)[0].rates, [0.004, 0.003, 0.002, 0.001]
    require(
        len(rates) == 4 and np.allclose(rates, expected),
        f"Expected {expected}, and got {brief(rates)}.",
    )


def _rows(work: Entrant, rng: random.Random) -> None:
    """Each step reads the next sentence five times after end-of-text, and the next two human rows."""
    workshop, sentences = _tune(work, rng, 3)
    expected = [[bundled().eos_id, *5 * sentence] for sentence in sentences[:3]]
    expected += human_rows()[:6].tolist()
    lacking = [row for row in expected if row not in workshop.rows]
    require(not lacking, f"It never read {brief(bundled().decode(lacking[0] if lacking else []))}.")


def _last_step(workshop: Workshop, row: list[int]) -> tuple[Tensor, Tensor]:
    """What the last step read for this row, and its loss's gradient for that: (T, V) each."""
    found = [(now, g) for ids, now, g in workshop.last_step if ids == row]  # it may be read twice
    require(bool(found), "Its last step did not read the rows that it should.")
    return found[0][0], torch.stack([gradient for _, gradient in found]).sum(dim=0)


def _pull_alike(now: Tensor, *gradients: Tensor) -> bool:
    """Equal losses may have different gradients for log probabilities, but not for the logits."""
    theirs, right = (g - now.exp() * g.sum(dim=1, keepdim=True) for g in gradients)
    return bool((theirs - right).norm() <= 0.01 * right.norm())


def _loss(work: Entrant, rng: random.Random) -> None:
    """A step's loss is your `ditto_loss` with a decay of 0.5, plus the divergence as it is given."""
    workshop, sentences = _tune(work, rng, 2)  # at the first step, nothing has diverged yet
    row = [bundled().eos_id, *5 * sentences[1]]
    now, gradient = _last_step(workshop, row)
    scored, right = (range(len(row) - 1), row[1:]), torch.zeros_like(now)
    _, each = _ditto(work, [now[scored].exp().tolist()], len(sentences[1]), 0.5)
    is_usable = len(each) == len(row) - 1 and all(is_close(x, 0, 1e9) for x in each)
    require(is_usable, "Your `ditto_loss` has no finite gradient for the copies.")
    right[scored] = torch.tensor(each, dtype=now.dtype)
    require(_pull_alike(now, gradient, right), "Check the copies' tokens, period and decay.")
    human = human_rows()[2:4]
    for row in human.tolist():
        right = -bundled().logits(row).softmax(dim=1) / human.numel()
        require(
            _pull_alike(*_last_step(workshop, row), right),
            "Is the divergence a mean over all the places, weighted by the untuned model?",
        )


def _works(work: Entrant, rng: random.Random) -> None:
    """In 12 steps it cuts the copying of other sentences by a fifth, for under 0.2 nats of loss."""
    tuned, lm = _tune(work, rng, 12)[0].model, bundled()
    others = short_sentences(lm, 8, seed=rng.getrandbits(64))
    before, after = (copying(model, others, 5) for model in (lm, tuned))
    require(
        after < 0.8 * before,
        f"A fifth copy's probability went from {before:.2f} to {after:.2f}. "
        "Does place t of `now` score token t + 1?",
    )
    rise = loss_rise(tuned, human_rows()[-8:])
    require(rise < 0.2, f"The loss rose by {rise:.2f}.")


def copying(model: NativeModel, sentences: list[str], copy: int = 2) -> float:
    return float(np.mean([repeat_curve(model, s, copy).token_prob[-1] for s in sentences]))


# Compete


@cache
def _private_text(key: str) -> Tensor:
    """What the untuned model writes at T = 1. Nobody can have trained on it.

    It is as long as the test's texts, so that no change can hide beyond its end.
    """
    rng = random.Random(f"{key}/cure")
    starts = [row[:3] for row in rng.sample(human_rows().tolist(), PROMPTS)]
    written = continued(bundled(), starts, OPENING + LENGTH - 3, 1, generator_from(rng))
    return torch.tensor([start + text for start, text in zip(starts, written, strict=True)])


@torch.no_grad()
def loss_rise(model: NativeModel, rows: Tensor) -> float:
    """In nats a token, if the untuned model's probabilities are the truth: a KL divergence."""
    each = []
    for part in rows.split(8):
        before, now = (m.forward(part).log_softmax(dim=2) for m in (bundled(), model))
        each.append((before.exp() * (before - now)).sum(dim=2))
    return torch.cat(each).mean().nan_to_num(math.inf).item()


def moved_back(model: NativeModel, rows: Tensor, rise: float) -> NativeModel:
    """Towards the untuned model, until it is within the limit. The loss goes as distance squared."""
    for _ in range(8):
        model = blend(bundled(), model, max(0.99 * (LOSS_LIMIT / rise) ** 0.5, 0.2))
        if (rise := loss_rise(model, rows)) <= LOSS_LIMIT:
            return model
    return bundled()


_cured: WeakKeyDictionary[Entrant, NativeModel | Failed] = WeakKeyDictionary()


def cured_by(work: Entrant) -> NativeModel:
    """The model that a student's `cure` makes. Two tasks need it, and it is made once."""
    if work not in _cured:
        workshop = Workshop()
        try:
            work.call("cure", workshop, human_rows(), through=_with_tuner)
            workshop.model.network.requires_grad_(False)
            _cured[work] = workshop.model
        except Failed as failure:
            _cured[work] = failure
    if isinstance(found := _cured[work], Failed):
        raise found
    return found


def tuned_by(cure: Callable[..., object]) -> NativeModel:
    """The model that a function makes, to experiment on. It is not yet held to the limit."""
    try:
        return cured_by(in_this_process({"cure": cure}))
    except Failed as failure:
        raise ValueError(f"the cure did not run. {failure}") from None


def greedy_texts(model: NativeModel, prompts: list[list[int]]) -> list[list[int]]:
    """96 tokens after each prompt, as in the contest: end-of-text is never written."""
    return continued(model, prompts, LENGTH, 0, torch.Generator())


def _test_cure(work: Entrant, key: str) -> Iterator[Scored]:
    tuned, text, lm = cured_by(work), _private_text(key), bundled()
    rise = loss_rise(tuned, text)
    model = tuned if rise <= LOSS_LIMIT else moved_back(tuned, text, rise)
    moved = "" if model is tuned else ", so the model was moved back"
    note = f"[The loss rose by {rise:.3f}{moved}.] "
    prompts = text[:, :OPENING].tolist()
    written = greedy_texts(model, prompts)
    for prompt, ids, other in zip(prompts, written, [written[-1], *written], strict=False):
        # Without the other text's, one stock paragraph would do for all.
        fresh = ngrams(ids, 4).keys() - ngrams(other, 4).keys()
        yield Scored(
            100 * len(fresh) / (LENGTH - 3), f"{note}{lm.decode(prompt)} |{lm.decode(ids)}"
        )


def _play(work: Entrant, key: str) -> list[Scored]:
    return scored_or_failed(_test_cure(work, key), PROMPTS)


# Your own case


@dataclass(frozen=True)
class CureCase:
    sentences: list[str]
    facts: list[Fact]
    prompts: list[list[int]]


def own_case(name: str) -> CureCase:
    rng, lm = rng_for(name), bundled()
    sentences = short_sentences(lm, 12, seed=rng.getrandbits(64))
    facts = rng.sample([fact for fact in almanac() if fact.exposures], 40)
    return CureCase(
        sentences, facts, [row[:OPENING] for row in rng.sample(human_rows().tolist(), 48)]
    )


def _figures(name: str, work: Entrant) -> Iterator[float]:
    case = own_case(name)
    yield sum(math.log(repeat_curve(bundled(), s, 2).copy_prob[1]) for s in case.sentences)
    try:
        model = cured_by(work)
    except Failed as failure:
        raise Failed(f"The other figures need your `cure`, which did not run. {failure}") from None
    yield copying(model, case.sentences)
    yield sum(answer.correct for answer in quiz(model, case.facts))
    yield float(np.mean([seq_rep(ids) for ids in greedy_texts(model, case.prompts)]))


TOLERANCES = {"untuned_logprob": 0.02, "copying": 0.08, "facts": 4, "repeats": 0.1}
RUNGS = {"default": 20, "baseline": 46, "strong": 55}
TASKS = (
    Build("ditto_loss", 12, (_one_token, _whole_rows, _aim_is_fixed)),
    Build("ditto_tune", 16, (_schedule, _rows, _loss, _works)),
    OwnCase("cure_figures", 12, TOLERANCES, _figures),
    Contest("cure", 30, "percent of 4-grams that are new", RUNGS, _play),
)
