"""Each challenge's rungs, over five keys: python -m benchmarks.challenges [NAME...].

The default is the handout's entry. The other two are the worked answers in labs/instructor/.
"""

import sys
from collections.abc import Callable
from statistics import mean, stdev
from time import process_time
from typing import Any

import torch

from derail.challenges.calling import in_this_process
from derail.challenges.tasks import score_of
from derail.course.cells import read_notebook
from derail.course.handouts import SOURCES, render
from derail.course.practice import contest_of
from derail.course.syllabus import CHALLENGES, Lab, find_lab
from derail.grading.running.code import parse
from derail.grading.running.dependencies import makers

KEYS = ("one", "two", "three", "four", "five")


def source_of(lab: Lab, name: str, *, solved: bool = True) -> str:
    """The statements that this function needs."""
    notebook = read_notebook(render(SOURCES / f"{lab.name}.ipynb", solved=solved).encode())
    statements = parse(notebook.code).statements
    needed = makers([name], statements)
    return "\n".join(statement.source for statement in statements if statement in needed)


def function_in(lab: Lab, name: str, *, solved: bool = True) -> Callable[..., Any]:
    exec(source_of(lab, name, solved=solved), names := {})
    return names[name]


def measure(lab: Lab) -> None:
    contest = contest_of(lab)
    entries = {
        "default": function_in(lab, contest.name, solved=False),
        "baseline": function_in(lab, "baseline"),
        "strong": function_in(lab, contest.name),
    }
    for rung, function in entries.items():
        entrant, start = in_this_process({contest.name: function}), process_time()
        scores = [score_of(list(contest.play(entrant, key))).value for key in KEYS]
        print(
            f"| {lab.number} | {rung}, set at {contest.rungs[rung]} |",
            f"{mean(scores):.1f} ± {stdev(scores):.1f} | {min(scores):.1f} to {max(scores):.1f} |",
            f"{process_time() - start:.0f} s |",
            flush=True,
        )


if __name__ == "__main__":
    torch.set_num_threads(1)
    print("| Challenge | Entry | Mean ± SD | Range | CPU for all keys |")
    for challenge in [find_lab(name) for name in sys.argv[1:]] or CHALLENGES:
        measure(challenge)
