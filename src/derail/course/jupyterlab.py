"""What Derail asks of JupyterLab. Any other front end ignores it, and the course still works."""

from pathlib import Path
from typing import Any

# For JUPYTER_CONFIG_PATH, which `derail start` sets and a JupyterHub can: no news prompt, saving as
# one types (a user's own settings override both), saving without widgets, and a caret after a
# double-click.
CONFIG = Path(__file__).with_name("jupyter_config")
WIDGET = "application/vnd.jupyter.widget-view+json"

SAVE = """
document.querySelectorAll('.jp-NotebookPanel [data-command="docmanager:save"]').forEach(b => b.click())
"""
# A control that disappears takes the keyboard's focus with it, and Shift+Enter then does nothing.
# Each open notebook has an active cell, and only one that is in view can take the focus.
FOCUS_CELL = """
if (!document.activeElement.closest('.cm-editor'))
    for (const cell of document.querySelectorAll('.jp-Cell.jp-mod-active'))
        cell.focus({preventScroll: true})
"""


def run_script(script: str, output: Any, then: object) -> None:
    """Run a script in a displayed output. `then` takes its place, so that it never runs again."""
    if output:  # there is none outside a notebook
        output.update({"application/javascript": script, "text/plain": ""}, raw=True)
        output.update(then)


def without_widgets(model: dict[str, Any], **_: object) -> None:
    """The server calls this before it saves a file.

    A saved widget reopens as "model not found". Its plain text, which stays, says to run the cell.
    """
    if model.get("type") == "notebook":
        for cell in model["content"]["cells"]:
            for output in cell.get("outputs", []):
                output.get("data", {}).pop(WIDGET, None)
