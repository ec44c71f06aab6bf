"""`diagnose`: a verdict on a finished text, with the evidence, the likely cause and the cure."""

from dataclasses import dataclass, replace
from typing import Literal

from derail.detection import loops
from derail.detection.counting import COUNTING_WINDOW, counting, is_table, same_call
from derail.detection.guard import DEFAULT, SLOW_STRIDE, look
from derail.detection.loops import Loop, Patience
from derail.detection.near import near, repeated_phrases
from derail.detection.scorer import find_gibberish

Level = Literal["OK", "WARN", "FAIL"]
LONGEST_TEXT = 50_000_000  # characters
SHORTEST_TEXT = 24  # characters: too few for any rule, so they need not be run
STRIDE = SLOW_STRIDE  # characters between looks: the guard's slowest rules are due this often
GIBBERISH_FAIL_SHARE = 0.5  # of the text: less may be a quotation or a list, so it only warns
ESCAPED_DATA_FACTOR = 8  # repeated data that ended fails only at so many times the guard's limit
LONGEST_FAULT_UNIT = 8  # characters: a token or two, as a broken engine repeats
LONGEST_QUOTE = 80  # characters of a unit that the evidence shows: about a line

# A repeat that is still going at the end of the text. Its span is in UTF-8 bytes.
LONGEST_TRAILER = 80  # characters of blank space that may follow it
SMALLEST_SCALE = 16  # characters that must match before it counts as a repeat at all
FEWEST_COPIES = 3  # saying a thing twice is only emphasis
LONG_PASSAGE = 160  # characters, or two lines: cut off in its third copy, so long a unit is suspect
EAGER_COUNTING = 2 / 3  # the share of the guard's `counted_copies` that is enough here
CUT_LANGUAGE_SPAN = 72  # a writer does not stop in the middle of a copy, so a line is enough
CUT_DATA_SPAN = 160  # twice the width of a ruled line, which healthy text may end with
STUCK_SPAN = 36  # enough to be suspect, if there is next to nothing else
CLOSED_LANGUAGE_SPAN = 240  # a writer may close on a short sentence said three times
CLOSED_BLOCK_SPAN = 600  # or on a longer refrain, or on a few equal rows of data
REFRAIN_COPIES = 9  # a song seldom closes on so many copies of a line, however short
CLOSING_MARKS = '.!?"\n。！？'

SHAPES = {
    "exact": "{copies} exact copies of {unit!r}",
    "counting": "{copies} copies of {unit!r} that differ only in their numbers",
    "call": "{copies} copies of the call {unit!r} that differ only in their ids",
    "stutter": "word after word is said several times over, such as {unit!r}",
    "template": "{copies} sentences that differ from {unit!r} by one word",
    "recycled": "the same few words are recycled, as in {unit!r}",
    "reshuffled": "the same few sentences keep coming back, such as {unit!r}",
    "phrases": "over half of the phrases are repeats, such as {unit!r} ({copies} times)",
}

# Each is a likely cause and its cure.
FEEDBACK = (
    "Each copy makes the next more probable, and greedy or low-temperature decoding never breaks out.",
    "Sample (try temperature 0.7 to 1 with top-p 0.9), or add a DRY penalty; stop it with a guard.",
)
ENGINE = (
    "A short unit without end often means a fault: NaN logits, a wrong template or a bad cache.",
    "Try the prompt on another engine or precision, check the chat template, and set a token limit.",
)
DATA = (
    "Tables and data repeat by design, but a model can lose its place in them and never close.",
    "See whether the repetition was asked for. If not, limit the rows, and use a guard.",
)
AGENT = (
    "The tool's reply gives the model nothing to act on, and each call makes the next more probable.",
    "Check that the reply reaches the model and says what to change, and cap identical calls.",
)
TAIL = (
    "Tokens were drawn from the tail: the temperature or a penalty is too high. If not, the engine is at fault.",
    "Lower the temperature to 1 or less, cut the tail with top-p or min-p, and ease any penalty.",
)


