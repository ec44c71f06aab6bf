"""written.html: the page on which answers are marked, one question at a time. It saves the sheet."""

import base64
import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

from markupsafe import Markup

from derail.course.log import Record
from derail.course.syllabus import CHALLENGES, Lab
from derail.grading.marking.flags import MODEL
from derail.grading.marking.graded import Part, Result
from derail.grading.marking.marks import Marks
from derail.grading.marking.rubrics import Guide, guides
from derail.grading.marking.sheet import NO_ANSWER, SHEET_NAME, Sheet, blank_row
from derail.grading.marking.sheet_rows import CHANGED
from derail.grading.reporting.rendering import evidence, rendered
from derail.pages import write_page
from derail.terminal import printable

TYPED_NAME = re.compile(r"""\b(?:my_)?name ?= ?["']([^"'\n]+)["']""")
ANOTHERS_KEY = "|".join([r"lab|project/|\d", *(lab.key("") for lab in CHALLENGES)])
EXPLANATION = (
    "Derail gives half the points for a prediction made in time and half for any explanation, if "
    "the experiment ran. Leave the points empty to keep that mark."
)


@dataclass(frozen=True)
class Script:
    """One student's work in one lab, as a marker sees it."""

    number: int
    marks: Marks
    lab: Lab
    masked: Callable[[str], Markup]  # sets the student's name apart, so that it can be hidden

    @property
    def unasked(self) -> list[Record]:
        """Answers to questions that the lab does not have."""
        asked = set(map(self.lab.key, (*self.lab.written, *self.lab.predictions)))
        return [
            record
            for key, record in self.marks.log.records.items()
            if key not in asked and record.prediction is None and record.text
            if key.startswith(self.lab.key("")) or not re.match(ANOTHERS_KEY, key)
        ]


@dataclass(frozen=True)
class Question:
    key: str
    worth: float
    guide: Guide
    answers: list[tuple[Script, Part, int]] = field(default_factory=list)  # with its sheet's row


def write_marking_page(
    path: Path,
    labs: Sequence[Lab],
    everyone: Sequence[Marks],
    results: Sequence[Result],
    sheet: Sheet,
) -> None:
    rows = [{name: printable(str(cell)) for name, cell in row.items()} for row in sheet.rows]
    places = {(r["student"], r["question"]): n for n, r in reversed(list(enumerate(sheet.rows)))}
    # In no order that tells who is who, and in the same one each time.
    people = sorted(zip(everyone, results, strict=True), key=lambda p: _digest(p[0].student))
    scripts: list[Script] = []
    questions: list[Question] = []
    for lab in labs:
        asked = guides(lab) | {
            name: Guide(lab.wording.get(name, ""), "", EXPLANATION, "") for name in lab.predictions
        }
        by_key = {lab.key(q): Question(lab.key(q), lab.worth(q), g) for q, g in asked.items()}
        questions += by_key.values()
        for marks, result in people:
            scripts.append(script := Script(len(scripts) + 1, marks, lab, _masking(marks, lab)))
            for part in (part for part in result.parts if part.name in by_key):
                place = places.get((result.student, part.question), len(rows))
                if place == len(rows):  # a prediction's, which is saved only if it is typed in
                    rows.append({k: printable(str(v)) for k, v in blank_row(result, part).items()})
                by_key[part.name].answers.append((script, part, place))

    code = (files("derail") / "templates" / "marking.js").read_text(encoding="utf-8")
    write_page(
        path,
        "marking.html",
        questions=questions,
        scripts=scripts,
        sheet={
            "name": SHEET_NAME,
            "columns": sheet.columns,
            "rows": rows,
            "required": len(sheet.rows),
            "changed": CHANGED,
            "noAnswer": NO_ANSWER,
        },
        code=Markup(code),
        code_digest=_digest(code),
        model=MODEL,
        evidence=evidence,
        rendered=rendered,
    )


def _masking(marks: Marks, lab: Lab) -> Callable[[str], Markup]:
    code = "\n".join(marks.notebooks[lab.number].code) if lab.number in marks.notebooks else ""
    names = " ".join([marks.student, marks.id, *TYPED_NAME.findall(code)[:5]])
    words = "|".join(map(re.escape, set(re.findall(r"[^\W_]{2,}", names)))) or "(?!)"
    pattern = re.compile(rf"(?<![^\W_])({words})(?![^\W_])", re.IGNORECASE)
    hidden = Markup('<span class="name">{}</span><span class="mask">…</span>')

    def masked(text: str) -> Markup:
        pieces = enumerate(pattern.split(printable(text)))  # every second one is a name
        return Markup().join(hidden.format(piece) if n % 2 else piece for n, piece in pieces)

    return masked


def _digest(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode(errors="replace")).digest()).decode()
