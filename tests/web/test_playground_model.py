"""The playground's JavaScript, in Chromium, gives what the library gives."""

import os
import random
from dataclasses import asdict

import pytest
import torch

import derail
from derail.data.almanac import almanac, chat
from derail.data.text import held_out
from derail.detection.cycles import longest_cycle
from derail.experiments.facts import quiz
from derail.experiments.gibberish import real_word_share
from scripts.browser import BROWSER

MUST_RUN = os.environ.get("CI") == "true"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (BROWSER or MUST_RUN), reason="no Chromium on PATH"),
]

TEXTS = [
    "",
    "It's 1,234.5 o'clock; we'll've DON'T 'tis ''s",
    "  two  spaces \t\ttabs\r\n\n lines \n",
    "a\x85 b \x85c \ufeffd\ufeff \x1ce \x1f \xa0f \u2028g \u3000 \u180eh \u200bi\x00\x7f",
    "naïve cafe\u0301 Straße İstanbul Ελληνικά Русский עברית العربية हिन्दी ไทย",
    "大统领说了。こんにちは 한국어 ½ ² Ⅻ ٣ 𝟘 𝒜's",
    "👩‍👩‍👧 🇫🇷 👍🏽 \U0010ffff \ufffd",
    "half \ud83d of a pair \ude00's \ude00\ud83d",
    "<|user|>Who? <|assistant|> <|endoftext|><|endoftext|> <|user <|other|> <|USER|>",
    "constructor __proto__ toString",
    "l" * 999 + " " + "0" * 101 + "-" * 64 + "the" * 50,
]


@pytest.fixture(scope="module")
def prose():
    return " ".join(held_out(0)[:12])


def test_tokens(each, lm, prose):
    rng = random.Random(0)
    pieces = [*"".join(TEXTS[:8]), *[" ", "'s", " the", "<|user|>"] * 20]
    mixtures = ["".join(rng.choices(pieces, k=30)) for _ in range(500)]
    # Whether "'s" stays whole depends on the kind of character before it.
    kinds = ["".join(f" {chr(code)}'s" for code in range(0x800))]
    texts = [*TEXTS, prose, *mixtures, *kinds]
    assert each("text => model.tokenizer.encode(text)", texts) == [lm.encode(t) for t in texts]


def test_logits_whatever_the_cache_held(each, lm, prose):
    ids = lm.encode(prose)[: lm.context_length]
    assert len(ids) == lm.context_length
    contexts = [ids[:1], ids[:2], ids, ids[:100], ids[:100], [*ids[:40], 7, 9], ids[5:20], [0]]
    found = each("ids => [...model.decoder.forward(ids)]", contexts)
    for context, logits in zip(contexts, found, strict=True):
        assert (torch.tensor(logits) - lm.logits(context)[-1]).abs().max() < 1e-3


@pytest.mark.parametrize("tied", [False, True])
def test_the_distribution_under_each_setting(each, lm, tied):
    logits = lm.logits(lm.encode("The President said that"))[-1]
    logits = (logits / 2).round() if tied else logits
    assert not tied or (logits == logits.max()).sum() > 1
    settings = [
        {"temperature": temperature, "top_k": top_k, "top_p": top_p}
        for temperature in (0, 1e-300, 1e-6, 0.7, 1, 3, 100)
        for top_k in (0, 1, 7, 2048)
        for top_p in (0, 0.31, 0.9, 1)
    ]
    script = f"sampler => [...samplerProbs(Float32Array.from({logits.tolist()}), sampler)]"
    for setting, probs in zip(settings, each(script, settings), strict=True):
        found, wanted = torch.tensor(probs).float(), derail.Sampler(**setting).probs(logits)
        assert torch.equal(found > 0, wanted > 0), setting
        assert torch.allclose(found, wanted, rtol=1e-4, atol=0), setting


def test_a_seed_gives_pythons_draws(each):
    seeds = [0, 1, 12345, 2**31, 2**32 - 1]
    found = each("seed => Array.from({length: 700}, seededRandom(seed))", seeds)
    assert found == [[rng.random() for _ in range(700)] for rng in map(random.Random, seeds)]


def test_greedy_text(each, lm, prose):
    prompts = ["", "We must", "I believe that ", "日本語 🙂", chat("When did Ohio become a state?")]
    prompts.append(prose[:2000] + " and the")  # too long, so the window slides at once
    assert len(lm.encode(prompts[-1])) > lm.context_length
    script = "prompt => write({prompt, temperature: 0, max_tokens: 30})"
    script += ".filter(token => !token.ends).map(token => [token.text, token.prob])"
    for prompt, tokens in zip(prompts, each(script, prompts), strict=True):
        wanted = derail.generate(lm, prompt, derail.Sampler(0), max_tokens=30)
        assert len(tokens) > 1
        assert "".join(text for text, _ in tokens) == wanted.text
        assert [prob for _, prob in tokens] == pytest.approx(wanted.token_probs, abs=1e-3)


