"""What a reader needs to run the course: the student's wheel, and the repository if it is known."""

import re
import subprocess
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

SECTION = """## Get Derail

The lessons, labs and challenges run on your own computer, with Python 3.11 or later.
Download <a href="{wheel}" download>{wheel}</a>, open a terminal in its folder, and run:

```
python3 -m venv derail-env
derail-env/bin/pip install "{wheel}[transformers]"
derail-env/bin/derail start
```

On Windows:

```
py -m venv derail-env
derail-env\\Scripts\\pip install "{wheel}[transformers]"
derail-env\\Scripts\\derail start
```

The last command opens your own copy of the course. Run it again to go on with your work.
If a step fails, see [troubleshooting](docs/troubleshooting.md).
"""
# A remote as git writes it, over https or ssh. What is before the @ may be a password.
REMOTE = re.compile(
    r"(?:https://(?:.*@)?|(?:ssh://)?git@)([\w-]+(?:\.[\w-]+)+)[:/]([\w.-]+/[\w./-]+)"
)


def build_wheel(checkout: Path, folder: Path) -> Path:
    (wheel,) = WheelBuilder(str(checkout)).build(directory=str(folder), versions=["standard"])
    return Path(wheel)


def repository(checkout: Path) -> str | None:
    """The web page of the checkout's origin, if it has one."""
    try:
        command = ["git", "config", "--local", "remote.origin.url"]
        remote = subprocess.run(command, cwd=checkout, capture_output=True, text=True).stdout
    except FileNotFoundError:  # no git
        return None
    match = REMOTE.fullmatch(remote.strip().removesuffix(".git"))
    return f"https://{match[1]}/{match[2]}" if match else None


def download_section(wheel: Path, source: str | None) -> str:
    link = f"\nThe source is in [the repository]({source}).\n" if source else ""
    return SECTION.format(wheel=wheel.name) + link
