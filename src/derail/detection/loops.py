"""What a loop is, and the rule for exact copies. A rule asks if the text, as it stands, ends in one.

A loop is a stretch that says nothing new and does not end. Tables, code and data repeat by design,
so the less a repeated unit looks like language, the longer it is allowed to go on.
"""

import re
from dataclasses import dataclass
from typing import Literal

from derail.data.text import MARKS
from derail.validation import require_number

Shape = Literal[
    "exact", "counting", "call", "stutter", "template", "recycled", "reshuffled", "phrases"
]

# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
_LETTERS = r"[^\W\d_\u3040-\u9fff]"
WORD = re.compile(rf"{_LETTERS}+(?:[{MARKS}]+{_LETTERS}*)*|[\u3040-\u9fff]")
_ASCII_GAPS = bytes(n if n > 127 or chr(n).isalpha() else ord(" ") for n in range(256))
_SYMBOL = re.compile(
    r"""[{}\[\]<>|=_/\\\t]|": |\(\)|[a-z][.(][a-z]"""  # of code, markup and tables
    r"""|['"\d]\)[;,](?:\n|$)|', '|\w,[A-Za-z]"""  # and of rows of SQL or CSV
)
_PROSE_SYMBOL = re.compile(r"\d/\d|(?<!\S)\[(?:[A-Z][a-z]+[\w ]*|\d+)\]")  # 1/2, [Verse 2] and [7]

# A user's thresholds are in `Patience`. Those at the top of a file say what its shapes are.
CHARACTERS_PER_SYMBOL = 100  # prose has a stray bracket or slash; code has them far more often
LETTER_SHARE = 0.5  # with fewer letters, it is mostly digits, punctuation or spaces


@dataclass(frozen=True)
class Loop:
    shape: Shape
    start: int  # the character at which it begins
    unit: str  # what repeats; for a near repeat, one example of it
    copies: int
    data: bool = False  # it looks like data or padding, which healthy text repeats too

    @property
    def exact(self) -> bool:
        return self.shape == "exact"


@dataclass(frozen=True)
class Patience:
    """How much repetition is let through. Sizes are in UTF-8 bytes, which track tokens."""

    copies: int = 4  # exact copies
    language_bytes: int = 600  # their size in all, if the unit is language
    data_bytes: int = 1000  # or if it is digits, punctuation, markup or a single letter
    counted_copies: int = 24  # lines that differ only in a number; five times as many for data
    template_copies: int = 40  # sentences that differ only in one word
    stale_words: int = 160  # words in a row with next to no new one among them
    longest_unit: int = 16_384  # characters

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            require_number(name, value, 2, 10**6, whole=True)


def words_in(text: str) -> list[str]:
    """`WORD.findall`, but several times as fast, as most words are ASCII and need no pattern."""
    parts = text.encode(errors="replace").translate(_ASCII_GAPS).decode().split()
    if text.isascii():
        return parts
    return [word for part in parts for word in ([part] if part.isascii() else WORD.findall(part))]


def is_language(text: str) -> bool:
    """Whether it is mostly words, in any script, and not code or padding."""
    if len(_SYMBOL.findall(_PROSE_SYMBOL.sub("", text))) > len(text) / CHARACTERS_PER_SYMBOL:
        return False
    letters = "".join(words_in(text))
    return len(set(letters)) > 1 and len(letters) >= LETTER_SHARE * len(text.strip())


def last(text: str, end: int, count: int) -> str:
    """The last `count` characters of `text[:end]`, without copying the rest."""
    return text[max(end - count, 0) : end]


def size(text: str) -> int:
    """Its length in UTF-8 bytes."""
    return len(text.encode(errors="replace"))


def period_of(text: str, end: int, scale: int) -> int | None:
    """The shortest shift, up to `scale`, under which the last `scale` characters match."""
    # Reversed, the ending comes first, and `find` gives the nearest earlier copy of it.
    backwards = text[max(end - 2 * scale, 0) : end][::-1]
    shift = backwards.find(backwards[:scale], 1)
    return shift if shift > 0 else None


def reach(text: str, end: int, period: int, forwards: bool = False) -> int:
    """How many characters before `end` (or after) equal the ones a period earlier.

    Comparing blocks is far quicker than comparing characters one by one. A block doubles while
    it matches and halves when it does not, so its first size changes only the speed.
    """
    matched = 0
    at_most = len(text) - end if forwards else end - period
    block = 64
    while matched < at_most:
        block = min(block, at_most - matched)
        start = end + matched if forwards else end - matched - block
        if text[start : start + block] == text[start - period : start - period + block]:
            matched += block
            block *= 2
        else:
            at_most = matched + block - 1
            block = max(block // 2, 1)
    return matched


def exact_run(text: str, end: int, scale: int) -> Loop | None:
    """The exact repeat, however short, in which `text[:end]` ends, with a unit of up to `scale`."""
    period = period_of(text, end, scale)
    return run_of(text, end, period) if period else None


def run_of(text: str, end: int, period: int) -> Loop:
    """As much of the end of `text[:end]` as repeats at this period."""
    start = end - period - reach(text, end, period)
    unit = text[start : start + period]
    return Loop("exact", start, unit, copies=(end - start) // period, data=not is_language(unit))


def exact(text: str, end: int, scale: int, patience: Patience) -> Loop | None:
    """An exact repeat that has gone on for longer than `patience` allows."""
    loop = exact_run(text, end, scale)
    if not loop or loop.copies < patience.copies:
        return None
    allowed = patience.data_bytes if loop.data else patience.language_bytes
    return loop if loop.copies * size(loop.unit) >= allowed else None
