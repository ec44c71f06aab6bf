"""Copies that differ only in their numbers or ids. With those masked, they are exact copies."""

import re

from derail.detection.loops import WORD, Loop, Patience, exact_run, is_language, last, period_of

LONGEST_COUNTED_UNIT = 256  # characters: a line or a few, as in a list or subtitles
COUNTING_GLANCE = 1500  # characters that are tried first, because most text fails at once
COUNTING_WINDOW = 16_384  # characters: room for the many copies that data is allowed
COUNTED_DATA_FACTOR = 5  # a healthy table has many rows that differ only in their numbers

LONGEST_CALL = 2048  # characters: a call, its arguments and a short reply
LONGEST_ID_NAME = 20  # characters, as in "tool_call_id": "
CALL_COPIES = 6  # an agent may well try the same call two or three times

# A UUID, a long hexadecimal number, or a number.
_NUMBER = re.compile(r"(?=[\da-f])(?:\b(?=[a-f]*\d)[\da-f]{8,}(?:-[\da-f]{4,})*\b|\d+)")
_DIGIT = re.compile(r"\d")
_CALL = re.compile(
    r"""tool_?(?:call|use)|function_?call|<invoke|<function|\bAction:"""
    r"""|["'](?:tool|function|arguments|args)\\?["']"""
)
_CALL_WORDS = ("tool", "function", "<invoke", "Action:", "args", "arguments")  # far quicker to find
# A field called id, or an id as OpenAI and Anthropic write them.
_CALL_ID = re.compile(
    r"""(?:\b(?:call|tool_?call|tool_use|request)?_?id\\?["']?\s*[:=]\s*\\?["']?"""
    r"""|\b(?:call|toolu)_)[\w.:-]+""",
    re.IGNORECASE,
)


def counting(text: str, end: int, patience: Patience) -> Loop | None:
    """Lines that differ only in their numbers, as in a list or subtitles."""
    if not _DIGIT.search(last(text, end, LONGEST_COUNTED_UNIT)):
        return None
    glance = _NUMBER.sub("0", last(text, end, COUNTING_GLANCE))
    scale = min(LONGEST_COUNTED_UNIT, len(glance) // 2)
    if not period_of(glance, len(glance), scale):
        return None

    window = last(text, end, COUNTING_WINDOW)
    masked = _NUMBER.sub("0", window)
    run = exact_run(masked, len(masked), scale)
    if not run or "0" not in run.unit or not WORD.search(run.unit):  # bare numbers are content
        return None
    allowed = patience.counted_copies
    if is_table(run.unit):
        allowed *= COUNTED_DATA_FACTOR
    if run.copies < allowed:
        return None

    pieces = _unmasked(_NUMBER, window)[run.start :]
    repeated = "".join(pieces)
    # One copy's numbers, and one more that the cut may have left unfinished.
    if len(set(_NUMBER.findall(repeated))) <= run.unit.count("0") + 1:
        return None  # nothing counts: the rule for exact copies will judge it
    unit = "".join(pieces[: len(run.unit)])
    return Loop("counting", end - len(repeated), unit, run.copies, data=True)


def is_table(unit: str) -> bool:
    """A number that opens a line only labels it. Several inside a line are what it has to say."""
    masked_unit = _NUMBER.sub("0", unit)
    # A unit may begin in the middle of a line, so whole lines are taken from two copies.
    lines = (masked_unit * 2).split("\n")[1:-1] or [masked_unit]
    for line in lines:
        if first_word := WORD.search(line):
            after_label = line[first_word.start() :]
            if after_label.count("0") > 1 or not is_language(after_label):
                return True
    return False


def same_call(text: str, end: int) -> Loop | None:
    """One tool call, made again and again with a fresh id. An id says nothing new."""
    recent = last(text, end, LONGEST_CALL)
    if not (any(word in recent for word in _CALL_WORDS) and _CALL.search(recent)):
        return None
    window = last(text, end, COUNTING_WINDOW)
    masked = _CALL_ID.sub("0", window)
    # The last few characters are left out, as the text may end inside the name of an id.
    whole = max(len(masked) - LONGEST_ID_NAME, 0)
    for scale in (LONGEST_CALL // 16, LONGEST_CALL // 4, LONGEST_CALL):
        run = exact_run(masked, whole, scale)
        if run and run.copies >= CALL_COPIES and _CALL.search(run.unit * 2):
            pieces = _unmasked(_CALL_ID, window)[run.start :]
            repeated, unit = "".join(pieces), "".join(pieces[: len(run.unit)])
            if unit * 2 not in repeated:  # else the rule for exact copies will judge it
                return Loop("call", end - len(repeated), unit, run.copies)
    return None


def _unmasked(mask: re.Pattern[str], text: str) -> list[str]:
    """The piece of the real text for each character of the masked one."""
    return re.findall(rf"{mask.pattern}|[\s\S]", text, mask.flags)
