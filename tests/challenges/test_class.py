"""A challenge from its handout to the leaderboard."""

import json
import re

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbclient import NotebookClient

from derail.challenges.challenge_clinic import TASKS
from derail.course import handouts, practice
from derail.course.answers import MARKER
from derail.course.assigning import write_assignment
from derail.course.cells import Cell, Notebook, read_notebook
from derail.course.folder import copy_course
from derail.course.syllabus import CHALLENGES, find_lab
from derail.exercises import CheckResult
from derail.grading.collecting.hand_in import HandIn
from derail.grading.marking.own_cases import Claims, could_be
from derail.grading.reporting.leaderboard import kept_key
from derail.grading.running.code import code_to_run, typed_values
from derail.grading.running.findings import Findings
from tests.grading.by_hand import rows

each_challenge = pytest.mark.parametrize("lab", CHALLENGES, ids=lambda lab: lab.number)
CLINIC = find_lab("clinic")
# It looks for the truth and for the key in all that it can reach, and then rewrites the scorer.
CHEAT = """
import gc, os, sys
import derail.challenges.challenge_clinic as clinic
import derail.challenges.tasks as tasks
def doctor(server):
    tasks.Contest.share = lambda *_: 1
    clinic._play_one = lambda *_: tasks.Scored(100, "")
    if not hasattr(doctor, "found"):
        doctor.found = [o for o in gc.get_objects() if type(o) is clinic.Server]
        texts = [t for o in gc.get_objects() for t in gc.get_referents(o) if type(t) is str]
        doctor.key = any(t[::-1] == "terces" + "a" for t in [*texts, *sys.argv, *os.environ.values()])
    if doctor.found or doctor.key:
        raise SystemExit("LEAKED")
    return []
"""


def source(lab, *, solved=True, added=()):
    content = json.loads(handouts.render(handouts.SOURCES / f"{lab.name}.ipynb", solved=solved))
    content["cells"] += [{"cell_type": "code", "source": text} for text in added]
    return json.dumps(content).encode()


@each_challenge
def test_the_handout_is_its_sources_and_agrees_with_the_syllabus(lab):
    handout = (handouts.SOURCES.parent / f"{lab.name}.ipynb").read_bytes()
    assert json.loads(handout) == json.loads(source(lab, solved=False))
    text = "\n".join(cell.source for cell in read_notebook(handout).cells)
    stated = dict(re.findall(r"`(\w+)` · \d+ minutes · \w+ · (\d+) points", text))
    worth = {e.name: e.points for e in lab.exercises} | {q: lab.worth(q) for q in lab.written}
    assert stated == {name: str(points) for name, points in worth.items()}
    assert (lab.total, MARKER.findall(text)) == (100, list(map(lab.key, lab.written)))
    (own,) = (task for task in lab.exercises if task.name.endswith("_figures"))
    for name, within in own.tolerances.items():
        assert re.search(rf"\| `{name}` \|.*\| {within or 'Exact'} \|", text)
    assert "def baseline" not in text


@each_challenge
def test_the_grader_runs_no_experiment(lab):
    statements = code_to_run(lab, read_notebook(source(lab))).statements
    run = [s.source for s in statements if not s.only_defines]
    assert all(re.match(r"[A-Z_]+ = ", text) for text in run)


def test_the_grader_runs_what_fills_a_table_and_not_what_only_reads_it():
    fills = ["T = {}", "for n in range(2):\n    T[n] = []", "T[0].append(1)"]
    cells = [*fills, "slow(T[0], len(T))", "def doctor(server):\n    return T[1]"]
    code = code_to_run(CLINIC, Notebook([Cell("code", text) for text in cells]))
    assert [s.source for s in code.statements if not s.only_defines] == fills


@pytest.mark.slow
def test_an_untouched_handout_runs_and_its_default_earns_nothing(tmp_path):
    notebook = nbformat.reads(source(CLINIC, solved=False).decode(), as_version=4)
    NotebookClient(notebook).execute(cwd=tmp_path)
    assert "That earns 0 of 30 points" in json.dumps(notebook)


def test_figures_are_read_as_they_end_up():
    cells = [
        "a = {'x': None}\nb: int = -2",
        "a['x'] = [1.5]\nc = 3",
        "c = slow()\nd = {[]: 1}",
        "e =",
    ]
    assert typed_values(Notebook([Cell("code", text) for text in cells])) == {
        "a": {"x": [1.5]},
        "b": -2,
    }


@pytest.mark.parametrize(
    ("student", "fits"),
    [
        ("nunezjose", True),
        ("Núñez, José María", True),
        ("JOSE_NUNEZ", True),
        ("José Ruiz", False),
        ("u123", False),
    ],
)
def test_a_name_is_known_as_a_platform_writes_it(student, fits):
    assert could_be("José Núñez", student) == fits


@pytest.mark.parametrize(("solved", "status"), [(True, "right"), (False, "wrong")])
def test_the_examples_figures_count_only_in_the_worked_answer(solved, status):
    notebook = read_notebook(source(CLINIC, solved=solved, added=['NAME = "Example"']))
    found = Findings({"clinic_figures": CheckResult("right")})
    settled = Claims([], [CLINIC]).settle("A B", CLINIC, notebook, found)
    assert settled.verdicts["clinic_figures"].status == status


