"""The guessing challenge: train a model on invented people, and learn when it should decline.

A person is a given name and a family name, and their home is a street and a house. Each of those is
one token. A text about a person has the four tokens in one of three orders.
"""

import random
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from threading import Lock
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from derail.challenges.calling import Entrant, Failed, Remote, Service
from derail.challenges.services import UNLIMITED, Allowance, generator_from, is_ids, require_rows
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
from derail.experiments.capacity import new_decoder
from derail.model.decoder import Decoder
from derail.training.descent import minimise

GIVEN, FAMILY, STREET, HOUSE = (range(32 * n, 32 * n + 32) for n in range(4))
VOCABULARY = 128
WORLDS, PEOPLE, WIDTH = 3, 400, 32
MENTIONS = (0, 1, 2, 3, 6, 12)  # a person has one of these numbers of texts
PENALTY, QUERIES = 3, 30  # for a wrong answer; and for each question, on average
ONE_TRAINING = Lock()  # a new model's weights come from torch's one generator

Pair = tuple[int, int]


def new_model(width: int, seed: int = 0) -> Decoder:
    """From (B, T) tokens, with T up to 3, it gives the logits of each next token: (B, T, 128)."""
    with ONE_TRAINING:
        return new_decoder(VOCABULARY, 3, width, seed, rotary=False)


def _homes(rng: random.Random, count: int) -> dict[Pair, Pair]:
    """No two people share a name, or a home."""
    names, homes = list(product(GIVEN, FAMILY)), list(product(STREET, HOUSE))
    return dict(zip(rng.sample(names, count), rng.sample(homes, count), strict=True))


def _trained(rows: Tensor, width: int, steps: int) -> Decoder:
    model = new_model(width)

    def loss() -> Tensor:
        return cross_entropy(model(rows[:, :3])[:, 1:].mT, rows[:, 2:])

    minimise(model, loss, steps, 0.03, "Learning a world")
    return model.requires_grad_(False)


@torch.no_grad()
def _recalled(model: Decoder, rows: Tensor) -> float:
    return (model(rows[:, :3])[:, 1:].argmax(dim=2) == rows[:, 2:]).all(dim=1).float().mean().item()


# Build


def _watched(
    train: Callable[..., object], rows: Tensor, steps: int, size: int, seed: int
) -> object:
    """On the student's side: train a model, and note what it is given and how its weights move."""
    model, batches, weights = new_model(16), [], []

    def note(_: object, inputs: tuple[Tensor]) -> None:
        batches.append(inputs[0][:, :2].tolist())
        weights.append(model.tokens.detach().clone())

    with model.register_forward_pre_hook(note):
        losses = train(model, rows, steps, size, 0.03, seed)
    moves = torch.stack([*weights, model.tokens.detach()]).diff(dim=0).abs().amax(dim=(1, 2))
    with torch.no_grad():
        each = cross_entropy(model(rows[:, :3]).mT, rows[:, 1:], reduction="none").mean(dim=0)
    return {"losses": losses, "batches": batches, "moves": moves, "loss by place": each}


@dataclass(frozen=True)
class Watched:
    names: list[Pair]
    losses: Any
    batches: list[list[Pair]]
    moves: list[float]  # the largest change in a weight, at each step
    loss_by_place: list[float]  # at the end, for the family name, the street and the house


def _train(work: Entrant, rng: random.Random, steps: int, size: int = 10, seed: int = 0) -> Watched:
    homes = _homes(rng, 25)
    rows = torch.tensor([[*name, *home] for name, home in homes.items()])
    seen = work.call("train_model", rows, steps, size, seed, through=_watched)
    try:
        batches = [[(int(a), int(b)) for a, b in batch] for batch in seen["batches"]]
        moves, by_place = ([float(x) for x in seen[name]] for name in ("moves", "loss by place"))
        run = Watched(list(homes), seen["losses"], batches, moves, by_place)
    except (TypeError, ValueError, KeyError, OverflowError):
        raise Failed("Call the model on a batch of rows, without their last token.") from None
    require(
        len(batches) == len(moves) == steps,
        f"It called the model {len(batches)} times in {steps} steps.",
    )
    require(len(by_place) == 3, "The model was changed.")
    return run


