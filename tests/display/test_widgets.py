import math
import re
from html.parser import HTMLParser

import pytest

import derail
from derail import display as show
from derail.display.distribution import WIDTH
from derail.estimates import rate

MARKUP = '"><img src=x onerror=alert(1)><script>$x$'


def tags(html):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append(tag)
    parser.feed(html)
    return found


def bars(playground):
    shares = re.findall(r">([\d.]+%|cut)</span>", playground.picture.value)
    return [0 if share == "cut" else float(share[:-1]) / 100 for share in shares]


def test_sliders_redraw_from_stored_logits(lm, monkeypatch):
    playground = show.Playground(lm)
    monkeypatch.setattr(lm, "forward", None)  # running the model again would fail
    playground.top_p.value = 1
    assert "2,048 of 2,048" in playground.picture.value
    playground.top_k.value = 3
    assert " 3 of 2,048" in playground.picture.value
    playground.temperature.value = 0
    assert " 1 of 2,048" in playground.picture.value


def test_the_bars_are_the_samplers_distribution(lm):
    playground = show.Playground(lm)
    playground.prompt.value, playground.temperature.value = "The Secretary of", 2
    ids = lm.encode("The Secretary of")
    probs = derail.Sampler(2, top_p=0.9).probs(lm.logits(ids)[-1]).sort(descending=True).values
    assert bars(playground) == pytest.approx(
        [*probs[:10].tolist(), probs[10:].sum().item()], abs=1e-3
    )


@pytest.mark.parametrize(
    ("name", "value", "first"),
    [
        ("min_p", 0.3, {}),
        ("top_n_sigma", 0.5, {}),
        ("typical_p", 0.3, {}),
        ("xtc_probability", 0.5, {"xtc_threshold": 0.01}),
        ("xtc_threshold", 0.01, {"xtc_probability": 1}),
        ("repetition_penalty", 1.5, {}),
        ("frequency_penalty", 1, {}),
        ("presence_penalty", 1, {}),
        ("dry_multiplier", 2, {}),
        ("penalty_window", 1, {"presence_penalty": 2}),
    ],
)
def test_each_slider_in_the_fold_moves_the_bars(lm, name, value, first):
    prompt = "We need the Congress and we need the Senate and we need"
    playground = show.Playground(lm, prompt)
    for other, setting in first.items():
        playground.more.sliders[other].value = setting
    before = bars(playground)
    playground.more.sliders[name].value = value
    ids = lm.encode(prompt)
    logits = lm.logits(ids)[-1]
    probs = derail.Sampler(top_p=0.9, **first, **{name: value}).probs(logits, ids)
    assert bars(playground) != before
    assert bars(playground)[:10] == pytest.approx(probs[logits.topk(10).indices].tolist(), abs=1e-3)


def test_an_engine_keeps_the_numbers_until_its_defaults_are_asked_for(lm):
    playground = show.Playground(lm)
    fold = playground.more
    assert (fold.selected_index, fold.get_title(0)) == (None, "More samplers")
    playground.temperature.value = 3
    temperature_first = bars(playground)
    fold.engine.value = "llama.cpp"
    assert (playground.sampler.temperature, playground.sampler.top_k) == (3, 0)
    assert bars(playground)[0] > temperature_first[0]
    assert fold.get_title(0) == "More samplers (in use)"
    for engine, expected in [
        ("llama.cpp", derail.Sampler.llama_cpp()),
        ("vLLM", derail.Sampler.vllm()),
        ("Derail", derail.Sampler()),
    ]:
        fold.engine.value, fold.output_only.value = engine, True
        fold.reset.click()
        assert playground.sampler == expected
    assert fold.get_title(0) == "More samplers"


def test_breakers_or_leaving_out_the_prompt_lift_a_penalty(lm):
    playground = show.Playground(lm, "We must act:\nWe must act:\nWe")
    unpenalised, fold = bars(playground), playground.more
    fold.sliders["dry_multiplier"].value = 2
    assert bars(playground) != unpenalised
    fold.breakers.value = rf"\n {MARKUP}"
    assert bars(playground) == unpenalised
    assert tags(fold.code.value) == ["div"]
    fold.breakers.value, fold.output_only.value = "", True
    assert bars(playground) == unpenalised


def test_a_cut_at_the_top_is_shaded_and_counted(lm):
    playground = show.Playground(lm, "We must")
    playground.top_p.value = 1
    playground.more.sliders["xtc_threshold"].value = 0.01
    playground.more.sliders["xtc_probability"].value = 1
    probs = lm.logits(lm.encode("We must"))[-1].softmax(-1).sort(descending=True).values
    excluded = probs[probs >= 0.01][:-1]
    assert f"removes {excluded.sum():.1%}" in playground.picture.value
    ((left, width),) = re.findall(r'<rect x="(.*?)" width="(.*?)"', playground.picture.value)
    expected = WIDTH * math.log(len(excluded) + 1, lm.vocab_size + 1)
    assert (float(left), float(width)) == pytest.approx((0, expected), abs=0.1)


