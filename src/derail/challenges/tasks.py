"""The three parts of a challenge that a program marks: build, your own case, and compete."""

import inspect
import math
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from derail.challenges.calling import Entrant, Failed, Unwritten
from derail.estimates import Estimate, mean
from derail.exercises import CheckResult
from derail.names import letters

PRACTICE = "practice"  # the key that students know
NAME = "NAME"  # the variable that holds a student's name
EXAMPLE = "Example"  # the one name whose figures are judged in practice
BASELINE_SHARE = 0.75  # of the points for competing


def require(holds: object, message: str) -> None:
    if not holds:
        raise Failed(message)


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < 1e30


def is_close(value: object, expected: float, within: float) -> bool:
    return isinstance(value, int | float) and is_number(value) and abs(value - expected) <= within


def brief(value: object) -> str:
    text = f"{value:.4g}" if isinstance(value, float) else repr(value)
    count = f" ({len(value)} in all)" if isinstance(value, list) else ""
    return text if len(text) <= 120 else f"{text[:120]}…{count}"


def _partly(share: float, detail: str, score: Sequence[float] = ()) -> CheckResult:
    if share in (0, 1):
        return CheckResult("right" if share else "wrong", detail, score=list(score))
    return CheckResult("partly right", detail, share=share, score=list(score))


@dataclass(frozen=True, eq=False)
class Build:
    """Each property raises `Failed` unless it holds, and its docstring says what it is."""

    name: str  # of the student's function
    points: float
    properties: Sequence[Callable[[Entrant, random.Random], None]]

    def mark(self, work: Entrant, key: str) -> CheckResult:
        lines, held = [], 0
        for number, check in enumerate(self.properties):
            try:
                check(work, random.Random(f"{key}/{self.name}/{number}"))
            except Unwritten:
                return CheckResult("not attempted")
            except Failed as failure:
                lines.append(f"FAILS: {inspect.getdoc(check)} {failure}")
            else:
                lines.append(f"holds: {inspect.getdoc(check)}")
                held += 1
        return _partly(held / len(lines), "\n".join(lines))


def rng_for(name: str) -> random.Random:
    """What a student's own case is drawn with."""
    if letters(name) in ("", "yourname"):
        raise ValueError(f"put your own name between the quotes, in the cell that sets {NAME}")
    return random.Random(letters(name))


@dataclass(frozen=True, eq=False)
class OwnCase:
    """Figures that a student reports. The first is easy and exact, and shows whose they are."""

    name: str  # of the student's dictionary
    points: float
    tolerances: Mapping[str, float | None]  # by figure; None for a list of names, which must match
    work_out: Callable[[str, Entrant], Iterator[Any]]  # from a name, the figures in that order

    def mark(self, work: Entrant, key: str) -> CheckResult:
        reported, student = work.typed.get(self.name), str(work.typed.get(NAME, ""))
        if not isinstance(reported, dict) or all(value is None for value in reported.values()):
            advice = "Type your figures into the dictionary as plain values, and not as variables."
            return CheckResult("not attempted", advice)
        reported = {k: v.tolist() if hasattr(v, "tolist") else v for k, v in reported.items()}
        try:
            rng_for(student)
        except ValueError as error:
            return CheckResult("wrong", f"First {error}.")
        if key == PRACTICE and letters(student) != letters(EXAMPLE):
            if lacking := [name for name in self.tolerances if not self._is_given(reported, name)]:
                return CheckResult("wrong", f"There is no usable value for {', '.join(lacking)}.")
            return CheckResult("held", "Every figure is there. Only your instructor can mark them.")

        lines, right = [f"For the case of “{student[:60]}”:"], 0
        try:
            truths = self.work_out(student, work)
            for (name, within), truth in zip(self.tolerances.items(), truths, strict=True):
                agrees = _agrees(reported.get(name), truth, within)
                verdict = "agrees" if agrees else "DIFFERS"
                # Hand-ins may be marked as they come, so the right figure is not given away.
                lines.append(f"{verdict}: {name} = {brief(reported.get(name))}")
                right += agrees
                require(
                    right, "The first figure shows whose case it is, so the others do not count."
                )
        except Failed as failure:
            lines.append(str(failure))
        return _partly(right / len(self.tolerances), "\n".join(lines))

    def _is_given(self, reported: Mapping[str, Any], name: str) -> bool:
        value = reported.get(name)
        return (
            isinstance(value, list | tuple | set)
            if self.tolerances[name] is None
            else is_number(value)
        )


def _agrees(value: object, truth: Any, within: float | None) -> bool:
    if within is not None:
        return is_close(value, truth, within)
    return isinstance(value, list | tuple | set) and {letters(str(v)) for v in value} == {
        *map(letters, truth)
    }


@dataclass(frozen=True)
class Scored:
    """Of one case."""

    score: float
    story: str  # what happened, for the student to read
    failed: bool = False  # whether the function crashed, or gave nothing that could be scored


def scored_or_failed(cases: Iterable[Scored], count: int = 1) -> list[Scored]:
    """`cases` is a generator of so many, which rest on one call. Its failure costs only those."""
    try:
        return list(cases)
    except Unwritten:
        raise
    except Failed as failure:
        return [Scored(0, str(failure), failed=True)] * count


@dataclass(frozen=True, eq=False)
class Contest:
    name: str  # of the student's function
    points: float
    unit: str
    rungs: Mapping[str, float]  # default, baseline and strong, from `benchmarks.challenges`
    play: Callable[[Entrant, str], Iterable[Scored]]  # on the cases that a key makes

    def share(self, score: float) -> float:
        """Straight lines from rung to rung, in whole hundredths."""
        share = np.interp(score, list(self.rungs.values()), [0, BASELINE_SHARE, 1])
        return math.floor(100 * share + 1e-9) / 100

    def mark(self, work: Entrant, key: str) -> CheckResult:
        try:
            return self.verdict(list(self.play(work, key)))
        except Unwritten:
            return CheckResult("not attempted")

    def verdict(self, outcomes: Sequence[Scored]) -> CheckResult:
        score = score_of(outcomes)
        rungs = ", ".join(f"{name} {value:g}" for name, value in self.rungs.items())
        lines = [f"Score: {score}, in {self.unit}. The rungs are: {rungs}."]
        if failures := [outcome.story for outcome in outcomes if outcome.failed]:
            lines.append(
                f"{len(failures)} of {len(outcomes)} cases failed, and scored 0: {failures[0]}"
            )
        return _partly(
            self.share(score.value), "\n".join(lines), (score.value, score.low, score.high)
        )


def score_of(outcomes: Sequence[Scored]) -> Estimate:
    scores = [outcome.score for outcome in outcomes]
    score = mean(scores, share=False)
    low = max(score.low, 0) if min(scores) >= 0 else score.low  # only an exam takes marks away
    return Estimate(score.value, low, min(score.high, 100), score.count, decimals=1)


Task = Build | OwnCase | Contest
