"""What a student does, from the gallery to a resumed training, in an empty folder.

python scripts/student_journey.py FOLDER

try_windows.sh and the GitHub workflow run it where the usual tests cannot.
"""

import os
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from pydoc_data.topics import topics

import nbformat
import psutil
from nbclient import NotebookClient

from derail.course.handouts import SOURCES, render
from derail.model.storage import CHECKPOINT
from derail.training.pretrain import read_checkpoint

DERAIL = [sys.executable, "-m", "derail"]


def derail(*arguments: str) -> str:
    print("== derail", *arguments, flush=True)
    done = subprocess.run([*DERAIL, *arguments], capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def run(path: Path) -> None:
    print("==", path.name, flush=True)
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, startup_timeout=300).execute(cwd=path.parent)
    nbformat.write(notebook, path)


def hand_in_a_lab() -> None:
    lab = Path("labs/00_gallery.ipynb")
    lab.write_text(render(SOURCES / lab.name, solved=True), encoding="utf-8")
    run(lab)
    assert "12 of 12" in derail("submit", "00", "--name", "Zoë Test")
    assert lab.name in zipfile.ZipFile("Zoë Test_00_gallery.zip").namelist()


def resume_a_training() -> None:
    Path("manual.txt").write_text("\n\n".join(topics.values()), encoding="utf-8")
    command = ("train", "--text", "manual.txt", "--out", "mine", "--minutes", "1")
    checkpoint = Path("mine", CHECKPOINT)
    with subprocess.Popen([*DERAIL, *command]) as first:
        while not checkpoint.exists():
            assert first.poll() is None, "the training ended with no checkpoint"
            time.sleep(0.5)
        time.sleep(10)
        for process in psutil.Process(first.pid).children(recursive=True):  # a venv's launcher's
            process.kill()
        first.kill()
    assert read_checkpoint(checkpoint)[1]
    assert "Resuming from step" in derail(*command)
    assert not checkpoint.exists()
    derail("generate", "The", "--model", "mine", "--max-tokens", "5")


def main(folder: str) -> None:
    assert "All is well" in derail("doctor")
    derail("start", folder, "--no-launch")
    os.chdir(folder)
    run(Path("notebooks/00_gallery.ipynb"))
    hand_in_a_lab()
    resume_a_training()
    print("The journey is complete.")


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
