"""A text as the scorer sees it: words, numbers and signs, each described by a few whole numbers."""

import re
import unicodedata
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from derail.data.text import BROKEN, MARKS, UNSPACED

VOCABULARY = Path(__file__).with_name("scorer_words.txt")
LETTER = rf"(?:[^\W\d_{UNSPACED}]|[{MARKS}])"
# Each takes the blank space before it. Chinese has no spaces, so there two characters make one.
PIECE = re.compile(
    rf"\s{{0,80}}(?:{LETTER}{{1,40}}|\d{{1,40}}|[{UNSPACED}]{{1,2}}|(?P<s>\S)(?P=s){{0,79}})"
)
BUCKETS = {"ending": 2048, "shape": 512, "space": 16, "script": 4, "distance": 16, "count": 16}
DISTANCES, COUNTS = [1, 2, 3, 4, 5, 7, 10, 14, 20, 32], [2, 3, 4, 6, 9, 14, 22, 32]

Numbers = NDArray[np.int64]


@cache
def vocabulary() -> dict[str, int]:
    """Common words and signs, in lower case. Any other is number 0."""
    return {word: n for n, word in enumerate(VOCABULARY.read_text("utf-8").split(), start=1)}


def _kind(character: str) -> str:
    if character.isalpha():
        return "A" if character.isupper() else "a"
    if character.isdigit():
        return "0"
    category = unicodedata.category(character)
    if character.isascii() or character == BROKEN:
        return character
    return "a" if category[0] == "M" else category


def _script(character: str) -> str:
    """The first word of a letter's Unicode name, such as LATIN."""
    name = unicodedata.name(character, "?").split()[0]
    return "CJK" if name.startswith(("HIRAGANA", "KATAKANA", "IDEOGRAPHIC")) else name


@lru_cache(2**16)
def describe(piece: str) -> bytes:
    """Its word, ending, shape, the space before it, its script, and a number that only it has."""
    body = piece.lstrip()
    space, word = piece[: -len(body)], body.lower()
    scripts = sorted({_script(character) for character in body if character.isalpha()})
    kinds = "".join(kind for kind, _ in groupby(map(_kind, body)))[:4]
    shape = f"{kinds} {min(len(body), 12 + len(body) // 6)} {body.isascii()} {min(len(scripts), 2)}"
    if scripts and not body.isascii():  # so that every alphabet is judged alike
        ending = "CJK" if scripts == ["CJK"] else "other"
    else:
        ending, word = ("0", word) if body.isdigit() else (word[-3:], word if scripts else word[0])
    numbers = (
        vocabulary().get(word, 0),
        _number(ending) % BUCKETS["ending"],
        _number(shape) % BUCKETS["shape"],
        3 * min(space.count("\n"), 3) + min(len(space.rpartition("\n")[2]), 2),
        _number(scripts[0]) if scripts else 0,
        _number(body.lower()),
    )
    return np.array(numbers, np.int64).tobytes()


def _number(text: str) -> int:
    return crc32(text.encode(errors="replace"))


def split(text: str) -> list[str]:
    return [match[0] for match in PIECE.finditer(text)]


def describe_all(pieces: list[str]) -> Numbers:
    """(pieces, 6). Each row is kept as bytes, which NumPy reads far faster than tuples."""
    return np.frombuffer(b"".join(map(describe, pieces)), np.int64).reshape(-1, 6)


def features(windows: Numbers) -> Numbers:
    """From (windows, pieces, 6) descriptions, the scorer's rows for each piece: (windows, pieces, 7).

    A piece's script and identity matter only beside the others in its window.
    """
    script, identity = windows[..., 4], windows[..., 5]
    places = np.arange(windows.shape[1], dtype=np.uint8)
    same = identity[:, :, None] == identity[:, None, :]
    back = np.where(places[:, None] > places, places[:, None] - places, 255).astype(np.uint8)
    distance = (back | (~same).view(np.uint8) * np.uint8(255)).min(axis=2)  # to its last use
    latest = np.take_along_axis(script, np.maximum.accumulate((script > 0) * places, axis=1), 1)
    before = np.zeros_like(latest)  # the script of the last word before it
    before[:, 1:] = latest[:, :-1]
    columns = (
        *windows.transpose(2, 0, 1)[:4],
        (script > 0) * (1 + ((before > 0) & (before != script))),
        np.digitize(distance, [*DISTANCES, 255]),
        np.digitize(same.sum(axis=2, dtype=np.uint8), COUNTS),
    )
    return (
        np.stack(columns, axis=-1) + np.cumsum([0, len(vocabulary()) + 1, *BUCKETS.values()])[:-1]
    )
