"""The page's verdicts, its almanac and its heads are held to the library's."""

import os
import random
from collections import Counter

import pytest
import torch

import derail
from derail.data.almanac import almanac
from derail.data.naming import ASKINGS, OPENERS, SMALL, subject_names
from derail.data.text import openings
from derail.experiments.almanac_search import search
from derail.experiments.heads import INDUCTION_THRESHOLD, attention, induction_scores, switched_off
from derail.experiments.judgement import as_question
from derail.experiments.repeats import phrase_curve
from scripts.browser import BROWSER

MUST_RUN = os.environ.get("CI") == "true"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (BROWSER or MUST_RUN), reason="no Chromium on PATH"),
]
EVERYDAY = "The cat sat on the|Once upon a time|I like pizza because|Dear Sir,|My dog|It rained and"
GREEDY = derail.Sampler(0)


def test_verdicts_on_300_of_the_models_texts(each, lm):
    prompts = [*EVERYDAY.split("|"), *openings(24, seed=1)]
    runs = [
        (temperature, text)
        for seed, temperature in enumerate((0, 0.3, 0.5, 0.6, 0.7, 0.8, 1, 1.5, 2, 3))
        for text in derail.generate_batch(
            lm, prompts, derail.Sampler(temperature), 200 if temperature < 1 else 80, 100 * seed
        )
    ]
    script = """([temperature, tokens]) => judge({facts: []}, {...usualSettings(), temperature},
        tokens.map(([id, text, prob]) => ({id, text, prob, logits: [0]})), true).kind"""
    sent = [(t, [(x.id, x.text, x.prob) for x in text.tokens]) for t, text in runs]
    pairs = Counter(
        (derail.diagnose(text.text).kind, kind if kind in ("loop", "gibberish") else None)
        for (_, text), kind in zip(runs, each(script, sent), strict=True)
    )
    print(pairs)
    assert pairs["loop", "loop"] > 60 and pairs["gibberish", "gibberish"] > 50
    assert pairs["loop", None] + pairs["loop", "gibberish"] <= 1
    assert pairs["gibberish", None] <= 5
    # The page says more: of a short exact loop, and of word salad whose probabilities it can see.
    assert pairs[None, "loop"] <= 10 and pairs[None, "gibberish"] <= 30


def test_the_almanac_is_searched_as_the_library_searches_it(each):
    rng = random.Random(0)
    names = [part for name in subject_names() for part in (name.subject, name.subject.split()[-1])]
    names += [
        "Bill Clinton",
        "Hillary Clinton",
        "FDR",
        "George Bush",
        "grant",
        "Zoë Taft",
        "Mexico",
    ]
    extras = [*SMALL.split(), *OPENERS.title().split(), "Austin", "Lincoln", "1974", "'s", "banana"]
    texts = [wording for fact in almanac()[::3] for wording in (*fact.statements, fact.question)]
    for asking in ASKINGS * 150:
        parts = [rng.choice(pool) for pool in (names, asking.cues.split(), asking.others.split())]
        parts += rng.sample(extras, rng.randrange(3))
        texts.append(" ".join(rng.sample(parts, len(parts))))
    texts += ["Is Austin the capital of Texas?", "What is Washington the capital of?", "", "?"]

    script = """text => {
        const {fact, facts, proposed, isQuestion} = readPrompt(tables, text)
        const key = fact => [fact.subject, fact.relation]
        return [fact ? key(fact) : null, facts.map(key), proposed ?? "", isQuestion]
    }"""
    for text, page in zip(texts, each(script, texts), strict=True):
        found = search(text)
        fact = found.fact and [found.fact.subject, found.fact.relation]
        facts = [[fact.subject, fact.relation] for fact in found.facts]
        assert page == [fact, facts, found.proposed, bool(as_question(text))], text


def test_attention_and_logits_with_heads_off_are_the_librarys(each, lm):
    ids = lm.encode("We must pay the debt." + " We must pay the debt." * 4)
    sets = [[], [[0, 5], [3, 4], [3, 5]], [[1, 0]], [], [[2, head] for head in range(6)]]
    script = f"""off => [[...model.decoder.forward({ids}, off)],
        model.decoder.attention.map(layer => layer.map(head => [...head]))]"""
    for off, (logits, weights) in zip(sets, each(script, sets), strict=True):
        with switched_off(lm, off):
            assert torch.allclose(torch.tensor(logits), lm.logits(ids)[-1], atol=1e-3)
            assert torch.allclose(torch.tensor(weights), attention(lm, ids)[:, :, -1], atol=1e-4)


def test_the_induction_heads_break_running_loops_and_others_do_not(each, lm):
    scores = induction_scores(lm)
    induction = (scores > INDUCTION_THRESHOLD).nonzero().tolist()
    others, rng = (scores <= INDUCTION_THRESHOLD).nonzero().tolist(), random.Random(0)
    texts = derail.generate_batch(lm, openings(24), GREEDY, 60)
    loops = [text for text in texts if text.loop and text.finish_reason == "length"][:10]
    assert len(loops) == 10
    settings = {"temperature": 0, "max_tokens": 100, "off_from": 60}
    runs = [settings | {"prompt": text.prompt, "off": induction} for text in loops]
    runs += [run | {"off": rng.sample(others, len(induction))} for run in runs]
    found = each("judged", runs)
    for text, run, page in zip(loops * 2, runs, found, strict=True):
        with switched_off(lm, run["off"]):
            after = derail.generate(lm, text.prompt + text.text, GREEDY, 40)
        assert page["text"] == text.text + after.text
    assert sum(page["kind"] == "broken" for page in found[:10]) >= 9
    assert sum(page["title"] == "The loop survives" for page in found[10:]) >= 8


def test_a_phrases_curve_and_tipping_point(each, lm):
    phrases = ["God bless America.", " the president said that ", "no", "🙂", "Why?", "the " * 40]
    found = each("phrase => phraseCurve(model, phrase)", phrases)
    wanted = [phrase_curve(lm, phrase) for phrase in phrases]
    assert len({curve.tipping_point for curve in wanted}) > 2
    for page, curve in zip(found, wanted, strict=True):
        assert page["tippingPoint"] == curve.tipping_point
        assert page["tokenProb"] == pytest.approx(curve.token_prob, abs=1e-3)
        assert page["firstTokenProb"] == pytest.approx(curve.first_token_prob, abs=1e-3)
