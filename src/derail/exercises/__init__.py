"""Each lab's checks: inputs, the expected results, and the mistakes that they can name.

An exercise's inputs start tiny, so that a failure is easy to read. They end as large as those of
its experiment, so that what passes here works there. Each mistake is a function that returns what
code with that mistake would, and its docstring is the advice that the student sees.
"""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Case = tuple[Any, ...]


@dataclass(frozen=True, eq=False)
class Exercise:
    name: str  # of the student's function
    points: float
    cases: Callable[[random.Random], Iterable[Case]]  # arguments, from the smallest up
    expected: Callable[..., object]
    mistakes: Sequence[Callable[..., object]]  # wrong answers: each one's docstring is the advice

    def make_cases(self, seed: int) -> list[Case]:
        return list(self.cases(random.Random(seed)))


@dataclass(frozen=True)
class CheckResult:
    # A challenge's figures are "held" until an instructor marks them.
    status: Literal["not attempted", "wrong", "partly right", "right", "held"]
    detail: str = ""
    mistake: str | None = None
    share: float = 0  # of the points, if it is partly right
    score: list[float] = field(default_factory=list)  # in a contest, with its interval's two ends

    def __str__(self) -> str:
        advice = f"\nLikely mistake: {self.mistake}" if self.mistake else ""
        return f"{self.status}.\n{self.detail}{advice}".strip()

    def of(self, points: float) -> float:
        """What it earns of so many points."""
        return points if self.status == "right" else round(points * self.share, 2)
