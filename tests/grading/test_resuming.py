import os
import runpy
import signal
import subprocess
import sys
import time
from dataclasses import replace
from threading import Event

import psutil
import pytest

from derail.course.syllabus import LABS
from derail.exercises import CheckResult, Exercise
from derail.grading.running import resuming
from derail.grading.running.findings import Findings
from derail.grading.running.kernel import Limits
from tests.grading.by_hand import of_cells

OWN = "def cases(rng): return [(1,)]\ndef double(x): return {}"


def test_a_notebook_is_marked_again_only_if_something_has_changed(tmp_path, monkeypatch):
    found, runs = Findings({"a": CheckResult("wrong", "é", "why")}, ["a note"], ["a"]), []
    monkeypatch.setattr(resuming, "run_notebook", lambda *_: runs.append(1) or found)

    def runs_again(**changes):
        before = len(runs)
        usual = {"lab": LABS[0], "notebook": of_cells("1"), "limits": Limits(), "modules": {}}
        assert resuming.run_once(tmp_path, **usual | changes, cancelled=Event()) == found
        return len(runs) > before

    def own_lab(answer):
        (tmp_path / "own.py").write_text(OWN.format(answer), encoding="utf-8")
        names = runpy.run_path(str(tmp_path / "own.py"))
        return replace(LABS[0], exercises=(Exercise("f", 1, names["cases"], names["double"], ()),))

    assert [runs_again(), runs_again()] == [True, False]
    (entry,) = tmp_path.glob("*.json")
    for damaged in (entry.read_bytes().replace(b"wrong", b"right"), b"", b"[]", b"\xff{"):
        entry.write_bytes(damaged)
        assert [runs_again(), runs_again()] == [True, False]
    assert runs_again(notebook=of_cells("2"))
    assert runs_again(limits=Limits(seconds=16))
    assert runs_again(modules={"helpers.py": b""})
    answers = ("2 * x", "2 * x", "x + 1")  # alike on the one case
    assert [runs_again(lab=own_lab(answer)) for answer in answers] == [True, False, True]
    monkeypatch.setattr(resuming, "__version__", "99")
    assert runs_again()
    found.notes.append("an import failed at `import a`")
    assert [runs_again(notebook=of_cells("3")) for _ in range(2)] == [True, True]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a process can leave its family")
def test_interrupted_grading_leaves_no_process_and_resumes(command, notebook, tmp_path):
    runs, hang, hanging = tmp_path / "runs", tmp_path / "hang", tmp_path / "hanging"
    first = f"with open({str(runs)!r}, 'a') as file: file.write('A')"
    second = f"""
import itertools, os, subprocess
if os.path.exists({str(hang)!r}):
    find_cycle = find_cycle
    os.system('sleep 300 &')
    subprocess.Popen('sleep 300 &', shell=True, start_new_session=True).wait()
    open({str(hanging)!r}, 'w').close()
    sum(itertools.count())  # no signal or thread can break into this
"""
    for name, cell in (("A", first), ("B", second)):
        (tmp_path / "class" / name).mkdir(parents=True)
        (tmp_path / "class" / name / "a.ipynb").write_bytes(notebook(added=[cell]))
    grade = ["grade", tmp_path / "class", "--csv", tmp_path / "marks.csv", "--jobs", "1"]
    grade.append("--unconfined")  # so that the notebooks can leave their traces here

    hang.touch()
    for ending in (signal.SIGINT, signal.SIGKILL):
        hanging.unlink(missing_ok=True)
        grader = subprocess.Popen(
            [sys.executable, "-m", "derail", *grade, "--seconds", "300"],
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        while not hanging.exists():
            assert grader.poll() is None
            time.sleep(0.05)
        family = psutil.Process(grader.pid).children(recursive=True)
        assert [process.name() for process in family].count("sleep") == 2
        os.killpg(grader.pid, ending)
        grader.wait(60)
        deadline = time.monotonic() + 60
        while any(map(is_alive, family)):
            assert time.monotonic() < deadline
            time.sleep(0.05)

    hang.unlink()
    assert command(*grade, "--seconds", "300")[0] == 0
    assert runs.read_text() == "A"
    assert (tmp_path / "marks.csv").read_text("utf-8-sig").count(",12,12,") == 2


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
