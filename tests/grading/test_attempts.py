"""Which of a student's notebooks counts, and what it earns. No kernel runs."""

import json
from dataclasses import replace

import pytest

from derail.course.log import read_log
from derail.course.notebook import predict
from derail.course.syllabus import LABS, PROJECT
from derail.exercises import CheckResult
from derail.grading.collecting.hand_in import collect
from derail.grading.collecting.owners import find_owners
from derail.grading.marking.marks import NO_LOG, mark_student
from derail.grading.running.findings import Findings

LAB = replace(LABS[0], exercises=LABS[0].exercises[1:2])  # find_cycle, for 3 points
RIGHT, WRONG = "def find_cycle(ids): return 'right'", "def find_cycle(ids): pass"
EXPLAINED = "**Your explanation (lab00/loop):** Since it copies."


def saved(*cells):
    """A string is markdown if it starts with **, and a pair is code with its outputs' texts."""

    def cell(source, *outputs):
        kind = "markdown" if source.startswith("**") else "code"
        return {"cell_type": kind, "source": source, "outputs": [{"text": o} for o in outputs]}

    return json.dumps({"cells": [cell(c) if isinstance(c, str) else cell(*c) for c in cells]})


@pytest.fixture
def mark(tmp_path):
    def run(_lab, notebook, _modules):
        status = "right" if RIGHT in notebook.code else "wrong"
        return Findings({"find_cycle": CheckResult(status)})

    def of(files, lab=LAB):
        for name, content in files.items():
            (path := tmp_path / "class" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content, encoding="utf-8")
        (owner,) = find_owners(tmp_path / "class")
        return mark_student(collect(owner), [lab], run)

    return of


def test_the_best_of_several_notebooks(mark):
    marks = mark({"A/good.ipynb": saved(RIGHT), "A/bad.ipynb": saved(WRONG), "A/spare.py": "1"})
    assert marks.score([LAB]) == 3
    assert marks.notes == [
        "more than one notebook answers lab 00: the best counts, which is A/good.ipynb",
        "no notebook imports A/spare.py",
        NO_LOG,
    ]


def test_a_script(mark):
    marks = mark({"B/export.py": RIGHT})
    assert (marks.score([LAB]), "the code in B/export.py was marked" in marks.notes[1]) == (3, True)


@pytest.mark.parametrize(
    ("on_time", "late", "expected"),
    [
        (RIGHT, WRONG, (3, False, 3, 0)),
        (RIGHT, RIGHT, (3, False, 3, 3)),
        (WRONG, RIGHT, (3, True, 0, 3)),
        (None, RIGHT, (3, True, None, 3)),
        (RIGHT, None, (3, False, 3, None)),
    ],
)
def test_only_late_work_that_counts_is_late(mark, on_time, late, expected):
    files = {"a_1_500_x.ipynb": on_time, "a_LATE_1_501_x.ipynb": late}
    marks = mark({name: saved(code) for name, code in files.items() if code})
    assert (marks.score([LAB]), marks.late, marks.on_time_score, marks.late_score) == expected


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a_1_999_project.ipynb", "a_1_1000_project.ipynb"),
        ("P_a_attempt_2026-10-01-10-00-00_z.ipynb", "P_a_attempt_2026-10-02-09-00-00_a.ipynb"),
        ("1-9 - A - Oct 5, 2026 1159 AM - p.ipynb", "1-9 - A - Oct 5, 2026 105 PM - p.ipynb"),
        ("A/project.ipynb", "A/project (1).ipynb"),
    ],
)
def test_of_a_project_handed_in_twice_the_newer_is_shown(mark, old, new):
    def project(word):
        return saved((f"print({word!r})", word), f"**Your answer (project/result):** {word}")

    marks = mark({new: project("New"), old: project("Old")}, PROJECT)
    assert marks.record(PROJECT, "result").text == "New"
    assert marks.notebooks["project"].code == ["print('New')"]
    assert marks.other_answers == {"project/result": {old: "Old"}}


@pytest.mark.parametrize("kept", ["log", "outputs", "both"])
@pytest.mark.parametrize(
    ("steps", "points"),
    [("commit reveal", 2), ("commit", 0), ("reveal", 0), ("reveal commit reveal", 1), ("", 0)],
)
def test_a_prediction_earns_the_same_from_the_log_or_the_notebook(
    mark, capsys, log_file, kept, steps, points
):
    """The outputs are those that the real calls show."""
    log_file.touch()
    guess, result = predict("lab00/loop", "How?", within=5, unit="%"), ""
    for step in steps.split():
        capsys.readouterr()
        if step == "commit":
            guess.commit(60, sure=0.7)
        else:
            guess.reveal(62)
            result = capsys.readouterr().out
    capsys.readouterr()
    guess.show()
    shown = capsys.readouterr().out.splitlines()

    cells = [('guess = predict("lab00/loop", "How?")', *shown), ("guess.reveal(x)", result)]
    cells = [cell[:1] if kept == "log" or not cell[1] else cell for cell in cells]
    files = {"A/a.ipynb": saved(RIGHT, *cells, EXPLAINED)}
    if kept != "outputs":
        files["A/predictions.jsonl"] = log_file.read_text()
    marks = mark(files)
    assert marks.prediction_points(LAB, "loop") == points
    if points:
        assert marks.record(LAB, "loop").right == read_log(log_file).records["lab00/loop"].right
