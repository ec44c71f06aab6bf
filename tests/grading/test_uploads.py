import io
import json
import os
import zipfile

import pytest

from derail.grading.collecting.hand_in import collect
from derail.grading.collecting.owners import Owner


def work(code="work"):
    return json.dumps({"cells": [{"cell_type": "code", "source": code}]})


def read_files(path):
    return collect(Owner("A", [(path, None)]))


def codes(hand_in):
    return [code for work in hand_in.works for code in work.notebook.code]


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_a_zip_writes_nothing_and_its_clutter_is_ignored(tmp_path):
    inner = zipped({"predictions.jsonl": "log"})
    clutter = {"__MACOSX/._a.ipynb": "", "labs\\.ipynb_checkpoints\\a.ipynb": ""}
    (path := tmp_path / "a.zip").write_bytes(
        zipped({"../A.IPYNB": work(), "in.zip": inner} | clutter)
    )
    files = read_files(path)
    assert (codes(files), files.logs, files.notes) == (["work"], [b"log"], [])
    assert [*tmp_path.iterdir(), *tmp_path.parent.glob("*.IPYNB")] == [path]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"a.ipynb": " " * 20_000}), "unpacks to more than"),
        (b" " * 20_000, "the limit is"),
        (zipped({"a.ipynb": work()})[:-30], "damaged"),
    ],
    ids=["swells", "large", "cut"],
)
def test_a_bad_zip_is_refused_with_its_cause(tmp_path, monkeypatch, content, cause):
    monkeypatch.setattr("derail.grading.collecting.uploads.LARGEST_HAND_IN", 10_000)
    (tmp_path / "a.zip").write_bytes(content)
    files = read_files(tmp_path / "a.zip")
    assert not files.works
    assert cause in files.notes[0]


@pytest.mark.parametrize("added", ["", ".json", ".TXT", ".json.txt", " (1).json", "-1.txt"])
def test_a_file_is_read_as_what_it_is_whatever_was_added_to_its_name(tmp_path, added):
    inside = {f"a.ipynb{added}": work(), f"b.jsonl{added}": "log", f"lib/c.py{added}": "code"}
    (tmp_path / f"x.zip{added}").write_bytes(zipped(inside))
    files = read_files(tmp_path / f"x.zip{added}")
    assert (codes(files), files.logs, files.notes) == (["work"], [b"log"], [])
    assert files.modules == {f"x.zip{added}/lib/c.py": b"code"}


@pytest.mark.parametrize("name", ["a.py", "a.rar", "a.7z", "a.pdf", "a.html", "a.tar.gz", "a"])
def test_a_file_that_is_no_notebook_is_named_with_what_to_ask_for(tmp_path, name):
    (tmp_path / name).touch()
    (note,) = read_files(tmp_path / name).notes
    assert note.startswith(f"{name} ")
    assert "ask for the zip" in note


def test_unused_files_share_one_short_note_and_the_courses_own_need_none(tmp_path):
    ours = ["labs/", "notebooks/glossary.md", "predictions.jsonl.lock", "week.toml", "Thumbs.db"]
    ours += ["labs/__pycache__/a.pyc", "env/lib/site-packages/a.py", "labs/a.ipynb"]
    plots = [f"{number:03}{'x' * 500}.png" for number in range(300)]
    (tmp_path / "ours.zip").write_bytes(zipped(dict.fromkeys(ours, "")))
    (tmp_path / "more.zip").write_bytes(zipped(dict.fromkeys([*ours, "essay.pdf", *plots], "")))
    assert read_files(tmp_path / "ours.zip").notes == []
    (note,) = read_files(tmp_path / "more.zip").notes
    assert note.startswith("more.zip/essay.pdf, ")
    assert note.endswith(" and 296 more could not be used")
    assert len(note) < 500


@pytest.mark.skipif(os.name == "nt", reason="making a link takes a privilege there")
def test_a_link_is_named_and_never_followed(tmp_path):
    for student in "ab":
        (tmp_path / student).mkdir()
    (tmp_path / "a" / "work.ipynb").touch()
    (tmp_path / "b" / "work.ipynb").symlink_to(tmp_path / "a" / "work.ipynb")
    (tmp_path / "c").symlink_to(tmp_path / "a")
    for student, named in {"b": "b/work.ipynb (a link)", "c": "c (a link)"}.items():
        files = read_files(tmp_path / student)
        assert not files.works
        assert files.notes[0].startswith(named)


def test_a_name_that_a_zip_holds_twice_is_read_twice(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("work.ipynb", work("first"))
        archive.writestr("/work.ipynb", work("second"))
    assert codes(read_files(tmp_path / "a.zip")) == ["first", "second"]


def test_a_whole_class_in_one_zip_is_pointed_out(tmp_path):
    download = zipped({"studenta_101_5001_x.ipynb": "", "studentb_102_5002_x.ipynb": ""})
    (tmp_path / "submissions.zip").write_bytes(download)
    assert "several students" in read_files(tmp_path / "submissions.zip").notes[0]
