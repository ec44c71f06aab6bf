"""Running one notebook's code, and judging its answers."""

import ast
import builtins
import inspect
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event, Lock

from derail.course.cells import Notebook
from derail.course.checking import Recording, judge
from derail.course.syllabus import Lab
from derail.exercises import Case, CheckResult, Exercise
from derail.grading.running.code import Code, code_to_run, defines, is_format_1, typed_values
from derail.grading.running.dependencies import IMPORTS, Statement, functions_used
from derail.grading.running.entrant import InKernel
from derail.grading.running.kernel import START_SECONDS, Kernel, Limits, Stopped

EXPERIMENTS_SHARE = 1 / 3  # of one time limit, for all the statements that no answer depends on
MOMENT = 0.25  # CPU seconds that any statement gets: plenty for one that changes a setting
TRACED_CASES = 4  # the very smallest may never reach the heart of an answer
IMPORT_ERRORS = ("ModuleNotFoundError", "ImportError")
FAILED_IMPORT = "an import failed"

# Neither Python's parser nor an instructor's own checks are safe in two threads at once.
ONE_AT_A_TIME = Lock()


@dataclass(frozen=True)
class Findings:
    verdicts: dict[str, CheckResult] = field(default_factory=dict)  # by exercise
    notes: list[str] = field(default_factory=list)
    borrowed: list[str] = field(default_factory=list)  # answers that call the checker's reference
    own_code: list[str] = field(default_factory=list)  # what the student wrote for the answers


def run_notebook(
    lab: Lab, notebook: Notebook, limits: Limits, modules: Mapping[str, bytes], cancelled: Event
) -> Findings:
    found = Findings()
    if not lab.exercises:
        return found
    exercises = [exercise for exercise in lab.exercises if isinstance(exercise, Exercise)]
    with ONE_AT_A_TIME:
        code = code_to_run(lab, notebook)
        # The inputs depend on the code, so none can be known in advance, and marking again agrees.
        seed = 1 + zlib.crc32("".join(s.source for s in code.own).encode(errors="replace"))
        cases = {exercise: exercise.make_cases(seed) for exercise in exercises}
        typed = typed_values(notebook) if lab.is_challenge else {}
        found.own_code.extend(_without_docstring(s.node) for s in code.own if s in code.needed)
    found.notes.extend(_notes_on_source(code))
    # Labs of format 1 never said that a function must leave its arguments alone.
    lenient = is_format_1(notebook)

    with closing(Kernel(limits, modules, cancelled)) as kernel:
        failures = _run_statements(code, kernel, found.notes)
        in_kernel = InKernel(kernel, typed, lab.case_key)
        for exercise in lab.exercises:
            if isinstance(exercise, Exercise):
                verdict = _mark(exercise, cases[exercise], kernel, lenient, found.notes)
            else:
                verdict = in_kernel.mark(exercise)
            errors = [error for source, error in code.broken if defines(source, exercise.name)]
            if verdict.status == "not attempted" and errors:
                verdict = CheckResult("wrong", f"Its cell is not valid Python. {errors[0]}")
            found.verdicts[exercise.name] = verdict
        for exercise in exercises:  # last, so that it can change no verdict
            right = found.verdicts[exercise.name].status == "right"
            if right and _calls_reference(exercise, cases[exercise], kernel):
                found.borrowed.append(exercise.name)

    if failed := [name for name, v in found.verdicts.items() if v.status not in ("right", "held")]:
        found.notes.extend(failures)
        found.notes.extend(cause for name in failed for cause in _causes(name, notebook, code))
    by_reason = defaultdict(list)
    for statement, reason in kernel.stops:
        by_reason[reason].append(statement)
    found.notes.extend(f"stopped {_quoted(*some)}: {why}" for why, some in by_reason.items())
    return found


