"""The playground's page in Chromium, used as a visitor would."""

import os
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

import derail
from scripts.accessibility import NPM, violations
from scripts.browser import BROWSER
from web.playground_files import PAGE

MUST_RUN = os.environ.get("CI") == "true"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (BROWSER or MUST_RUN), reason="no Chromium on PATH"),
]

PROMPT = "The President said that"
GREEDY = derail.Sampler(temperature=0)


def visit(page, **settings):
    page.goto("./?" + urlencode({"prompt": PROMPT, "temperature": 0, "max_tokens": 12} | settings))


def finished(page):
    """Wait for the run to end, and give its text and its finish reason."""
    generation = page.locator("#generation[data-finish-reason]")
    return generation.text_content(), generation.get_attribute("data-finish-reason")


def test_an_address_gives_the_librarys_text_and_asks_no_other_host(page, lm):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    for prompt, reason in [(PROMPT, "length"), ("We must", "stop")]:
        visit(page, prompt=prompt, top_p=1, max_tokens=40, seed=0)
        assert finished(page) == (derail.generate(lm, prompt, GREEDY, 40).text, reason)
    assert len(page.workers) == 1
    assert all(url.startswith(page.url.split("?")[0]) for url in asked)


def test_the_three_buttons_on_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 667})
    page.goto("./")
    expect(page.get_by_text("Content warning")).to_be_in_viewport()
    for name in ("loop", "gibberish", "hallucination"):
        expect(page.locator(f"#{name}")).to_be_in_viewport()
        page.click(f"#{name}")
        finished(page)
        expect(page.locator(f"#why-{name}")).to_be_visible()
        expect(page.locator("#verdict-title")).to_be_in_viewport()
        assert page.locator("#history .copies").is_visible() == (name == "loop")
        assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert (page.inner_text("#said"), page.inner_text("#truth")) == ("1953", "1961")

    page.select_option("#facts", "Thomas Jefferson took office in")
    expect(page.locator("#verdict-title")).to_have_text("True")


def test_a_rival_is_followed_shared_and_undone(page, lm):
    visit(page)
    first = finished(page)
    page.locator("#generation .token").nth(3).click()
    page.locator("button.rival").nth(1).click()
    picked = finished(page)

    ids = derail.generate(lm, PROMPT, GREEDY, 4).token_ids[:3]
    ids.append(int(lm.logits(lm.encode(PROMPT) + ids)[-1].topk(2).indices[1]))
    opening = lm.decode(ids)
    assert picked[0] == opening + derail.generate(lm, PROMPT + opening, GREEDY, 20).text
    page.reload()
    assert finished(page) == picked
    page.go_back()
    expect(page.locator("#generation")).to_have_text(first[0])


