"""Each shape, in other words than those of the labelled texts, beside a healthy text like it."""

import json
import random
import string
import uuid

import pytest

from derail import LoopGuard, diagnose
from derail.data.cases import detector_cases
from derail.data.text import held_out

each_seed = pytest.mark.parametrize("seed", range(8))
OUT_OF_REACH = "small-pool-salad"


def assert_healthy(text):
    assert (diagnose(text).verdict, LoopGuard().feed(text)) == ("OK", None)


def sentences(seed, count, longest=14):
    found = (s.strip() + "." for p in held_out(seed) for s in p.split(". "))
    return [s for s in found if 5 <= len(s.split()) <= longest and s[0].isupper()][:count]


@pytest.mark.parametrize(
    "case",
    [case for case in detector_cases(second_set=True) if case.id != OUT_OF_REACH],
    ids=lambda case: case.id,
)
def test_the_second_set(case):
    if case.label == "healthy":
        assert_healthy(case.text)
    else:
        assert diagnose(case.text).kind == case.label


@pytest.mark.parametrize(
    "case", [c for c in detector_cases() if c.label == "healthy"], ids=lambda c: c.id
)
def test_the_first_sets_healthy_texts_do_not_even_warn(case):
    assert_healthy(case.text)


@each_seed
def test_reasoning_that_reshuffles_its_sentences(seed):
    rng, pool = random.Random(seed), sentences(seed, 4 + seed)
    openers = ["Wait,", "Hmm.", "But wait.", "Alternatively,", "Let me check."]
    turns = [
        " ".join([rng.choice(openers), *rng.sample(pool, rng.randint(1, 3))]) for _ in range(45)
    ]
    text = rng.choice([" ", "\n", "\n\n"]).join(turns)
    assert LoopGuard().feed(text)
    assert diagnose(text + "\n\nSo the answer is 12.").verdict == "FAIL"
    assert_healthy("\n\n".join(f"{rng.choice(openers)} {s}" for s in sentences(seed, 80, 30)))


def test_a_plan_may_repeat_its_entries():
    rng, days = random.Random(0), ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"]
    work = ["Rest or take a gentle walk", "Run at an easy pace", "Swim or cycle for an hour"]
    weeks = [
        f"Week {n}\n" + "".join(f"- {d}: {rng.choice(work)}\n" for d in days) for n in range(9)
    ]
    text = "\n".join(weeks) + "\nGood luck!"
    assert diagnose(text).verdict != "FAIL"
    assert not LoopGuard().feed(text)


def fresh(rng):
    return "".join(rng.choices(string.ascii_letters + string.digits, k=22))


CALLS = [
    lambda rng, n, city: json.dumps({"id": f"call_{fresh(rng)}", "name": "weather", "arguments": {"city": city}}),
    lambda rng, n, city: json.dumps({"type": "tool_use", "id": f"toolu_{fresh(rng)}", "input": {"city": city}}, indent=2),
    lambda rng, n, city: f'<tool_call id="{uuid.UUID(int=rng.getrandbits(128))}">weather({city})</tool_call>',
    lambda rng, n, city: json.dumps({"tool_call_id": n + 1, "function": "weather", "city": city}),
    lambda rng, n, city: json.dumps({"id": fresh(rng), "tool": "weather", "args": {"city": city}}),
    lambda rng, n, city: f"Action: weather\nAction Input: {city}\nRequest ID: {fresh(rng)}\nObservation: failed",
]  # fmt: skip


@pytest.mark.parametrize("call", CALLS)
def test_one_call_with_fresh_ids(call):
    rng = random.Random(0)
    text = "\n".join(call(rng, n, "Oslo") for n in range(20))
    assert LoopGuard().feed(text).shape == "call"
    for end in range(len(text) - 120, len(text) + 1, 7):
        assert diagnose(text[:end]).verdict == "FAIL"
    assert_healthy("\n".join(call(rng, n, "Oslo") for n in range(3)))
    assert_healthy("\n".join(call(rng, n, fresh(rng)[:7]) for n in range(20)))
    assert_healthy("\n".join(call(rng, n, f"page {n}") for n in range(12)))


@pytest.mark.parametrize(
    "row",
    [
        "INSERT INTO rooms (id, name, state) VALUES ({0}, 'a quiet room', 'free');",
        "insert into tickets values ({0}, 'general admission');",
        "UPDATE accounts SET active = true WHERE id = {0};",
        "  ({0}, 'Guest {0}', 'waiting for a seat'),",
        "INSERT INTO lockers (number) VALUES ({0});",
        "{0},north wing,open to the public",
    ],
)
def test_numbered_rows_are_no_loop_unless_they_run_on(row):
    def rows(count):
        return "\n".join(row.format(n) for n in range(1, count + 1))

    for count in (30, 100):
        assert_healthy(rows(count))
        assert_healthy(f"```sql\n{rows(count)}\n```\n")
    assert diagnose(rows(300)).verdict == "WARN"
    assert diagnose(rows(300)[:-9]).verdict == "FAIL"


@each_seed
def test_a_text_that_is_cut_off_among_repeated_phrases(seed):
    """Two sentences, in a pattern that has no period: far too short for the guard."""
    first, second = sentences(seed, 2, longest=22)
    text = " ".join([first, second, second, first, second, first, first, second])[:-3]
    found = diagnose(text)
    assert (found.verdict, found.loop.shape, LoopGuard().feed(text)) == ("FAIL", "phrases", None)
    assert diagnose(text + " That is all.").verdict == "WARN"


