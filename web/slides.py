"""Each lesson's slides, cut from its page. A deck is one file, which needs no network."""

import base64
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from bs4 import BeautifulSoup, Tag
from jinja2 import Template
from markupsafe import Markup

TEMPLATE = Path(__file__).with_name("templates") / "slides.html"
HEADINGS = ".rubric, h1, h2, h3"
LEFT_OUT = ".headerlink, .widget-note, .slides-link, .set-up, .fold > summary, span:empty"
ROOM = 14  # lines of a slide
LINE = 80  # characters
FIGURE_LINES = 12


def write_slides(site: Path) -> None:
    template = Template(TEMPLATE.read_text(encoding="utf-8"), autoescape=True)
    colours = (site / "_static" / "pygments.css").read_text(encoding="utf-8")
    (site / "slides").mkdir()
    for page in sorted(site.glob("notebooks/[0-9]*.html")):
        article = BeautifulSoup(page.read_bytes(), "html.parser").select("article")[0]
        prepare(article, page)
        slides = [Markup("".join(map(str, slide))) for slide in cut(list(blocks(article)))]
        title = article.select("h1")[0].get_text()
        deck = template.render(title=title, slides=slides, colours=Markup(colours))
        (site / "slides" / page.name).write_text(deck, encoding="utf-8")


def prepare(article: Tag, page: Path) -> None:
    """Put each figure inside the file, and make links work from the folder of slides."""
    for tag in article.select(LEFT_OUT):
        tag.extract()
    for image in article.select("img"):
        picture = base64.b64encode((page.parent / str(image["src"])).read_bytes()).decode()
        image.attrs = {"src": f"data:image/png;base64,{picture}", "alt": image["alt"]}
        if image.parent and image.parent.name == "a":  # to the figure's own file
            image.parent.unwrap()
    for link in article.select("a[href]"):
        address = urlsplit(str(link["href"]))
        if not address.scheme:
            link["href"] = f"../notebooks/{'' if address.path else page.name}{link['href']}"


def blocks(parent: Tag) -> Iterator[Tag]:
    """Headings, paragraphs, code and outputs, whatever section or fold they are in."""
    for child in parent.find_all(recursive=False):
        if child.css.match("section, .fold"):
            yield from blocks(child)
        elif child.get_text(strip=True) or child.img:
            yield child


def cut(parts: list[Tag]) -> list[list[Tag]]:
    """A heading opens a slide, and a question ends one: its result must wait for the next."""
    slides: list[list[Tag]] = [[]]
    for part in parts:
        shown = [earlier for earlier in slides[-1] if not earlier.css.match(HEADINGS)]
        is_full = sum(map(lines, [*slides[-1], part])) > ROOM
        if shown and (is_full or part.css.match(HEADINGS) or shown[-1].css.match(".question")):
            slides.append([])
        slides[-1].append(part)
    return slides


def lines(part: Tag) -> float:
    """About how much of a slide it fills."""
    if part.img:
        return FIGURE_LINES
    rows = part.select("tr, li") or [part]
    texts = part.get_text().splitlines() if part.pre else [row.get_text() for row in rows]
    return 0.5 + sum(1 + len(text) // LINE for text in texts)