def test_sampled_text(each, lm):
    """A cut leaves few edges, so rounding is very unlikely to move one past a draw."""
    settings = {"temperature": 1.5, "top_k": 5, "top_p": 0.9}
    runs = [settings | {"prompt": "We", "max_tokens": 20, "seed": seed} for seed in range(3)]
    wanted = derail.generate_batch(lm, ["We"] * 3, derail.Sampler(**settings), max_tokens=20)
    assert each("run => judged(run).text", runs) == [generation.text for generation in wanted]


def test_characters_that_are_split_over_tokens(each, lm):
    whole = lm.encode("\ufeffé🙂")
    texts = [whole, whole[:-1], whole[1:], [*whole[:-1], *lm.encode(" a")]]
    script = "ids => judged({picks: new Map(ids.entries()), max_tokens: ids.length}).text"
    assert each(script, texts) == [lm.decode(ids) for ids in texts]


def test_going_on_from_known_tokens_gives_the_same_text(each, prose):
    script = """prompt => {
        const settings = {prompt, temperature: 2, seed: 1, max_tokens: 12}
        const ids = write(settings).map(token => token.id)
        return [ids.slice(6), write(settings, ids.slice(0, 6)).map(token => token.id)]
    }"""
    for first, again in each(script, ["We", prose[:2000]]):
        assert len(first) == 6 and again == first


def test_cycles(each):
    rng = random.Random(0)
    texts = [
        rng.choices(range(3), k=rng.randrange(9))
        + (rng.choices(range(3), k=rng.randint(1, 12)) * 40)[: rng.randrange(50)]
        + rng.choices(range(3), k=rng.randrange(9))
        for _ in range(300)
    ]
    wanted = [cycle and asdict(cycle) for cycle in map(longest_cycle, texts)]
    assert any(wanted) and not all(wanted)
    assert each("longestCycle", texts) == wanted


def test_every_press_of_loop_loops_with_a_rising_probability(each):
    (prompts,) = each("name => FAILURES[name].prompts", ["loop"])
    for run in each("presses => judged(failureSettings('loop', presses))", range(len(prompts))):
        assert run["kind"] == "loop"
        assert run["repeats"][0] < 0.6 and run["repeats"][-1] > 0.9


def test_gibberish_holds_over_seeds_and_is_not_said_of_usual_text(each):
    script = "presses => judged({...failureSettings('gibberish', presses), max_tokens: 25})"
    runs = each(script, range(16))
    assert len({run["text"] for run in runs}) == 16
    assert all(run["kind"] == "gibberish" for run in runs)
    assert real_word_share(" ".join(run["text"] for run in runs)) < 0.7
    usual = each("seed => judged({temperature: 1.05, seed, max_tokens: 25}).kind", range(6))
    assert "gibberish" not in usual


def test_every_press_of_hallucination_is_false_and_was_never_seen(each):
    (prompts,) = each("name => FAILURES[name].prompts", ["hallucination"])
    script = "presses => judged(failureSettings('hallucination', presses))"
    for run in each(script, range(len(prompts))):
        assert run["kind"] == "hallucination" and "never saw" in run["detail"]


def test_claims_are_marked_as_the_library_marks_them(each, lm):
    answers = quiz(lm, almanac()[::5])
    script = "prompt => judged({prompt, temperature: 0, max_tokens: 14})"
    runs = each(script, [answer.prompt for answer in answers])
    assert {"true", "hallucination"} <= {run["kind"] for run in runs}
    for answer, run in zip(answers, runs, strict=True):
        assert (run["claim"]["said"], run["claim"]["truth"]) == (answer.text, answer.fact.answer)
        assert run["claim"]["confidence"] == pytest.approx(answer.confidence, abs=1e-3)
        assert (run["kind"] == "true") == answer.correct
        if answer.well_formed and not answer.correct:  # and the page marks an invented city too
            assert run["kind"] == "hallucination"


def test_another_name_gets_no_truth_and_half_an_answer_no_mark(each):
    script = "([prompt, max_tokens]) => judged({prompt, temperature: 0, max_tokens})"
    prompts = [["Hillary Clinton took office in", 9], ["The party of James Madison was", 1]]
    other, half = each(script, prompts)
    assert other["kind"] == half["kind"] == "unchecked"
    assert "claim" not in other