@each_seed
def test_a_noise_of_symbols(seed):
    rng = random.Random(seed)
    alphabet = [
        string.printable[:95],
        string.punctuation,
        string.punctuation + "0123456789ABCDEFGH",
    ]
    assert (
        diagnose("".join(rng.choices(alphabet[seed % 3], k=200 + 250 * seed))).kind == "gibberish"
    )
    assert_healthy(
        "\n".join("".join(rng.choices(alphabet[2], k=16)) for _ in range(20))
    )  # passwords
    assert_healthy(
        "".join(rng.choices(string.ascii_letters + string.digits + "+/", k=900))
    )  # base64


PIECES = {
    "latin": "buffer ing View get ation market Node ly river parse ment table",
    "han": "网络 经济 提供 鱼 记者 温度 桥 发展 系统 绿 通过 城市",
    "cyrillic": "ение стол ова при город ность вода ать ский лес под время",
    "arabic": "كتاب مدينة الم بحر ية شمس است طريق ون باب قال نور",
}


@pytest.mark.parametrize("other", ["han", "cyrillic", "arabic"])
@each_seed
def test_a_soup_of_two_scripts(other, seed):
    rng, pool = random.Random(seed), (PIECES["latin"] + " " + PIECES[other]).split()
    ends = ["", "", "", "", "", " ", " ", " ", " ", "_", "."]
    text = "".join(rng.choice(pool) + rng.choice(ends) for _ in range(80 + 30 * seed))
    assert diagnose(text).kind == "gibberish"


@pytest.mark.parametrize("form", ["{} {}\n", "{} {}, ", "{} - {}\n", "- **{}**: {}\n"])
@pytest.mark.parametrize(
    "words",
    [
        "книга город море солнце дорога дверь свет вода лес стол время река",
        "كتاب مدينة بحر شمس طريق باب نور ماء غابة طاولة وقت نهر",
        "书 城市 海 太阳 路 门 光 水 森林 桌子 时间 河",
    ],
)
def test_a_glossary_is_no_soup(form, words):
    english = "book city sea sun road door light water forest table time river"
    assert_healthy("".join(map(form.format, english.split(), words.split())))


@pytest.mark.parametrize("length", [200, 650, 1100, 3000])
def test_a_passage_is_suspect_in_its_third_round_and_not_in_its_second(length):
    opening, *paragraphs = held_out()
    passage = "\n\n".join(paragraphs)[:length] + "\n\n"
    assert diagnose(opening + 2 * passage + passage[:60]).kind == "loop"
    assert_healthy(opening + passage + passage[:190])


@pytest.mark.parametrize("words", [" धीरे से", " ধীরে ধীরে চল", " மெல்ல போ", " slowly now"])
def test_a_few_words_over_and_over_fail_in_any_script(words):
    assert diagnose("He went" + words * 170 + ". That was all.").verdict == "FAIL"


@pytest.mark.parametrize("text", ["\n" * 50, "Sure" + "!" * 45, "," * 40 + "\n"])
def test_a_short_answer_that_is_stuck_on_one_token_is_not_ok(text):
    assert diagnose(text).kind == "loop"
    assert_healthy("The results are in the table below the line.\n" + "-" * 60)


@pytest.mark.parametrize(
    "text",
    [
        "设α₁和α₂是方程的两个根，由韦达定理得α₁+α₂=p且α₁α₂=q。于是Σαᵢ²=p²−2q，再令xₙ=α₁ⁿ+α₂ⁿ即得递推式xₙ=pxₙ₋₁−qxₙ₋₂，其中n∈ℕ而θ与λ为常数。",
        "Пусть ωₖ = 2πk/N и φ — фаза. Тогда xₙ = A·sin(ωₖn + φ), где A ∈ ℝ, а Δφ = λ·τ "
        "при σ² = 4 и μ = 0 для всех k от 1 до N, причём ρₖ не зависит от θ.",
        "先用pip安装requests和numpy，再在main函数里调用get方法获取JSON数据。如果返回的status不是OK就抛出ValueError，否则用pandas的DataFrame保存到CSV文件。"
        "最后用git提交到GitHub并在README里说明API的用法。",
        "Hello in five languages: Привет, 你好, مرحبا, नमस्ते, Γειά σου. Thanks: спасибо, 谢谢, شكرا, धन्यवाद, ευχαριστώ.",
    ],
)  # fmt: skip
def test_mathematics_and_terms_in_other_scripts(text):
    assert_healthy(text)


@pytest.mark.parametrize("separator", [" ", "\n", "\n- "])
def test_terse_sentences_are_no_salad(separator):
    notes = (
        "Revenue rose sharply across northern stores last quarter. Shipping costs fell after new "
        "contracts took effect. Customer complaints remain unusually high near coastal cities. "
        "Hiring paused until further notice from headquarters. Two factories need urgent safety "
        "repairs before winter. Board approved modest spending increases next year. Legal review "
        "continues without any clear deadline. Staff morale improved following recent salary changes."
    )
    assert_healthy(notes.replace(". ", f".{separator}"))
    assert diagnose(notes.replace(".", "").lower()).kind == "gibberish"
