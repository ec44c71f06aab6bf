"""The folder that students get for an assignment: the lab's handout, changed as its file says."""

import ast
import inspect
import json
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from symtable import symtable
from typing import Any

import tomlkit

from derail.course.answers import MARKER, PLACEHOLDER
from derail.course.assignment import read_assignment
from derail.course.assignment_file import Settings, read_settings
from derail.course.cells import Notebook
from derail.course.copies import without_outputs
from derail.course.folder import handout_path
from derail.course.handouts import CRITERIA, UNWRITTEN, write_new
from derail.course.own_exercises import RECORDED, own_exercise, record
from derail.course.syllabus import Lab, find_lab
from derail.exercises import Exercise
from derail.saving import save

RawCell = dict[str, Any]
STATED_POINTS = re.compile(r"(`(\w+)` · \d+ minutes · \w+ · )\d+ points?")
STATED_CRITERIA = re.compile(rf"{re.escape(CRITERIA)}.*?\n\n", re.DOTALL)
ADAPTED = "**Your instructor has adapted this lab.**"
ADDED = "## From your instructor"
NOT_MARKED = "*This one is not marked.*"


def write_assignment(path: Path, folder: Path) -> Lab:
    lab = read_assignment(path)
    notebook = json.loads(handout_path(lab.name).read_bytes())
    title, *cells = [_with_points(cell, lab) for cell in notebook["cells"]]
    end = next(n for n, cell in enumerate(cells) if cell["source"][0] == "## Hand it in\n")
    try:
        settings = read_settings(path)
        _require_free_names(settings, cells)
        added = list(_added(lab, settings))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    heading = [_markdown(ADDED)] if added else []
    notebook["cells"] = [title, _summary(lab), *cells[:end], *heading, *added, *cells[end:]]
    for number, cell in enumerate(notebook["cells"]):
        cell.setdefault("id", f"assigned-{number}")
    own = [own_exercise(name, item, path.parent) for name, item in settings["exercises"].items()]
    checks = f"{path.stem}{RECORDED}"
    for exercise in own:
        settings["exercises"][exercise.name] = {"file": checks, "points": exercise.points}
    files = {f"{lab.name}.ipynb": without_outputs(notebook), f"{path.stem}.toml": public(settings)}
    write_new(folder, {name: text.encode() for name, text in files.items()})
    if own:
        save(folder / checks, record(own))
    return lab


def public(settings: Settings) -> str:
    """The assignment's file, without its rubrics and comments."""
    written = {
        name: {key: value for key, value in item.items() if key != "rubric"}
        for name, item in settings["written"].items()
    }
    return tomlkit.dumps({k: v for k, v in (settings | {"written": written}).items() if v != {}})


def is_adapted(notebook: Notebook) -> bool:
    """Whether `derail assign` wrote it, even if the student has deleted some of its cells."""
    signs = (ADAPTED, ADDED, NOT_MARKED)
    return any(sign in cell.source for cell in notebook.cells for sign in signs)


def _require_free_names(settings: Settings, cells: list[RawCell]) -> None:
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    for name in symtable(code, "handout", "exec").get_identifiers():
        if name in settings["exercises"]:
            raise ValueError(f"the lab's own code uses the name {name}: call your exercise another")


def _markdown(text: str) -> RawCell:
    return {"cell_type": "markdown", "metadata": {}, "source": text.splitlines(keepends=True)}


def _code(text: str) -> RawCell:
    return _markdown(text) | {"cell_type": "code"}


def _in_words(points: float) -> str:
    return f"{points:g} point{'s' * (points != 1)}" if points else "not marked"


def _summary(lab: Lab) -> RawCell:
    worth = {f"The exercise `{e.name}`": e.points for e in lab.exercises}
    worth |= {f"The prediction `{lab.key(q)}`": lab.worth(q) for q in lab.predictions}
    worth |= {f"The written answer `{lab.key(q)}`": lab.worth(q) for q in lab.written}
    rows = "".join(f"| {name} | {points:g} |\n" for name, points in worth.items())
    return _markdown(
        f"{ADAPTED} It is out of {lab.total:g}, and only what is in this table is marked. "
        "Keep this notebook in one folder with the files that came with it."
        f"\n\n| Part | Points |\n|---|---|\n{rows}"
    )