@dataclass(frozen=True)
class Diagnosis:
    verdict: Level
    kind: Literal["loop", "gibberish"] | None = None
    evidence: str = ""
    cause: str = ""
    cure: str = ""
    loop: Loop | None = None
    wasted: int = 0  # the characters of a loop after its first copy

    def __str__(self) -> str:
        if not self.kind:
            return f"{self.verdict}: no loop or gibberish found."
        advice = f"\nLikely cause: {self.cause}\nCure: {self.cure}" if self.cause else ""
        return f"{self.verdict} ({self.kind}): {self.evidence}{advice}"


HEALTHY = Diagnosis("OK")


def diagnose(text: str, patience: Patience = DEFAULT) -> Diagnosis:
    """Whether a text loops or is gibberish. OK says nothing about whether it is true."""
    if not isinstance(text, str):
        raise TypeError(f"text must be a string, not {type(text).__name__}")
    if len(text) > LONGEST_TEXT:
        raise ValueError(f"the text is over the limit of {LONGEST_TEXT:,} characters")
    if len(text) < SHORTEST_TEXT:
        return HEALTHY
    found = find_loop(text, patience)
    if found and found.verdict == "FAIL":
        return found
    if gibberish := find_gibberish(text):
        is_most = gibberish.share >= GIBBERISH_FAIL_SHARE
        verdict: Level = "FAIL" if is_most and gibberish.is_sure else "WARN"
        evidence = f"from character {gibberish.start:,}, it reads like no language, code or data."
        cause, cure = TAIL
        return Diagnosis(verdict, "gibberish", evidence, cause, cure)
    return found or HEALTHY


def find_loop(text: str, patience: Patience = DEFAULT) -> Diagnosis | None:
    """The first that FAILs, or else the first that is suspect."""
    suspect = None
    for rule in (_final_loop, _earlier_loop, _circling_end):
        found = rule(text, patience)
        if found and found.verdict == "FAIL":
            return found
        suspect = suspect or found
    return suspect


def _final_loop(text: str, patience: Patience) -> Diagnosis | None:
    """Healthy repetition ends. So a repeat that is still going at the end needs less evidence."""
    found = _loop_ending_at(text, len(text), patience)
    # A file may add a line break, and the cut may have split a character. Try without those too.
    ending = text[-LONGEST_TRAILER:]
    trailer = len(ending) - len(ending.rstrip("\n \ufffd"))
    if trailer and not found:
        return _loop_ending_at(text, len(text) - trailer, patience)
    return found


def _loop_ending_at(text: str, end: int, patience: Patience) -> Diagnosis | None:
    suspect, scale = None, SMALLEST_SCALE
    while scale < end and scale <= patience.longest_unit:
        run = loops.exact_run(text, end, scale)
        if run and _too_long_for_an_ending(run, text, end):
            return _report("FAIL", run, end)
        if run and _is_most_of(run, end):
            suspect = _report("WARN", run, end)
        scale *= 2
    copies = max(int(EAGER_COUNTING * patience.counted_copies), 2)  # one copy is no repeat
    counted = counting(text, end, replace(patience, counted_copies=copies))
    if counted and is_table(counted.unit) and _ends_a_row(counted, text, end):
        counted = None  # a table may be as long as it was asked to be
    loop = same_call(text, end) or counted
    return _report("FAIL", loop, end) if loop else suspect or _third_round(text, end, patience)


def _third_round(text: str, end: int, patience: Patience) -> Diagnosis | None:
    """A summary may say a passage again, but does not then start on it once more."""
    ending = loops.last(text, end, LONG_PASSAGE)
    before = text.rfind(ending, max(end - len(ending) - patience.longest_unit, 0), end - 1)
    if before < 0 or (period := end - len(ending) - before) < LONG_PASSAGE:
        return None
    run = loops.run_of(text, end, period)
    has_begun = end - run.start - 2 * period >= SMALLEST_SCALE
    return _report("WARN", run, end) if has_begun and not run.data else None


def _is_most_of(run: Loop, end: int) -> bool:
    """A short answer that is little but one token, over and over, as a broken engine writes."""
    is_stuck = len(run.unit) <= LONGEST_FAULT_UNIT and end - run.start >= STUCK_SPAN
    return is_stuck and run.start <= end / 4


def _ends_a_row(loop: Loop, text: str, end: int) -> bool:
    """Whether the text stops where each of the loop's lines did."""
    endings = {line[-1] for line in text[loop.start : end].split("\n")[1:-1] if line}
    return text[end - 1] in {"\n", *endings} and not text[end - 1].isdigit()