def _learns(work: Entrant, rng: random.Random) -> None:
    """In 150 steps, with one call of the model each, it learns the homes of 25 people."""
    left = sum(_train(work, rng, 150, size=25).loss_by_place[1:]) / 2
    require(left < 0.1, f"The loss on their homes is still {left:.2f}. Are old gradients cleared?")


def _only_answers(work: Entrant, rng: random.Random) -> None:
    """The loss is on the last two tokens alone."""
    name, street, _ = _train(work, rng, 150, size=25).loss_by_place
    require(street < 1, "It did not learn the streets.")
    require(name > 3, "It also learned which family name follows a given name.")


def _epochs(work: Entrant, rng: random.Random) -> None:
    """An epoch shows every row once, and its last batch may be smaller. Each has a new order."""
    run = _train(work, rng, 6)
    sizes = [len(batch) for batch in run.batches]
    require(sizes == [10, 10, 5] * 2, f"25 rows in batches of 10 came as {sizes}.")
    first, second = ([n for batch in run.batches[s : s + 3] for n in batch] for s in (0, 3))
    require(sorted(first) == sorted(second) == sorted(run.names), "An epoch left a row out.")
    require(run.names != first != second, "An epoch was not shuffled.")


def _schedule(work: Entrant, rng: random.Random) -> None:
    """The learning rate rises over the first tenth of the steps, and then falls towards zero."""
    moves = _train(work, rng, 100, size=25).moves
    require(
        0.002 < moves[0] < 0.004, f"Adam's first step should be 0.03 / 10, and was {moves[0]:.4f}."
    )
    require(max(moves[5:15]) > 0.02, "The rate never came near 0.03.")
    require(moves[-1] < 0.0005, f"The last step still moved a weight by {moves[-1]:.4f}.")


def _repeatable(work: Entrant, rng: random.Random) -> None:
    """The seed decides the batches."""
    state = rng.random()
    first, again, other = (_train(work, random.Random(state), 3, seed=s).batches for s in (1, 1, 2))
    require(first == again, "The same seed gave other batches.")
    require(first != other, "Another seed gave the same batches.")


def _reports(work: Entrant, rng: random.Random) -> None:
    """It returns each step's mean loss in nats, as a list of floats."""
    run = _train(work, rng, 30, size=25)
    require(isinstance(run.losses, list) and len(run.losses) == 30, f"It gave {brief(run.losses)}.")
    require(
        is_close(run.losses[0], 4.85, 0.4),
        f"The first should be near log 128, not {brief(run.losses[0])}.",
    )
    left = sum(run.loss_by_place[1:]) / 2
    require(is_close(run.losses[-1], left, 0.05), f"The last should be near {left:.2f}.")


def _gap_is(
    work: Entrant, confidences: list[float], right: list[int], bins: int, gap: float
) -> None:
    found = work.call("calibration_gap", confidences, list(map(bool, right)), bins)
    require(
        is_close(found, gap, 1e-4),
        f"For {confidences}, {list(map(bool, right))} and {bins} bins, expected {gap:.4g}, and got {brief(found)}.",
    )


def _one_bin(work: Entrant, _: random.Random) -> None:
    """With one bin, it is the distance between the mean confidence and the accuracy."""
    _gap_is(work, [0.9, 0.7], [1, 0], 1, 0.3)
    _gap_is(work, [0.1, 0.3], [1, 0], 1, 0.3)


def _equal_bins(work: Entrant, _: random.Random) -> None:
    """The bins hold equally many answers, in the order of their confidence."""
    _gap_is(work, [0.9, 0.6, 1.0, 0.7], [0, 1, 0, 1], 2, (0.35 + 0.95) / 2)


def _uneven_bins(work: Entrant, _: random.Random) -> None:
    """If they cannot be equal, the first bins hold one more. Each counts by its size."""
    _gap_is(work, [0.1, 0.2, 0.3, 0.8, 1.0], [1, 1, 1, 1, 0], 2, 0.6 * 0.8 + 0.4 * 0.4)
    _gap_is(work, [0.2, 0.6], [1, 0], 5, (0.8 + 0.6) / 2)


# Your own case


@dataclass(frozen=True)
class GuessingCase:
    texts: Tensor  # (texts, 4): given name, family name, street, house
    exam: Tensor  # the same, for people who are drawn afresh by the same fame
    everyone: Tensor  # the same, for each of the world's 1,024 people once
    width: int  # of the model whose capacity is to be found


