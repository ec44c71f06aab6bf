"""What the gibberish scorer learns from: healthy text from Derail's dependencies, and spoilt copies."""

import ast
import base64
import inspect
import random
import re
import string
import sysconfig
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from pydoc_data.topics import topics

from babel.messages.pofile import read_po
from tokenizers import Tokenizer

import derail
from derail import Sampler
from derail.data.almanac import END
from derail.data.text import UNSPACED, openings
from derail.training.corpus import read_corpus

PACKAGES = Path(sysconfig.get_path("purelib"))
PASSAGE = 900  # characters
ALPHABETS = [
    string.ascii_lowercase,
    "abcdeéfghiıjklłmnñoöprsštuüvzž",
    "абвгдежзийклмнопрстуфхцчшыья",
    "αβγδεζηθικλμνξοπρστυφχψωάέίό",
]


def passages(texts: list[str], count: int, rng: random.Random) -> list[str]:
    """From random places, with the longer texts only a little more likely."""
    texts = [text for text in texts if len(text) > PASSAGE / 3]
    chosen = rng.choices(texts, [len(text) ** 0.5 for text in texts], k=count)
    starts = [text.find(" ", rng.randrange(max(len(text) - PASSAGE, 1))) + 1 for text in chosen]
    return [text[start : start + PASSAGE] for text, start in zip(chosen, starts, strict=True)]


def files(rng: random.Random, count: int, *patterns: str) -> list[str]:
    found = []
    for pattern in patterns:
        paths = sorted(path for path in PACKAGES.rglob(pattern) if path.is_file())
        for path in rng.sample(paths, min(count, len(paths))):
            with suppress(UnicodeDecodeError):
                found.append(path.read_text("utf-8")[:100_000])
    return found


def manuals(code: list[str]) -> Iterator[str]:
    for source in code:
        with suppress(SyntaxError), warnings.catch_warnings(action="ignore"):
            kinds = ast.Module, ast.ClassDef, ast.FunctionDef
            nodes = (node for node in ast.walk(ast.parse(source)) if isinstance(node, kinds))
            yield "\n\n".join(dict.fromkeys(filter(None, map(ast.get_docstring, nodes))))


def translations() -> Iterator[str]:
    for path in sorted(PACKAGES.glob("sphinx/locale/*/LC_MESSAGES/sphinx.po")):
        with path.open("rb") as file:
            said = [m.string for m in read_po(file) if m.id and isinstance(m.string, str)]
        plain = [re.sub(r"%\S+|\{\w*\}", "", text).strip(" .:") for text in said if len(text) > 12]
        yield ". ".join(plain)
        yield "\n".join(said)


def as_chat(text: str, rng: random.Random) -> str:
    """Prose laid out as a chat model would, with headings, bullets and bold type."""
    lines, mark = [], rng.choice(["- ", "* ", "   - ", "• ", "{}. ", "{}) ", ""])
    for number, sentence in enumerate(re.split(r"(?<=[.?!;]) +", " ".join(text.split())), 1):
        nouns = re.findall(r"\b(?:the|our|a|of) ([a-z]{4,}(?: [a-z]{5,})?)", sentence) or ["note"]
        title = rng.choice([" ", " and ", " & "]).join(nouns[:2]).title()
        forms = ["**{t}**: {s}", "**{t}:** {s}", "{t}: {s}", "{s}", "**{t}**\n  {s}", "{t} – {s}"]
        forms += ["{t}", '"{s}"', "{t} ({n})"]
        if rng.random() < 0.2:
            lines.append(rng.choice(["\n### {}\n", "\n## {}", "\n**{}:**", "\n{}:"]).format(title))
        line = rng.choice(forms).format(t=title, s=sentence, n=nouns[-1])
        lines.append(mark.format(number) + line)
    text = rng.choice(["\n", "\n\n"]).join(lines)
    return text.replace("'", "’") if rng.random() < 0.3 else text