def _circling_end(text: str, _: Patience) -> Diagnosis | None:
    """Lists and songs repeat their phrases too. But they finish, and a loop is cut off."""
    loop = repeated_phrases(text, len(text))
    if not loop:
        return None
    ending = text[loop.start :].rstrip()
    *earlier, last_line = ending.split("\n")
    if _is_verse(ending) and last_line in earlier and "\n\n" in ending:  # stanzas, and a refrain
        return None
    repeating = ending.count(ending[-SMALLEST_SCALE:]) > 1
    cut_off = repeating and (ending[-1].isalnum() or ending[-1] == ",") and not _is_verse(ending)
    return _report("FAIL" if cut_off else "WARN", loop, len(text))


def _is_verse(text: str) -> bool:
    """It has lines, and not only paragraphs."""
    return "\n" in text.replace("\n\n", "")


def _too_long_for_an_ending(run: Loop, text: str, end: int) -> bool:
    if run.copies < FEWEST_COPIES:
        return False
    span = run.copies * loops.size(run.unit)
    would_follow = text[end - len(run.unit)]  # the next character, if the repeat went on
    if text[end - 1] not in CLOSING_MARKS and would_follow != "\n":  # cut in the middle of a copy
        return span >= (CUT_DATA_SPAN if run.data else CUT_LANGUAGE_SPAN)

    # It stops where a line or a sentence does, as a refrain or a block of data would.
    if run.unit.isspace():  # blank lines close nothing
        return span >= CUT_DATA_SPAN
    if run.data or (_is_verse(run.unit) and run.copies < REFRAIN_COPIES):
        return span >= CLOSED_BLOCK_SPAN
    return span >= CLOSED_LANGUAGE_SPAN


def _earlier_loop(text: str, patience: Patience) -> Diagnosis | None:
    """What the guard would have stopped. If it is data, and it ended, it is only suspect."""
    suspect, end = None, 0
    while end < len(text):
        position = (end // STRIDE + 1) * STRIDE  # the next multiple of STRIDE
        end = min(position, len(text))
        loop = look(text, end, position, patience)
        if not loop:
            continue
        loop, end = _follow(loop, text, end, patience)
        too_long = loop.exact and end - loop.start >= ESCAPED_DATA_FACTOR * patience.data_bytes
        if too_long or not loop.data:
            return _report("FAIL", loop, end)
        suspect = suspect or _report("WARN", loop, end)
        if loop.shape == "counting":  # do not find the same list again at every look
            end += COUNTING_WINDOW
    return suspect


def _follow(loop: Loop, text: str, end: int, patience: Patience) -> tuple[Loop, int]:
    """The whole of a loop that was found at `end`, and the place where it really ends."""
    if loop.exact:
        end += loops.reach(text, end, len(loop.unit), forwards=True)
        return replace(loop, copies=(end - loop.start) // len(loop.unit)), end
    if not loop.data:  # a near repeat goes on for as long as its rule holds
        while end < len(text):
            further = min(end + STRIDE, len(text))
            if not (near(text, further, patience) or same_call(text, further)):
                break
            end = further
    return loop, end


def _report(verdict: Level, loop: Loop, end: int) -> Diagnosis:
    quote = loop.unit
    if len(quote) > LONGEST_QUOTE:
        quote = quote[: LONGEST_QUOTE - 1] + "…"
    shape = SHAPES[loop.shape].format(copies=loop.copies, unit=quote)
    evidence = f"from character {loop.start:,}, {shape}."

    if verdict == "WARN" and loop.data:
        evidence += " This cannot be told from data that was asked for."
    stuck = loop.exact and loop.data and len(loop.unit) <= LONGEST_FAULT_UNIT
    if stuck or loop.shape == "stutter":
        cause, cure = ENGINE
    elif loop.shape == "call":
        cause, cure = AGENT
    elif loop.data:
        cause, cure = DATA
    else:
        cause, cure = FEEDBACK
    wasted = end - loop.start - len(loop.unit)
    if loop.shape == "phrases":  # its unit is no whole copy, and only half is known to repeat
        wasted = (end - loop.start) // 2
    return Diagnosis(verdict, "loop", evidence, cause, cure, loop, wasted)
