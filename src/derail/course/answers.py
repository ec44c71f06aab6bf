"""Written answers and explanations. One starts at a visible marker, such as

    **Your answer (lab00/why-loops):**

and is all that the student added from there up to the handout's next cell. Nothing depends on a
cell's place, id or type, so a cell may be moved, copied or typed anew.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import takewhile

from derail.course.cells import Cell, Notebook
from derail.course.folder import course_files, retired_cells, shipped_cells
from derail.course.syllabus import number_of

MARKER = re.compile(r"[*_]*Your (?:answer|explanation) ?\(([^\s()]+)\)[:*_]*", re.IGNORECASE)
PLACEHOLDER = "*Double-click here, and replace this line with your own words.*"
# The cells that `derail assign` can put after an answer.
ASSIGNED = re.compile(r"## From your instructor|### Prediction \((not marked|[\d.]+ points?)\)")
ASKS = re.compile(r"""(\w+) = predict\(\s*["']([^"']+)["']""")
SUBJECT = re.compile(r"Predict\. .*?^For: (.*?)(?:\nGive a number .*)?\Z", re.M | re.S)
COMMENT = re.compile(r"""(?:^|[ \t])#+ ?(.*)|^[ \t]*(?:"{3}|'{3})(?s:(.*?))(?:"{3}|'{3})""", re.M)


@dataclass(frozen=True)
class Answer:
    question: str  # the words before the marker
    text: str  # in Markdown


def answers_in(notebook: Notebook) -> dict[str, Answer]:
    """By key. Different texts under one key are all kept. Code with no words is no answer."""
    found: dict[str, Answer] = {}
    cells = list(zip(notebook.cells, _handed_out(notebook), strict=True))
    for place, (cell, _) in enumerate(cells):
        question, *parts = MARKER.split(cell.source)  # question, key, text, key, text, …
        for at in range(0, len(parts), 2):
            key, pieces = parts[at].lower(), [Cell("markdown", _unmarked(cell, parts[at + 1]))]
            if at + 2 == len(parts):
                pieces += [added for added, _ in takewhile(lambda c: not c[1], cells[place + 1 :])]
            if any(_words(piece).strip("*_ \n") for piece in pieces):
                text = "\n\n".join(filter(None, map(_as_markdown, pieces)))
                if key in found and found[key].text != text:
                    text = f"{found[key].text}\n\n{text}"
                found[key] = Answer(question.strip("# \n"), text)
    return found


def subjects_in(notebook: Notebook) -> dict[str, str]:
    """By key: the input that each question was about when its cell last ran."""
    found = {}
    for cell in notebook.cells:
        questions = [output.text for output in cell.outputs if output.text.startswith("Predict. ")]
        for (_, key), question in zip(ASKS.findall(cell.source), questions, strict=False):
            if subject := SUBJECT.match(question):
                found[key] = subject[1]
    return found


def _unmarked(cell: Cell, text: str) -> str:
    """In a code cell, the marker and the lines under it are comments."""
    return re.sub(r"(?m)^[ \t]*#+ ?", "", text) if cell.kind == "code" else text


def _words(cell: Cell) -> str:
    """Its prose: of code, the comments, and any text that stands in triple quotes."""
    if cell.kind == "code":
        return "\n".join(comment or quoted for comment, quoted in COMMENT.findall(cell.source))
    return cell.source.replace(PLACEHOLDER, "").replace(PLACEHOLDER.strip("*"), "").strip()


def _as_markdown(cell: Cell) -> str:
    if cell.kind == "code" and COMMENT.sub("", cell.source).strip():
        return f"```python\n{cell.source.strip()}\n```"
    return _words(cell).strip()


def _handed_out(notebook: Notebook) -> Iterator[bool]:
    """Whether each cell is the handout's, as told by its first line. A copy of one is not."""
    groups = {key.partition("/")[0] for c in notebook.cells for key in MARKER.findall(c.source)}
    unseen = sum((_first_lines(group.lower()) for group in groups), Counter[str]())
    is_known = bool(unseen)
    unseen.subtract(_first_line(cell) for cell in notebook.cells if MARKER.search(cell.source))
    for cell in notebook.cells:
        line = _first_line(cell)
        if cell.tagged or MARKER.search(cell.source) or ASSIGNED.fullmatch(line):
            yield True
        elif is_known:
            unseen[line] -= 1
            yield unseen[line] >= 0
        else:  # in someone's own notebook, the next part has only its looks to be told by
            yield cell.kind == "code" or line.startswith(("#", "<details"))


@cache
def _first_lines(group: str) -> Counter[str]:
    """Of the cells of the notebook whose keys start so: 00, lab00, sampler or project."""
    for file in course_files():
        number = number_of(file.stem)
        if group == (f"lab{number}" if file.parent.name == "labs" and number.isdigit() else number):
            now, lost = shipped_cells(file), retired_cells(file)
            return Counter(map(_first_line, now)) | Counter(map(_first_line, lost))
    return Counter()


def _first_line(cell: Cell) -> str:
    """Without what stands in quotes, since students are asked to put their own words there."""
    return re.sub(r"""(?<== )(["']).*""", "", cell.source.strip().partition("\n")[0].strip())
