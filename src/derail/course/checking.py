"""Checking a student's function.

`attempt` runs it and returns plain data. `judge` compares that with the truth. The grader runs the
first in the student's kernel and the second in its own process, out of the notebook's reach.
"""

import ast
import inspect
import json
import math
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import torch

from derail.exercises import Case, CheckResult, Exercise

# One call. It is {} when nothing is written yet, and else has "value" or "error". It may also have
# "changed" (an argument's name), "gradient" (as JSON) and "no return". All but "value" are text.
Attempt = dict[str, Any]
LONGEST_RESULT = 100_000  # items: more than a vocabulary, so no right answer is cut
LONGEST_TEXT = 200  # characters of any other result that are compared
SHOWN_ITEMS, SHOWN_ROWS, SHOWN_COLUMNS = 40, 6, 12  # so that a failing input fits on the screen


@dataclass(eq=False)
class Recording:
    """What a function gave for an exercise's inputs. It stands in for code that must stay secret."""

    attempts: list[Attempt]
    advice: str = ""

    def __call__(self, *_: object) -> None:
        raise ValueError("only this function's results were handed out")


def plain(value: Any) -> Any:
    """Tensors, arrays, tuples and their elements, as Python's lists and numbers.

    A check sees a result in this form, so an experiment that does too takes all that it accepts.
    """
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return [plain(item) for item in value[:LONGEST_RESULT]]
    return value if value is None or isinstance(value, int | float) else repr(value)[:LONGEST_TEXT]


def attempt(function: Any, cases: Sequence[Case]) -> list[Attempt]:
    if isinstance(function, Recording):
        return function.attempts

    def one(case: Case) -> Attempt:
        try:
            return _call(function, case) if function is not None else {}
        except NotImplementedError:
            return {}
        except (Exception, SystemExit) as error:
            return {"error": f"{type(error).__name__}: {error}"[:300]}

    return [one(case) for case in cases]


@torch.enable_grad()
def _call(function: Any, case: Case) -> Attempt:
    tracked = [argument for argument in case if _has_gradient(argument)]
    arguments = [a.clone() if _has_gradient(a) else deepcopy(a) for a in case]
    before = [_contents(argument) for argument in arguments]
    result = function(*arguments)

    got = {"value": plain(result)}
    for place, argument in enumerate(arguments):
        if _contents(argument) != before[place]:
            got["changed"] = _argument_name(function, place)
    if tracked and _has_gradient(result):
        gradient = torch.autograd.grad(result.sum(), tracked, materialize_grads=True)
        got["gradient"] = json.dumps(plain(gradient))
    if result is None and _lacks_return(function):
        got["no return"] = "yes"
    return got


def _has_gradient(value: object) -> bool:
    return isinstance(value, torch.Tensor) and value.requires_grad


def _contents(argument: Any) -> object:
    return argument.tolist() if isinstance(argument, torch.Tensor) else repr(argument)


def _argument_name(function: Any, place: int) -> str:
    with suppress(TypeError, ValueError, IndexError):
        return f"`{inspect.getfullargspec(function).args[place]}`"
    return f"number {place + 1}"


def _lacks_return(function: Any) -> bool:
    """Whether its source can be read, and has no `return` of its own."""

    def returns(node: ast.AST) -> bool:
        inside = [n for n in ast.iter_child_nodes(node) if not isinstance(n, ast.FunctionDef)]
        return isinstance(node, ast.Return) or any(map(returns, inside))

    with suppress(OSError, TypeError, SyntaxError):
        definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
        return isinstance(definition, ast.FunctionDef) and not returns(definition)
    return False


def judge(
    exercise: Exercise,
    cases: Sequence[Case],
    attempts: Sequence[Attempt],
    *,
    may_change_arguments: bool = False,
) -> CheckResult:
    """The verdict on the first input that fails, which is the smallest."""
    if not any(attempts):
        return CheckResult("not attempted")
    truths = attempt(exercise.expected, cases)
    if errors := [truth.get("error", "no result") for truth in truths if "value" not in truth]:
        raise ValueError(f"the reference for {exercise.name} fails: {errors[0]}")
    for number, (case, got, truth) in enumerate(zip(cases, attempts, truths, strict=True)):
        if not _alike(got, truth):
            detail = _difference(got, truth["value"])
            advice = _likely_mistake(exercise, cases, attempts, truths, number)
        elif "gradient" in truth and (fault := _gradient_fault(got, truth)):
            detail, advice = "the value is right, but a model cannot be tuned with it.", fault
        elif "changed" in got and not may_change_arguments:
            detail = "the result is right, but the caller's data is no longer what it was."
            advice = (
                f"the function changes its argument {got['changed']}. Copy it first, with "
                "`list(...)` for a list or `.clone()` for a tensor, and change only the copy."
            )
        else:
            continue
        call = f"For {exercise.name}({', '.join(map(_brief, case))})"
        return CheckResult("wrong", f"{call}\n{detail}", advice)
    return CheckResult("right", f"All {len(cases)} inputs give the expected result.")


