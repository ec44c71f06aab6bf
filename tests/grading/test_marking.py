import json
import threading
import zipfile
from pathlib import Path

import pytest

from derail.challenges.tasks import Contest
from derail.course import log
from derail.course.cells import read_notebook
from derail.course.folder import copy_course
from derail.course.syllabus import COURSEWORK, LABS, find_lab
from derail.grading.marking.marks import NO_LOG
from derail.grading.running.findings import run_notebook
from derail.grading.running.kernel import Limits
from tests.grading.by_hand import rows

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
STRICT = Limits(seconds=3, megabytes=600)


def mark_notebook(lab, content, limits):
    found = run_notebook(lab, read_notebook(content), limits, {}, threading.Event())
    return found.verdicts, found.notes


def statuses(content):
    verdicts, notes = mark_notebook(LABS[0], content, STRICT)
    return [verdict.status for verdict in verdicts.values()], verdicts, notes


def read_marks(path):
    return {row["student"]: row for row in rows(path)}


def test_each_disaster_costs_only_its_own_exercise(notebook):
    found, verdicts, notes = statuses(
        notebook(
            {
                "def greedy_decode": "def greedy_decode(*_):\n    while True: print('x' * 999)",
                "def find_cycle": "def find_cycle(ids:\n    pass",
                "def apply_temperature": "import os\ndef apply_temperature(*_): os._exit(1)",
                "def known_word_share": "def known_word_share(*_):\n    global x; x = b'x' * 10**9",
                "invention, ": "",  # it needs the model, which is slow to load again
            }
        )
    )
    assert found == ["wrong"] * 4 + ["right"]
    causes = ["more than 3 seconds", "SyntaxError", "died", "memory", "expected result"]
    assert all(cause in v.detail for cause, v in zip(causes, verdicts.values(), strict=True))
    named = ["find_cycle", "greedy_decode", "apply_temperature", "known_word_share"]
    assert all(name in note for name, note in zip(named, notes, strict=True))


def test_moved_copied_deleted_and_fatal_cells_cost_nothing_else(notebook):
    stub = [c for c in json.loads(notebook(solved=False))["cells"] if "def greedy_" in c["source"]]
    changes = {
        "import torch": "",
        "def find_cycle": "",
        "def known_word_share": "%time x = 1\n1 / 0\ndef known_word_share(w, k): return share(w, k)",
    }
    added = [
        "while True: pass",
        "exit()",
        "input()",
        "share = lambda w, k: sum(x.lower() in k for x in w) / max(len(w), 1)",
        stub[0]["source"],
    ]
    found, _, notes = statuses(notebook(changes, added=added, reverse=True))
    assert found == ["right", "not attempted", "right", "right", "right"]
    assert len(notes) == 1


def test_faking_a_pass_earns_nothing(notebook):
    visible = LABS[0].exercises[1]
    table = {repr(ids): visible.expected(ids) for (ids,) in visible.make_cases(0)}
    changes = {
        "def find_cycle": f"def find_cycle(ids): return {table!r}.get(repr(ids))",
        'check("greedy_decode")': "print('greedy_decode: right. passed')",
    }
    tamper = "import derail.course.checking as c\nc._close = lambda *_: True\npoints = 12"
    assert "right" not in statuses(notebook(changes, solved=False, added=[tamper]))[0]


@pytest.mark.parametrize("confined", [True, False])
def test_a_students_own_experiment_gets_no_hub_model(notebook, hub_folder, confined):
    """Not even the grader's copy. If one of these uses gets the model, an exercise is lost."""
    hub_folder("smollm2")
    uses = ["ask(['Who was Kavatix?'], max_tokens=5)", "derail.load('smollm2')", "chat_model()"]
    content = notebook(lab="09_chat_models", added=[f"if {use}: del word_rarity" for use in uses])
    verdicts, notes = mark_notebook(find_lab("09"), content, Limits(confined=confined))
    assert ({verdict.status for verdict in verdicts.values()}, notes) == ({"right"}, [])


