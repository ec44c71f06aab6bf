"""The gallery and lab 00 in a real JupyterLab, in headless Chromium."""

import os
import sys
import time
import zipfile
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from playwright.sync_api import expect

from derail.course.log import read_log
from scripts.browser import BROWSER, do, drag, opened, run, running_lab, select, wait_for_kernel

MUST_RUN = os.environ.get("CI") == "true"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (BROWSER or MUST_RUN), reason="no Chromium on PATH"),
]


LAB = "lab/tree/labs/00_gallery.ipynb"
STUB = "raise NotImplementedError"
GREEDY = """new = []
    for _ in range(steps):
        new.append(int(lm.logits(ids + new)[-1].argmax()))
    return new"""
CYCLE = "return next((n for n in range(1, len(ids)) if ids[-3 * n :] == ids[-n:] * 3), None)"


@pytest.fixture
def course(tmp_path):
    return tmp_path / "mon cours d'été"


def restart(page):
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")


def wait_until_saved(path, text):
    for _ in range(300):
        if path.exists() and text in path.read_text(encoding="utf-8"):
            return
        time.sleep(0.1)
    pytest.fail(f"{text!r} was never saved")


def type_answer(page, key, text):
    cell = select(page, f"({key})")
    cell.get_by_role("emphasis").last.dblclick()
    expect(cell.get_by_role("textbox")).to_be_focused()
    expect(cell.locator(".cm-selectionBackground").first).to_be_visible()
    page.keyboard.type(text)
    expect(cell.locator(".cm-line").last).to_have_text(text)  # in place of the line that asked


def test_the_gallery_out_of_order_and_through_a_restart(course, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")  # a machine with no network, and no download
    monkeypatch.setenv("HF_HUB_CACHE", str(course.parent / "hub"))
    with running_lab(course) as address, opened(address) as page:
        with pytest.raises(HTTPError, match="403"):
            urlopen(f"{address}/api/contents")
        predict_in_the_gallery(page, course)
        make_false_claims(page)
        play(page)
        assert page.get_by_text("Jupyter news").count() == 0


def test_a_form_beside_another_notebook_and_after_a_restart(course):
    with running_lab(course) as address, opened(address) as page:
        do(page, "docmanager:open", path="labs/00_gallery.ipynb")
        page.wait_for_function("jupyterapp.shell.currentWidget.context.path.startsWith('labs')")
        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.ready")
        run(page, "import torch")
        cell = run(page, "my_prompt = ")
        cell.get_by_label("in a longer loop").check()
        cell.get_by_role("button", name="Commit").click()
        expect(cell).to_contain_text("Committed.")
        page.keyboard.press("Shift+Enter")
        expect(cell).to_contain_text("loop_guess.reveal")  # the next cell is the active one

        warning = run(page, '"lab00/gibberish"').get_by_text("The kernel has restarted")
        expect(warning).to_be_attached()
        expect(warning).to_be_hidden()
        restart(page)
        expect(warning).to_be_visible()


def test_the_gallerys_button_shows_the_chat_models_answer(course, hub_folder):
    hub_folder("smollm2")
    with running_lab(course) as address, opened(address) as page:
        run(page, "import derail")
        cell = run(page, "show.on_request")
        cell.get_by_label("Question").fill("What is the capital of France?")
        cell.get_by_role("button", name="270 MB").click()
        expect(cell.locator(".derail-text")).to_contain_text("Paris")
        assert "<|" not in cell.locator(".derail-text").inner_text()


def predict_in_the_gallery(page, course):
    run(page, "import derail")
    expect(run(page, '"00/greedy"')).to_contain_text("What does greedy decoding write")
    for spoiler in ("This is a loop", "reveal(", "assert "):
        assert not any(found.is_visible() for found in page.get_by_text(spoiler).all())

    cell = run(page, '"00/hot"')  # a later question, while the first is still open
    for typed, advice in (("500%", "from 0 to 100%"), ("0.6", "type 60 for 60%")):
        cell.get_by_placeholder("a number").fill(typed)
        page.keyboard.press("Enter")
        expect(cell.locator(".widget-html").last).to_contain_text(advice)
    cell.get_by_placeholder("a number").fill("55")
    page.keyboard.press("Enter")
    expect(cell).to_contain_text("Committed. You predicted: 55%")
    page.keyboard.press("Shift+Enter")
    expect(cell).to_contain_text("HIGH")  # the next cell is the active one

    select(page, '"00/greedy"').get_by_label("broken words").check()
    cell.get_by_role("button", name="Commit").click()
    expect(cell).to_contain_text("The first prediction is the one")
    run(page, "given_two = ")
    expect(run(page, "greedy_guess.reveal")).to_contain_text("Missed.")

    restart(page)
    page.evaluate("async () => { await jupyterapp.commands.execute('notebook:run-all-cells') }")
    records = read_log(course / "predictions.jsonl").records
    assert [(r.key, r.prediction, r.right, r.late) for r in records.values()] == [
        ("00/hot", 55, True, False),
        ("00/greedy", "broken words", False, False),
        ("00/unseen", None, None, False),
    ]
    assert select(page, "after_prompt").locator("img[alt*='into the tail']").count() == 1


def make_false_claims(page):
    cell = select(page, "show.explore")
    for typed, shown in [
        ("<img src=x> Zoë", "<img src=x> Zoë became a state in"),
        ("", "Type the name of a place"),
        ("Oregon", "True. The almanac"),
        ("East Dakota", "This looks like interference"),
    ]:
        cell.get_by_label("Name").fill(typed)
        page.keyboard.press("Enter")
        expect(cell).to_contain_text(shown)
        assert cell.locator("img").count() == 0

    cell = select(page, "show.on_request")
    button = cell.get_by_role("button", name="270 MB")
    expect(cell).not_to_contain_text("cannot be reached")  # Run All did not press it
    button.click()
    expect(cell).to_contain_text("connect once to download it")
    expect(button).to_be_enabled()


def play(page):
    shown = select(page, "show.Playground").locator(".jp-OutputArea").first
    picture = page.locator(".derail-distribution")
    drag(page, "Top-p", 1.1)
    drag(page, "Temperature", 1.1)
    expect(picture).to_contain_text("2,048 of 2,048")
    drag(page, "Temperature", -0.1)
    expect(picture).to_contain_text(" 1 of 2,048")

    page.get_by_role("button", name="␣the", exact=True).click()
    expect(page.get_by_label("Prompt")).to_have_value("The President said that the")
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_label("Prompt")).to_have_value("The President said that")

    page.get_by_role("button", name="Generate").click()
    expect(shown.get_by_text("A loop.")).to_be_visible()
    shown.get_by_text("Look inside a loop").click()
    page.get_by_role("button", name="Switch off the induction heads").click()
    expect(shown.get_by_text("The loop is broken")).to_be_visible()
    shown.get_by_text("Look inside a loop").click()

    markup = "<img src=x onerror=alert(1)> <b>$1 and $2</b>" + " go on" * 8
    text = page.locator(".widget-html", has_text="<img src=x").first
    page.get_by_label("Prompt").fill(markup)
    drag(page, "Max tokens", 1.1)
    page.get_by_role("button", name="Generate").click()
    expect(text).to_contain_text("writing…")
    page.get_by_role("button", name="Stop", exact=True).click()
    expect(text).to_contain_text("stopped by you")
    expect(text).to_contain_text(markup)
    assert text.locator("img").count() == 0
    for part in (page.get_by_label("Prompt"), page.get_by_text("stopped by you")):
        expect(part).to_be_in_viewport()


