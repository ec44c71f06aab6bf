"""What a student's copy of each notebook shows, and what an upgrade does to it."""

import ast
import json
import re
import subprocess
import sys

import pytest

from derail.course.answers import MARKER, answers_in
from derail.course.cells import read_notebook
from derail.course.copies import fingerprint
from derail.course.folder import copy_course, course_files

each_notebook = pytest.mark.parametrize(
    "file", course_files(), ids=lambda file: f"{file.parent.name}/{file.stem}"
)


@pytest.fixture(scope="module")
def copy_of(tmp_path_factory):
    copy_course(folder := tmp_path_factory.mktemp("course"))
    return lambda file: folder / file.parent.name / file.name


@each_notebook
def test_a_copy_shows_no_claim_result_or_answer(file, copy_of):
    lesson = file.parent.name == "notebooks"
    for cell in json.loads(copy_of(file).read_bytes())["cells"]:
        source = "".join(cell["source"])
        assert not re.search(r"^\s*assert |fmt: skip|\bwritten\(", source, re.MULTILINE)
        assert "transient" not in cell["metadata"]  # or a student's export would lose this code
        if cell["metadata"].get("jupyter", {}).get("source_hidden"):
            assert source.startswith("#")  # JupyterLab still shows the first line
        elif lesson:
            assert ".reveal(" not in source
    for path in (file, copy_of(file)):
        assert list(answers_in(read_notebook(path.read_bytes()))) == []


def test_no_cell_needs_a_name_from_one_that_was_left_out(copy_of):
    check = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select", "F821"]
    subprocess.run([*check, *map(copy_of, course_files())], check=True)


@each_notebook
def test_every_prediction_has_its_own_variable_and_a_cell_to_explain_it(file):
    notebook = read_notebook(file.read_bytes())
    asked = [
        (node.targets[0].id, node.value)
        for node in ast.walk(ast.parse("\n".join(notebook.code)))
        if isinstance(node, ast.Assign) and ast.unparse(node.value).startswith("predict(")
    ]
    markers = [key for cell in notebook.cells for key in MARKER.findall(cell.source)]
    assert len({name for name, _ in asked}) == len(asked)
    assert asked or file.stem.startswith("challenge_")
    for _, call in asked:
        keywords = {keyword.arg for keyword in call.keywords}
        assert markers.count(call.args[0].value) == 1
        assert ("within" in keywords) == ("unit" in keywords)


@pytest.mark.parametrize(
    ("change", "fate"), [(None, "refreshed"), ("typed", "outdated"), ("ran", "outdated")]
)
def test_an_upgrade_keeps_a_notebook_that_was_typed_in_or_run(tmp_path, change, fate):
    path = copy_course(tmp_path).new[0]
    cell = {"cell_type": "code", "source": "old = 1", "outputs": []}
    older = {"cells": [cell], "metadata": {"derail": {"edition": fingerprint(["old = 1"])}}}
    cell |= {"typed": {"source": "old = 2"}, "ran": {"outputs": [{}]}}.get(change, {})
    path.write_text(json.dumps(older))
    assert getattr(copy_course(tmp_path), fate) == [path]
    assert ("old = " in path.read_text(encoding="utf-8")) == (fate == "outdated")


def test_several_starts_at_once(tmp_path):
    command = [sys.executable, "-m", "derail", "start", tmp_path, "--no-launch"]
    starts = [subprocess.Popen(command) for _ in range(4)]
    assert [start.wait() for start in starts] == [0] * 4
    assert len(copy_course(tmp_path).kept) == len(course_files())