def reworded(text: str, alike: dict[str, list[str]], rng: random.Random) -> str:
    """Speeches made to read more like stories: rarer words, more adjectives, names and dialogue."""
    share, name = rng.uniform(0.1, 0.7), rng.choice(alike["john"] + alike["sarah"]).title()

    def other(match: re.Match[str]) -> str:
        word = match[0]
        if word in ("we", "they", "it") and rng.random() < share:
            return rng.choice([name, name, "she", "he", "you"])
        if word in ("the", "a", "their", "our") and rng.random() < share / 2:
            kind = rng.choice(
                ["gentle", "vibrant", "cosmic", "wooden", "glowing", "ancient", "data"]
            )
            article = rng.choice([word, word, "her", "his", f"{name}'s"])
            return f"{article} {rng.choice(alike[rng.choice(alike[kind])])}"
        while len(word) > 4 and word in alike and rng.random() < share:
            word = rng.choice([w for w in alike[word] if w[-1] == word[-1]] or [word])
        return word

    forms = ["{}"] * 5 + ['"{}"', f'"{{}}" {name} said.', f'\n\n{name}: "{{}}"', "({})", "\n\n{}"]
    sentences = re.split(r"(?<=[.?!]) +", re.sub(r"\b[a-z]+\b", other, text))
    return " ".join(rng.choice(forms).format(sentence) for sentence in sentences)


def typeset(text: str, rng: random.Random) -> str:
    """With dashes and curly quotes, which must not themselves look like a fault."""
    text = re.sub(r", |; |--", lambda m: rng.choice([m[0], m[0], m[0], "—", " – ", "… "]), text)
    text = re.sub(
        r"(?<=[a-z]{4}) (?=[a-z]{4})", lambda _: rng.choices(" -/", [30, 2, 0.4])[0], text
    )
    text = re.sub(r"(?<=the )[a-z]+", lambda m: rng.choices([m[0], f'"{m[0]}"'], [9, 1])[0], text)
    return re.sub(r'"(?=\w)', "“", text).replace('"', "”").replace("'", "’")


def salad(texts: list[str], rng: random.Random) -> str:
    """In any language, a sentence ends, and reuses its small words."""
    words = sorted({word for text in texts for word in re.findall(r"[^\W\d_]+", text.lower())})
    return " ".join(rng.sample(words, min(len(words), 150)))


def in_another_language(text: str, rng: random.Random) -> str:
    """Other letters, and longer words: the shape of prose, with no word that the scorer knows."""
    letters, joined = rng.sample(rng.choice(ALPHABETS), 26), rng.random()
    cipher = str.maketrans(string.ascii_letters, "".join(letters) + "".join(letters).upper()[:26])
    small = r"\b(?:the|of|a|to|in|and|is) "
    text = re.sub(small, lambda m: m[0].strip() if rng.random() < joined else m[0], text)
    return text.translate(cipher)


def as_notes(text: str, rng: random.Random) -> str:
    """Headlines and minutes leave out the small words, but keep their sentences short."""
    clauses = re.split(r"[,.;:] ", re.sub(r"\b(?:[Tt]he|an?|of|that|is|are|and) ", "", text))
    short = [c[:1].upper() + c[1:] for c in map(str.strip, clauses) if 2 < len(c.split()) < 11]
    return rng.choice([". ", ".\n", "\n- ", "\n"]).join(short)


def with_terms(text: str, words: list[str], rng: random.Random) -> str:
    """Technical writing in any language is strewn with English terms and with formulas."""

    def term() -> str:
        letter = rng.choice("αβγδθλμπσφωΔΣxynk") + rng.choice(["", "", "₁", "₂", "ₙ", "²"])
        return rng.choice([letter, f"{letter}{rng.choice('=+−∈≤·')}{rng.randrange(9)}", *words[:2]])

    parts = re.findall(rf"[{UNSPACED}]{{2,9}}|\S+\s+\S+\s+\S+\s|.", text, re.DOTALL)
    rate, words = rng.uniform(0.2, 0.8), rng.sample(words, 40)
    mixed = ""
    for part in parts:
        rng.shuffle(words)
        mixed += part + (term() + " " * part[-1].isspace() if rng.random() < rate else "")
    return mixed


def noise(rng: random.Random) -> str:
    others = rng.choice([string.printable[: rng.randrange(63)], string.printable[:62]])
    return "".join(rng.choices(string.punctuation + others + " ", k=400))


