"""A graded class that is built by hand, so that no kernel need run, and its marking sheet."""

import csv
import io
import json

from derail.course.cells import read_notebook
from derail.course.log import Log, Record
from derail.course.syllabus import LABS, Lab
from derail.exercises import CheckResult
from derail.grading.marking.marks import Marks
from derail.grading.reporting import reports

# 6 points for two exercises, 2 for a prediction and 4 for the written answer: 12 in all.
LAB = Lab("00_gallery", LABS[0].exercises[:2], ("loop",), ("why-loops",))
KEY = "lab00/why-loops"


def student(name, id="", answer=None, **more):
    """With 3 points for an exercise and 2 for the prediction, so 5 before the written answer."""
    guess = Record("lab00/loop", "How?", "a loop", 0.5, outcome="none", text="Since.", about="We")
    written = Record(KEY, text=f"The answer of {name} {id}" if answer is None else answer)
    log = Log({record.key: record for record in (guess, written)})
    return Marks(
        name, {"greedy_decode": CheckResult("right")}, log, more.pop("notes", []), id, **more
    )


def of_cells(*cells):
    """A string is a code cell."""
    cells = [c if isinstance(c, dict) else {"cell_type": "code", "source": c} for c in cells]
    return read_notebook(json.dumps({"cells": cells}).encode())


def grade(folder, *everyone, lab=LAB):
    reports.prepare(folder / "marks.csv", folder, [lab], [marks.student for marks in everyone])
    return reports.write_reports(folder / "marks.csv", folder, [lab], everyone)


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def as_csv(table, **style):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(table[0]), **style)
    writer.writeheader()
    writer.writerows(table)
    return text.getvalue()


def mark(folder, *points, to="marking.csv", **columns):
    """Type these into the sheet's first rows, and save it under this name."""
    table = rows(folder / "marking.csv")
    for name, values in {"points": points, **columns}.items():
        for row, value in zip(table, values, strict=False):
            row[name] = value
    (folder / to).write_bytes(as_csv(table).encode())
    return folder / to


def feedback(folder, name):
    return (folder / "students" / name / "feedback.html").read_text("utf-8")
