"""What was found in each notebook, saved at once, so that interrupted grading resumes."""

import hashlib
import inspect
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path
from threading import Event

from derail import __version__, challenges
from derail.challenges.tasks import Task
from derail.course.cells import Notebook
from derail.course.checking import attempt
from derail.course.syllabus import Lab
from derail.exercises import CheckResult, Exercise
from derail.grading.running.findings import FAILED_IMPORT, ONE_AT_A_TIME, Findings, run_notebook
from derail.grading.running.kernel import Limits
from derail.saving import save

FORMAT = 2


def run_once(
    folder: Path,
    lab: Lab,
    notebook: Notebook,
    limits: Limits,
    modules: Mapping[str, bytes],
    cancelled: Event,
) -> Findings:
    """`run_notebook`, unless the folder has its findings. Points are not in them, and so may change."""
    with ONE_AT_A_TIME:
        checks = [_fingerprint(exercise) for exercise in lab.exercises]
    text = [notebook.format, [(cell.kind, cell.source) for cell in notebook.cells]]
    key = _digest(
        [__version__, lab.name, lab.case_key, checks, limits, text, sorted(modules.items())]
    )
    path = folder / f"{key}.json"
    with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):  # missing or damaged
        entry = json.loads(path.read_bytes())
        saved = entry["findings"]
        if entry["format"] == FORMAT and entry["checksum"] == _digest([key, saved]):
            verdicts = {name: CheckResult(**fields) for name, fields in saved["verdicts"].items()}
            return Findings(**saved | {"verdicts": verdicts})

    found = run_notebook(lab, notebook, limits, modules, cancelled)
    # The instructor may well install what was missing, and grade again.
    if not any(note.startswith(FAILED_IMPORT) for note in found.notes):
        saved = asdict(found)
        entry = {"format": FORMAT, "checksum": _digest([key, saved]), "findings": saved}
        save(path, json.dumps(entry).encode())
    return found


@cache
def _fingerprint(exercise: Exercise | Task) -> str:
    """Of its functions and their files, and of its results, which other files may affect."""
    if not isinstance(exercise, Exercise):
        package = sorted(Path(challenges.__file__).parent.glob("*.py"))
        return _digest([exercise.name, [file.read_bytes() for file in package]])
    functions = [exercise.expected, exercise.cases, *exercise.mistakes]
    codes = [inspect.unwrap(f).__code__ for f in functions if inspect.isfunction(f)]
    files = [Path(code.co_filename) for code in codes]
    sources = [file.read_bytes() for file in dict.fromkeys(files) if file.is_file()]
    results = attempt(exercise.expected, exercise.make_cases(seed=1))
    return _digest([exercise.name, [code.co_name for code in codes], sources, results])


def _digest(plain_data: object) -> str:
    return hashlib.sha256(ascii(plain_data).encode()).hexdigest()