def test_by_keyboard_alone(page):
    page.goto("./")
    for key in ("Tab", "Tab", "Enter"):  # past the link to the course, to the first button
        page.keyboard.press(key)
    first = finished(page)
    stops = []
    while "next" not in stops and len(stops) < 30:
        page.keyboard.press("Tab")
        stops.append(page.evaluate("document.activeElement.id"))
    assert {"prompt", "temperature", "top_p", "top_k", "passage", "next"} <= set(stops)

    page.focus("#passage")
    for key in ("ArrowRight", "ArrowRight", "Enter", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert finished(page) != first and "picks=2-" in page.url
    expect(page.locator(".rival[aria-current=true]")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator("#passage")).to_be_focused()

    page.go_back()
    page.go_back()
    expect(page.locator("#generation")).to_be_empty()


def test_a_button_pressed_before_the_code_arrives_still_counts(page):
    held = []
    page.route("**/page/main.js", lambda route: held.append(route))
    page.goto("./", wait_until="domcontentloaded")
    page.click("#hallucination")
    held[0].continue_()
    assert finished(page) == (" 1953.", "stop")


def test_stop_and_a_change_in_the_middle_of_a_run(page, lm):
    visit(page, temperature=1, top_k=1, max_tokens=2000)
    page.locator("#generation .token").first.wait_for()
    page.click("#stop")
    text, reason = finished(page)
    assert reason == "stopped"
    with page.context.new_page() as friend:
        friend.goto(page.url)
        assert finished(friend)[0] == text

    page.click("#generate")
    page.locator("#generation .token").first.wait_for()
    page.fill("#max_tokens", "10")
    page.locator("#top_k").fill("3")
    assert finished(page)[0] == derail.generate(lm, PROMPT, derail.Sampler(top_k=3), 10).text
    expect(page.locator("#kept")).to_contain_text("draw 3 of the 2,048")
    page.wait_for_url("**/*top_k=3*")


def test_typed_markup_stays_text(page, lm):
    markup = '<img src=x><b id="mine">&amp;'
    tag = "_".join(f"{place}-{token}" for place, token in enumerate(lm.encode("<hr>")))
    visit(page, prompt=markup, picks=tag)
    assert finished(page)[0].startswith("<hr>")
    assert page.text_content("#given") == page.input_value("#prompt") == markup
    assert page.locator("img, hr, #mine").count() == 0


def test_bad_values_are_named_and_replaced(page):
    visit(page, prompt="We must", temperature=-1, top_p="x", max_tokens="1e999", picks="0-9999")
    assert finished(page)[1] == "stop"
    problems = page.inner_text("#problems")
    assert "temperature must be a number from 0 to 100, so 0 is used" in problems
    assert "top_p must be a number from 0 to 1, so 1 is used" in problems
    assert "max_tokens must be a whole number from 0 to 2,000, so 2000 is used" in problems
    assert "chosen tokens" in problems

    page.fill("#max_tokens", "0")
    page.click("#generate")
    assert finished(page) == ("", "length")


def test_a_prompt_too_long_for_a_server_survives_a_reload(page):
    page.goto("./")
    page.fill("#max_tokens", "1")
    page.fill("#prompt", "語" * 9000)  # 81,000 characters in an address
    page.press("#prompt", "Enter")
    page.reload()
    expect(page.locator("#prompt-note")).to_contain_text("27,000 tokens. The model sees only")


@pytest.mark.parametrize(
    ("name", "response", "message"),
    [
        ("model.safetensors", {"body": "half a file"}, "model.safetensors is damaged"),
        ("tokenizer.json", {"status": 404}, "tokenizer.json: status 404"),
        ("almanac.json", {"status": 503}, "almanac.json: status 503"),
    ],
)
def test_a_failed_download_says_so(browser, page, name, response, message):
    browser.route(f"**/{name}", lambda route: route.fulfill(**response))
    visit(page)
    assert finished(page) == ("", "error")
    expect(page.get_by_role("alert")).to_contain_text(message)


def test_opened_as_a_file_it_says_how_to_serve_it(page):
    page.goto((PAGE / "index.html").as_uri())
    expect(page.get_by_role("alert")).to_contain_text("python -m http.server")


def test_a_loop_is_looked_into_broken_and_shared(page):
    page.goto("./")
    page.click("#loop")
    loop = finished(page)[0]
    expect(page.locator("#inside")).to_be_hidden()
    page.click("#look-inside")
    # The heads look at what followed each earlier copy: the very token that comes next.
    chosen = page.inner_text(".token.selected")
    assert set(page.locator(".looked-at").all_inner_texts()) == {chosen}
    expect(page.locator("#looked")).to_contain_text(f"looked most at “{chosen.strip()}”")

    page.click("#others-off")
    finished(page)
    expect(page.locator("#verdict-title")).to_have_text("The loop survives")
    page.click("#induction-off")
    broken = finished(page)
    assert broken[0].startswith(loop) and page.get_attribute("#verdict", "data-kind") == "broken"
    line = page.get_attribute("#history .copies", "points").split()
    heights = [108 - float(point.split(",")[1]) for point in line]
    assert max(heights) > 90 and heights[-1] < 20
    page.reload()
    assert finished(page) == broken
    expect(page.get_by_role("switch", checked=False)).to_have_count(3)

    page.get_by_role("switch", name="Layer 1, head 0").click()
    expect(page.get_by_role("switch", checked=False)).to_have_count(4)
    page.click("#all-on")
    assert finished(page)[0].startswith(loop) and "off=" not in page.url


def test_a_phrase_in_the_address_gets_its_curve(page):
    page.goto("./?phrase=the+president+said+that")
    expect(page.locator("#tipping")).to_contain_text("The tipping point is")
    expect(page.locator("#curve .copies")).to_be_visible()
    page.fill("#phrase", "the " * 86)
    page.press("#phrase", "Enter")
    expect(page.locator("#tipping")).to_contain_text("Shorten it to 85")
    expect(page.locator("#curve")).to_be_hidden()


@pytest.mark.parametrize(
    ("prompt", "kind", "said"),
    [
        ("Nixon left office in", "hallucination", "Richard Nixon left office in 1974"),
        ("What is the capital of Montana?", "hallucination", "Helena"),
        ("Bill Clinton took office in", "true", "1993"),
        ("When was Truman in office?", "unchecked", "left office in 1953"),
        ("Is Houston the capital of Texas?", "unchecked", "The capital of Texas is Austin"),
        ("Who invented the telephone?", "unchecked", "may be invented"),
    ],
)
def test_the_visitors_own_words_get_the_truth(page, prompt, kind, said):
    visit(page, prompt=prompt)
    finished(page)
    assert page.get_attribute("#verdict", "data-kind") == kind
    assert said in page.inner_text("#verdict") and "<|" not in page.inner_text("main")
    assert page.is_visible("#why-hallucination") == (kind != "true")


def test_a_loop_that_ends_is_still_a_loop(page):
    visit(page, prompt="The cat sat on the", temperature=0.6, max_tokens=200)
    finished(page)
    assert page.get_attribute("#verdict", "data-kind") == "loop"


def test_an_error_that_the_visitor_forced_is_not_the_models(page):
    visit(page, prompt="Thomas Jefferson took office in")
    finished(page)
    page.locator("#generation .token", has_text="1").last.click()
    page.locator("button.rival").nth(1).click()
    finished(page)
    expect(page.locator("#verdict-title")).to_have_text("False, but you chose it")


@pytest.mark.parametrize("address", ["./", "./?prompt=We+must"])
def test_on_a_phone_a_sliders_result_is_in_view(page, address):
    page.set_viewport_size({"width": 375, "height": 667})
    page.goto(address)
    for slider in ("#temperature", "#top_k"):
        page.locator(slider).fill("2")
        finished(page)
        for part in (slider, "#passage"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.95)


@pytest.mark.skipif(not (NPM or MUST_RUN), reason="no npm on PATH")
@pytest.mark.parametrize(("system", "chosen"), [("dark", "light"), ("light", "dark")])
def test_it_follows_the_sites_theme_and_axe_finds_nothing(page, system, chosen):
    page.emulate_media(color_scheme=system)
    page.goto("./")
    assert page.get_attribute("html", "data-theme") == system
    page.evaluate("theme => localStorage.setItem('theme', theme)", chosen)
    page.goto("./?phrase=no")
    assert page.get_attribute("html", "data-theme") == chosen
    page.evaluate("localStorage.clear()")
    for button in ("#loop", "#look-inside", "#induction-off", "#gibberish", "#hallucination"):
        page.click(button)
        finished(page)
        assert violations(page) == [], button
