"""`derail doctor`: try each part of an installation, and say how to mend what fails."""

import platform
import sys
import sysconfig
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from derail.terminal import printable

REINSTALL = "delete .venv and run `python start.py`, or `pip install --force-reinstall {}`"
VISUAL_CPP = (
    "install Microsoft's Visual C++ runtime, from https://aka.ms/vs/17/release/vc_redist.x64.exe, "
    "and run this again"
)
ON_ARM = "install the Python for x64 from python.org, which Windows on ARM runs too, and use that"
PACKAGES = ("torch", "tokenizers", "safetensors", "matplotlib", "ipywidgets", "jupyterlab")
EXTRAS = {"transformers": "hub models other than GPT-2", "sotu": "training", "us": "training"}


def add_commands(commands: Any) -> None:
    commands.add_parser("doctor", help="check this installation").set_defaults(run=doctor)


def package(name: str) -> str:
    from importlib.metadata import version  # slow to import, and every command loads this file

    import_module(name)
    return version(name)


def models() -> str:
    from derail import generate, load
    from derail.model.loading import BUNDLED

    for name in BUNDLED:
        generate(load(name, "cpu"), "The Congress", max_tokens=4)
    return f"{len(BUNDLED)} load and generate"


def device() -> str:
    from derail.model.devices import choose_device, move
    from derail.model.loading import load

    if choose_device().type == "cpu":
        return "cpu"
    move(lm := load(device="cpu"), None)
    return str(lm.device)


def course() -> str:
    from derail.course.folder import course_files

    return f"{len(course_files())} notebooks"


def widgets() -> str:
    from importlib.metadata import distributions, version

    from jupyter_core.paths import jupyter_path

    if any(distributions(name="google-colab")):
        return "Colab draws them"
    if version("ipywidgets").startswith("7.") and not version("jupyterlab_widgets").startswith(
        "1."
    ):
        raise ValueError("this JupyterLab draws ipywidgets 8, and 7 is installed")
    manager = "@jupyter-widgets/jupyterlab-manager"
    if not any(Path(folder, manager).is_dir() for folder in jupyter_path("labextensions")):
        raise ValueError("JupyterLab cannot show widgets")
    return "JupyterLab has the extension"


def kernel() -> str:
    from jupyter_client.kernelspec import get_kernel_spec

    python = get_kernel_spec("python3").argv[0]
    if Path(python).is_absolute() and Path(python).parent != Path(sys.executable).parent:
        raise ValueError(f"notebooks would run in another Python, {python}")
    return "notebooks run in this Python"


def on_windows(error: Exception) -> str | None:
    """A cure for what no reinstalling mends."""
    if sysconfig.get_platform() == "win-arm64" and isinstance(error, ImportError):
        return f"{ON_ARM}: there is no torch for the ARM one"
    return VISUAL_CPP if "dll" in str(error).lower() else None


def doctor(_args: Namespace) -> int:
    ours = "restore the files with `git restore .`, or install Derail again"
    checks: list[tuple[str, Callable[[], str], str]] = [
        *((name, partial(package, name), REINSTALL.format(name)) for name in PACKAGES),
        ("bundled models", models, ours),
        ("device", device, "set DERAIL_DEVICE to cpu, or unset it"),
        ("course", course, ours),
        ("widgets", widgets, REINSTALL.format("ipywidgets jupyterlab_widgets")),
        ("kernel", kernel, "run `python -m ipykernel install --sys-prefix`"),
    ]
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}")
    if not hasattr(sys, "get_int_max_str_digits"):  # Ubuntu 22.04's python3.11 is 3.11.0rc1
        print("FAIL  Python: this is a pre-release that torch cannot run on")
        print("      To mend it, install Derail with another Python, such as 3.12, or with conda.")
        return 1
    failures = 0
    for name, check, cure in checks:
        try:
            print(f"ok    {name}: {check()}")
        except Exception as error:  # whatever broke, the other checks still say something useful
            failures += 1
            print(
                printable(f"FAIL  {name}: {error}\n      To mend it, {on_windows(error) or cure}.")
            )
    for name, purpose in EXTRAS.items():
        if not find_spec(name):
            print(f"note  {name} is needed only for {purpose}: `pip install {name}`")
    print(f"{failures} of {len(checks)} checks failed." if failures else "All is well.")
    return 1 if failures else 0