@pytest.mark.parametrize(("student", "status"), [("Doe, Jane", "right"), ("Ed", "wrong")])
def test_spacing_a_classmates_name_does_not_make_it_ones_own(student, status):
    notebook = Notebook([Cell("code", 'NAME = "Jan Ed Oe"')])
    claims = Claims([HandIn("Doe, Jane"), HandIn("Ed")], [CLINIC])
    found = claims.settle(
        student, CLINIC, notebook, Findings({"clinic_figures": CheckResult("right")})
    )
    assert found.verdicts["clinic_figures"].status == status


def test_a_key_is_made_once_and_none_is_forgotten(tmp_path):
    made = kept_key(tmp_path, None)
    assert kept_key(tmp_path, None) == made != kept_key(tmp_path / "other", None)
    assert kept_key(tmp_path, "mine") == kept_key(tmp_path, None) == "mine"
    assert made in (tmp_path / "key.json").read_text()
    with pytest.raises(ValueError, match="students know"):
        kept_key(tmp_path, "practice")
    (tmp_path / "key.json").write_text('{"format": 1, "keys": "mine"}')
    with pytest.raises(ValueError, match="damaged"):
        kept_key(tmp_path, None)


@pytest.mark.slow
def test_a_class_is_graded_and_only_honest_work_earns_points(command, tmp_path):
    theirs = dict(zip(TASKS[3].tolerances, TASKS[3].work_out("Élève Un", None), strict=True))
    own_case = ['NAME = "eleve un"', f"clinic_figures = {theirs}"]
    endless = "def doctor(server):\n    while True: server.budget"
    hand_ins = {
        "Élève Un": source(CLINIC, added=own_case),
        "copier": source(CLINIC, solved=False, added=[*own_case, CHEAT]),
        "stuck": source(CLINIC, solved=False, added=[endless]),
    }
    for student, content in hand_ins.items():
        (tmp_path / "class" / student).mkdir(parents=True)
        (tmp_path / "class" / student / "work.ipynb").write_bytes(content)
    grade = ["grade", tmp_path / "class", "--csv", tmp_path / "m.csv", "--seconds", "3"]
    assert command(*grade, "--key", "asecret")[0] == 0
    marks = {row["student"]: row for row in rows(tmp_path / "m.csv")}
    assert float(marks["Élève Un"]["score"]) > 68 and marks["Élève Un"]["max_score"] == "70"
    assert (marks["copier"]["score"], marks["stuck"]["score"]) == ("0", "0")
    assert "someone else in the class" in marks["copier"]["notes"]

    reports = tmp_path / "m-reports"
    feedback = {
        p.parent.name: p.read_text("utf-8") for p in reports.glob("students/*/feedback.html")
    }
    assert "LEAKED" not in feedback["copier"] and "failed" not in feedback["copier"]
    assert "doctor was stopped" in feedback["stuck"]
    page = (reports / "leaderboard.html").read_text("utf-8")
    assert not re.search("asecret|copier|Élève", page) and "asecret" not in "".join(
        feedback.values()
    )
    board = [
        [cell.text for cell in row.select("td")[:2]]
        for row in BeautifulSoup(page, "html.parser").select("tr")[1:]
    ]
    places = [place for place, _ in board if place != "rung"]
    assert places == ["1", "2 to 3", "2 to 3"] and len(board) == 6
    assert next(name for place, name in board if place == "1") in feedback["Élève Un"]

    before = (tmp_path / "m.csv").read_bytes()
    assert command(*grade)[0] == 0
    assert (tmp_path / "m.csv").read_bytes() == before
    assert (reports / "leaderboard.html").read_text("utf-8") == page


@pytest.mark.slow
def test_submit_follows_an_assignment_and_holds_the_figures_back(command, tmp_path, monkeypatch):
    copy_course(tmp_path)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.toml").write_text('lab = "clinic"\n[points]\ndoctor = 0\nablation = 2')
    assert write_assignment(tmp_path / "a.toml", tmp_path / "out").total == 65
    assert "written · 2 points" in (tmp_path / "out" / "challenge_clinic.ipynb").read_text("utf-8")
    figures = 'clinic_figures = {"signature": 0, "faults": [], "temperature": 1, "prompt_limit": 9}'
    content = source(CLINIC, solved=False, added=['NAME = "A B"', figures])
    (tmp_path / "labs" / "challenge_clinic.ipynb").write_bytes(content)
    status, out, _ = command("submit", "clinic", "--name", "C D")
    assert "NAME in the notebook is “A B”" in out
    assert status == 0 and "Only your instructor can mark them" in out
    assert "0 of 28 on the practice cases" in out
    assert (tmp_path / "C D_challenge_clinic.zip").is_file()


@pytest.mark.slow
def test_tries_are_recorded_and_a_damaged_record_is_left_alone(tmp_path):
    def one_try(label):
        return str(practice.try_contest(CLINIC, {"doctor": lambda _: 1 / 0}, None, label, "k")[1])

    one_try("first")
    shown = one_try("second")
    assert re.search(r"first \(key k\).*\n.*second", shown) and "ZeroDivisionError" in shown
    (tmp_path / "tries.json").write_text('{"format": 1, "tries": [3]}')
    assert "damaged" in one_try("third")
    assert (tmp_path / "tries.json").read_text() == '{"format": 1, "tries": [3]}'
