"""From your text files to paragraphs, some of which are held out."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from derail.data.almanac import END
from derail.encoding import decode_text
from derail.training.corpus import Corpus

LARGEST_TEXT = 20_000_000  # bytes, in all: more than a laptop can train on in an hour
SMALLEST_TEXT = 20_000  # characters: about ten pages
NOT_TEXT = {  # by how the file begins
    b"%PDF": "a PDF",
    b"PK\x03\x04": "a Word document, an e-book or a zip",
    b"\xd0\xcf\x11\xe0": "a Word or Excel document",
    b"{\\rtf": "in rich text format",
    b"\x1f\x8b": "compressed",
}
CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f\ufffd]")  # or a byte that is no character
CONTROL_SHARE = 0.01  # a text may have a stray one; a picture has about 10%
# Project Gutenberg's marks: the first group opens a book, and the others end it.
GUTENBERG_MARK = re.compile(
    r"^(?:(\*+ ?START OF TH\w+ PROJECT GUTENBERG|\*END\W+THE SMALL PRINT)"
    r"|\** ?END OF (?:TH\w+ )?PROJECT GUTENBERG|\*+START\W+THE SMALL PRINT).*",
    re.MULTILINE | re.IGNORECASE,
)

LONGEST_PARAGRAPH = 1200  # characters: a longer one is cut, so that a huge line can be shared out
LONG_LINE = re.compile(r"^.{200,}", re.MULTILINE)  # nobody wraps so wide: it is a paragraph
WRAPPED_LINE = 45  # characters: a shorter line was ended on purpose, as in verse or a list
FULL_LINE = 0.8  # of the longest: a wrapped line is so long, with the word that did not fit
MESSAGE = re.compile(r".{0,25}\d:\d\d|(\w+ ){0,2}\w+: ")  # it opens with its time, or its speaker
CODE_SIGNS = re.compile(r"[={}<>|\t]|\w[(\[]")

SECTION = 2_000  # characters of neighbouring paragraphs, which are held out together
HELD_OUT_EVERY = 10  # sections
MOST_HELD_OUT = 100_000  # characters
FEWEST_HELD_OUT = 500  # characters
SAME_PASSAGE = 100  # characters: so many in a row are a copy, and no coincidence


def read_texts(paths: Sequence[Path]) -> Corpus:
    for path in paths:
        if path.is_dir():
            raise ValueError(f"{path} is a folder: name the text files in it")
        if not path.is_file():
            raise ValueError(f"there is no file {path}")
    size = sum(path.stat().st_size for path in paths)
    if size > LARGEST_TEXT:
        raise ValueError(
            f"the text has {size:,} bytes, and the limit is {LARGEST_TEXT // 10**6} MB: "
            "give a part of it"
        )
    return hold_out([paragraph for path in paths for paragraph in paragraphs(read_text(path))])


def read_text(path: Path) -> str:
    advice = "save it as plain text (.txt), in UTF-8"
    content = path.read_bytes()
    for opening, kind in NOT_TEXT.items():
        if content.startswith(opening):
            raise ValueError(f"{path} is {kind}, and not plain text: {advice}")
    text = unicodedata.normalize("NFC", decode_text(content))  # é has one spelling
    text, strays = CONTROL.subn("", text)
    if strays > CONTROL_SHARE * len(text):
        raise ValueError(f"{path} is not a text file, or is in an unknown encoding: {advice}")
    return _without_licence(text)


def _without_licence(text: str) -> str:
    before, *rest = GUTENBERG_MARK.split(text)
    books = [part for opens, part in zip(rest[::2], rest[1::2], strict=True) if opens]
    return "\n\n".join(books).strip("\n") or before


def paragraphs(text: str) -> list[str]:
    """A paragraph ends at a blank line, at end-of-text, or after a very long line."""
    text = LONG_LINE.sub(r"\g<0>\n", text.replace(END, "\n\n"))
    text = "\n".join(line.rstrip() for line in text.splitlines())
    pieces = (piece for block in text.split("\n\n") for piece in _cut(block))
    return [_unwrap(piece) for piece in pieces if piece.strip()]


def _cut(block: str) -> Iterator[str]:
    """Pieces that end after a line or, failing that, a sentence, or a word."""
    start = 0
    while len(block) - start > LONGEST_PARAGRAPH:
        end = start + LONGEST_PARAGRAPH
        for mark in ("\n", ". ", "。", " "):
            if (found := block.rfind(mark, start + LONGEST_PARAGRAPH // 4, end)) >= 0:
                end = found + len(mark)
                break
        yield block[start:end]
        start = end
    yield block[start:]


def _unwrap(piece: str) -> str:
    """Prose that was wrapped to fit a page becomes one line. Code, verse and chat do not."""
    piece = piece.strip("\n").rstrip()
    lines = piece.split("\n")
    full = FULL_LINE * max(map(len, lines))
    is_wrapped = all(
        len(line) >= WRAPPED_LINE and len(line) + len(following.lstrip().partition(" ")[0]) >= full
        for line, following in pairwise(lines)
    )
    messages = sum(bool(MESSAGE.match(line)) for line in lines)  # one may run over several lines
    is_log = messages > max(len(lines) / 2, 1) or not any(
        line.lstrip()[:1].isalpha() for line in lines
    )
    return _spaced(piece) if is_wrapped and not (is_log or CODE_SIGNS.search(piece)) else piece


def _spaced(paragraph: str) -> str:
    return " ".join(paragraph.split())


def hold_out(everything: list[str]) -> Corpus:
    """Every tenth section, or fewer in a long text. No copy of it stays in the training text."""
    size = sum(map(len, set(everything)))
    if size < SMALLEST_TEXT:
        raise ValueError(
            f"there is too little text: {size:,} characters, not counting repeated paragraphs. "
            f"Give at least {SMALLEST_TEXT:,}; a novel has about 500,000"
        )
    every = max(HELD_OUT_EVERY, size // MOST_HELD_OUT)
    chosen, place = {}, 0
    for paragraph in dict.fromkeys(everything):
        if place // SECTION % every == HELD_OUT_EVERY // 2:  # not the first: that is the title page
            chosen[_spaced(paragraph)] = paragraph
        place += len(paragraph)
    spaced = {paragraph: _spaced(paragraph) for paragraph in everything}
    train = [paragraph for paragraph in everything if spaced[paragraph] not in chosen]

    # A passage may also come again inside another paragraph, as a quotation or a second edition.
    seen = " ".join(spaced[paragraph] for paragraph in train)
    held_out = [paragraph for plain, paragraph in chosen.items() if _middle(plain) not in seen]
    if sum(map(len, held_out)) < FEWEST_HELD_OUT:
        raise ValueError(
            "there is too little text: it repeats itself so much that no part can be held out"
        )
    return Corpus(train, held_out)


def _middle(paragraph: str) -> str:
    start = max(len(paragraph) - SAME_PASSAGE, 0) // 2
    return paragraph[start : start + SAME_PASSAGE]
