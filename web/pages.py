"""What Sphinx reads: the README, the docs and the lessons, each as the site shows it."""

from pathlib import Path

import nbformat

from web.lessons import for_readers
from web.links import page_sources, relink
from web.navigation import menu

INVITATION = """<p class="invitation"><a href="playground/">Try the model live in your browser</a>
<a href="notebooks/00_gallery.html">Read the first lesson</a> <a href="#get-derail">Get Derail</a></p>
"""


def write_pages(checkout: Path, pages: Path, download: str) -> None:
    for source in page_sources(checkout):
        page = pages / source.relative_to(checkout)
        page.parent.mkdir(parents=True, exist_ok=True)
        if source.suffix == ".ipynb":
            lesson = for_readers(nbformat.read(source, as_version=4), source.name)
            for cell in lesson.cells:
                if cell.cell_type == "markdown":
                    cell.source = relink(cell.source, source, checkout, pages)
            nbformat.write(lesson, page)
            continue
        text = relink(source.read_text(encoding="utf-8"), source, checkout, pages)
        if source == checkout / "README.md":
            page, text = pages / "index.md", front_page(text, download) + menu(checkout)
        page.write_text(text, encoding="utf-8")


def front_page(readme: str, download: str) -> str:
    """The README, with the playground and the download before its first section."""
    opening, heading, sections = readme.partition("\n## ")
    return f"{opening}\n{INVITATION}\n{download}{heading}{sections}"
