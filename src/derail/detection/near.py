"""Language that goes round in circles without repeating exactly."""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

from derail.detection.loops import WORD, Loop, Patience, is_language, last, period_of, words_in

NEAR_WINDOW = 2400  # characters in which they are looked for: about 400 words
CHARACTERS_PER_STALE_WORD = 15  # room for each stale word, and for earlier ones to compare it with
RECENT = 400  # characters that show what is being written now: a few sentences
EXACT_SCALES = (100, 400)  # a short and a long exact unit, both left to the rule for exact copies
STUTTER_WORDS = 80  # the words that are looked at; no near repeat is judged on fewer
STUTTER_DOUBLES = 40  # so half of them repeat the word before, which emphasis never does
STUTTER_DISTINCT = 8  # with fewer different words, it is a chant or an exact loop
VARIETY_WORDS = 120  # among so many words, nearly all prose has...
VARIETY_DISTINCT = 50  # ...more than so many different ones
SHORTEST_TEMPLATE = 3  # words: shorter lines, as in a list of names, often differ by just one
STALE_WORDS_PER_NEW = 50  # one new word in so many is "next to no new one"
FEWEST_RECYCLED = 3  # different words: one or two make a column of data, such as yes and no
EXAMPLE_LENGTH = 60  # characters that are quoted where there is no sentence to quote

# Phrases.
PHRASE = 4  # words: shorter phrases recur in any text
PHRASE_WORDS = 200  # the words at the end of a text in which repeated phrases are counted
FEWEST_PHRASE_WORDS = 60  # in fewer, one sentence said twice is already half
REPEATED_PHRASE_SHARE = 0.5  # strong models and people stay below this, even in a song
RESHUFFLE_WINDOW = 4800  # characters: room for a dozen sentences, each said several times
RESHUFFLE_VARIETY = 0.5  # prose has a greater share of different words than this, and is let by
RESHUFFLE_SCALES = (800, 1600)  # characters: whole paragraphs that are copied exactly
RESHUFFLED_COPIES = 3  # a summary may say everything a second time
RESHUFFLED_SHARE = 0.85  # of the latest words: the rest is "Wait," and "Hmm,"

_SENTENCE_END = re.compile(r"[.!?\n。！？]+")
_NUMBER = re.compile(r"\d+")
_LIST_ITEM = re.compile(r"\n *(?:[-–*•#]|\d+[.)]|\w+(?: \d+)?[:：])")
_WORD_OR_NUMBER = re.compile(rf"{WORD.pattern}|\d+")


def near(text: str, end: int, patience: Patience) -> Loop | None:
    """The near repeat in which `text[:end]` ends."""
    window = last(text, end, max(NEAR_WINDOW, CHARACTERS_PER_STALE_WORD * patience.stale_words))
    words = words_in(window.lower())
    if len(words) < STUTTER_WORDS:
        return None
    loop = _stutter(window, words)
    is_poor = len(set(words[-VARIETY_WORDS:])) <= VARIETY_DISTINCT
    is_worn = len(set(words[-PHRASE_WORDS:])) <= RESHUFFLE_VARIETY * PHRASE_WORDS
    if not (loop or is_poor or is_worn) or not is_language(last(text, end, RECENT)):
        return None
    if any(period_of(window, len(window), scale) for scale in EXACT_SCALES):
        return None

    if not loop and is_poor:
        loop = _template(window, patience) or _recycled(window, words, patience)
    if not loop and is_worn:
        window = last(text, end, max(RESHUFFLE_WINDOW, len(window)))
        loop = _reshuffled(window, patience)
    if not loop:
        return None
    return replace(loop, start=end - len(window) + loop.start)  # its place in the whole text


def repeated_phrases(text: str, end: int) -> Loop | None:
    """Over half of the last phrases repeat one another. It is too little evidence for a guard."""
    window = last(text, end, NEAR_WINDOW)
    words = list(_WORD_OR_NUMBER.finditer(window))[-PHRASE_WORDS:]
    if len(words) < FEWEST_PHRASE_WORDS:
        return None
    phrases = _phrases(words)
    counts = Counter(phrases)
    if len(counts) >= (1 - REPEATED_PHRASE_SHARE) * len(phrases):
        return None
    if not is_language(window[words[0].start() :]):
        return None
    first = next(place for place, phrase in enumerate(phrases) if counts[phrase] > 1)
    commonest, copies = counts.most_common(1)[0]
    place = phrases.index(commonest)
    unit = window[words[place].start() : words[place + PHRASE - 1].end()]
    return Loop("phrases", end - len(window) + words[first].start(), unit, copies)


