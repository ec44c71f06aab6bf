"""The code in a handed-in notebook. Nothing here relies on cell ids or metadata."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from derail.challenges.tasks import OwnCase
from derail.course.answers import MARKER
from derail.course.cells import Notebook
from derail.course.folder import handout_path, retired_cells, shipped_cells
from derail.course.syllabus import Lab
from derail.encoding import decode_text
from derail.grading.running.dependencies import (
    IMPORTS,
    OPAQUE,
    Statement,
    makers,
    needed_by,
    plainly_changed,
    read_statement,
)
from derail.grading.running.magics import plain_python


@dataclass
class Code:
    statements: list[Statement] = field(default_factory=list)  # the top-level ones, in order
    broken: list[tuple[str, str]] = field(default_factory=list)  # cells, and why they are no Python
    skipped: list[str] = field(default_factory=list)  # shell and install lines
    set_up: list[Statement] = field(default_factory=list)  # those of the handout's first cell
    own: list[Statement] = field(default_factory=list)  # those that the student wrote or changed
    needed: set[Statement] = field(default_factory=set)  # those that an answer may depend on


def defines(source: str, name: str) -> bool:
    return bool(re.search(rf"^[ \t]*(def[ \t]+{name}\b|{name}[ \t]*=(?!=))", source, re.MULTILINE))


def is_format_1(notebook: Notebook) -> bool:
    """If an editor has dropped the metadata, the markers for answers still tell."""
    if notebook.format is None:
        return not any(MARKER.search(cell.source) for cell in notebook.cells)
    return notebook.format == 1


def parse(cells: Iterable[str]) -> Code:
    code = Code()
    for cell in cells:
        try:
            nodes = [part for node in plain_python(cell, code.skipped) for part in _apart(node)]
            code.statements += [read_statement(node) for node in nodes]
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            code.broken.append((cell, f"{type(error).__name__}: {error}"))
    return code


def _apart(node: ast.stmt) -> list[ast.stmt]:
    """In `import seaborn, math`, a name that the grader lacks must not cost the other."""
    if isinstance(node, ast.ImportFrom):
        return [ast.ImportFrom(node.module, [name], node.level) for name in node.names]
    return [ast.Import([name]) for name in node.names] if isinstance(node, ast.Import) else [node]


def code_to_run(lab: Lab, notebook: Notebook) -> Code:
    """All that the student wrote or changed, and what that needs of the handout."""
    set_up, given = _handout(lab.name)
    theirs, answers = parse(notebook.code), {exercise.name for exercise in lab.exercises}
    in_set_up = {statement.source for statement in set_up}
    statements, own, taken = list(set_up), [], set[str]()
    for statement in theirs.statements:
        # Handing in marks the notebook, so to run that call while marking would never end.
        if statement.source in in_set_up or statement.source.startswith("hand_in("):
            continue
        if _is_stub(statement) and (statement.source in given or statement.binds & answers):
            continue
        if statement.source in given:  # which must not undo what the student has written
            statements += [s for s in _unguarded(statement) if not s.binds & taken]
        else:
            statements.append(statement)
            own.append(statement)
            taken |= statement.binds

    if lab.is_challenge:  # its experiments take minutes, and its figures are read and not run
        answers -= {task.name for task in lab.exercises if isinstance(task, OwnCase)}
        needed = needed_by(answers, statements, own, plainly_changed)
        own = [s for s in own if s in needed or s.only_defines]
    else:
        needed = needed_by(answers, statements, own)
    # The model and the charts take half of the time to load, and most answers use neither.
    used = {name for statement in own for name in statement.reads}
    needed |= set(set_up) if used & OPAQUE else makers(used, set_up)
    wanted = needed | set(own)
    if "derail" in used or any(isinstance(s.node, IMPORTS) for s in own):
        wanted |= {s for s in set_up if s.only_defines}  # `derail.data.text` needs that imported
    to_run = [statement for statement in statements if statement in wanted]
    return Code(to_run, theirs.broken, theirs.skipped, set_up, own, needed)


def typed_values(notebook: Notebook) -> dict[str, Any]:
    """The variables that end up holding a value which is written out, such as a number or a name."""
    values: dict[str, Any] = {}
    for statement in parse(notebook.code).statements:
        for name in statement.binds:
            values.pop(name, None)
        with suppress(ValueError, TypeError, LookupError, RecursionError):
            match statement.node:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                    ast.Name(name), _, ast.expr() as value
                ):
                    values[name] = ast.literal_eval(value)
                case ast.Assign([ast.Subscript(ast.Name(name), ast.Constant(key))], value):
                    values[name][key] = ast.literal_eval(value)
    return values


@cache
def _handout(name: str) -> tuple[list[Statement], set[str]]:
    """Its set-up cell, and all its statements. A student may hold any release's."""
    file = handout_path(name)
    code = Notebook(shipped_cells(file) + retired_cells(file)).code
    return parse(code[:1]).statements, {s.source for s in parse(code).statements}


def _is_stub(statement: Statement) -> bool:
    match statement.node:
        case ast.FunctionDef(body=[ast.Raise() as end] | [ast.Expr(), ast.Raise() as end]):
            return "NotImplementedError" in ast.unparse(end)
    return False


def _unguarded(statement: Statement) -> list[Statement]:
    """The lines under `if ready(...)`, which only waits for the student, each on its own."""
    match statement.node:
        case ast.If(test=ast.Call(func=ast.Name("ready")), body=body):
            return [read_statement(node) for node in body]
    return [statement]


def imported_modules(notebook: Notebook, modules: Mapping[str, bytes]) -> dict[str, bytes]:
    """Those that a notebook imports, directly or through each other. A key is like pkg/util.py."""
    found: dict[str, bytes] = {}
    cells = notebook.code
    while cells:
        endings = tuple(
            f"/{'/'.join(parts[:length])}{ending}"
            for statement in parse(cells).statements
            for parts in _imports(statement)
            for length in range(1, len(parts) + 1)
            for ending in (".py", "/__init__.py")
        )
        more = [path for path in modules if f"/{path}".endswith(endings) and path not in found]
        found |= {path: modules[path] for path in more}
        cells = [decode_text(modules[path]) for path in more]
    return found


def _imports(statement: Statement) -> Iterator[list[str]]:
    """Each name that it imports, split at the dots."""
    for node in ast.walk(statement.node):
        if isinstance(node, IMPORTS):
            package = getattr(node, "module", None) or ""
            yield from (f"{package}.{alias.name}".strip(".").split(".") for alias in node.names)
    yield from ([name] for name in re.findall(r"(\w+)\.py\b", statement.source))  # as in %run
    for name in re.findall(r"(?:import_module|__import__)\('([\w.]+)'", statement.source):
        yield name.split(".")