def _gradient_fault(got: Attempt, truth: Attempt) -> str | None:
    right = torch.tensor(json.loads(truth["gradient"]))
    try:
        yours = torch.tensor(json.loads(got["gradient"]), dtype=right.dtype).view_as(right)
    except (KeyError, ValueError, TypeError, RuntimeError):
        return "the result has no gradient. Use torch throughout, with no `.item()` or `float()`."
    if not yours.isfinite().all():
        return "the gradient is NaN or infinite. Keep every logarithm finite, even one left unused."
    # Where the right gradient is 0 a value is clamped, and there is more than one way to do that.
    if not _close(yours[right != 0].tolist(), right[right != 0].tolist()):
        return "the gradient is wrong. Is a part of the formula detached, rounded or clamped?"
    return None


def _likely_mistake(
    exercise: Exercise,
    cases: Sequence[Case],
    attempts: Sequence[Attempt],
    truths: Sequence[Attempt],
    failed: int,
) -> str | None:
    """Of the known mistakes that explain this failure and half of all, the closest one."""
    if "no return" in attempts[failed]:
        return "the function returns nothing: is `return` missing?"
    failures = [n for n, got in enumerate(attempts) if not _alike(got, truths[n])]
    suspects = {}
    for wrong in exercise.mistakes:
        same = list(map(_alike, attempts, attempt(wrong, cases)))
        if same[failed] and sum(same[n] for n in failures) >= len(failures) / 2:
            suspects[advice_on(wrong)] = sum(same)
    return max(suspects, key=suspects.__getitem__, default=None)


def advice_on(mistake: object) -> str:
    advice = mistake.advice if isinstance(mistake, Recording) else inspect.getdoc(mistake) or ""
    return advice[:1].lower() + advice[1:]


def _alike(got: Attempt, other: Attempt) -> bool:
    """Whether two calls gave the same value, or the same kind of error."""
    if "value" in got and "value" in other:
        return _close(got["value"], other["value"])
    if "error" in got and "error" in other:
        return got["error"].split(":")[0] == other["error"].split(":")[0]
    return False


def _close(got: Any, expected: Any) -> bool:
    if isinstance(expected, list):
        return (
            isinstance(got, list) and len(got) == len(expected) and all(map(_close, got, expected))
        )
    if isinstance(expected, int | float) and isinstance(got, int | float) and abs(got) < 1e300:
        rounding = 0 if isinstance(expected, int) else 1e-3  # a count has no rounding to forgive
        return math.isclose(got, expected, rel_tol=rounding, abs_tol=1e-5)
    return repr(got) == repr(expected)


def _difference(got: Attempt, expected: Any) -> str:
    yours = _brief(got["value"]) if "value" in got else got.get("error", "unfinished")
    text = f"expected: {_brief(expected)}\nyours:    {yours}"
    value, index = got.get("value"), ""
    while isinstance(value, list) and isinstance(expected, list) and len(value) == len(expected):
        place = list(map(_close, value, expected)).index(False)
        value, expected, index = value[place], expected[place], f"{index}[{place}]"
    if index and "…" in text:  # the place may be in the part that is not shown
        text += f"\nThey first differ at {index}: expected {_brief(expected)}, not {_brief(value)}."
    return text


def _brief(value: Any, most: int = SHOWN_ITEMS) -> str:
    if hasattr(value, "tolist"):
        return f"tensor({_brief(value.tolist())})"
    if isinstance(value, list | tuple):
        most = SHOWN_ROWS if value and isinstance(value[0], list) else most
        items = ", ".join(_brief(item, SHOWN_COLUMNS) for item in value[:most])
        return f"[{items}, … {len(value):,} in all]" if len(value) > most else f"[{items}]"
    if isinstance(value, set):
        return f"{{{', '.join(map(repr, sorted(value)))}}}"
    text = repr(float(f"{value:.4g}") if isinstance(value, float) else value)  # 2.0 keeps its point
    return text if len(text) <= 200 else f"{text[:200]}…"
