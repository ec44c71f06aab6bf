"""A prediction belongs to the thing that it was about."""

import json

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from derail.course.cells import read_notebook
from derail.course.handing_in import own_file
from derail.course.handouts import SOURCES
from derail.course.log import append
from derail.course.syllabus import PROJECT, find_lab
from derail.grading.submit import submit

UUID = "0f8fad5b-d9cb-469f-a165-70867728950e"


def handed_in(folder, name, key, tried, shown):
    """The report on a notebook that shows one subject, after predictions of 10%, 20%, … on these."""
    for number, about in enumerate(tried, start=1):
        details = {"about": about, "unit": "%", "value": 10 * number}
        append(folder / "predictions.jsonl", "prediction", key, "Q?", sure=0.5, within=5, **details)
        append(folder / "predictions.jsonl", "outcome", key, "Q?", **details)
    asked = f"Predict. Q?\nFor: {shown}\nGive a number from 0 to 100%. Within 5 counts as right."
    output = new_output("display_data", {"text/plain": asked})
    cells = [
        new_code_cell("def find_cycle(ids): ..." if key.startswith("lab00") else ""),
        new_code_cell(f'guess = predict("{key}", "Q?")', outputs=[output]),
        new_markdown_cell(f"**Your explanation ({key}):**\n\nIt copies."),
    ]
    (folder / name).write_text(json.dumps(new_notebook(cells=cells)))
    return "\n".join(submit(str(folder / name), "A Student").contents)


@pytest.fixture(autouse=True)
def own_log(tmp_path, monkeypatch):
    monkeypatch.setenv("DERAIL_LOG", str(tmp_path / "predictions.jsonl"))


@pytest.mark.parametrize(("shown", "listed"), [("a.txt", "10% for “a.txt”"), ("b.txt", "20% for")])
def test_the_project_lists_the_prediction_for_the_text_that_it_shows(tmp_path, shown, listed):
    report = handed_in(tmp_path, "project.ipynb", "project/loops", ["a.txt", "b.txt"], shown)
    assert f"you predicted {listed}" in report and report.count(".txt”") == 1


def test_an_input_with_no_prediction_yet_costs_no_mark(tmp_path):
    report = handed_in(tmp_path, "project.ipynb", "project/loops", ["a.txt"], "b.txt")
    assert "you predicted 10% for “a.txt”" in report


@pytest.mark.slow
def test_a_labs_explanation_stands_beside_every_input_that_it_may_be_about(tmp_path):
    report = handed_in(tmp_path, "00_gallery.ipynb", "lab00/false-claim", ["Lyon", "Taft"], "Taft")
    assert "you predicted 20% for “Taft”\n    and also 10% for “Lyon”" in report


@pytest.mark.slow
def test_in_the_project_nothing_outlives_its_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = read_notebook((SOURCES.parent / "project.ipynb").read_bytes()).code
    names = {"display": lambda *shown: None}

    def run(*texts):
        for text in texts:
            exec(next(source for source in code if text in source), names)

    run("import derail", "TEXT = None", "facts_file = ")
    names["MINUTES"] = 0.01
    run("lm = own_model", '"project/loops"')
    first = names["loops_guess"]
    first.commit(50, sure=0.5)

    names["TEXT"] = "misspelt.txt"
    with pytest.raises(ValueError, match="no file"):
        run("lm = own_model")
    run('"project/loops"', "loops_guess.reveal")
    assert names["loops_guess"] is None and first.record.outcome is None

    names["TEXT"], names["MODEL"] = None, "model-2"
    monkeypatch.setenv("DERAIL_SEED", "1")
    run("lm = own_model", "loops_guess.reveal", '"project/loops"')
    assert first.record.outcome is None and not names["loops_guess"].committed


@pytest.mark.parametrize("ids", ["", f"-{UUID}", f"-jvsc-{UUID}{UUID}"])
@pytest.mark.parametrize("lab", [find_lab("00"), PROJECT], ids=["lab", "project"])
def test_a_session_that_vs_code_named_finds_its_notebook(tmp_path, monkeypatch, ids, lab):
    (tmp_path / "my copy.ipynb").touch()
    monkeypatch.chdir(tmp_path)
    for folder in (tmp_path, "course/labs"):
        monkeypatch.setenv("JPY_SESSION_NAME", f"{folder}/my copy{ids}.ipynb")
        assert own_file(lab).resolve() == tmp_path / "my copy.ipynb"
