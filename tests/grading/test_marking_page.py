"""written.html, in a real browser."""

import os

import pytest
from playwright.sync_api import expect, sync_playwright

from scripts.accessibility import NPM, violations
from scripts.browser import BROWSER
from tests.grading.by_hand import KEY, grade, mark, rows, student

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not BROWSER and os.environ.get("CI") != "true", reason="needs Chromium"),
]
RICH = "| T | Loops |\n|---|---|\n| 0 | 48 |\n\n$p^{1/T}$ <img src=x onerror='document.title=1'>"
CLASS = [
    student("Student A", "1", RICH),
    student("Élève B", "2", "=Second"),
    student("学生丙", "3", "Third"),
]


@pytest.fixture
def page(tmp_path):
    grade(tmp_path, *CLASS)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER).new_page()
        page.on("pageerror", (errors := []).append)
        page.goto((tmp_path / "written.html").as_uri())
        yield page
        assert errors == []


def save(page, folder):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(folder / download.value.suggested_filename)
    return rows(folder / "marking.csv")


def points(page):
    return [box.input_value() for box in page.locator(".points:visible").all()]


def test_one_question_is_shown_rendered_and_without_names(page):
    expect(page.locator("article:visible")).to_have_count(3)
    expect(page.locator("article:visible td")).to_have_text(["0", "48"])
    expect(page.locator("article:visible math msup")).to_have_count(1)
    assert (page.title(), page.locator("img").count()) == ("Written answers", 0)
    assert "argmax is deterministic" in page.inner_text("aside")
    assert "Élève" not in page.inner_text("body")
    page.check("#names")
    assert "Élève B" in page.inner_text("body")


def test_marks_typed_by_keyboard_outlast_a_reload_and_reach_the_sheet(page, tmp_path):
    untouched = rows(tmp_path / "marking.csv")
    assert save(page, tmp_path) == untouched
    page.reload()
    page.keyboard.type("3")
    page.keyboard.press("Tab")
    page.keyboard.type("-No evidence, “très” short\n2,5a\n9\n")
    expect(page.locator("#progress")).to_have_text("2 of 3 marked")  # 9 is out of range
    page.keyboard.press("Backspace")
    page.keyboard.type("4")
    page.reload()
    assert points(page) == ["3", "2,5", "4"]

    page.select_option("#question", "lab00/loop")
    page.locator(".points:visible").first.fill("1")
    typed = [(row["question"], row["points"], row["comment"]) for row in save(page, tmp_path)]
    comment = "'-No evidence, “très” short"
    expected = [(KEY, "2,5", comment), (KEY, "3", comment), (KEY, "4", "")]
    assert sorted(typed) == [("lab00/loop", "1", ""), *expected]
    assert grade(tmp_path, *CLASS) == []
    assert sorted(row["prediction_score"] for row in rows(tmp_path / "marks.csv")) == [*"122"]


def test_a_mark_given_in_the_sheet_afterwards_stands_over_the_browsers(page, tmp_path):
    page.keyboard.type("1\n1\n1\n")
    save(page, tmp_path)
    mark(tmp_path, "4", "4", "4")
    grade(tmp_path, *CLASS)
    page.reload()
    assert points(page) == ["4", "4", "4"]


def test_a_mark_for_an_answer_that_has_since_changed_is_pointed_out(page, tmp_path):
    page.keyboard.type("1\n1\n1\n")
    grade(tmp_path, *CLASS[:2], student("学生丙", "3", "Another"))
    page.reload()
    expect(page.locator("article:has(.changed:visible)")).to_contain_text(["Another"])
    expect(page.locator("#progress")).to_have_text("2 of 3 marked")


@pytest.mark.skipif(not NPM and os.environ.get("CI") != "true", reason="needs npm")
def test_axe_finds_nothing_on_any_page_of_the_reports(page, tmp_path):
    page.keyboard.type("3")
    assert violations(page) == []
    others = [file for file in tmp_path.rglob("*.html") if file.name != "written.html"]
    assert others
    for file in others:
        page.goto(file.as_uri())
        assert violations(page) == [], file.name
