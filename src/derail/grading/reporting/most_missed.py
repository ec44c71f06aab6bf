"""summary.html: the exercises and predictions that a class missed most."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from derail.course.numbers import shown
from derail.course.syllabus import Lab
from derail.grading.marking.marks import Marks
from derail.pages import write_page

Rows = list[dict[str, object]]


def write_summary(path: Path, labs: Sequence[Lab], everyone: Sequence[Marks]) -> None:
    tables = {
        "Exercises, the most missed first": _exercises(labs, everyone),
        "Predictions, the most missed first": _predictions(everyone),
    }
    lead = [f"{len(everyone)} students."]
    write_page(path, "tables.html", title="Class summary", lead=lead, tables=tables)


def _exercises(labs: Sequence[Lab], everyone: Sequence[Marks]) -> Rows:
    rows, partly = [], ["partly right"] * any(lab.is_challenge for lab in labs)
    statuses = ["right", *partly, "wrong", "not attempted"]
    for exercise in (exercise for lab in labs for exercise in lab.exercises):
        verdicts = [marks.verdict(exercise) for marks in everyone]
        count = Counter[str](verdict.status for verdict in verdicts)
        mistakes = Counter(verdict.mistake for verdict in verdicts if verdict.mistake)
        row: dict[str, object] = {"exercise": exercise.name}
        row |= {status: count[status] for status in statuses}
        rows.append((count["right"], row | {"commonest mistake": _commonest(mistakes)}))
    return [row for _, row in sorted(rows, key=lambda pair: pair[0])]


def _predictions(everyone: Sequence[Marks]) -> Rows:
    by_key = defaultdict(list)
    for record in (record for marks in everyone for record in marks.log.scored):
        by_key[record.key].append(record)
    rows = []
    for key, made in sorted(by_key.items()):
        missed = Counter(shown(r.prediction, r.unit) for r in made if not r.right)
        question = next((record.question for record in made if record.question), "")
        row = {"key": key, "question": question, "made": len(made), "missed": missed.total()}
        rows.append((-missed.total() / len(made), row | {"commonest miss": _commonest(missed)}))
    return [row for _, row in sorted(rows, key=lambda pair: pair[0])]


def _commonest(counts: Counter[str]) -> str:
    return "".join(f"{text} ({count})" for text, count in counts.most_common(1))
