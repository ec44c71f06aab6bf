"""A slip in a notebook is shown as the one sentence that names it, and not as a long traceback."""

import linecache
import traceback
from pathlib import Path
from types import TracebackType
from typing import Any

from IPython import get_ipython

from derail.terminal import printable

PACKAGE = Path(__file__).parents[1]


def shorten_tracebacks() -> None:
    shell: Any = get_ipython()
    if hasattr(shell, "kernel"):
        shell.set_custom_exc((ValueError, TypeError, OSError), _show)


def _show(shell: Any, kind: type, error: Any, trace: TracebackType, tb_offset: Any = None) -> None:
    """It is still an error, which stops Run All. One that Derail did not word keeps its traceback."""
    frames = traceback.extract_tb(trace)
    is_ours = Path(frames[-1].filename).is_relative_to(PACKAGE)
    is_worded = is_ours and (frames[-1].line or "").startswith("raise ")
    if is_worded or isinstance(error, FileNotFoundError):
        in_cells = [f for f in frames if shell.compile.format_code_name(f.filename)]
        where = [
            f"In line {frame.lineno}: {linecache.getline(frame.filename, frame.lineno or 0).strip()}"
            for frame in in_cells[-1:]
        ]
        error._render_traceback_ = lambda: [printable(f"{kind.__name__}: {error}"), *where]
    shell.showtraceback((kind, error, trace), tb_offset=tb_offset)
