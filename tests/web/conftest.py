"""The playground in Chromium: its page, and its modules' functions."""

import json

import pytest

from scripts.playground_browser import visitor

# Makes the modules' exports global, with two ways to run the model to the end of a text.
SET_UP = """async () => {
    for (const name of ["loading", "generation", "sampler", "random", "repeats"])
        Object.assign(window, await import(`./model/${name}.js`))
    for (const name of ["address", "almanac", "claims", "cycles", "failures", "loops", "verdict"])
        Object.assign(window, await import(`./page/${name}.js`))
    window.model = await loadModel()
    window.tables = await (await fetch("./data/almanac.json")).json()
    window.write = (changes, known) => [...generate(model, {...usualSettings(), ...changes}, known)]
    window.judged = changes => {
        const settings = {...usualSettings(), ...changes}
        const reading = readPrompt(tables, settings.prompt)
        const tokens = write({...settings, prompt: reading.forModel})
        const verdict = judge(reading, settings, tokens, true)
        const repeats = verdict.cycle && repeatProbs(tokens, verdict.cycle)
        return {...verdict, repeats, prompt: settings.prompt, text: tokens.map(t => t.text).join("")}
    }
}"""


@pytest.fixture(scope="module")
def browser():
    with visitor() as browser:
        yield browser


@pytest.fixture
def page(browser):
    errors = []
    with browser.new_page() as page:
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    browser.unroute_all()
    assert errors == []


@pytest.fixture(scope="module")
def each(browser):
    """Calls a JavaScript function on each of some values. JSON carries half a surrogate pair."""
    page = browser.new_page()
    page.goto("./")
    page.evaluate(SET_UP)

    def call(function, values):
        script = f"values => JSON.stringify(JSON.parse(values).map(v => ({function})(v)))"
        return json.loads(page.evaluate(script, json.dumps(list(values))))

    return call
