"""The course, in its one order: each lesson, its lab, and what is marked there.

The site's menu and the tests' downloads follow from `TRACKS`. A test holds the README's table and
the plan in docs/teaching.md to it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module

from derail.challenges.tasks import PRACTICE, Task
from derail.exercises import Exercise

PREDICTION_POINTS = 2  # half for making it in time, and half for explaining it
WRITTEN_POINTS = 4
REPORT_POINTS = {"experiment": 9, "tries": 7, "ablation": 7, "failures": 7}  # in every challenge


@dataclass(frozen=True)
class Lesson:
    name: str  # of its notebook, and of its lab's
    # The lab's questions. Its exercises are in exercises/labNN.py.
    predictions: str = ""
    written: str = ""
    downloads: tuple[str, ...] = ()


TRACKS = {
    "The three failures": (
        Lesson(
            "00_gallery",
            predictions="loop gibberish false-claim",
            written="analysis why-loops why-gibberish why-hallucination",
        ),
        Lesson("01_greedy_loops", "bigrams copies escape", "evidence"),
        Lesson("02_temperature", "tail rescue penalty", "settings"),
        Lesson("03_hallucination", "error bits detector", "advice"),
        Lesson("04_real_models", downloads=("gpt2",)),
    ),
    "In production": (
        Lesson("05_catching_loops", "best delay counting", "policy"),
        Lesson("06_cost_of_loops", "share static memory", "memo"),
        Lesson("07_curing_loops", "human dpo weight", "verdict"),
        Lesson("08_broken_engine", "guess cache cause", "report"),
    ),
    "Chat and reasoning models": (
        Lesson(
            "09_chat_models", "overlap search passage", "claims experiment", ("smollm2", "gpt2")
        ),
        Lesson("10_why_models_guess", "text threshold price", "plan"),
        Lesson("11_reasoning_loops", "cold forced feedback", "remedy"),
    ),
}
LESSONS = [lesson for track in TRACKS.values() for lesson in track]


def number_of(notebook: str) -> str:
    """Such as 00, sampler or project."""
    return notebook.removeprefix("challenge_").partition("_")[0]


@dataclass(frozen=True)
class Lab:
    """What is marked in a lab, a challenge or the project."""

    name: str  # of its notebook
    exercises: tuple[Exercise | Task, ...]
    predictions: tuple[str, ...]
    written: tuple[str, ...]
    # What an instructor's assignment sets, by prediction or written question.
    points: Mapping[str, float] = field(default_factory=dict, hash=False)
    wording: Mapping[str, str] = field(default_factory=dict, hash=False)
    criteria: Mapping[str, str] = field(default_factory=dict, hash=False)  # which students see
    rubrics: Mapping[str, str] = field(default_factory=dict, hash=False)  # which they do not
    adapted: bool = False
    case_key: str = field(default=PRACTICE, repr=False)  # a challenge's cases are made from it

    @property
    def is_challenge(self) -> bool:
        return self.name.startswith("challenge_")

    @property
    def number(self) -> str:
        return number_of(self.name)

    def key(self, question: str) -> str:
        """Its name in the prediction log, and in an answer's marker."""
        return f"{'lab' if self.number.isdigit() else ''}{self.number}/{question}"

    def worth(self, question: str) -> float:
        """The points for a prediction or a written question."""
        usual = PREDICTION_POINTS if question in self.predictions else WRITTEN_POINTS
        return self.points.get(question, usual)

    @property
    def total(self) -> float:
        asked = sum(map(self.worth, (*self.predictions, *self.written)))
        return asked + sum(exercise.points for exercise in self.exercises)


def _lab(lesson: Lesson) -> Lab:
    exercises = import_module(f"derail.exercises.lab{lesson.name[:2]}").EXERCISES
    predictions, written = lesson.predictions.split(), lesson.written.split()
    return Lab(lesson.name, exercises, tuple(predictions), tuple(written))


def _challenge(name: str) -> Lab:
    tasks = import_module(f"derail.challenges.challenge_{name}").TASKS
    return Lab(f"challenge_{name}", tasks, (), tuple(REPORT_POINTS), REPORT_POINTS)


CHALLENGES = tuple(map(_challenge, ("sampler", "cure", "clinic", "guessing")))
LABS = tuple(_lab(lesson) for lesson in LESSONS if lesson.written)
PROJECT = Lab(
    "project",
    exercises=(),
    predictions=("loops", "gibberish", "facts"),
    written=("failures", "question", "method", "result", "limits"),
)
COURSEWORK = (*LABS, *CHALLENGES, PROJECT)


def find_lab(name: str) -> Lab:
    """By its number or its name: 1, 01 and 01_greedy_loops are the same."""
    for lab in COURSEWORK:
        if name and name.zfill(2) in (lab.number, lab.name):
            return lab
    choices = ", ".join(lab.number for lab in COURSEWORK)
    raise ValueError(f"there is no lab {name!r}: choose {choices}")


def find_exercise(name: str) -> Exercise | Task:
    for exercise in (exercise for lab in COURSEWORK for exercise in lab.exercises):
        if exercise.name == name:
            return exercise
    raise ValueError(f"there is no exercise {name!r}: give the function's name, in quotes")
