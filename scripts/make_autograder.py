"""Make the zip that sets up a Gradescope autograder: python scripts/make_autograder.py NN FILE [KEY].

In place of the lab's number NN, give an assignment file to have the autograder follow it.
A challenge's cases are made from KEY, or else from a new key, which is key.txt in the zip.
"""

import io
import secrets
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from derail.course.assigning import public
from derail.course.assignment import read_assignment
from derail.course.assignment_file import read_settings
from derail.course.syllabus import find_lab
from derail.saving import save

ROOT = Path(__file__).parents[1]


def assignment_files(path: Path) -> dict[str, bytes]:
    """The assignment and its Python files, by their names in one folder."""
    read_assignment(path)  # to refuse a faulty one
    settings, modules = read_settings(path), dict[str, bytes]()
    for item in settings["exercises"].values():
        source = path.parent / item["file"]
        item["file"] = source.name
        if modules.setdefault(source.name, source.read_bytes()) != source.read_bytes():
            raise ValueError(f"{path} names two files called {source.name}: rename one")
    return {f"{path.stem}.toml": public(settings).encode()} | modules


def main(lab: str, target: str, key: str = "") -> None:
    if lab.lower().endswith(".toml") or Path(lab).is_file():
        assigned = assignment_files(Path(lab))
        settings = {f"assignment/{name}": content for name, content in assigned.items()}
    else:
        settings = {"lab.txt": find_lab(lab).number.encode()}
    settings["key.txt"] = (key or secrets.token_hex(16)).encode()
    with tempfile.TemporaryDirectory() as scratch:
        build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", scratch]
        if subprocess.call(build, cwd=ROOT):
            raise ValueError(
                "the wheel could not be built: `pip install hatchling` may be all it needs"
            )
        files = [
            *Path(scratch).iterdir(),
            *ROOT.glob("scripts/gradescope/*"),
            ROOT / "constraints.txt",
        ]
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for name, content in settings.items():
                archive.writestr(name, content)
            for file in files:
                archive.write(file, file.name)
    save(Path(target), packed.getvalue())


if __name__ == "__main__":
    try:
        main(*sys.argv[1:]) if len(sys.argv) in (3, 4) else sys.exit(__doc__)
    except (ValueError, OSError) as error:
        sys.exit(str(error))
