"""start.py, with the programs that it would run replaced by a record of them."""

import importlib.util
import os
import platform
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).parents[1]
NO_WHEEL = "ERROR: No matching distribution found for torch==2.13.0"


@pytest.fixture
def start(tmp_path, monkeypatch):
    for name in ("start.py", "constraints.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    spec = importlib.util.spec_from_file_location("start", tmp_path / "start.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.VENV = tmp_path / ".venv"  # on Windows, so deep a folder would get one elsewhere
    module.PYTHON = module.VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    module.STAMP = module.VENV / module.STAMP.name
    module.calls, module.failing, module.complaint = [], None, "ERROR: the connection broke"

    def call(command, **_):
        module.calls.append(" ".join(command[2:]))
        if command[2] == "venv":  # the real thing, without its slow part
            subprocess.run([*command[:3], "--without-pip", *command[3:]], check=True)
        return int(module.failing in command)

    def run(command, **_):
        status = call(command)
        return subprocess.CompletedProcess(command, status, stderr=module.complaint * status)

    module.subprocess = SimpleNamespace(call=call, run=run, PIPE=subprocess.PIPE)
    module.shutil = SimpleNamespace(which=lambda name: name)  # so there is no CPU build to try
    return module


def programs(start, *arguments):
    """The programs that one more run of start.py calls."""
    start.calls.clear()
    start.main(list(arguments))
    return [call.split()[0] for call in start.calls]


def edit(start, name, old, new):
    text = (start.ROOT / name).read_text(encoding="utf-8")
    assert old in text
    (start.ROOT / name).write_text(text.replace(old, new), encoding="utf-8")


def test_the_second_time_installs_nothing(start):
    assert programs(start, "setup") == ["venv", "pip"]
    assert programs(start, "setup") == []


def test_tests_add_their_tools_to_the_same_environment_and_stop_at_a_failure(start):
    start.main(["setup"])
    start.failing = "mypy"
    assert programs(start, "test") == ["pip", "ruff", "ruff", "mypy"]
    assert start.main(["test"]) == 1


def test_the_site_adds_its_tools_once_and_reports_a_failed_build(start):
    start.main(["setup"])
    assert programs(start, "site") == ["pip", "web.build"]
    assert start.calls[0].endswith(".[transformers,site]")
    assert programs(start, "site") == ["web.build"]
    assert programs(start, "setup") == []
    assert programs(start, "test")[0] == "pip"
    start.failing = "web.build"
    assert programs(start, "site") == ["web.build"]  # the tests' tools include the site's
    assert start.main(["site"]) == 1


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("pyproject.toml", "[project]", "# A remark.\n[project]", []),
        ("pyproject.toml", "line-length = 100", "line-length = 90", []),
        ("constraints.txt", "\ntorch==", "\n\n# A remark.\ntorch==", []),
        ("pyproject.toml", '"tqdm', '"rich", "tqdm', ["pip"]),
        ("constraints.txt", "\ntqdm==", "\ntqdm==1", ["pip"]),
        (".venv/pyvenv.cfg", "version = 3.", "version = 2.", ["venv", "pip"]),  # another Python
        (".venv/pyvenv.cfg", ".venv\n", "moved\n", ["venv", "pip"]),
    ],
)
def test_a_change_redoes_only_what_it_must(start, name, old, new, expected):
    start.main(["setup"])
    edit(start, name, old, new)
    assert programs(start, "setup") == expected


@pytest.mark.parametrize(
    ("complaint", "expected"),
    [("ERROR: the connection broke", ["pip"]), ("Operation cancelled by user", ["venv", "pip"])],
)
def test_only_an_interrupted_install_is_begun_again(start, capsys, complaint, expected):
    start.main(["setup"])
    start.failing, start.complaint = "--editable", complaint
    with pytest.raises(SystemExit, match="install failed"):
        start.main(["test"])
    assert complaint in capsys.readouterr().err
    assert all("constraints.txt" in call for call in start.calls[1:])
    start.failing = None
    assert programs(start, "setup") == expected


def test_where_the_pins_have_no_wheel_the_ranges_are_used(start, capsys):
    start.failing, start.complaint = "constraints.txt", NO_WHEEL
    assert programs(start, "setup") == ["venv", "pip", "pip"]
    assert "constraints.txt" not in start.calls[-1]
    assert "versions that pyproject.toml allows" in capsys.readouterr().out
    assert programs(start, "setup") == []


def test_where_nothing_has_a_wheel_another_python_is_advised(start):
    start.failing, start.complaint = "--editable", NO_WHEEL
    with pytest.raises(
        SystemExit, match=f"no version for Python {platform.python_version()}.*conda"
    ):
        start.main(["setup"])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a separate CPU build")
def test_without_the_cpu_index_plain_pip_is_used(start):
    start.shutil.which = lambda name: None
    start.failing = start.CPU_INDEX
    assert start.main(["setup"]) == 0
    assert [start.CPU_INDEX in call for call in start.calls] == [False, True, False]


def test_of_two_at_once_one_installs_and_the_other_waits(start):
    waiting, install = threading.Event(), start.subprocess.run

    def slow_install(command, **settings):
        assert waiting.wait(30)
        return install(command, **settings)

    start.subprocess.run = slow_install
    start.time = SimpleNamespace(sleep=lambda seconds: waiting.set())
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(start.main, [["setup"], ["setup"]])) == [0, 0]
    assert [call.split()[0] for call in start.calls] == ["venv", "pip"]


def test_an_old_python_is_told_so(start):
    start.sys = SimpleNamespace(version_info=(3, 9), exit=sys.exit)
    with pytest.raises(SystemExit, match=r"3\.11 or later"):
        start.main([])


def test_the_pre_release_of_ubuntu_is_refused_before_any_install(start, monkeypatch):
    monkeypatch.delattr(sys, "get_int_max_str_digits")
    with pytest.raises(SystemExit, match=r"pre-release.*python3\.12 start\.py"):
        start.main(["setup"])
    assert start.calls == []


def test_windows_on_arm_is_told_to_use_another_python(start):
    start.sysconfig = SimpleNamespace(get_platform=lambda: "win-arm64")
    with pytest.raises(SystemExit, match="Python for x64"):
        start.main(["setup"])
    assert start.calls == []


def test_a_clone_too_deep_for_windows_gets_its_environment_elsewhere(start, monkeypatch, tmp_path):
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path))
    fits, deep, other = Path("a" * 67), Path("a" * 68), Path("b" * 68)
    assert start.place_for_venv(fits, windows=True) == fits / ".venv"
    assert start.place_for_venv(deep, windows=False) == deep / ".venv"
    places = {start.place_for_venv(root, windows=True) for root in (deep, other)}
    assert [place.parent for place in places] == [tmp_path / "Derail"] * 2


def test_the_clones_path_is_written_so_that_any_code_page_reads_it(start):
    start.main(["setup"])
    start.ROOT = Path("Łukasz José's")
    file = next(start.VENV.rglob("site-packages")) / "_derail.pth"
    file.write_text(str(start.ROOT / "src"), encoding="utf-8")
    start.spell_source_in_ascii()
    assert file.read_bytes().isascii()
    asked = [start.PYTHON, "-c", "import sys; print(ascii(sys.path[-1]))"]
    assert subprocess.check_output(asked, text=True).strip() == ascii(str(start.ROOT / "src"))
