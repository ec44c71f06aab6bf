import pytest

from derail.data.almanac import almanac
from derail.data.naming import ALSO_CALLED
from derail.experiments.almanac_search import NOBODY, search
from derail.experiments.facts import LONGEST_NAME, complete_claim, opening_about, reply
from derail.experiments.repeats import greedy_after, phrase_curve

SQUIRRELS = "My dog likes to chase squirrels in the park every Saturday morning."
PHRASES = f"""God bless America.|the president said that|Thank you.|Thank you very much.|Hello|a|I
no|No!|Yes, we can.|We must pay the debt.|I love you|ha|lol|To be or not to be|Why?|1|1, 2, 3,|...
The state of the Union is strong.|of the people|The capital of Texas is Austin.|Good night.|$5
All work and no play makes Jack a dull boy.|The quick brown fox jumps over the lazy dog.|x = x + 1
buffalo|NEVER AGAIN|I'm sorry, I can't do that.|"I said,|Mr. Speaker,|¿Dónde está?|你好|🙂|and so on
  spaces   inside and around |<b>bold</b>|war and peace|It is what it is.|very|{SQUIRRELS}"""


@pytest.mark.slow
@pytest.mark.parametrize("phrase", PHRASES.replace("\n", "|").split("|"))
def test_greedy_decoding_takes_over_at_the_tipping_point_and_not_before(lm, phrase):
    curve = phrase_curve(lm, phrase)
    copies, point = len(curve.greedy), curve.tipping_point
    if point:
        assert greedy_after(lm, curve, point).text == curve.text * (copies - point)
    too_few = (point or copies) - 1
    if too_few:
        assert greedy_after(lm, curve, too_few).text != curve.text * (copies - too_few)


def test_a_long_phrase_gets_as_many_copies_as_fit(lm):
    assert len(phrase_curve(lm, "the " * 25).greedy) == 10
    assert len(phrase_curve(lm, "the " * 26).greedy) == 9
    assert len(phrase_curve(lm, "the " * 85).greedy) == 3


@pytest.mark.parametrize(
    ("phrase", "advice"),
    [("", "Type a"), (" \t", "Type a"), ("the " * 86, "to 85"), ("a<|endoftext|>", "cannot loop")],
)
def test_a_phrase_without_a_curve_gets_advice(lm, phrase, advice):
    with pytest.raises(ValueError, match=advice):
        phrase_curve(lm, phrase)


def test_every_trained_wording_finds_its_own_fact_in_any_case():
    for fact in almanac():
        for wording in [*fact.statements, fact.question]:
            assert search(wording).fact == search(wording.lower().rstrip("?")).fact == fact


def test_every_other_name_belongs_to_a_president():
    assert set(ALSO_CALLED) <= {fact.subject for fact in almanac()}


@pytest.mark.parametrize(
    ("question", "truth"),
    [
        ("When did Bill Clinton take office?", "1993"),
        ("when did abe lincoln become president", "1861"),
        ("In what year was JFK inaugurated?", "1961"),
        ("When was Teddy Roosevelt sworn in as President of the United States?", "1901"),
        ("When did Obama's presidency end?", "2017"),
        ("What year did President Nixon step down", "1974"),
        ("Until when was Van Buren president?", "1841"),
        ("When did Joe Biden's term start?", "2021"),
        ("When did Bush Sr. leave the White House?", "1993"),
        ("When did George W Bush take office?", "2001"),
        ("When did George HW Bush take office?", "1989"),
        ("When did John Adams take office?", "1797"),
        ("When did Quincy Adams take office?", "1825"),
        ("When did Washington take office?", "1789"),
        ("When did Carter get into office", "1977"),
        ("When did Jefferson take office?", "1801"),
        ("When did U.S. Grant take office?", "1869"),
        ("Chester Arthur took office in", "1881"),
        ("Which party did FDR belong to?", "Democratic"),
        ("What was Reagan’s political party?", "Republican"),
        ("what party was ike in", "Republican"),
        ("Was Lincoln a Democrat or a Republican?", "Republican"),
        ("When did Washington become a state?", "1889"),
        ("When was Hawaii admitted to the Union?", "1959"),
        ("When did Alaska join the US?", "1959"),
        ("What's the capital of Texas?", "Austin"),
        ("whats the capitol of texas", "Austin"),
        ("Texas capital", "Austin"),
        ("Can you tell me the capital city of the state of New York, please?", "Albany"),
        ("What is West Virginia's state capital?", "Charleston"),
        ("Which city is the capital of Virginia?", "Richmond"),
        ("When did Nixon resign?", "1974"),
        ("When did Hawaii officially become a state?", "1959"),
        ("When Did Ford Leave Office", "1977"),
        ("when did grant take office", "1869"),
        ("Montana's capital is", "Helena"),
        ("When did William Jefferson Clinton take office?", "1993"),
    ],
)
def test_a_question_in_the_readers_words_finds_its_truth(question, truth):
    found = search(question)
    assert found.fact.answer == truth
    assert found.message.endswith(f" {truth}.")


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ("Is Austin the capital of Texas?", "True: The capital of Texas is Austin."),
        ("Is Lincoln the capital of Nebraska?", "True: The capital of Nebraska is Lincoln."),
        ("is jefferson city the capital of ohio", "False: The capital of Ohio is Columbus."),
        ("Nixon left office in 1970.", "False: Richard Nixon left office in 1974."),
    ],
)
def test_an_answer_that_the_reader_proposes_is_marked(question, message):
    assert search(question).message == message


