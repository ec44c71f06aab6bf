"""Looking back over a log: predictions against outcomes, and how well sureness matched them."""

from pathlib import Path

from derail.course.answers import answers_in, subjects_in
from derail.course.cells import NotANotebook, read_notebook
from derail.course.folder import notebooks_in
from derail.course.log import Log, Record
from derail.course.numbers import shown
from derail.experiments.calibration import Bin, reliability
from derail.pages import write_page

BAR = 20  # characters


def add_answers(log: Log, folder: Path) -> list[str]:
    """Those in a course folder's notebooks. Returns a note for each that cannot be read."""
    texts: dict[str, list[str]] = {}
    problems = []
    for path in notebooks_in(folder):
        try:
            notebook = read_notebook(path.read_bytes())
            for key, about in subjects_in(notebook).items():
                log.turn_to(key, about)
            for key, answer in answers_in(notebook).items():
                texts.setdefault(key, []).append(answer.text)
                log.add_answer(key, answer.question, "\n\n".join(dict.fromkeys(texts[key])))
        except NotANotebook as error:
            problems.append(f"No answers could be read from {path}: {error}.")
    return problems


def record_row(record: Record) -> dict[str, str]:
    made = record.prediction is not None
    result = {True: "right", False: "missed", None: "no outcome yet" if made else "not made"}
    return {
        "question": record.question or record.key,
        "about": record.about,
        "predicted": shown(record.prediction, record.unit),
        "sure": f"{record.sure:.0%}" if made else "",
        "measured": shown(record.outcome, record.unit),
        "result": result[record.right] + (", but made after the outcome" if record.late else ""),
        "why": record.text,
    }


def in_short(record: Record) -> str:
    about = f" for “{record.about}”" if record.about else ""
    late = ", after the outcome" if record.late else ""
    return f"{shown(record.prediction, record.unit)}{about}{late}"


def other_tries(log: Log, key: str) -> list[str]:
    """An explanation may be of an earlier input. Not so in the project, which is about one model."""
    return [] if key.startswith("project/") else [in_short(r) for r in log.other_tries(key)]


def _parts(log: Log) -> tuple[list[Record], list[Record], list[Bin], str]:
    """The predictions, the written answers, the calibration, and a summary in words."""
    made = [r for r in log.all_records if r.prediction is not None]
    written = [r for r in log.records.values() if r.prediction is None and r.text]
    bins = reliability([r.sure for r in log.scored], [bool(r.right) for r in log.scored])
    summary = f"Predictions: {len(made)}, of which {len(log.scored)} in time and with an outcome."
    if log.brier_score is not None:
        summary += f" Brier score: {log.brier_score:.3f} (0 is best; always saying 50% gives 0.25)."
    if log.damaged:
        summary += f" Lines that could not be read: {log.damaged}."
    return made, written, bins, summary


def log_as_text(log: Log) -> str:
    made, written, bins, summary = _parts(log)
    lines = []
    for record in made:
        lines.append(record.key)
        lines += [f"  {name:<10} {text}" for name, text in record_row(record).items() if text]
    for record in written:
        lines += [
            record.key,
            f"  {'question':<10} {record.question}",
            f"  {'answer':<10} {record.text}",
        ]
    if bins:
        lines += ["", "Calibration: when you were so sure, how often were you right?"]
    for b in bins:
        lines.append(
            f"  {b.confidence:4.0%} |{'#' * round(BAR * b.accuracy.value):<{BAR}}| {b.accuracy}"
        )
    return "\n".join([*lines, "", summary]).lstrip()


def write_log_page(log: Log, path: Path) -> None:
    from derail.display import lines  # slow to import, and the text form does without it

    made, written, bins, summary = _parts(log)
    chart = bins and lines(
        "How often you were right, by how sure you were",
        {"you, with 95% intervals": [b.accuracy for b in bins]},
        "how sure you were",
        "share right",
        [b.confidence for b in bins],
        diagonal=True,
        y_range=(0, 1),
    )
    tables = {
        "Predictions": [record_row(record) for record in made],
        "Written answers": [{"question": r.question, "answer": r.text} for r in written],
    }
    write_page(path, "tables.html", title="Prediction log", lead=[summary, chart], tables=tables)
