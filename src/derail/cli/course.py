"""The commands for students."""

import getpass
import os
import subprocess
import sys
import sysconfig
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from derail.terminal import printable

FIRST_LESSON = "notebooks/00_gallery.ipynb"


def add_commands(commands: Any) -> None:
    parser = commands.add_parser("start", help="copy the course to a folder and open it")
    parser.add_argument("folder", nargs="?", type=Path, default=Path("course"), metavar="DIR")
    parser.add_argument("--no-launch", action="store_true", help="copy, but do not open JupyterLab")
    parser.set_defaults(run=start)

    parser = commands.add_parser("log", help="your predictions against what happened")
    parser.add_argument("path", nargs="?", type=Path, help="a log, or the course folder")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write one HTML file")
    parser.set_defaults(run=log)

    parser = commands.add_parser("submit", help="check a lab and make the zip to hand in")
    parser.add_argument("lab", help="such as 00, sampler or project, or the path of its notebook")
    parser.add_argument("--name", help="your name, for the zip's name (default: your login)")
    parser.add_argument(
        "--assignment", type=Path, metavar="FILE", help="default: one beside the notebook"
    )
    parser.set_defaults(run=submit_lab)


def lab_command(folder: Path) -> list[str]:
    """JupyterLab on loopback only, with its token, opening the first lesson."""
    return [
        sys.executable,
        "-P",  # so that a student's own random.py is not taken for Python's
        "-m",
        "jupyterlab",
        "--ServerApp.ip=127.0.0.1",
        f"--ServerApp.root_dir={folder.resolve()}",
        f"--LabApp.default_url=/lab/tree/{FIRST_LESSON}",
        *(["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
    ]


def start(args: Namespace) -> int:
    from derail.course import jupyterlab
    from derail.course.folder import copy_course

    copied = copy_course(args.folder)
    print(
        f"The course is in {args.folder}: {len(copied.new)} notebooks copied, "
        f"{len(copied.refreshed)} refreshed, {len(copied.kept + copied.outdated)} left as they were."
    )
    if copied.outdated:
        print("These hold your work and were kept, though they have a newer version:")
        print(*(f"  {path}" for path in copied.outdated), sep="\n")
        print("To get the newer one as well, rename yours and start again.")
    if args.no_launch:
        return 0
    if not find_spec("jupyterlab"):
        raise ValueError("JupyterLab is not installed: run `pip install jupyterlab`")
    print("Starting JupyterLab. To stop it, choose Shut Down in its File menu.", flush=True)
    # So that `derail submit` works in JupyterLab's terminal, with no environment to activate.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    config = [os.environ.get("JUPYTER_CONFIG_PATH"), str(jupyterlab.CONFIG)]
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, config))
    command = lab_command(args.folder)
    os.chdir(args.folder)  # terminals open where JupyterLab was started
    if os.name != "nt":  # become JupyterLab, so that it alone answers Ctrl-C
        os.execv(sys.executable, command)
    return subprocess.call(command)


def log(args: Namespace) -> None:
    from derail.course import review
    from derail.course.folder import LOG_NAME, log_path
    from derail.course.log import read_log

    path = args.path or log_path()
    path = path / LOG_NAME if path.is_dir() else path
    if not path.is_file():
        raise ValueError(f"there is no log at {path}: run this in your course folder, or name it")
    entries = read_log(path)
    if entries.damaged and not entries.records:
        raise ValueError(f"{path} is not a prediction log: none of its lines could be read")
    problems = review.add_answers(entries, path.parent)
    print(printable("\n".join([review.log_as_text(entries), *problems])))
    if args.html:
        if args.html.suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"{args.html} might be your work: give --html a name ending in .html")
        review.write_log_page(entries, args.html)
        print(f"Wrote {args.html}.")


def submit_lab(args: Namespace) -> None:
    from derail.grading.submit import submit

    receipt = submit(args.lab, args.name or getpass.getuser(), args.assignment)
    print(*receipt.blocks(), sep="\n\n")
