"""The site's rules, on a small checkout of its own."""

import shutil
import subprocess

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from derail.course.syllabus import Lesson
from derail.display.markup import note
from web.build import MARK, build
from web.download import repository
from web.lessons import for_readers
from web.links import relink


@pytest.fixture
def checkout(tmp_path):
    for name in ("README.md", "LICENSE", "docs/a.md", "labs/00.ipynb", "labs/instructor/00.ipynb"):
        file = tmp_path / "checkout" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("# A title\n")
    return tmp_path / "checkout"


def showing(source, text):
    view = note(text)
    data = {"text/plain": repr(view), "text/html": view._repr_html_()}
    output = new_output("display_data", data)
    return new_code_cell(source, outputs=[output], metadata={"tags": ["serve"]})


@pytest.mark.parametrize(
    ("link", "expected", "copied"),
    [
        ("[a](../labs/00.ipynb)", "[a](path:../labs/00.ipynb)", ["00.ipynb"]),
        ("[a](../LICENSE#L3)", "[a](path:../LICENSE)", ["LICENSE"]),
        ("[a](../README.md#start)", "[a](/index.md#start)", []),
        ("[a](../labs/instructor/00.ipynb)", "a", []),
        ("[a](../labs)", "a", []),
        ("[a](a.md#a-title)", "[a](a.md#a-title)", []),
    ],
)
def test_where_a_link_leads(checkout, tmp_path, link, expected, copied):
    assert relink(link, checkout / "docs/a.md", checkout, tmp_path / "pages") == expected
    assert [file.name for file in tmp_path.glob("pages/**/*") if file.is_file()] == copied


@pytest.mark.parametrize(
    ("cell", "complaint"),
    [
        (new_code_cell("predict('k', 'Why?')"), "no stored output"),
        (showing("predict('k', 'Why?')", "Predict. Why?"), "not revealed"),
    ],
)
def test_half_a_prediction_is_refused(cell, complaint):
    reveal = [] if cell.outputs else [new_code_cell("guess.reveal(1)")]
    with pytest.raises(ValueError, match=complaint):
        for_readers(new_notebook(cells=[cell, *reveal]), "00_a.ipynb")


def test_a_folder_that_derail_did_not_make_is_left_alone(checkout):
    with pytest.raises(ValueError, match="not made by Derail"):
        build(checkout / "docs", checkout)
    assert (checkout / "docs/a.md").exists()


@pytest.mark.slow
def test_text_stays_text_and_a_failed_build_keeps_the_last_site(checkout, tmp_path, monkeypatch):
    monkeypatch.setattr("web.navigation.TRACKS", {"A track": [Lesson("00_a")]})
    (checkout / "docs/project.md").write_text("# The project\n")
    (checkout / "docs/troubleshooting.md").write_text("# Troubleshooting\n")
    text = "<b>$1</b> or *$2*"
    cells = [
        new_markdown_cell("# A lesson"),
        showing(f"predict('k', 'q', choices=[{text!r}])", f"Predict. {text}"),
        showing("show()", text),
        new_code_cell("write()", outputs=[new_output("stream", text=text)]),
        showing("guess.reveal(1)", f"Measured: {text}. You made no prediction."),
    ]
    (checkout / "notebooks").mkdir()
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python"}}
    nbformat.write(new_notebook(cells=cells, metadata=kernel), checkout / "notebooks/00_a.ipynb")
    build(tmp_path / "site", checkout)

    (checkout / "docs/a.md").write_text("# A title\n\n[A broken link](b.md)\n")
    with pytest.raises(ValueError, match="Sphinx"):
        build(tmp_path / "site", checkout)
    assert (tmp_path / "site" / MARK).exists()
    page = BeautifulSoup((tmp_path / "site/notebooks/00_a.html").read_bytes(), "html.parser")
    assert page.article.text.count(text) == 5


@pytest.mark.parametrize(
    ("remote", "page"),
    [
        ("git@example.org:course/derail.git", "https://example.org/course/derail"),
        ("https://name:secret@example.org/course/derail", "https://example.org/course/derail"),
        ("https://example.org/course/derail?token=secret", None),
        ("../derail.git", None),
        ("", None),
    ],
)
@pytest.mark.skipif(not shutil.which("git"), reason="no git on PATH")
def test_the_repositorys_link_holds_no_password_or_local_path(tmp_path, remote, page):
    for command in (["init", "--quiet"], ["config", "remote.origin.url", remote]):
        subprocess.run(["git", *command], cwd=tmp_path, check=True)
    assert repository(tmp_path) == page
