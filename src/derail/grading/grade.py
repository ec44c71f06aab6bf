"""`derail grade`: a class's hand-ins, through the four stages."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from pathlib import Path
from threading import Event

import torch

from derail.course.assigning import is_adapted
from derail.course.cells import Notebook
from derail.course.checking import Recording
from derail.course.syllabus import COURSEWORK, Lab
from derail.exercises import Exercise
from derail.grading.collecting.hand_in import HandIn, labs_in
from derail.grading.marking.flags import add_flags
from derail.grading.marking.marks import Marks, mark_student
from derail.grading.marking.own_cases import Claims
from derail.grading.running.findings import Findings
from derail.grading.running.kernel import Limits
from derail.grading.running.resuming import run_once
from derail.progress import progress

PROGRESS_FOLDER = ".progress"  # among the reports


def labs_to_mark(hand_ins: Sequence[HandIn], chosen: Sequence[Lab]) -> list[Lab]:
    """Those that were chosen, or else all that were handed in. None is marked by the wrong rules."""
    offered, handed_in = {lab.number: lab for lab in chosen or COURSEWORK}, set()
    for work in (work for hand_in in hand_ins for work in hand_in.works):
        for lab in labs_in(work.name, work.notebook, list(offered.values())):
            handed_in.add(lab.number)
            is_stock = lab.number in offered and not offered[lab.number].adapted
            if is_stock and is_adapted(work.notebook):
                raise ValueError(
                    f"{work.name} is lab {lab.number} as an instructor adapted it: name that "
                    "assignment's file with --assignment, or take this hand-in out"
                )
    exercises = [e for lab in chosen for e in lab.exercises if isinstance(e, Exercise)]
    if any(isinstance(e.expected, Recording) for e in exercises):
        raise ValueError("--assignment names the students' copy: name the file that you wrote")
    return list(chosen) or [lab for lab in COURSEWORK if lab.number in handed_in]


def mark_class(
    hand_ins: Sequence[HandIn], labs: Sequence[Lab], limits: Limits, jobs: int, reports: Path
) -> list[Marks]:
    """Progress is saved among the reports, and is taken up again from there."""
    cancelled, claims = Event(), Claims(hand_ins, labs)

    def run(student: str, lab: Lab, notebook: Notebook, modules: Mapping[str, bytes]) -> Findings:
        found = run_once(reports / PROGRESS_FOLDER, lab, notebook, limits, modules, cancelled)
        return claims.settle(student, lab, notebook, found)

    # Each thread waits for its kernel, and runs the model that a challenge's function asks.
    pool = ThreadPoolExecutor(jobs, initializer=torch.set_num_threads, initargs=(1,))
    try:
        tasks = [pool.submit(mark_student, h, labs, partial(run, h.student)) for h in hand_ins]
        for task in progress(as_completed(tasks), "Grading", len(tasks)):
            task.result()  # raises at once if the machine is at fault
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)
    everyone = [task.result() for task in tasks]
    add_flags(labs, everyone)
    return everyone