def _with_points(cell: RawCell, lab: Lab) -> RawCell:
    """One of the handout's cells, saying what it is now worth."""
    points = {exercise.name: exercise.points for exercise in lab.exercises}
    points |= {question: lab.worth(question) for question in lab.written}

    def restate(match: re.Match[str]) -> str:
        optional = ": if you skip it, run its cell as it is, and Derail's own version is used"
        worth = points.get(match[2], 0)
        return match[1] + _in_words(worth) + ("" if worth or lab.is_challenge else optional)

    text = STATED_POINTS.sub(restate, "".join(cell["source"]))
    if marker := MARKER.search(text):
        asked, question = text[: marker.start()], marker[1].removeprefix(lab.key(""))
        if question not in (*lab.predictions, *lab.written):
            asked = f"{STATED_CRITERIA.sub('', asked)}{NOT_MARKED}\n\n"
        elif question in lab.rubrics or question in lab.criteria:  # the lab's own no longer hold
            asked = STATED_CRITERIA.sub("", asked) + _criteria(lab, question)
        text = asked + text[marker.start() :]
    return cell | {"source": text.splitlines(keepends=True)}


def _criteria(lab: Lab, question: str) -> str:
    return f"{CRITERIA} {lab.criteria[question].strip()}\n\n" if question in lab.criteria else ""


def _added(lab: Lab, settings: Settings) -> Iterator[RawCell]:
    for exercise in lab.exercises:
        if isinstance(exercise, Exercise) and exercise.name in settings["exercises"]:
            yield from _exercise(exercise)
    for name in lab.predictions:
        if name in settings["predictions"]:
            yield from _prediction(lab, name, settings["predictions"][name])
    for name in lab.written:
        if name in lab.wording:
            yield _markdown(
                f"### Question ({_in_words(lab.worth(name))})\n\n{lab.wording[name].strip()}\n\n"
                f"{_criteria(lab, name)}**Your answer ({lab.key(name)}):**\n\n{PLACEHOLDER}"
            )


def _exercise(exercise: Exercise) -> Iterator[RawCell]:
    """Its task is the docstring of the right answer."""
    task = inspect.getdoc(exercise.expected)
    if not task:
        raise ValueError(f"{exercise.name} needs a docstring, which tells students what to write")
    signature = inspect.signature(exercise.expected)
    # Annotations may use names that only the instructor's file imports.
    plain = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    yield _markdown(f"### Exercise\n\n`{exercise.name}` · {_in_words(exercise.points)}\n\n{task}")
    yield _code(f"def {exercise.name}{inspect.Signature(plain)}:\n    {UNWRITTEN}")
    yield _code(f'check("{exercise.name}")')


def _prediction(lab: Lab, name: str, item: Settings) -> Iterator[RawCell]:
    variable = f"own_{name.replace('-', '_')}_guess"
    arguments = [repr(lab.key(name)), repr(item["question"].strip())]
    arguments += [f"{k}={item[k]!r}" for k in ("choices", "within", "unit", "limits") if k in item]
    listed = "".join(f"    {argument},\n" for argument in arguments)
    yield _markdown(f"### Prediction ({_in_words(lab.worth(name))})")
    yield _code(f"{variable} = predict(\n{listed})")

    steps, outcome = _steps_and_outcome(name, textwrap.dedent(item["experiment"]).strip())
    used = set(re.findall(r"\w+", item["experiment"]))
    exercises = dict.fromkeys(e.name for e in (*find_lab(lab.name).exercises, *lab.exercises))
    needs = ", ".join(map(repr, [*(name for name in exercises if name in used), variable]))
    body = f"{steps}{variable}.reveal({outcome})"
    yield _code(f"if ready({needs}):\n{textwrap.indent(body, '    ')}")
    yield _markdown(f"**Your explanation ({lab.key(name)}):**\n\n{PLACEHOLDER}")


def _steps_and_outcome(name: str, experiment: str) -> tuple[str, str]:
    """As in a notebook's cell, the last line is the result."""
    place = f"`experiment` in [predictions.{name}]"
    try:
        statements = ast.parse(experiment).body
    except SyntaxError as error:
        raise ValueError(
            f"{place} is not Python: {error.msg}, on its line {error.lineno}"
        ) from None
    last = statements[-1] if statements else None
    if not isinstance(last, ast.Expr) or last.col_offset:
        raise ValueError(f"{place} must end in an expression, on a line of its own: the outcome")
    return "".join(experiment.splitlines(keepends=True)[: last.lineno - 1]), ast.unparse(last)
