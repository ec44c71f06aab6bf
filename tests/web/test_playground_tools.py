"""The playground's files, and its JavaScript's types, lint and format."""

import json
import os
import re
import shutil
import subprocess

import pytest

from derail.model.loading import locate
from scripts.accessibility import NPM, npm_install
from web.playground_files import PAGE, write_playground

MUST_RUN = os.environ.get("CI") == "true"


def test_the_page_gets_the_librarys_own_files_and_is_small(tmp_path):
    write_playground(tmp_path)
    write_playground(tmp_path)  # over an earlier build
    for name in ("derail.json", "model.safetensors", "tokenizer.json"):
        assert (tmp_path / "data" / name).read_bytes() == (locate("derail") / name).read_bytes()
    assert sum(file.stat().st_size for file in tmp_path.rglob("*") if file.is_file()) < 5e6


def test_no_string_is_ever_read_as_html():
    scripts = list(PAGE.rglob("*.js"))
    reads_html = re.compile(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write")
    assert scripts
    assert [js.name for js in scripts if reads_html.search(js.read_text(encoding="utf-8"))] == []


def test_the_lock_file_names_no_registry():
    lock = json.loads((PAGE.parent / "package-lock.json").read_bytes())
    assert [name for name, package in lock["packages"].items() if "resolved" in package] == []


@pytest.mark.slow
@pytest.mark.skipif(not (NPM or MUST_RUN), reason="no npm on PATH")
def test_types_lint_and_format(tmp_path):
    assert NPM, "CI needs npm"
    shutil.copytree(PAGE, tmp_path / PAGE.name)
    for name in ("tsconfig.json", "biome.json"):
        shutil.copy(PAGE.parent / name, tmp_path)
    npm_install(tmp_path)
    done = subprocess.run(
        [NPM, "run", "check"], cwd=tmp_path, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stdout + done.stderr
