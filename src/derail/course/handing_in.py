"""Before a notebook is handed in: whose it is, its file, and whether that holds the latest work."""

import inspect
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from derail.course.cells import Notebook
from derail.course.folder import lab_path
from derail.course.syllabus import Lab

PLACEHOLDER_NAMES = ("", "your name", "their name", "name")
# VS Code names a session after its notebook, with one or two UUIDs before the suffix.
SESSION_IDS = re.compile(r"(-jvsc)?(-?[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12})+(?=\.ipynb$)")
AUTOSAVE_SECONDS = 3  # how long the page gets to save the notebook by itself
SAVE_SECONDS = 5  # and then, when it has been asked to


def require_name(name: str) -> None:
    """A student's name picks their own texts, and names their zip."""
    if " ".join(str(name).casefold().split()) in PLACEHOLDER_NAMES:
        raise ValueError(f'put your own name between the quotes, in place of "{name}"')


def own_file(lab: Lab) -> Path:
    """A Jupyter server tells each kernel its notebook's path, so a renamed copy hands in itself."""
    running = Path(os.environ.get("JPY_SESSION_NAME", ""))
    if running.suffix != ".ipynb":
        return lab_path(lab.name)
    running = running if running.is_absolute() else Path(running.name)
    plain = running.with_name(SESSION_IDS.sub("", running.name))
    if running.is_file() or plain == running:
        return running
    return next((file for file in (plain, Path(plain.name)) if file.is_file()), lab_path(lab.name))


def get_saved(path: Path, ask: Callable[[], None]) -> bool:
    """Autosave goes first: if two saves overlap, JupyterLab says that the file changed on disk."""
    before = path.stat().st_mtime
    if _wait_for_save(path, before, AUTOSAVE_SECONDS):
        return True
    ask()
    return _wait_for_save(path, before, SAVE_SECONDS)


def _wait_for_save(path: Path, before: float, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        time.sleep(0.2)
        with suppress(FileNotFoundError):  # for a moment, while it is being replaced
            if path.stat().st_mtime != before:
                return True
    return False


def unsaved_work(lab: Lab, saved: Notebook, names: dict[str, Any]) -> Iterator[str]:
    """Signs that the file does not hold what the running notebook's variables, `names`, do."""
    code = "\n".join(saved.code)
    for exercise in lab.exercises:
        with suppress(KeyError, TypeError, OSError):  # it was not run, or has no source
            lines = inspect.getsource(names[exercise.name]).splitlines()
            if not all(line.strip() in code for line in lines):
                yield (
                    f"The {exercise.name} that you last ran is not the one in the saved notebook, "
                    "which is the one that is marked."
                )
