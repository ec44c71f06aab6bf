"""What grading writes: the marks, the marking sheet, the instructor's pages and the feedback."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from derail.course.log import Log, Record
from derail.course.review import other_tries, record_row
from derail.course.syllabus import COURSEWORK, Lab
from derail.grading.collecting.owners import REPORTS_MARKER, file_name
from derail.grading.marking.graded import (
    RESULTS_NAME,
    GradedClass,
    Part,
    Result,
    read_results,
    write_results,
)
from derail.grading.marking.marks import Marks
from derail.grading.marking.rubrics import Guide, guides
from derail.grading.marking.sheet import (
    NO_ANSWER,
    SHEET_NAME,
    apply_overrides,
    read_sheet,
    updated_sheet,
)
from derail.grading.marking.sheet_rows import Entry, excerpt, sort_out, without_suffix
from derail.grading.marking.spreadsheets import tidy, write_rows
from derail.grading.reporting.feedback import set_aside, write_feedback
from derail.grading.reporting.leaderboard import LEADERBOARD, handle, write_leaderboard
from derail.grading.reporting.marking_page import write_marking_page
from derail.grading.reporting.marks_file import edits, read_marks, write_marks
from derail.grading.reporting.most_missed import write_summary

SUMMARY, MARKING_PAGE = "summary.html", "written.html"
ELSEWHERE = "name another file with --csv, and no --out that is in use"


def prepare(csv: Path, folder: Path, labs: Sequence[Lab], students: Sequence[str]) -> None:
    """Before the long part: refuse now whatever would lose something, or could not be written."""
    sheet = folder / SHEET_NAME
    if csv.resolve() == sheet.resolve():
        raise ValueError(f"--csv would overwrite the marking sheet {sheet}: name another file")
    if not (folder / REPORTS_MARKER).exists():
        for path in (folder / name for name in (SUMMARY, MARKING_PAGE, LEADERBOARD, "students")):
            if path.exists():
                raise ValueError(f"{path} is not Derail's, and would be overwritten: {ELSEWHERE}")
    entries, earlier = _entries(folder), _earlier(folder)
    _require_same_class(csv, folder, earlier.students, labs, students)
    apply_overrides(entries, earlier.students)
    if earlier.students and (changed := [text for _, text in edits(csv, earlier.students)]):
        raise ValueError(f"{changed[0]} Cells that were changed: {len(changed)}.")

    folder.mkdir(parents=True, exist_ok=True)
    (folder / REPORTS_MARKER).touch()
    for path in (csv, sheet):
        if path.exists():
            path.open("a").close()  # a spreadsheet may have it locked


def _require_same_class(
    csv: Path, folder: Path, earlier: Sequence[Result], labs: Sequence[Lab], students: Sequence[str]
) -> None:
    """Grading again replaces marks. It must never replace those of another lab, or other people."""
    rows = read_marks(csv)
    columns = rows[0].theirs if rows else {}
    in_marks = {lab.number for lab in COURSEWORK for e in lab.exercises if e.name in columns}
    in_reports = {part.lab for result in earlier for part in result.parts}
    for place, numbers, names in [
        (folder, in_reports, [result.student for result in earlier]),
        (csv, in_marks, [row.ours["student"] for row in rows] if not earlier else []),
    ]:
        if other := sorted(numbers - {lab.number for lab in labs}):
            raise ValueError(f"{place} holds the marks for lab {', '.join(other)}: {ELSEWHERE}")
        theirs = set(map(without_suffix, names))
        if len(theirs) > 1 and theirs.isdisjoint(map(without_suffix, students)):
            raise ValueError(f"{place} holds the marks of other students: {ELSEWHERE}")


def write_reports(
    csv: Path, folder: Path, labs: Sequence[Lab], everyone: Sequence[Marks]
) -> list[str]:
    """Returns what the markers should know about their sheet."""
    asked = {lab.number: guides(lab) for lab in labs}
    results, used = [], Counter[str]()
    for marks in everyone:
        name = file_name(marks.student)
        used[name.lower()] += 1
        own = f"{name}~{used[name.lower()]}" if used[name.lower()] > 1 else name
        results.append(_result(labs, asked, marks, own))

    entries, earlier = _entries(folder), _earlier(folder).students  # as they are by now
    _carry_over(earlier, results)
    faults = apply_overrides(entries, results)
    for marks, result in zip(everyone, results, strict=True):
        result.row.update(result.figures | _remarks(marks))
    sheet = updated_sheet(entries, results)

    write_marks(csv, results, [part.question for old in earlier[:1] for part in old.exercises])
    write_results(folder, GradedClass(results, _path_from(folder, csv)))
    write_rows(folder / SHEET_NAME, sheet.columns, sheet.rows)
    write_summary(folder / SUMMARY, labs, everyone)
    write_leaderboard(folder / LEADERBOARD, labs, everyone)
    write_marking_page(folder / MARKING_PAGE, labs, everyone, results, sheet)
    folders = {result.folder for result in results}
    for old in earlier:  # under a label that is gone, feedback could be sent to the wrong person
        if old.folder not in folders:
            set_aside(folder, old)
    for result in results:
        write_feedback(folder, result)
    return [*sheet.news, *faults]


def _result(
    labs: Sequence[Lab], asked: dict[str, dict[str, Guide]], marks: Marks, folder: str
) -> Result:
    def automatic(name: str, worth: float, points: float, text: str) -> Part:
        return Part(name, tidy(worth), tidy(points), text, automatic=tidy(points))

    result = Result(marks.student, marks.id, marks.late, folder, marks.notes, [], [], [])
    for lab in labs:
        for e in lab.exercises:
            name, verdict = f"{lab.number} {e.name}", str(marks.verdict(e))
            if marks.verdict(e).score:
                verdict += f"\nOn the leaderboard you are {handle(lab, marks.student)}."
            result.exercises.append(automatic(name, e.points, marks.points(e), verdict))
        for q in lab.predictions:
            points, text = (
                marks.prediction_points(lab, q),
                _in_lines(marks.record(lab, q), marks.log),
            )
            result.predictions.append(automatic(lab.key(q), lab.worth(q), points, text))
        for q, guide in asked[lab.number].items():
            part = Part(lab.key(q), tidy(lab.worth(q)), None, marks.record(lab, q).text.strip())
            part.wording, part.criteria = guide.wording, guide.criteria
            result.written.append(part)
    return result


def _in_lines(record: Record, log: Log) -> str:
    """A prediction, its outcome and its explanation."""
    row = record_row(record) | {"also predicted": "; ".join(other_tries(log, record.key))}
    return "\n".join(f"{name}: {text}" for name, text in row.items() if text)


def _remarks(marks: Marks) -> dict[str, object]:
    scores = {"on_time_score": marks.on_time_score, "late_score": marks.late_score}
    return {
        "notes": ". ".join([*marks.notes, *marks.flags]),
        "id": marks.id,
        "late": "yes" if marks.late else "",
        **{name: "" if score is None else tidy(score) for name, score in scores.items()},
    }


def _entries(folder: Path) -> list[Entry]:
    return read_sheet(folder / SHEET_NAME) if (folder / SHEET_NAME).exists() else []


def _earlier(folder: Path) -> GradedClass:
    return read_results(folder) if (folder / RESULTS_NAME).exists() else GradedClass([], "")


def _path_from(folder: Path, file: Path) -> str:
    on_one_drive = folder.resolve().drive == file.resolve().drive
    return (
        os.path.relpath(file.resolve(), folder.resolve()) if on_one_drive else str(file.resolve())
    )


def _carry_over(earlier: Sequence[Result], results: Sequence[Result]) -> None:
    """Keep in the feedback the marks that `derail gradebook` put there, from whichever sheets."""
    entries = [
        Entry(old.student, p.name, str(p.points), old.id, comment=p.comment, answer=excerpt(p))
        for old in earlier
        for p in old.parts
        if p.points is not None and (p.points != p.automatic or p.comment)
    ]
    found, _ = sort_out(entries, results)
    for result in results:
        for part in result.parts:
            for entry in found.get((result.student, part.name), []):
                is_reopened = entry.comment == NO_ANSWER and part.text
                is_regraded = part.automatic is not None and not entry.is_about(part)
                if not (is_reopened or is_regraded) and float(entry.points) <= part.worth:
                    part.points, part.comment = tidy(float(entry.points)), entry.comment