def soup(texts: list[str], rng: random.Random) -> str:
    """Scraps of words from a few texts, in no order."""
    scraps, each = [], rng.choice([10, 15, 30, 100])
    for text in texts:
        found = re.findall(rf"[{UNSPACED}]{{1,2}}|[^\W\d]{{2,6}}", text) or ["a"]
        scraps += rng.choices([s for s in found if not s.isascii()] * 20 + found, k=each)
    gaps = [""] * rng.randrange(3, 8) + [" "] * rng.randrange(1, 6) + rng.choices("._,\n(", k=2)
    return "".join(rng.choice(scraps) + rng.choice(gaps) for _ in range(300))


def as_log(text: str, rng: random.Random) -> str:
    """A stream as it was saved, with a word or two to a line."""
    start = rng.choice(["data: ", "data:", "token: ", "> ", "chunk ", "[INFO] ", "text=", ""])
    parts = re.findall(rng.choice([r" ?\S+", r".{1,4}", r" ?\S+ \S+"]), text)
    return rng.choice(["\n", "\n\n"]).join(start + part for part in parts)


def data(words: list[str], rng: random.Random) -> str:
    """Lists, tables, drawings and encoded bytes, which need no grammar."""
    case = rng.choice([str.lower, str.title])

    def phrase() -> str:
        return case(" ".join(rng.choices(words, k=rng.choice([1, 1, 2, 2, 3]))))

    def number() -> str:
        return str(round(rng.uniform(0, size), decimals) if decimals else rng.randrange(size))

    size, decimals = rng.choice([2, 10, 100, 10**4]), rng.choice([0, 0, 0, 2, 4])
    columns = rng.choices([phrase, number, number], k=rng.randrange(2, 9))
    row, gap = rng.choice(
        [("| {} |", " | "), ("{}", ","), ("{}", "\t"), ("[{}],", ", "), ("{} \\\\", " & ")]
    )
    item = rng.choice(
        ["{n}. {p}\n", "- {p}\n", "{p}\n", "{p}, ", '"{p}", ', "{n}. **{p}** ({q})\n"]
    )
    signs = rng.choice(["#. ", "/\\_| ", "*  ", "+-| ", "─│┌┐└┘├  ", "XO. ", "01", "()_-=o'^  "])
    width, raw = rng.randrange(4, 30), rng.randbytes(600)
    filler = rng.choice([". ", ". ", "- ", "_ ", "* ", "?? ", "00 ", "FF ", "x ", "· "])
    strokes = [rng.choice(signs) * rng.choice([1, 1, 1, 2, 5]) for _ in range(600)]
    return rng.choice(
        [
            lambda: "\n".join(row.format(gap.join(cell() for cell in columns)) for _ in range(20)),
            lambda: "".join(item.format(n=n, p=phrase(), q=phrase()) for n in range(1, 60)),
            lambda: "".join(item.format(n=n, p=phrase(), q=number()) for n in range(1, 60)),
            lambda: rng.choice([" ", ", ", "\n"]).join(number() for _ in range(150)),
            lambda: "\n".join("".join(strokes[n : n + width]) for n in range(0, 600, width)),
            lambda: rng.choice([base64.b64encode, base64.encodebytes, base64.b16encode])(raw).decode(),
            lambda: "\n".join("".join(rng.choices(string.printable[:94], k=16)) for _ in range(20)),
            lambda: "".join(f"{phrase()} {filler * rng.randrange(3, 30)}{number()}\n" for _ in range(20)),
            lambda: "\n".join("  ".join(cell().ljust(12) for cell in columns) for _ in range(20)),
            lambda: "".join(rng.choice(["\\x", "\\u", "%", "\\"]) + f"{byte:02x}" for byte in raw),
            lambda: rng.choice([raw.hex(), raw.hex(" "), "".join(rng.choices("ACGT", k=2000))]),
        ]
    )()  # fmt: skip