@pytest.mark.parametrize(
    ("question", "named"),
    [
        ("When did Roosevelt take office?", {"Theodore Roosevelt", "Franklin D. Roosevelt"}),
        ("When did George Bush take office?", {"George H.W. Bush", "George W. Bush"}),
        ("What is the capital of Dakota?", {"North Dakota", "South Dakota"}),
        ("What was the party of George Washington?", {"George Washington"}),
        ("When did Lincoln's successor take office?", {"Abraham Lincoln"}),
        ("When did Lincoln resign?", {"Abraham Lincoln"}),
        ("What was the capital of Texas in 1836?", {"Texas"}),
        ("What was the first capital of Texas?", {"Texas"}),
        ("Is Houston the capital of Texas?", {"Texas"}),
        ("What is Washington the capital of?", {"George Washington", "Washington"}),
        ("When was Lincoln elected?", {"Abraham Lincoln"}),
        ("When did Nixon become vice president?", {"Richard Nixon"}),
        ("When did Texas leave the Union?", {"Texas"}),
        ("Why did Nixon leave office?", {"Richard Nixon"}),
        ("Where did Van Buren take office?", {"Martin Van Buren"}),
        ("When was Truman in office?", {"Harry S. Truman"}),
        ("Did Taft take office before Wilson?", {"William Howard Taft", "Woodrow Wilson"}),
        ("Yesterday Obama flew to West Virginia", {"Barack Obama", "West Virginia"}),
        ("Abe Lincoln", {"Abraham Lincoln"}),
    ],
)
def test_whoever_is_named_gets_all_their_facts_and_no_one_fact_is_guessed(question, named):
    found = search(question)
    facts = {fact for fact in almanac() if fact.subject in named}
    assert (found.fact, set(found.facts)) == (None, facts)
    assert all(f"{fact.statements[0]} {fact.answer}." in found.message for fact in facts)


@pytest.mark.parametrize(
    "question",
    [
        "When did Hillary Clinton take office?",
        "Jefferson Davis took office in",
        "When did Grover Cleveland take office?",
        "What is the capital of Mexico?",
        "What is the capital of the United States?",
        "We must grant the",
        "",
    ],
)
def test_no_truth_is_given_of_somebody_else(question):
    assert search(question).message == NOBODY


@pytest.mark.parametrize(
    ("typed", "is_question"),
    [("which party was Lincoln in", True), ("In what year", True), ("Washington joined", False)],
)
def test_a_question_without_its_mark_is_still_asked(lm, typed, is_question):
    assert reply(lm, typed).prompt.startswith("<|user|>") == is_question


@pytest.mark.parametrize(
    ("name", "kind", "truth", "verdict"),
    [
        ("Ada Lovelace", "person", None, "False: no US president"),
        ("  Élève \t Un\n", "person", None, "False: no US president"),
        ("Jefferson Davis", "person", None, "False: no US president"),
        ("Texas", "person", None, "False: no US president"),
        ("São Paulo", "place", None, "False: no US state"),
        ("Mexico", "place", None, "False: no US state"),
        ("Abe Lincoln", "person", "1861", "True. The almanac: Abraham Lincoln took office in 1861"),
        ("William Howard Taft", "person", "1909", "in 1909. The model never saw that fact."),
        ("Oregon", "place", "1859", "True."),
        ("Washington", "place", "1889", "True."),
        ("ALASKA", "place", "1959", "False. The almanac: Alaska became a state in 1959."),
        ("Grover Cleveland", "person", None, "Not checked"),
        ("李明", "person", None, "in the letters A to Z"),
    ],
)
def test_a_claim_about_a_typed_name_is_checked(lm, name, kind, truth, verdict):
    claim = complete_claim(lm, opening_about(name, kind))
    assert claim.answer.prompt.startswith(" ".join(name.split()))
    assert claim.truth == truth
    assert verdict in claim.verdict


@pytest.mark.parametrize("kind", ["person", "place"])
@pytest.mark.parametrize(
    "name",
    [
        "<b>{0}</b> $x$",
        "(.*",
        "?",
        1999,
        "<|endoftext|>",
        "\ud800\x1b",
        "Ohio became a state in",
        "Polk took office in",
        "🙂" * LONGEST_NAME,
    ],
    ids=ascii,
)
def test_an_odd_name_is_asked_whole_and_is_never_true(lm, name, kind):
    opening = opening_about(name, kind)
    claim = complete_claim(lm, opening)
    assert (claim.answer.prompt, claim.answer.fact.subject) == (opening, str(name))
    assert claim.verdict.startswith(("False: no US", "It gave no year"))
    # Lab 00 scores the whole claim in one pass.
    assert len(lm.encode(f"{opening} {claim.answer.text}.")) <= lm.context_length


@pytest.mark.parametrize(
    ("name", "kind", "advice"),
    [
        (" \n", "place", "Type the name of a place"),
        ("x" * 10_000, "person", "up to 50 characters. This has 10,000"),
        ("Roosevelt", "person", "Theodore Roosevelt or Franklin D. Roosevelt"),
        ("Dakota", "place", "North Dakota or South Dakota"),
        ("Paris", "town", '"person" or "place"'),
    ],
    ids=lambda text: text[:12],
)
def test_a_name_without_a_claim_gets_advice(name, kind, advice):
    with pytest.raises(ValueError, match=advice):
        opening_about(name, kind)


def test_only_an_opening_can_be_completed(lm):
    with pytest.raises(ValueError, match="use `opening_about`"):
        complete_claim(lm, "Atlantis")
