"""The notebook playground's verdict, and its look inside a loop."""

import html
import re

import pytest

import derail
from derail import display as show
from derail.detection.cycles import longest_cycle
from derail.experiments.heads import switched_off
from derail.experiments.switching import go_on_without

GREEDY = derail.Sampler(0)


def words(widget):
    return html.unescape(re.sub("<.*?>", "", widget.value, flags=re.S))


def written(playground, tokens=20):
    playground.temperature.value, playground.max_tokens.value = 0, tokens
    playground.go.click()
    playground.writer.join()
    return playground


@pytest.mark.parametrize(
    ("prompt", "said"),
    [
        (
            "Nixon left office in",
            "False: a hallucination. The almanac: Richard Nixon left office in 1974",
        ),
        ("when did Thomas Jefferson take office", "True. The almanac"),
        ("When was Truman in office?", "took office in 1945. Harry S. Truman left office in 1953."),
        ("Is Austin the capital of Texas?", "True: The capital of Texas is Austin."),
        ("Who invented the telephone?", "may be invented.\nWhy?"),
    ],
)
def test_the_readers_own_words_get_the_truth(lm, prompt, said):
    playground = written(show.Playground(lm, prompt))
    assert said in words(playground.verdict)
    assert "<|" not in words(playground.text)


def test_a_question_in_the_prompt_goes_through_the_template(lm):
    question = "What is the capital of Ohio?"
    answer = derail.generate(lm, lm.chat(question), GREEDY).text
    assert f"{question}\n{answer}" in words(written(show.Playground(lm, question)).text)


def test_an_error_that_the_reader_forced_is_not_the_models(lm):
    playground = show.Playground(lm, "Thomas Jefferson took office in")
    for rank in (0, 0, 1):  # " 18", "0", and not "1"
        playground.picks[rank].click()
    assert words(written(playground).verdict).startswith("False, but you chose it")


def test_a_loop_is_looked_into_and_broken(lm):
    playground = written(show.Playground(lm, "The President said that"), 60)
    inside = playground.inside
    assert words(playground.verdict).startswith("A loop") and not inside.switches
    inside.selected_index = 0
    inside.token.value = 55
    assert re.search(
        r"To write ('.*?'), the induction heads looked most at \1", words(inside.looks)
    )

    inside.induction_off.click()
    assert "The loop is broken" in words(inside.result)
    off = [head for head, switch in inside.switches.items() if switch.value]
    with switched_off(lm, off):
        after = derail.generate(lm, inside.text.prompt + inside.text.text, GREEDY, 60)
    assert len(off) == 3 and after.text in words(inside.result)

    inside.others_off.click()
    assert "The loop survives" in words(inside.result)
    inside.all_on.click()
    inside.switches[1, 0].value = True
    assert "with 1 of the heads off" in words(inside.result)

    inside.phrase.controls["phrase"].value = "the president said that"
    point = derail.repeat_curve(lm, " the president said that").tipping_point
    assert f"Tipping point: {point}" in inside.phrase.picture.value


def test_the_repeat_probability_falls_only_without_the_induction_heads(lm):
    text = derail.generate(lm, "The people of the United States", GREEDY, 60)
    cycle = longest_cycle(text.token_ids)
    with_all = go_on_without(lm, [], text, GREEDY)
    assert with_all.repeat_probs == pytest.approx([t.prob for t in with_all.after], abs=1e-3)
    curve = go_on_without(lm, [(0, 5), (3, 4), (3, 5)], text, GREEDY).by_copy(cycle)
    assert curve[cycle.copies - 1] > 0.9 and max(curve[cycle.copies :]) < 0.3


def test_a_probability_has_a_line_and_a_number_as_well_as_a_colour(lm):
    text = derail.generate(lm, "The President said that", GREEDY, 30)
    markup = html.unescape(show.coloured(lm, text).markup)
    lines = [int(width) for width in re.findall(r"border-bottom:(\d)px", markup)]
    assert lines[:30] == [round(4 * prob) for prob in text.token_probs]
    assert f"{text.tokens[0].text!r} {text.tokens[0].prob:.1%} · " in markup
