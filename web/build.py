"""Build the site: `python -m web.build [FOLDER]`, from the root of the checkout."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from web.download import build_wheel, download_section, repository
from web.pages import write_pages
from web.playground_files import write_playground
from web.slides import write_slides

WEB = Path(__file__).resolve().parent
ROOT = WEB.parent
MARK = ".derail-site"  # only a folder that holds this file is ever replaced


def build(site: Path, checkout: Path = ROOT) -> None:
    """Make the site in a scratch folder, and replace the last one only if that went well."""
    if site.exists() and not replaceable(site):
        raise ValueError(f"{site} was not made by Derail: move it away, and run this again")
    with tempfile.TemporaryDirectory() as scratch:
        pages, html = Path(scratch, "pages"), Path(scratch, "html")
        wheel = build_wheel(ROOT, html)
        write_pages(checkout, pages, download_section(wheel, repository(checkout)))
        run_sphinx(pages, html)
        write_slides(html)
        write_playground(html / "playground")
        if site.exists():
            shutil.rmtree(site)
        site.mkdir(parents=True)
        (site / MARK).write_text("`python start.py site` replaces this folder.\n", encoding="utf-8")
        shutil.copytree(html, site, dirs_exist_ok=True)


def replaceable(site: Path) -> bool:
    return site.is_dir() and ((site / MARK).exists() or not any(site.iterdir()))


def run_sphinx(pages: Path, html: Path) -> None:
    # Sphinx's cache holds every page's source, so it stays out of the site.
    options = ["--quiet", "--fail-on-warning", "--doctree-dir", str(html.with_name("cache"))]
    command = [sys.executable, "-m", "sphinx", *options, "--conf-dir", str(WEB)]
    if subprocess.call([*command, str(pages), str(html)], cwd=ROOT):
        raise ValueError("Sphinx found the faults above")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "site")
    site = parser.parse_args().folder.resolve()
    print("Building the site.", flush=True)
    try:
        build(site)
    except (ValueError, OSError) as error:
        sys.exit(f"The site was not built: {error}.")
    print(f"The site is in {site}. To read it, run this and open http://localhost:8000")
    print(f'  python -m http.server --bind 127.0.0.1 --directory "{site}"')


if __name__ == "__main__":
    main()
