"""What does the almanac hold on the president or the state that a typed text names?

Its facts on them are always given. One of them is *the* fact only if every other word of the text
is accounted for, so "Why did Nixon leave office?" asks for none. The order of words is ignored.
web/playground/page/almanac.js does the same, from the same tables.
"""

import re
from dataclasses import dataclass

from derail.data.almanac import Fact, almanac
from derail.data.naming import ASKINGS, OPENERS, ORDINARY, SMALL, Name, subject_names

STATE_RELATIONS = ("statehood", "capital")
YEAR = re.compile(r"\b\d{4}\b")
ASKING_WORDS = {word for asking in ASKINGS for word in f"{asking.cues} {asking.others}".split()}
NO_NAMES = {*SMALL.split(), *OPENERS.split(), *ASKING_WORDS}
NOBODY = (
    "This names nobody in the almanac. It holds the US states, and the presidents who served one "
    "unbroken period."
)


@dataclass(frozen=True)
class Finding:
    fact: Fact | None  # the one that is plainly asked for
    message: str  # the truth in sentences, or why there is none
    facts: tuple[Fact, ...] = ()  # all that the almanac holds on whoever is named
    proposed: str = ""  # an answer that the text itself gives, as in "Is Austin the capital…?"


@dataclass(frozen=True)
class Mention:
    name: Name
    start: int  # it is words[start:end]
    end: int


def search(question: str) -> Finding:
    """The truth for a question, or for the opening of a sentence."""
    typed = _words(question)
    words = [word.lower() for word in typed]
    named = [mention for mention in _mentions(words) if _is_meant(mention, typed)]
    asked = [found for mention in named if (found := _asked_of(mention, words))]
    if len(asked) == 1:
        fact, proposed = asked[0]
        mark = f"{proposed == fact.answer}: " if proposed else ""
        return Finding(fact, mark + _truth(fact), _facts_on([fact.subject]), proposed)
    if not named:
        return Finding(None, NOBODY)
    facts = _facts_on([mention.name.subject for mention in named])
    truths = " ".join(map(_truth, facts))
    doubt = _ambiguous([fact.subject for fact, _ in asked]) + " " if asked else ""
    return Finding(None, f"{doubt}The almanac has: {truths}", facts)


def subjects(relation: str, name: str) -> list[str]:
    """The almanac's states or presidents that a name, and nothing more, may mean."""
    words = [word.lower() for word in _words(name)]
    return [
        mention.name.subject
        for mention in _mentions(words)
        if mention.name.is_president != (relation in STATE_RELATIONS)
        and set(words[: mention.start] + words[mention.end :]) <= {*SMALL.split(), "state"}
    ]


def find_fact(relation: str, name: str) -> Finding:
    """One fact about the state or the president of this name."""
    meant = subjects(relation, name)
    if len(meant) != 1:
        return Finding(None, _ambiguous(meant) if meant else NOBODY)
    fact = next(fact for fact in _facts_on(meant) if fact.relation == relation)
    return Finding(fact, _truth(fact), _facts_on(meant))


def _words(text: str) -> list[str]:
    """Without "'s", and without full stops, which initials have too."""
    return re.findall(r"[^\W_]+|[,;:!?]", re.sub(r"['’][sS]\b", "", text))


def _mentions(words: list[str]) -> list[Mention]:
    """Of names that overlap, the longest counts, and then one that is written in full."""
    text, ranks = f" {' '.join(words)} ", {}
    for name in subject_names():
        if match := re.search(f" ({name.pattern}) ", text):
            start, length = text.count(" ", 0, match.start()), len(match[1].split())
            ranks[Mention(name, start, start + length)] = (length, match[1] == name.full)

    def is_beaten(one: Mention, other: Mention) -> bool:
        overlap = one.start < other.end and other.start < one.end
        same_kind = one.name.is_president == other.name.is_president  # Washington is both
        return overlap and (
            ranks[other] > ranks[one] if same_kind else ranks[other][0] > ranks[one][0]
        )

    return [one for one in ranks if not any(is_beaten(one, other) for other in ranks)]


def _is_meant(mention: Mention, typed: list[str]) -> bool:
    """Not if a president's name is part of another, as in Hillary Clinton, or is a verb: to grant."""
    if " ".join(typed[mention.start : mention.end]) in ORDINARY:
        return bool(_asked_of(mention, [word.lower() for word in typed]))
    beside = typed[: mention.start][-1:] + typed[mention.end :][:1]
    strange = [word for word in beside if word.istitle() and word.lower() not in NO_NAMES]
    return not (strange and mention.name.is_president)


def _asked_of(mention: Mention, words: list[str]) -> tuple[Fact, str] | None:
    """The fact that the other words ask for, and the answer that they propose, if any."""
    if " ".join(words).rstrip(" ?").endswith("capital of"):  # it asks the other way round
        return None
    rest = set(words[: mention.start] + words[mention.end :])
    for fact in _facts_on([mention.name.subject]):
        for asking in ASKINGS:
            fits = asking.relation == fact.relation and asking.only in ("", fact.subject)
            if not (fits and rest.intersection(asking.cues.split())):
                continue
            known = set(f"{SMALL} {asking.cues} {asking.others}".split())
            for proposed in ["", *_answers_like(fact, words)]:
                if rest - known == set(proposed.lower().split()) - known:
                    return fact, proposed
    return None


def _answers_like(fact: Fact, words: list[str]) -> list[str]:
    if YEAR.fullmatch(fact.answer):
        return [word for word in words if YEAR.fullmatch(word)]
    return [other.answer for other in almanac() if other.relation == fact.relation]


def _facts_on(names: list[str]) -> tuple[Fact, ...]:
    return tuple(fact for name in names for fact in almanac() if fact.subject == name)


def _truth(fact: Fact) -> str:
    return f"{fact.statements[0]} {fact.answer}."


def _ambiguous(meant: list[str]) -> str:
    return f"That name is ambiguous: do you mean {' or '.join(meant)}?"
