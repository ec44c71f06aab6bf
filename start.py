"""Set Derail up in .venv, then open the course or run the tests.

python start.py               open your own copy of the course in JupyterLab
python start.py test          lint, type-check, test and run every notebook
python start.py test --quick  the same without notebooks, downloads or a browser
python start.py site          write the course as static pages in site/
python start.py setup         set up only
"""

# An old Python must get as far as the message about its age, so annotations are quoted.
import hashlib
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import time
from pathlib import Path
from typing import IO, Any

LONGEST_VENV = 73  # characters: Windows allows a path 259, and one of torch's files adds 186


def place_for_venv(root: Path, windows: bool) -> Path:
    """.venv, unless the clone lies too deep for Windows, as one under OneDrive may."""
    if not windows or len(str(root / ".venv")) <= LONGEST_VENV:
        return root / ".venv"
    name = hashlib.sha256(str(root).encode()).hexdigest()[:8]
    return Path(os.environ.get("LOCALAPPDATA") or Path.home()).resolve() / "Derail" / name


ROOT = Path(__file__).resolve().parent
VENV = place_for_venv(ROOT, windows=os.name == "nt")
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = VENV / "derail-installed.txt"  # absent while pip runs, so an interrupted install has none
LOCK = ROOT / ".venv.lock"
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
EXTRAS = "transformers"  # what the course needs beyond the library: it runs the chat model
PINNED = ("--constraint", "constraints.txt", "--only-binary", ":all:")
RANGES = ("--prefer-binary",)
NO_WHEEL = ("No matching distribution", "ResolutionImpossible")  # in pip's words
OTHER_PYTHON = "Run this with another Python, as in `python3.12 start.py`, or use conda."


def run(*arguments: str) -> int:
    return subprocess.call([str(PYTHON), "-m", *arguments], cwd=ROOT)


def pip_install(*arguments: str) -> "subprocess.CompletedProcess[str]":
    """Show pip's progress, and keep its complaints for the caller."""
    command = [str(PYTHON), "-m", "pip", "install", "--disable-pip-version-check", *arguments]
    return subprocess.run(command, cwd=ROOT, stderr=subprocess.PIPE, text=True, errors="replace")


def project() -> "dict[str, Any]":
    import tomllib  # an old Python has none

    return tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def fingerprint() -> str:
    """Changes with what pip would install, and not with a comment or a tool's setting."""
    lines = (ROOT / "constraints.txt").read_text(encoding="utf-8").splitlines()
    pins = sorted({line.partition("#")[0].strip() for line in lines} - {""})
    needs = [project().get(key) for key in ("dependencies", "optional-dependencies", "scripts")]
    return hashlib.sha256(repr([pins, needs, EXTRAS]).encode()).hexdigest()


def usable() -> bool:
    """Whether .venv is whole, and was made in this folder by this version of Python."""
    config = VENV / "pyvenv.cfg"
    if not (STAMP.exists() and PYTHON.exists() and config.exists()):
        return False
    made = config.read_text(encoding="utf-8", errors="replace")
    version = ".".join(map(str, sys.version_info[:3]))
    return f"version = {version}\n" in made and f" {VENV}\n" in made


def up_to_date(extra: str) -> bool:
    try:
        installed = STAMP.read_text().split()
    except FileNotFoundError:
        return False
    has_extra = not extra or extra in installed or "test" in installed  # test includes the others
    return usable() and fingerprint() in installed and has_extra


