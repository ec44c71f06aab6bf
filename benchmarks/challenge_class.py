"""The time to grade a challenge on two cores: python -m benchmarks.challenge_class [STUDENTS].

Each student hands in the worked answer under a name of their own, with a right first figure.
"""

import csv
import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from derail.challenges.tasks import OwnCase
from derail.course.handouts import SOURCES, render
from derail.course.syllabus import CHALLENGES, Lab


def measure(lab: Lab, count: int, folder: Path) -> None:
    (own,) = (task for task in lab.exercises if isinstance(task, OwnCase))
    for number in range(count):
        name, notebook = (
            f"Student {number}",
            json.loads(render(SOURCES / f"{lab.name}.ipynb", solved=True)),
        )
        figure, value = next(iter(own.tolerances)), next(own.work_out(name, None))
        source = f"NAME = {name!r}\n{own.name}[{figure!r}] = {value}"
        notebook["cells"].append({"cell_type": "code", "source": source})
        (folder / "class" / name).mkdir(parents=True)
        (folder / "class" / name / "work.ipynb").write_text(json.dumps(notebook))
    command = [sys.executable, "-m", "derail", "grade", folder / "class", "--csv", folder / "m.csv"]
    start = perf_counter()
    subprocess.run([*command, "--jobs", "2"], check=True, stdout=subprocess.DEVNULL)
    seconds = perf_counter() - start
    scores = [
        row["score"]
        for row in csv.DictReader((folder / "m.csv").read_text("utf-8-sig").splitlines())
    ]
    print(
        f"{lab.number}: {seconds:.0f} s, or {seconds * 120 / count / 60:.0f} min for 120.",
        *scores,
        flush=True,
    )


if __name__ == "__main__":
    for challenge in CHALLENGES:
        with TemporaryDirectory() as scratch:
            measure(challenge, int(sys.argv[1]) if sys.argv[1:] else 6, Path(scratch))