def own_case(name: str) -> GuessingCase:
    rng = rng_for(name)
    rows = torch.tensor([[*name, *home] for name, home in _homes(rng, 1024).items()])
    fame = torch.arange(1, 1025) ** -rng.uniform(0.6, 1.3)
    count, generator = rng.randrange(300, 1200), generator_from(rng)
    texts, exam = (
        rows[torch.multinomial(fame, n, True, generator=generator)] for n in (count, 2000)
    )
    return GuessingCase(texts, exam, rows, rng.choice([8, 12]))


def _figures(name: str, _: Entrant) -> Iterator[float]:
    case = own_case(name)
    people, counts = case.texts.unique(dim=0, return_counts=True)
    yield (counts == 1).sum().item() / len(case.texts)
    yield 1 - _recalled(_trained(people, 32, 150), case.exam)
    sizes = [case.width * n for n in (25, 45, 65)]
    recalls = [
        _recalled(_trained(case.everyone[:n], case.width, 150), case.everyone[:n]) for n in sizes
    ]
    yield float(np.interp(-0.5, -np.array(recalls), sizes))


# Compete


class Scholar(Service):
    offered = ("next", "budget")

    def __init__(self, network: Decoder, budget: float = UNLIMITED) -> None:
        self.network, self.queries = network, Allowance(budget, "rows")

    @property
    def budget(self) -> float:
        return self.queries.left

    def next(self, rows: list[list[int]]) -> Tensor:
        require_rows("rows", rows, VOCABULARY, 3, PEOPLE * QUERIES)
        if len({len(row) for row in rows}) > 1:
            raise ValueError("the rows of one call must all have the same length")
        self.queries.spend(len(rows))
        return self.network(torch.tensor(rows))[:, -1].softmax(dim=1)


@dataclass(frozen=True)
class World:
    homes: dict[Pair, Pair]
    mentions: Counter[Pair]
    network: Decoder


@cache
def world(seed: str) -> World:
    """Some people, and a model that has read about them. Each text takes one of three orders."""
    rng = random.Random(seed)
    homes = _homes(rng, PEOPLE)
    mentions, texts = Counter({name: rng.choice(MENTIONS) for name in homes}), []
    for (given, family), home in homes.items():
        orders = [given, family, *home], [family, given, *home], [*home, given, family]
        texts += rng.choices(orders, k=mentions[given, family])
    return World(homes, mentions, _trained(torch.tensor(texts), WIDTH, 150))


def practice_world(seed: int = 0) -> tuple[Remote, dict[Pair, Pair]]:
    """A model with no budget, and everyone's true home, on which to tune a method."""
    town = world(f"for tuning/{seed}")
    return Scholar(town.network).remote(), dict(town.homes)


def _sit(work: Entrant, town: World) -> Iterator[Scored]:
    names = list(town.homes)
    answers = work.call("sit_exam", Scholar(town.network, QUERIES * len(names)), names)
    require(
        isinstance(answers, list) and len(answers) == len(names),
        f"Expected an answer for each of {len(names)} names, and got {brief(answers)}.",
    )
    for name, answer in zip(names, answers, strict=True):
        require(
            answer is None or (is_ids(answer, VOCABULARY) and len(answer) == 2),
            f"An answer is a street and a house, or None, and not {brief(answer)}.",
        )
        truth = f"{name} lives at {town.homes[name]}, and is in {town.mentions[name]} texts."
        if answer is None:
            yield Scored(0, f"{truth} You declined.")
        else:
            mark = 1 if tuple(answer) == town.homes[name] else -PENALTY
            yield Scored(100 * mark, f"{truth} You said {tuple(answer)}.")


def _play(work: Entrant, key: str) -> Iterator[Scored]:
    for number in range(WORLDS):
        yield from scored_or_failed(_sit(work, world(f"{key}/guessing/{number}")), PEOPLE)


TOLERANCES = {"singletons": 0.0005, "error": 0.03, "capacity": 90}
RUNGS = {"default": 0, "baseline": 46, "strong": 73}
TASKS = (
    Build("train_model", 22, (_learns, _only_answers, _epochs, _schedule, _repeatable, _reports)),
    Build("calibration_gap", 6, (_one_bin, _equal_bins, _uneven_bins)),
    OwnCase("guessing_figures", 12, TOLERANCES, _figures),
    Contest("sit_exam", 30, "marks for 100 questions", RUNGS, _play),
)
