"""What lessons and labs call. Like `derail.cli`, it is a front door: no other module imports it."""

import inspect
import os
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

from IPython.display import display

from derail.challenges.calling import in_this_process
from derail.challenges.tasks import PRACTICE, Task
from derail.course.assignment import as_assigned, is_dropped
from derail.course.checking import attempt, judge
from derail.course.handing_in import require_name
from derail.course.numbers import ANY_SIZE, Scale
from derail.course.practice import try_contest
from derail.course.predictions import Prediction
from derail.course.slips import shorten_tracebacks
from derail.course.syllabus import COURSEWORK, find_exercise, find_lab
from derail.display.markup import View, note, table
from derail.display.palette import HEALTHY, LOOP, NEUTRAL
from derail.estimates import Estimate
from derail.exercises import CheckResult, Exercise
from derail.grading.submit import submit_from_notebook

COLOURS = {"right": HEALTHY, "wrong": LOOP, "partly right": LOOP}

shorten_tracebacks()


def course_seed() -> int:
    """DERAIL_SEED, or 0. It picks the prompts and the samples, and no claim may depend on it."""
    text = os.environ.get("DERAIL_SEED", "").strip() or "0"
    if not (text.isascii() and text.isdigit() and len(text) <= 9):
        raise ValueError(f"DERAIL_SEED must be a whole number of up to 9 digits, not {text!r}")
    return int(text)


def predict(
    key: str,
    question: str,
    choices: Sequence[str] = (),
    within: float = 0,
    *,
    unit: str = "",
    limits: tuple[float, float] | None = None,
    about: str = "",
) -> Prediction:
    """Ask for one of `choices`, or for a number that counts as right if `within` so much.

    A number has a `unit`, and `limits`: 0 to 100 by default, if the unit is "%".
    `about` is the input that the question is about. A new one starts a new prediction.
    """
    low, high = limits or ((0, 100) if unit == "%" else ANY_SIZE)
    prediction = Prediction(key, question, choices, within, Scale(unit, low, high), str(about))
    prediction.show()
    return prediction


def named(name: str) -> bool:
    """Whether this is a name, and not the placeholder for one. If not, say so."""
    try:
        require_name(name)
    except ValueError as error:
        display(note(f"First {error}. Then run this cell again."))
        return False
    return True


def check(name: str) -> View:
    """Check the notebook's function of this name."""
    verdict = _verdict(_exercise(name) or find_exercise(name), _notebook_names())
    return note(f"{name}: {verdict}", COLOURS.get(verdict.status, NEUTRAL))


def ready(*needs: str | Prediction) -> bool:
    """Whether these exercises are right and these predictions made. If not, say what is missing.

    A string names an exercise, or a variable that another cell makes, such as a prediction.
    One that is None counts as not made.
    """
    names = _notebook_names()
    missing = [step for need in needs if (step := _missing_step(need, names))]
    if missing:
        display(note(f"First {' and '.join(dict.fromkeys(missing))}. Then run this cell again."))
    return not missing


def _missing_step(need: str | Prediction, names: dict[str, Any]) -> str | None:
    if isinstance(need, str) and names.get(need) is None:
        return f"run the cell above that makes {need}"
    if isinstance(need, str) and callable(names[need]) and (exercise := _exercise(need)):
        status = _verdict(exercise, names).status
        if status == "not attempted" and isinstance(exercise, Exercise) and is_dropped(exercise):
            names[need] = exercise.expected
            display(note(f"Your assignment leaves out {need}, so Derail's own is used."))
            return None
        return None if status == "right" else f"finish {need}"
    value = names[need] if isinstance(need, str) else need
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, Prediction) and not item.committed:
            return "commit your prediction"
    return None


def score(lab: str) -> float:
    """Show how each of a lab's exercises stands, and return the points so far."""
    names = _notebook_names()
    marks = {e: _verdict(e, names) for e in as_assigned(find_lab(lab)).exercises}
    display(
        table({"exercise": e.name, "worth": e.points, "status": v.status} for e, v in marks.items())
    )
    return sum(verdict.of(exercise.points) for exercise, verdict in marks.items())


def practise(
    challenge: str,
    function: Callable[..., object] | None = None,
    label: str = "",
    key: str = PRACTICE,
) -> Estimate:
    """Score the notebook's entry, or another `function`, as the grader will, but with a public key.

    Another `key` gives other cases. The `label` names this try in the record.
    """
    score, view = try_contest(find_lab(challenge), _notebook_names(), function, label, str(key))
    display(view)
    return score


def hand_in(lab: str, name: str) -> None:
    """Save this notebook, make the zip to hand in, and show what went into it."""
    if named(name):
        submit_from_notebook(find_lab(lab), name, _notebook_names())


def _notebook_names() -> dict[str, Any]:
    """The variables of the notebook that called this function's caller."""
    frame: Any = inspect.currentframe()
    return frame.f_back.f_back.f_globals


def _exercise(name: str) -> Exercise | Task | None:
    """One of the course's, or one that an instructor's assignment adds."""
    labs = chain(COURSEWORK, map(as_assigned, COURSEWORK))
    return next((e for lab in labs for e in lab.exercises if e.name == name), None)


def _verdict(exercise: Exercise | Task, names: dict[str, Any]) -> CheckResult:
    if not isinstance(exercise, Exercise):
        return exercise.mark(in_this_process(names), PRACTICE)
    cases = exercise.make_cases(seed=0)
    return judge(exercise, cases, attempt(names.get(exercise.name), cases))
