import json
import re

import nbformat
import pytest
from nbclient import NotebookClient

from derail.course import handouts
from derail.course.answers import MARKER
from derail.course.cells import read_notebook
from derail.course.folder import course_files
from derail.course.syllabus import COURSEWORK, LABS
from derail.grading.collecting.hand_in import labs_in

each_lab = pytest.mark.parametrize("lab", LABS, ids=lambda lab: lab.name)


def handout(lab):
    return handouts.SOURCES.parent / f"{lab.name}.ipynb"


def text_of(lab):
    return "\n".join("".join(c["source"]) for c in json.loads(handout(lab).read_bytes())["cells"])


@each_lab
def test_the_handout_is_what_its_source_gives(lab):
    expected = handouts.render(handouts.SOURCES / f"{lab.name}.ipynb", solved=False)
    assert handout(lab).read_text(encoding="utf-8") == expected, "run scripts/make_handouts.py"


@each_lab
def test_the_handout_agrees_with_the_syllabus_and_gives_nothing_away(lab):
    text = text_of(lab)
    stated = re.findall(r"`(\w+)` · \d+ minutes · \w+ · (\d) point", text)
    assert stated == [(exercise.name, str(exercise.points)) for exercise in lab.exercises]
    keys = [lab.key(question) for question in lab.predictions]
    assert re.findall(r'predict\(\s*"(.*?)"', text) == keys
    assert sorted(MARKER.findall(text)) == sorted([*keys, *map(lab.key, lab.written)])
    assert text.endswith(f'hand_in("{lab.number}", name="Your Name")')
    assert text.count("raise NotImplementedError  #") == len(lab.exercises)
    assert not re.search(r"Rubric|\.commit\(|\.write\(", text)


def test_only_a_lab_is_taken_for_that_lab():
    notebooks = [read_notebook(file.read_bytes()) for file in course_files()]
    found = [lab.name for notebook in notebooks for lab in labs_in("", notebook)]
    assert found == sorted(lab.name for lab in COURSEWORK)


def test_a_borrowed_function_does_not_make_it_another_lab(notebook):
    content = notebook(lab="02_temperature", added=["def apply_temperature(z, t): pass"])
    assert [lab.number for lab in labs_in("renamed.ipynb", read_notebook(content))] == ["02"]


@pytest.mark.slow
@each_lab
def test_an_untouched_handout_runs_scores_0_and_reveals_nothing(lab, log_file, tmp_path):
    notebook = nbformat.read(handout(lab), as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell("points"))
    NotebookClient(notebook).execute(cwd=tmp_path)
    assert notebook.cells[-1].outputs[0].data["text/plain"] == "0"
    assert not log_file.exists()


def test_solutions_never_replace_someones_work(command, tmp_path):
    assert command("solutions", tmp_path)[0] == command("solutions", tmp_path)[0] == 0
    assert "Rubric" in (tmp_path / "00_gallery.ipynb").read_text(encoding="utf-8")
    (tmp_path / "00_gallery.ipynb").write_text("mine")
    assert "someone's work" in command("solutions", tmp_path)[2]
    assert (tmp_path / "00_gallery.ipynb").read_text() == "mine"