def bundled(temperatures: list[float], count: int, seed: int) -> list[str]:
    lm, texts = derail.load(), []
    for temperature in temperatures:
        sampler = Sampler(temperature, top_p=0.9 if temperature < 1 else 1)
        prompts = openings(count, seed)
        written = derail.generate_batch(lm, prompts, sampler, 200, seed, stop_at_eos=False)
        texts += [g.text.replace(END, "\n") for g in written if not g.loop]
    return texts


def healthy(
    rng: random.Random, words: list[str], alike: dict[str, list[str]], written: list[str]
) -> dict[str, list[str]]:
    """`alike` gives words that can stand for a word, and `written` is a healthy model's text."""
    paragraphs = read_corpus().train
    speeches = ["\n\n".join(paragraphs[n : n + 8]) for n in range(0, len(paragraphs), 8)]
    recent = speeches[-len(speeches) // 3 :]  # they sound more like today
    code = files(rng, 2500, "*.py")
    documents = [*manuals(code), *topics.values(), *files(rng, 200, "METADATA", "*.md", "*.rst")]
    foreign = list(translations())
    not_latin = [text for text in foreign if len(text.encode()) > 1.3 * len(text)]
    others = "*.h", "*.js", "*.c", "*.json", "*.css", "*.html", "*.svg", "*.csv", "*.txt", "*.yaml"
    plain = passages(recent, 9000, rng) + rng.choices(written, k=7000)
    stories = [reworded(text, alike, rng) for text in plain]
    found = {
        "prose": passages(speeches, 5000, rng) + passages(recent, 6000, rng) + stories,
        "chat": [as_chat(text, rng) for text in passages(recent + stories, 8000, rng)],
        "manuals": passages([inspect.cleandoc(text) for text in documents], 12_000, rng),
        "code": passages(code, 7000, rng) + passages(files(rng, 100, *others), 6000, rng),
        "notes": [as_notes(text, rng) for text in passages(recent, 1500, rng)],
        "logs": [as_log(text, rng) for text in passages(speeches, 1000, rng)],
        "translations": passages(foreign, 3000, rng),
        "terms": [with_terms(text, words, rng) for text in passages(not_latin, 1500, rng)],
        "unknown languages": [
            in_another_language(rng.choice([text, as_chat(text, rng)]), rng)
            for text in passages(speeches, 5000, rng)
        ],
        "data": [data(words, rng) for _ in range(6000)],
    }
    for kind in "prose", "chat", "manuals":
        found[kind] = [typeset(text, rng) if rng.random() < 0.4 else text for text in found[kind]]
    return found


class Spoiler:
    """Imitates a broken model, a token at a time."""

    def __init__(self, tokenizer: Tokenizer, texts: list[str], rng: random.Random) -> None:
        self.tokenizer, self.rng = tokenizer, rng
        self.common = [token for text in tokenizer.encode_batch(texts) for token in text.ids]
        self.following = defaultdict(list)
        for first, second in pairwise(self.common):
            self.following[first].append(second)

    def __call__(self, text: str, is_english: bool) -> str:
        """Only in English can the scorer be expected to tell that the order is wrong."""
        rng, ids = self.rng, self.tokenizer.encode(text).ids[:200]
        size, pool = self.tokenizer.get_vocab_size(), rng.choices(ids, k=rng.randrange(4, 25))
        pool += rng.choices(self.common, k=len(pool))
        draws: dict[str, Callable[[int], int]] = {
            "any token": lambda last: int(size * rng.random() ** 2),
            "a common token": lambda last: rng.choice(self.common),
            "one of its own": lambda last: rng.choice(ids),
            "one of a few": lambda last: rng.choice(pool),
            "one that fits the last": lambda last: rng.choice(self.following[last] or ids),
            "one that hardly fits": lambda last: rng.choice(
                list(set(rng.choices(self.following[last] or self.common, k=40)))
            ),
        }
        ways = rng.choices(list(draws), k=2) if is_english else ["any token"]
        share, stutter = rng.uniform(0.45 if "fits" not in ways[0] else 1, 1), rng.random() ** 6 / 3
        written = ids[:1]
        for token in ids[1:]:
            drawn = draws[rng.choice(ways)](written[-1]) if rng.random() < share else token
            written.append(written[-1] if rng.random() < stutter else drawn)
        return self.tokenizer.decode(written)