@pytest.mark.parametrize("prompt", ["", "🙂", "war " * 400, MARKUP])
def test_generate_shows_what_the_library_gives(lm, prompt):
    playground = show.Playground(lm, prompt)
    playground.max_tokens.value, playground.seed.value = 10, 5
    playground.go.click()
    playground.writer.join()
    expected = derail.generate(lm, prompt, playground.sampler, 10, seed=5)
    assert playground.text.value.split("Probability:")[0] in show.coloured(lm, expected).markup
    assert set(tags(playground.text.value)) == {"div", "b", "span", "details", "summary"}
    assert not playground.go.disabled


def test_stop_ends_a_generation(lm):
    playground = show.Playground(lm, "go on " * 30)
    playground.temperature.value, playground.max_tokens.value = 0, 1000
    playground.go.click()
    playground.stop.click()
    playground.writer.join()
    assert "stopped by you" in playground.text.value


def test_picking_the_best_token_by_hand_is_greedy_decoding_and_can_be_undone(lm):
    playground = show.Playground(lm, "We must")
    for _ in range(5):
        playground.picks[0].click()
    greedy = derail.generate(lm, "We must", derail.Sampler(0), max_tokens=5)
    assert playground.prompt.value == "We must" + greedy.text
    playground.undo.click()
    assert playground.prompt.value == "We must" + lm.decode(greedy.token_ids[:4])
    playground.prompt.value = "My own words"
    assert playground.undo.disabled


def test_a_trailing_space_gets_a_warning(lm):
    playground = show.Playground(lm, "We must ")
    assert "ends in a space" in playground.warning.value
    playground.prompt.value = "We must"
    assert not playground.warning.value


@pytest.mark.parametrize("temperature", [0, 0.05, 1])
@pytest.mark.parametrize("top_p", [0.9, 1])
def test_no_cut_is_said_to_remove_nothing(lm, temperature, top_p):
    playground = show.Playground(lm, "We must")
    playground.temperature.value, playground.top_p.value = temperature, top_p
    assert "removes 0.0%" not in playground.picture.value
    ignored = 1 - lm.logits(lm.encode("We must"))[-1].softmax(-1).max().item()
    assert (f"the model gave {ignored:.1%}" in playground.picture.value) == (temperature == 0)


def test_text_stays_text_everywhere(lm, scripted):
    generation = derail.generate(scripted(lm.encode(MARKUP)), MARKUP)
    views = show.coloured(lm, generation), show.table([{MARKUP: MARKUP}]), show.note(MARKUP)
    chart = show.lines(MARKUP, {MARKUP: [1, 2], r"$\frac$": [2, 1]}, "x", "y")
    found = tags(show.stack(*views, MARKUP, chart)._repr_html_())
    assert (found.count("img"), found.count("script")) == (1, 0)


def test_explore_follows_its_controls_and_reports_a_refusal():
    widget = show.explore(lambda t: repr(derail.Sampler(t)), t=show.slider("T", 2, -1, 3))
    assert "temperature=2" in widget.picture.value
    widget.controls["t"].value = -1
    assert "temperature must be" in widget.picture.value


def test_a_chart_describes_its_data_in_its_alt_text():
    left = show.lines("Rises", {"loops": [rate([0, 1]), rate([1, 1])]}, "copy", "share")
    chart = left | show.bars("Bars", {"a": [3, 4]}, "kind", "count", ["x", "y"])
    bundle, _ = chart._repr_mimebundle_()
    assert bundle["image/png"].startswith("iVBORw0KGgo")
    assert "loops goes from 0.5 to 1. Bars: count against kind. a: x 3, y 4." in bundle["text/html"]


def test_the_playground_asks_a_question_through_the_chat_template(lm):
    playground = show.Playground(lm, question="What is the capital of Ohio?")
    playground.temperature.value = 0
    playground.picks[0].click()
    playground.question.value = question = "When did Texas become a state?"
    assert playground.prompt.value == ""  # the pick answered the other question
    expected = derail.generate(lm, lm.chat(question), playground.sampler)
    assert playground.picks[0].description == expected.tokens[0].text.replace(" ", "␣")
    playground.go.click()
    playground.writer.join()
    assert f"{question}\n{expected.text}" in re.sub("<.*?>", "", playground.text.value, flags=re.S)
