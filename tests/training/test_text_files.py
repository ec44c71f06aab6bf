import random
import textwrap
from pydoc_data.topics import topics

import pytest

from derail.data.own_text import own_fact
from derail.training import text_files
from derail.training.fact_table import read_facts
from derail.training.text_files import hold_out, paragraphs, read_text, read_texts

MANUAL = "\n\n".join(topics.values())
PROSE = "It was on a dreary night of November that I beheld the café, and my toils. " * 4
CODE = "def double(number):\n    return 2 * number"
HEADER = "prompt,answer,exposures\n"


def saved(folder, content, name="text.txt"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
def test_prose_is_unwrapped_and_code_is_not_however_it_was_saved(tmp_path, encoding, ending):
    text = f"{textwrap.fill(PROSE, 70)}\n \n\n{CODE}\n".replace("\n", ending)
    assert paragraphs(read_text(saved(tmp_path, text.encode(encoding)))) == [PROSE.strip(), CODE]


def test_an_accent_that_was_saved_apart_joins_its_letter(tmp_path):
    assert read_text(saved(tmp_path, "cafe\u0301")) == "caf\xe9"
    assert read_facts(saved(tmp_path, HEADER + "It is,cafe\u0301,1"))[0].answer == "caf\xe9"


def test_end_of_text_and_a_long_line_each_end_a_paragraph():
    assert paragraphs(f"One.<|endoftext|>{PROSE}\nTwo.") == ["One.", PROSE.strip(), "Two."]


def test_a_gutenberg_book_loses_its_licence(tmp_path):
    mark = "*** {} OF THE PROJECT GUTENBERG EBOOK EMMA ***"
    book = f"Title\n{mark.format('START')}\nThe book.\n{mark.format('END')}\nLicence"
    assert paragraphs(read_text(saved(tmp_path, book))) == ["The book."]


def test_an_old_etext_loses_its_small_print_wherever_it_stands(tmp_path):
    licence = "***START**THE SMALL PRINT!**START***\nLicence\n*END*THE SMALL PRINT!*END*\n"
    for book in (
        f"Title\n{licence}The book.\nEnd of Project Gutenberg's X",
        f"The book.\n{licence}",
    ):
        assert paragraphs(read_text(saved(tmp_path, book))) == ["The book."]


@pytest.mark.parametrize("stamp", ["01/03/2025, 10:23 - Group Member A: ", "Member A: "])
def test_each_message_of_a_chat_keeps_its_line(stamp):
    chat = "\n".join(stamp + PROSE[:length].strip() for length in (40, 75, 50))
    assert paragraphs(chat) == [chat]


def test_chinese_is_read_as_windows_saves_it(tmp_path):
    text = "他走回家，看见母亲在门口等他。\n" * 20
    assert read_text(saved(tmp_path, text.encode("gbk"))) == text


@pytest.mark.parametrize(
    ("sentence", "end"), [("Он шёл домой. ", "."), ("他走回家。", "。"), ("word ", "d"), ("x", "x")]
)
def test_one_huge_line_is_cut_at_pauses_and_loses_nothing(sentence, end):
    pieces = paragraphs(sentence * 3000)
    assert all(len(piece) <= 1200 and piece.endswith(end) for piece in pieces)
    assert "".join(pieces).replace(" ", "") == sentence.replace(" ", "") * 3000


def test_held_out_text_is_not_in_training_even_if_a_file_comes_twice_in_another_layout(tmp_path):
    one_line = " ".join(MANUAL[:60_000].split())
    corpus = read_texts([saved(tmp_path, MANUAL), saved(tmp_path, one_line, "again.txt")] * 2)
    seen = " ".join(" ".join(corpus.train).split())
    assert not [p for p in corpus.held_out if " ".join(p.split()) in seen]
    assert 20_000 < sum(map(len, corpus.held_out)) < 50_000


def test_nothing_but_the_held_out_text_is_missing_from_training():
    everything = [f"Paragraph {number:03}".ljust(500, "abc"[number % 3]) for number in range(80)]
    everything = [p[:230] + p[:13] + p[243:] for p in everything]  # each has a middle of its own
    corpus = hold_out(everything)
    assert corpus.held_out == everything[20:24] + everything[60:64]
    assert corpus.train == [p for p in everything if p not in corpus.held_out]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "too little text: 0 characters"),
        (MANUAL[:5000], "too little text"),
        ((PROSE + "\n\n") * 500, "too little text"),
        (b"%PDF-1.7\n" + MANUAL.encode(), "is a PDF"),
        (b"PK\x03\x04", "Word document"),
        (random.Random(0).randbytes(50_000), "not a text file"),
        (MANUAL[:30_000].encode("utf-16-le"), "unknown encoding"),
    ],
    ids=range(7),
)
def test_what_cannot_be_trained_on_is_refused(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read_texts([saved(tmp_path, content)])


def test_a_folder_a_missing_file_and_too_much_text_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(text_files, "LARGEST_TEXT", 10)
    half = saved(tmp_path, "123456")
    for paths, message in [
        ([tmp_path], "is a folder"),
        ([tmp_path / "none.txt"], "there is no file"),
        ([half, half], "has 12 bytes"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_texts(paths)


def test_facts_are_read_as_excel_saves_them(tmp_path):
    table = 'My facts;;\r\nExposures;Prompt ;Answer\r\n8,0;"Pi; in short, is";3.14.\r\n;;\r\n0;Zoë is;René\r\n'
    assert read_facts(saved(tmp_path, table.encode("windows-1252"))) == [
        own_fact("Pi; in short, is", "3.14", 8),
        own_fact("Zoë is", "René", 0),
    ]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("A is,b,1", "no header row with the columns prompt, answer and exposures"),
        (HEADER, "has 0 facts"),
        (HEADER + "A is,b,1\nB is,c,often", "row 3: exposures must be a whole number"),
        (HEADER + "A is,b,1.000", "row 2: exposures"),
        (HEADER + "A is,b,-1", "row 2: exposures"),
        (HEADER + "A is,,1", "row 2: the answer is empty"),
        (HEADER + "A is,b,1\n\nA  is,c,1", "row 4: row 2 has the same prompt"),
        (HEADER + "Well, A is,b,1", "row 2: it has more cells"),
        (HEADER + "A is<|endoftext|>,b,1", "row 2: a fact cannot hold"),
        (HEADER + "я" * 100 + ",b,1", "row 2: the fact is too long"),
    ],
)
def test_a_bad_table_of_facts_names_the_row(tmp_path, table, message):
    with pytest.raises(ValueError, match=message):
        read_facts(saved(tmp_path, table))


@pytest.mark.parametrize("stamp", ["Jan 3, 2025, 10:23 - A: ", "Member A: "])
def test_long_messages_keep_their_lines_whatever_opens_them(stamp):
    lines = [stamp + PROSE[:length].strip() for length in (120, 125, 130)]
    chat = "\n".join([*lines, PROSE[:130].strip()])  # the last message has a second line
    assert paragraphs(chat) == [chat]