def _run_statements(code: Code, kernel: Kernel, notes: list[str]) -> list[str]:
    """Every one runs, for as long as it deserves. Returns the errors that may affect an answer."""
    failures = []
    spare = EXPERIMENTS_SHARE * kernel.limits.seconds
    stuck: list[set[Statement]] = []  # the functions of each that failed with a whole limit
    for statement in code.statements:
        functions = functions_used(statement, code.statements)
        hopeless = any(earlier and earlier <= functions for earlier in stuck)
        matters = statement.only_defines or (statement in code.needed and not hopeless)
        seconds = kernel.limits.seconds if matters else max(spare, MOMENT)
        given = statement in code.set_up
        try:
            error = kernel.run(statement.source, START_SECONDS if given else seconds)
        except Stopped:
            error = ""
            if matters:
                stuck.append(functions)
            else:
                spare = 0
        if not matters:
            spare -= kernel.spent
        if error.startswith(IMPORT_ERRORS) or (error and isinstance(statement.node, IMPORTS)):
            notes.append(f"{FAILED_IMPORT} at {_quoted(statement.source)}: {error}")
        elif error and statement in code.needed:
            failures.append(f"{_quoted(statement.source)}, which an answer may need, gave {error}")
    return failures


def _mark(
    exercise: Exercise, cases: list[Case], kernel: Kernel, lenient: bool, notes: list[str]
) -> CheckResult:
    try:
        attempts = kernel.attempt(exercise.name, cases)
    except Stopped as error:
        notes.append(f"stopped {exercise.name}: {error}")
        return CheckResult("wrong", f"It was stopped: {error}")
    if errors := [a["error"] for a in attempts if a.get("error", "").startswith(IMPORT_ERRORS)]:
        notes.append(f"{FAILED_IMPORT} in {exercise.name}: {errors[0]}")
    with ONE_AT_A_TIME:
        return judge(exercise, cases, attempts, may_change_arguments=lenient)


def _calls_reference(exercise: Exercise, cases: list[Case], kernel: Kernel) -> bool:
    """Told by watching it run, so that no alias or helper hides the call."""
    if isinstance(exercise.expected, Recording):
        return False
    reference = inspect.unwrap(exercise.expected).__code__
    called = kernel.trace(exercise.name, cases[:TRACED_CASES], MOMENT)
    return [Path(reference.co_filename).name, reference.co_name] in called


def _notes_on_source(code: Code) -> Iterator[str]:
    if code.skipped:
        yield f"skipped {_quoted(*code.skipped)}: shell and install lines are not run in marking"
    for source, error in code.broken:
        yield f"skipped the cell that starts {_quoted(source)}: {error}"
    versions = defaultdict(set)
    for statement in code.own:
        if isinstance(statement.node, ast.FunctionDef) and statement in code.needed:
            versions[statement.node.name].add(statement.source)
    for name, sources in versions.items():
        if len(sources) > 1:
            times = "twice" if len(sources) == 2 else f"{len(sources)} times"
            yield f"{name} is defined {times}: the last definition counts"


def _causes(name: str, notebook: Notebook, code: Code) -> Iterator[str]:
    """Why an answer that passed its check in the student's own kernel may fail in a fresh one."""
    for cell in notebook.cells:
        if cell.kind != "code" and re.search(rf"^\s*def\s+{name}\b", cell.source, re.MULTILINE):
            kind = "Markdown" if cell.kind == "markdown" else "raw"
            yield f"{name} is in a {kind} cell, which never runs: make that a code cell"
            break

    place = next((n for n, s in enumerate(code.statements) if name in s.binds), None)
    if place is None:
        return
    answer, before = code.statements[place], code.statements[: place + 1]
    used = {name}.union(*(s.reads for s in {answer} | functions_used(answer, code.statements)))
    used &= set(vars(builtins)).union(*(statement.binds for statement in before))
    for later in code.statements[place + 1 :]:
        for changed in sorted(used & later.binds) if not later.only_defines else ():
            whose = changed if changed == name else f"`{changed}`, which {name} uses,"
            yield f"{whose} is changed by a later cell, at {_quoted(later.source)}: rename one"


def _without_docstring(node: ast.stmt) -> str:
    """A function's first line and docstring are the handout's."""
    if isinstance(node, ast.FunctionDef):
        return "\n".join(map(ast.unparse, node.body[bool(ast.get_docstring(node)) :]))
    return ast.unparse(node)


def _quoted(*sources: str) -> str:
    """The start of each, in backticks."""
    starts = (source.strip().partition("\n")[0][:60] for source in sources)
    return ", ".join(f"`{start}`" for start in dict.fromkeys(starts))
