"""Run the lessons in fresh kernels, and report the time and memory that each takes.

python scripts/run_notebooks.py [NOTEBOOK...]                 store their outputs, ready to commit
python scripts/run_notebooks.py [NOTEBOOK...] --seeds 1 2 3   check them under other seeds instead
python scripts/run_notebooks.py [NOTEBOOK...] --stand-in      check them, and the labs, on a stand-in
                                                              for an accelerator
"""

import argparse
import os
import re
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import nbformat
import psutil
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from derail.course.jupyterlab import WIDGET

ROOT = Path(__file__).parents[1]
LESSONS = sorted(ROOT.glob("notebooks/*.ipynb"))
LABS = sorted(ROOT.glob("labs/instructor/*.ipynb"))
PLUG_IN = f"""
import os, runpy
stand_in = runpy.run_path({str(ROOT / "scripts" / "stand_in_device.py")!r})["plugged_in"]()
stand_in.__enter__()
os.environ["DERAIL_DEVICE"] = "mps"
"""


def tidy(notebook: nbformat.NotebookNode) -> None:
    """Drop what means nothing without the kernel: widgets, progress bars and versions."""
    notebook.metadata.pop("widgets", None)
    notebook.metadata.language_info = {"name": "python"}
    for cell in notebook.cells:
        for output in list(cell.get("outputs", [])):
            data = output.get("data", {})
            # The course's own widgets leave a line in square brackets. The rest are the hub's bars.
            is_bar = data.pop(WIDGET, None) and not data["text/plain"].startswith("[")
            if is_bar or data == {"text/plain": ""}:  # which is what our own bar leaves
                cell.outputs.remove(output)
            if "image/png" in data:  # the HTML holds the same picture again
                data.pop("text/html", None)


def run(path: Path, seed: int, stand_in: bool) -> nbformat.NotebookNode:
    notebook, peak, start = nbformat.read(path, as_version=4), 0, time.monotonic()

    if stand_in:
        used = nbformat.v4.new_code_cell("import derail\nassert derail.load().device.type == 'mps'")
        notebook.cells = [nbformat.v4.new_code_cell(PLUG_IN), *notebook.cells, used]

    def measure(**_: object) -> None:
        nonlocal peak
        for child in psutil.Process().children():
            with suppress(OSError):  # only Linux keeps a high-water mark here
                found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())
                peak = max(peak, int(found[1]) if found else 0)

    with tempfile.TemporaryDirectory() as scratch:
        log = str(Path(scratch, "predictions.jsonl"))
        client = NotebookClient(notebook, record_timing=False, on_cell_executed=measure)
        client.execute(cwd=scratch, env=os.environ | {"DERAIL_SEED": str(seed), "DERAIL_LOG": log})
    memory = f", {peak / 1e6:.1f} GB" if peak else ""
    print(f"{path.name}, seed {seed}: {time.monotonic() - start:.0f} s{memory}", flush=True)
    return notebook


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path)
    parser.add_argument("--seeds", nargs="+", type=int)
    parser.add_argument("--stand-in", action="store_true")
    args = parser.parse_args()
    failures = 0
    for path in args.notebooks or (LESSONS + LABS if args.stand_in else LESSONS):
        for seed in args.seeds or [0]:
            try:
                notebook = run(path, seed, args.stand_in)
            except CellExecutionError as error:
                failures += 1
                print(f"{path.name}, seed {seed}: FAILED\n{error}", flush=True)
                continue
            if not (args.seeds or args.stand_in):
                tidy(notebook)
                nbformat.write(notebook, path)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