def _phrases(words: list[re.Match[str]]) -> list[tuple[str, ...]]:
    """The one that starts at each word."""
    plain = [word[0].lower() for word in words]
    return list(zip(*(plain[skip:] for skip in range(PHRASE)), strict=False))


def _reshuffled(window: str, patience: Patience) -> Loop | None:
    """The latest words are nearly all in phrases that keep coming back, in whatever order."""
    if len(_LIST_ITEM.findall(window[-RECENT:])) > 1:  # a plan or a rota repeats its entries
        return None
    if not _nothing_new([word.lower() for word in _WORD_OR_NUMBER.findall(window)], patience):
        return None
    words = list(_WORD_OR_NUMBER.finditer(window))
    phrases = _phrases(words)
    counts = Counter(phrases)
    worn = [place for place, phrase in enumerate(phrases) if counts[phrase] >= RESHUFFLED_COPIES]
    covered = {place + step for place in worn for step in range(PHRASE)}
    latest = range(len(words) - patience.stale_words, len(words))
    if len(covered.intersection(latest)) < RESHUFFLED_SHARE * len(latest):
        return None
    if any(period_of(window, len(window), scale) for scale in RESHUFFLE_SCALES):
        return None
    return Loop("reshuffled", words[worn[0]].start(), *_commonest_sentence(window))


def _stutter(window: str, words: list[str]) -> Loop | None:
    """Word after word is said several times over."""
    doubled = [word for word, following in pairwise(words[-STUTTER_WORDS:]) if word == following]
    if len(doubled) < STUTTER_DOUBLES or len(set(doubled)) < STUTTER_DISTINCT:
        return None
    return Loop("stutter", _start_of_last(STUTTER_WORDS, window), doubled[-1], len(doubled))


def _template(window: str, patience: Patience) -> Loop | None:
    """Each sentence is the one before, with one word changed."""
    sentences = _sentences(window)[-patience.template_copies :]
    if len(sentences) < patience.template_copies:
        return None
    worded = [WORD.findall(sentence) for sentence in sentences]
    if not all(_one_word_apart(first, second) for first, second in pairwise(worded)):
        return None
    start = _start_of_last(sum(len(words) for words in worded), window)
    return Loop("template", start, sentences[-1], len(sentences))


def _recycled(window: str, words: list[str], patience: Patience) -> Loop | None:
    """The latest words were nearly all used before."""
    if not _nothing_new(words, patience):
        return None
    if _NUMBER.search(window[-RECENT:]):  # the numbers may be what is new
        return None
    start = _start_of_last(patience.stale_words, window)
    return Loop("recycled", start, *_commonest_sentence(window))


def _nothing_new(words: list[str], patience: Patience) -> bool:
    earlier, latest = words[: -patience.stale_words], set(words[-patience.stale_words :])
    if not earlier or len(latest) < FEWEST_RECYCLED:
        return False
    return len(latest - set(earlier)) <= patience.stale_words / STALE_WORDS_PER_NEW


def _commonest_sentence(window: str) -> tuple[str, int]:
    """With the number of its copies."""
    return Counter(_sentences(window) or [window[-EXAMPLE_LENGTH:]]).most_common(1)[0]


def _sentences(window: str) -> list[str]:
    """The whole ones: the window may have cut the first and the last."""
    return [part.strip() for part in _SENTENCE_END.split(window)[1:-1] if WORD.search(part)]


def _start_of_last(word_count: int, window: str) -> int:
    """Where the last so many words begin."""
    starts = [word.start() for word in WORD.finditer(window)]
    return starts[-word_count:][0]


def _one_word_apart(first: list[str], second: list[str]) -> bool:
    if len(first) != len(second) or len(first) < SHORTEST_TEMPLATE:
        return False
    return sum(a != b for a, b in zip(first, second, strict=True)) == 1
