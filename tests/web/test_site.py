"""The whole site, built once, and then read as files and in Chromium."""

import json
import os
import re
import zipfile
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect, sync_playwright

from derail.course.handouts import ANSWER, SOLUTION
from scripts.accessibility import NPM, violations
from scripts.browser import BROWSER
from scripts.serving import served
from web.build import MARK, ROOT, build

pytestmark = pytest.mark.slow
LESSONS = {path.stem: nbformat.read(path, 4) for path in sorted(ROOT.glob("notebooks/*.ipynb"))}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Built over an older site, which has a page that is gone since."""
    folder = tmp_path_factory.mktemp("server") / "course"
    folder.mkdir()
    (folder / MARK).touch()
    (folder / "stale.html").touch()
    build(folder)
    return folder


@pytest.fixture(scope="module")
def pages(site):
    return {path: BeautifulSoup(path.read_bytes(), "html.parser") for path in site.rglob("*.html")}


@pytest.fixture(scope="module")
def everything(site, pages):
    """All the text that the site holds, without white space."""
    texts = [page.get_text() for page in pages.values()]
    for path in site.rglob("*"):
        if path.suffix == ".ipynb":
            texts += [cell.source for cell in nbformat.read(path, 4).cells]
        elif path.is_file() and path.suffix not in (".html", ".png", ".safetensors", ".whl"):
            texts.append(path.read_text(encoding="utf-8", errors="replace"))
    return squeezed("".join(texts))


@pytest.fixture(scope="module")
def visit(site):
    """Opens a page on a phone, from a sub-path. Any request for another place is refused."""
    if not (BROWSER or os.environ.get("CI") == "true"):
        pytest.skip("no Chromium on PATH")
    with served(site.parent) as server, sync_playwright() as playwright:
        home, faults = f"{server}/{site.name}/", []

        def guard(route):
            if route.request.url.startswith(home):
                route.continue_()
            else:
                faults.append(route.request.url)
                route.abort()

        def open_page(path):
            faults.clear()
            page.goto(home + path)
            return page, faults

        browser = playwright.chromium.launch(executable_path=BROWSER)
        page = browser.new_page(viewport={"width": 375, "height": 700})
        page.route("**/*", guard)
        page.on("response", lambda reply: reply.status >= 400 and faults.append(reply.url))
        page.on("pageerror", lambda error: faults.append(error.message))
        yield open_page


def squeezed(text):
    """Letters and digits alone, so that markdown and its HTML compare equal."""
    return re.sub(r"[\W_]", "", text)


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", [])]


def stored(notebook, kind):
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return [output for output in outputs if kind in output.get("data", {})]


def article(site, pages, lesson):
    return pages[site / "notebooks" / f"{lesson}.html"].article


def test_every_link_and_anchor_resolves_from_any_sub_path(site, pages):
    ids = {path: {"", *(tag["id"] for tag in page.select("[id]"))} for path, page in pages.items()}
    for path, page in pages.items():
        for tag in page.select("[href], [src]"):
            link = urlsplit(tag.get("href", tag.get("src")))
            if link.scheme == "data" or (link.scheme and tag.name == "a"):
                continue
            assert not (link.netloc or link.path.startswith("/")), (path, tag)
            target = (path.parent / unquote(link.path)).resolve() if link.path else path
            target = target / "index.html" if target.is_dir() else target
            assert target.is_file() and target.is_relative_to(site), (path, tag)
            assert unquote(link.fragment) in ids.get(target, {""}), (path, tag)


def test_the_menu_has_every_page_and_nothing_is_stale(site, pages):
    front = pages[site / "index.html"]
    docs = [f"docs/{path.stem}.html" for path in ROOT.glob("docs/*.md")]
    lessons = [f"notebooks/{name}.html" for name in (*LESSONS, "glossary")]
    assert {a["href"] for a in front.select(".sidebar-tree a")} == {*docs, *lessons, "playground/"}
    assert front.article.select_one("a[href='playground/']")
    assert not (site / "stale.html").exists()


def test_the_only_notebooks_are_the_handouts(site):
    found = {path.name: path.read_bytes() for path in site.rglob("*.ipynb*")}
    assert found == {path.name: path.read_bytes() for path in ROOT.glob("labs/*.ipynb")}


def test_no_solution_rubric_or_claim_is_anywhere(everything):
    secrets = [cell.source for lesson in LESSONS.values() for cell in tagged(lesson, "claim")]
    for path in ROOT.glob("labs/instructor/*.ipynb"):
        lab = nbformat.read(path, 4)
        secrets += [cell.source for cell in tagged(lab, "instructor")]
        for cell in lab.cells:
            secrets += ANSWER.findall(cell.source)
            secrets += [code for _indent, code in SOLUTION.findall(cell.source)]
    secrets = [text for text in secrets if len(squeezed(text)) > 40]  # shorter ones occur by chance
    assert len(secrets) > 200
    assert [text for text in secrets if squeezed(text) in everything] == []


def test_the_search_index_has_no_claims(site):
    index = json.loads((site / "searchindex.js").read_text("utf-8").partition("(")[2][:-1])
    found = index["terms"].get("assert", [])
    names = [index["docnames"][n] for n in (found if isinstance(found, list) else [found])]
    prose = {
        name: "".join(cell.source for cell in lesson.cells if cell not in tagged(lesson, "claim"))
        for name, lesson in LESSONS.items()
    }
    assert all("assert" in prose.get(Path(name).name, "assert") for name in names)


@pytest.mark.parametrize("lesson", LESSONS)
def test_every_prediction_is_a_question_with_its_result_folded(site, pages, lesson):
    texts = [output.data["text/plain"] for output in stored(LESSONS[lesson], "text/plain")]
    asked = [text.splitlines()[0] for text in texts if text.startswith("Predict. ")]
    measured = [text.split(" You made")[0] for text in texts if text.startswith("Measured: ")]
    questions = article(site, pages, lesson).select(".question")
    assert [question.p.text for question in questions] == asked != []
    for question, outcome in zip(questions, measured, strict=True):
        fold = question.find_next_sibling()
        assert fold.name == "details" and not fold.has_attr("open")
        assert not question.find_parent("details")
        assert outcome in fold.text
        choices = [f"Measured: {choice.text}." for choice in question.select("li")]
        assert outcome in choices or "Give a number" in question.text


@pytest.mark.parametrize("lesson", LESSONS)
def test_plumbing_is_gone_and_figures_keep_their_alt_text(site, pages, lesson):
    page = article(site, pages, lesson)
    plumbing = r"no prediction|Your explanation|Double-click|[Rr]un th(is|e) cell|\.reveal\(|# Plot"
    assert not re.search(plumbing, page.text)
    prose = " ".join(paragraph.text for paragraph in page.select("section > p, details > p, li"))
    assert not re.search(r"(?i)slider|\bdrag\b|press (enter|generate)|\bbutton|type your", prose)
    assert not re.search(r"show\.(explore|Playground|on_request)", page.text)
    figures = stored(LESSONS[lesson], "image/png")
    alts = [figure.metadata["image/png"].alt for figure in figures]
    assert [image["alt"] for image in page.select("img")] == alts
    assert not [formula.text for formula in page.select("math") if "\\" in formula.text]


def test_no_page_asks_another_host_or_is_wider_than_a_phone(site, pages, visit):
    for path in pages:
        page, faults = visit(path.relative_to(site).as_posix())
        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, path
        assert faults == [], path


@pytest.mark.parametrize(
    ("query", "title"),
    [
        ("induction", "What drives a greedy"),
        ("top-p", "Glossary"),
        ("nucleus", "temperature above"),
    ],
)
def test_search_finds_the_pages_that_hold_a_term(site, pages, visit, query, title):
    page, faults = visit(f"search.html?q={query}")
    expect(page.locator(".search-summary")).to_contain_text("Search finished")
    expect(page.locator("ul.search").get_by_role("link", name=title).first).to_be_visible()
    for link in page.locator("ul.search a").all():
        found = pages[site / urlsplit(link.get_attribute("href")).path]
        assert query in found.article.text.lower()
    assert faults == []


def test_the_front_page_offers_a_wheel_without_the_solutions(site, pages):
    section = pages[site / "index.html"].select_one("#get-derail")
    wheel = section.select_one("a[download]")["href"]
    assert f'pip install "{wheel}[transformers]"' in section.text
    names = zipfile.ZipFile(site / wheel).namelist()
    assert "derail/course/files/labs/00_gallery.ipynb" in names
    assert not [name for name in names if "instructor" in name]


@pytest.mark.parametrize("lesson", LESSONS)
def test_a_deck_is_one_file_with_every_figure_and_no_early_answer(site, pages, lesson):
    deck, page = pages[site / "slides" / f"{lesson}.html"], article(site, pages, lesson)
    assert page.select_one(f"a[href='../slides/{lesson}.html']")
    assert [i["alt"] for i in deck.select("img")] == [i["alt"] for i in page.select("img")]
    assert all(
        tag.get("src", tag.get("href")).startswith("data:") for tag in deck.select("[src], link")
    )
    following = [question.find_next_sibling()["class"] for question in deck.select(".question")]
    assert following == [["number"]] * len(page.select(".question"))


def test_slides_fit_the_screen_and_follow_the_keys(visit):
    page, _ = visit("index.html")
    page.set_viewport_size({"width": 1280, "height": 720})
    for lesson in LESSONS:
        visit(f"slides/{lesson}.html")
        too_tall = "slides.filter(s => s.offsetHeight > innerHeight + 1).map(s => s.innerText)"
        assert page.evaluate(too_tall) == [], lesson
    for key, slide in [("Space", 2), ("ArrowRight", 3), ("ArrowLeft", 2)]:
        page.keyboard.press(key)
        expect(page.locator(f"#slide-{slide}")).to_be_in_viewport(ratio=0.99)
    page.set_viewport_size({"width": 375, "height": 700})


@pytest.mark.skipif(not NPM and os.environ.get("CI") != "true", reason="no npm on PATH")
@pytest.mark.parametrize(("theme", "width"), [("light", 1280), ("dark", 375)])
def test_axe_finds_nothing(visit, theme, width):
    """On one page of each kind. scripts/accessibility.py reads them all."""
    found = []
    lesson = "01_greedy_loops.html"
    for path in ("index.html", "search.html?q=top-p", f"notebooks/{lesson}", f"slides/{lesson}"):
        page, _ = visit(path)
        page.emulate_media(color_scheme=theme)
        page.set_viewport_size({"width": width, "height": 700})
        found += violations(page)
    assert found == []