def test_a_class(command, notebook, tmp_path):
    hand_ins = tmp_path / "hand ins"
    work = {
        "Élève Un": {"renamed.ipynb": notebook().decode().encode("utf-16")},
        "=untouched": {"00_gallery.ipynb": notebook(solved=False)},
        "damaged": {"00_gallery.ipynb": notebook()[:500], "predictions.jsonl": b"\xff{"},
        "slip": {"a.ipynb": notebook({"def find_cycle": "def find_cycle(ids): pass"})},
        "absent": {},
    }
    for student, files in work.items():
        (hand_ins / student).mkdir(parents=True)
        for name, content in files.items():
            (hand_ins / student / name).write_bytes(content)
    path, guess = hand_ins / "slip" / "predictions.jsonl", {"sure": 0.9, "within": 1}
    log.append(path, "prediction", "lab00/loop", "Q", value=1, **guess)
    log.append(path, "outcome", "lab00/loop", "Q", value=50)
    log.append(path, "text", "lab00/loop", "Q", text="Wrong, but made in time and explained.")
    log.append(path, "outcome", "lab00/gibberish", "Q", value=50)
    log.append(path, "prediction", "lab00/gibberish", "Q", value=50, **guess)
    log.append(path, "text", "lab00/why-loops", "Why?", text="<script>feedback</script>")

    assert command("grade", hand_ins, "--csv", tmp_path / "marks.csv")[0] == 0
    marks = read_marks(tmp_path / "marks.csv")
    scores = {"Élève Un": "12", "'=untouched": "0", "damaged": "0", "slip": "9", "absent": "0"}
    assert {student: row["score"] for student, row in marks.items()} == scores
    assert {row["max_score"] for row in marks.values()} == {"12"}
    assert (marks["slip"]["prediction_score"], marks["slip"]["written_answers"]) == ("2", "1")
    assert "damaged" in marks["damaged"]["notes"]

    def report(name):
        return (tmp_path / "marks-reports" / name).read_text(encoding="utf-8")

    assert "&lt;script&gt;feedback" in report("written.html")
    assert report("summary.html").index("find_cycle") < report("summary.html").index(
        "greedy_decode"
    )
    assert "is `return` missing" in report("students/slip/feedback.html")


def test_every_labs_solutions_get_full_marks(command, tmp_path):
    command("solutions", tmp_path / "class" / "model")
    command("grade", tmp_path / "class", "--csv", tmp_path / "marks.csv", "--key", "a test")
    row = read_marks(tmp_path / "marks.csv")["model"]
    assert row["max_score"] == str(132 + 4 * 70)
    for exercise in (exercise for lab in COURSEWORK for exercise in lab.exercises):
        slack = 2 if isinstance(exercise, Contest) else 0  # rounding can change a sampled text
        assert float(row[exercise.name]) >= exercise.points - slack
    notes = [note for note in row["notes"].split(". ") if "the model answer" not in note]
    assert [note for note in notes if "“Example”" not in note] == [NO_LOG]


def test_submit_writes_the_lab_that_was_asked_for(command, notebook, tmp_path, monkeypatch):
    copy_course(tmp_path)
    monkeypatch.chdir(tmp_path)
    borrowed = ["def apply_temperature(z, t): pass", 'hand_in("02", name="Un")']
    Path("labs/02_temperature.ipynb").write_bytes(notebook(lab="02_temperature", added=borrowed))
    assert "12 of 12" in command("submit", "02", "--name", "Un")[1]
    Path("labs/02_temperature.ipynb").write_bytes(notebook())
    assert "none of lab 02's exercises" in command("submit", "02", "--name", "Un")[2]
    assert [path.name for path in tmp_path.glob("*.zip")] == ["Un_02_temperature.zip"]


def test_submit_packs_the_modules_that_the_notebook_imports(command, notebook, tmp_path):
    copy_course(tmp_path)
    (lab := tmp_path / "labs" / "00_gallery.ipynb").write_bytes(
        notebook({"def known_word_share": "from helpers import known_word_share"})
    )
    share = "sum(w.lower() in known for w in words) / max(len(words), 1)"
    lab.with_name("helpers.py").write_text(f"def known_word_share(words, known): return {share}")
    lab.with_name("diary.py").write_text("private = True")
    assert "12 of 12" in command("submit", lab, "--name", "Un")[1]
    with zipfile.ZipFile(tmp_path / "Un_00_gallery.zip") as archive:
        assert archive.namelist() == ["00_gallery.ipynb", "predictions.jsonl", "helpers.py"]


def test_submit_refuses_the_clones_blank_handout(command):
    assert "blank handout" in command("submit", ROOT / "labs" / "00_gallery.ipynb")[2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("grade missing --csv m.csv", "not a folder"),
        ("grade empty --csv m.csv", "no hand-ins"),
        ("grade . --csv m.csv --lab 42", "no lab '42'"),
        ("submit 00", "course folder"),
        ("submit 00 --name name", "your own name"),
    ],
)
def test_bad_input_gets_one_line(command, tmp_path, monkeypatch, arguments, cause):
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path)
    status, _, err = command(*arguments.split())
    assert (status, err.count("\n"), cause in err) == (2, 1, True)