def take(lock: "IO[str]") -> bool:
    """Lock a file, unless another process has. The system frees it however this one ends."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError:  # some network drives have no locks, which is no reason not to start
        pass
    return True


def make_environment() -> None:
    if Path(sys.prefix).resolve() == VENV:
        sys.exit(".venv must be made again: run `deactivate`, then this command once more.")
    print(f"Setting up in {VENV}. The first time takes a few minutes.", flush=True)
    if subprocess.call([sys.executable, "-m", "venv", "--clear", str(VENV)]):
        sys.exit("Python could not make .venv. On Debian or Ubuntu, install python3-venv first.")


def spell_source_in_ascii() -> None:
    """pip writes the clone's path in UTF-8, and Python before 3.12.4 reads it in a code page.

    So on Windows, Derail is not found under José, and under Łukasz Python does not even start.
    """
    packages = "Lib/site-packages" if os.name == "nt" else "lib/*/site-packages"
    for file in VENV.glob(f"{packages}/*derail.pth"):
        if not file.read_bytes().isascii():
            file.write_text(f"import sys; sys.path.append({str(ROOT / 'src')!a})\n")


def install(versions: "tuple[str, ...]", extra: str) -> "subprocess.CompletedProcess[str]":
    if sys.platform == "linux" and not shutil.which("nvidia-smi"):
        # The default build of torch for Linux brings several GB of CUDA libraries.
        torch = next(need for need in project()["dependencies"] if need.startswith("torch"))
        brief = ("--no-deps", "--retries", "0", "--timeout", "8", "--index-url", CPU_INDEX)
        if pip_install(*versions, *brief, torch).returncode:
            print("pip could not get the small CPU build of torch: trying the default.", flush=True)
    extras = f"{EXTRAS},{extra}" if extra else EXTRAS
    try:
        return pip_install(*versions, "--editable", f".[{extras}]")
    finally:
        spell_source_in_ascii()


def update(extra: str) -> None:
    """Install what .venv lacks. What it already has, such as torch, stays."""
    if not usable():
        make_environment()
    STAMP.unlink(missing_ok=True)
    spell_source_in_ascii()
    pip = install(PINNED, extra)
    if pip.returncode and any(words in pip.stderr for words in NO_WHEEL):
        print(
            f"pip found no wheel of some tested versions for Python {platform.python_version()} "
            "on this system.\nTrying the newest versions that pyproject.toml allows instead.",
            flush=True,
        )
        pip = install(RANGES, extra)
    print(pip.stderr, end="", file=sys.stderr)
    if pip.returncode == 0:
        STAMP.write_text(f"{fingerprint()} {extra}")
        return
    if pip.returncode > 0 and "cancelled" not in pip.stderr:  # pip gave up tidily: .venv is whole
        STAMP.write_text("")
    sys.exit(
        "The install failed; pip says why above. If the network was down, run this again.\n"
        f"If a package has no version for Python {platform.python_version()}, that will not help. "
        + OTHER_PYTHON
    )


def set_up(extra: str) -> None:
    """`extra` is "test", "site", or empty for the course alone."""
    if up_to_date(extra):
        return
    with LOCK.open("a") as lock:
        if not take(lock):
            print("Another start.py is setting up .venv. Waiting for it.", flush=True)
            while not take(lock):
                time.sleep(0.2)
        if not up_to_date(extra):  # the other one may have done it all
            update(extra)


def test(quick: bool) -> int:
    quickly = ("-m", "not slow", "--maxprocesses", "4")
    notebooks = ("--nbval-lax", "--nbval-current-env", "notebooks", "labs/instructor")
    # A notebook's cells must stay in one process, which takes 2 GB when it holds a real model.
    wholly = (*notebooks, "--dist", "loadfile", "--maxprocesses", "2")
    steps = [
        ("ruff", "check", "."),
        ("ruff", "format", "--check", "."),
        ("mypy",),
        ("pytest", "tests", "--numprocesses", "auto", *(quickly if quick else wholly)),
    ]
    for step in steps:
        print("==", *step, flush=True)
        status = run(*step)
        if status:
            return status
    return 0


def main(arguments: "list[str]") -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"Derail needs Python 3.11 or later, and this is {platform.python_version()}.")
    if not hasattr(sys, "get_int_max_str_digits"):  # Ubuntu 22.04's python3.11 is 3.11.0rc1
        sys.exit(
            f"Python {platform.python_version()} is a pre-release that torch cannot run on. "
            + OTHER_PYTHON
        )
    if sysconfig.get_platform() == "win-arm64":
        sys.exit(
            "PyPI has no torch for Windows on ARM. Install the Python for x64 from python.org, "
            "which this computer runs too, and run this with that."
        )
    if arguments not in ([], ["setup"], ["site"], ["test"], ["test", "--quick"]):
        print(__doc__)
        return 0 if arguments in (["-h"], ["--help"]) else 2
    set_up(extra=arguments[0] if arguments and arguments != ["setup"] else "")
    if "site" in arguments:
        return run("web.build")
    if "test" in arguments:
        return test(quick="--quick" in arguments)
    if arguments:
        print(f"Derail is set up in {VENV}.")
        return 0
    launch = [str(PYTHON), "-m", "derail", "start", str(ROOT / "course")]
    if os.name != "nt":  # become the lab, so that it alone answers Ctrl-C
        os.execv(PYTHON, launch)
    return subprocess.call(launch)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit("\nInterrupted. Run the same command again to carry on.")