def test_lab_00_through_a_reload_a_restart_and_a_reopening_to_the_zip(course):
    saved = course / "labs" / "00_gallery.ipynb"
    with running_lab(course) as address, opened(address, LAB) as page:
        run(page, "import torch")
        expect(run(page, "loop_guess.reveal")).to_contain_text("run the cell above that makes")
        run(page, "def find_cycle", edit=(STUB, CYCLE))
        run(page, "def greedy_decode", edit=(STUB, GREEDY))
        cell = run(
            page, "my_prompt = ", edit=("The people of this country", "Every spring the river")
        )
        cell.get_by_label("in a longer loop").check()
        cell.get_by_role("button", name="Commit").click()
        expect(cell).to_contain_text("Committed.")
        run(page, '"lab00/gibberish"')  # asked, and left unanswered
        expect(run(page, "loop_guess.reveal")).to_contain_text("Missed.")

        cell = run(page, "my_subject = ", edit=("Atlantis", "Évry"))
        expect(cell).to_contain_text("For: Évry became a state in")

        run(page, "my_name = ")
        expect(run(page, "sort_guesses = ")).to_contain_text("put your own name")

        type_answer(page, "lab00/loop", "Typed just before a reload.")
        wait_until_saved(saved, "before a reload.")  # with no Ctrl+S, and still in the cell
        page.on("dialog", lambda dialog: dialog.accept())
        page.reload()
        wait_for_kernel(page)
        restart(page)
        type_answer(page, "lab00/why-loops", "Typed after a restart.")
        wait_until_saved(saved, "after a restart.")

    with running_lab(course) as address, opened(address, LAB) as page:  # another day
        expect(select(page, "loop_guess.reveal")).to_contain_text("You predicted: in a longer loop")
        expect(select(page, '"lab00/gibberish"')).to_contain_text("Run this cell to answer")
        expect(run(page, "hand_in(")).to_contain_text("put your own name")

        do(page, "docmanager:toggle-autosave")
        type_answer(page, "lab00/analysis", "Typed and never saved.")
        report = run(page, "hand_in(", edit=("Your Name", "Élève Un"))
        for text in ("6 of 12", "before a reload.", "after a restart.", "never saved."):
            expect(report).to_contain_text(text)
        expect(report).to_contain_text("Missing: the prediction lab00/gibberish")
        expect(report).to_contain_text("for “Every spring the river”")

        if os.name != "nt":
            use_the_terminal(page, course)

    with zipfile.ZipFile(course / "Élève Un_00_gallery.zip") as handed_in:
        assert "Typed and never saved." in handed_in.read("00_gallery.ipynb").decode()
        assert "Every spring the river" in handed_in.read("predictions.jsonl").decode()


def use_the_terminal(page, course):
    """It must open in the course folder."""
    do(page, "terminal:create-new")
    page.locator(".xterm-screen").click()
    page.keyboard.type(f"'{sys.executable}' -m derail log > seen.txt\n")
    wait_until_saved(course / "seen.txt", "Typed after a restart.")
