"""`derail submit` and a lab's last cell: make the zip to hand in, and mark it as the grader will."""

import io
import textwrap
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from threading import Event
from typing import Any

from IPython.display import display

from derail.course import jupyterlab
from derail.course.assigning import is_adapted
from derail.course.assignment import as_assigned, read_assignment
from derail.course.cells import NotANotebook, Notebook, read_notebook
from derail.course.copies import untouched
from derail.course.folder import LOG_NAME, course_files, course_folder, lab_path, log_path
from derail.course.handing_in import get_saved, own_file, require_name, unsaved_work
from derail.course.review import in_short, other_tries
from derail.course.syllabus import Lab, find_lab
from derail.display.markup import View, note, stack
from derail.display.palette import HEALTHY, LOOP, NEUTRAL
from derail.grading.collecting.hand_in import HandIn, labs_in
from derail.grading.collecting.owners import file_name
from derail.grading.collecting.uploads import Upload, Work
from derail.grading.marking.marks import Marks, mark_student
from derail.grading.marking.own_cases import Claims, could_be, name_in
from derail.grading.running.code import imported_modules
from derail.grading.running.confinement import obstacle
from derail.grading.running.findings import Findings, run_notebook
from derail.grading.running.kernel import Limits
from derail.saving import save


@dataclass(frozen=True)
class Receipt:
    missing: list[str]  # what would cost marks
    notes: list[str]
    contents: list[str]
    closing: str
    notebook: Notebook

    def blocks(self) -> list[View]:
        count = "1 thing is" if len(self.missing) == 1 else f"{len(self.missing)} things are"
        lacks = note("\n".join([f"{count} missing or not yet right:", *self.missing]), LOOP)
        return [
            lacks if self.missing else note("Nothing is missing.", HEALTHY),
            *(note(f"Note: {text}", LOOP) for text in self.notes),
            note("\n".join(self.contents), NEUTRAL),
            note(self.closing, NEUTRAL if self.missing else HEALTHY),
        ]


def submit(lab_or_path: str, student: str, assignment: Path | None = None) -> Receipt:
    """Write the zip into the course folder, finished or not, and say what is in it."""
    require_name(student)
    asked = None if lab_or_path.lower().endswith(".ipynb") else find_lab(lab_or_path)
    path = lab_path(asked.name) if asked else Path(lab_or_path)
    if not path.is_file():
        raise ValueError(
            f"there is no {path}: run this in your course folder, or name the notebook"
        )
    content, saved = path.read_bytes(), datetime.fromtimestamp(path.stat().st_mtime)
    try:
        notebook = read_notebook(content)
    except NotANotebook as error:
        raise ValueError(f"{path} cannot be handed in: {error}") from None
    lab = _lab_of(path, notebook, asked, assignment)
    modules = imported_modules(notebook, _modules_in(path.parent))
    log = log_path(path.parent).read_bytes() if log_path(path.parent).exists() else b""

    upload = Upload([Work(path.name, notebook)], logs=[log], modules=modules)
    limits = Limits(confined=not obstacle())  # it is the student's own code, on their own machine
    hand_in = HandIn(student, uploads=[upload])

    def run(lab: Lab, notebook: Notebook, modules: Mapping[str, bytes]) -> Findings:
        found = run_notebook(lab, notebook, limits, modules, Event())
        return Claims([hand_in], [lab]).settle(student, lab, notebook, found)

    marks = mark_student(hand_in, [lab], run)
    if lab.is_challenge and not could_be(typed := name_in(notebook), student):
        marks.notes.append(
            f"NAME in the notebook is “{typed}”, and you are handing in as “{student}”. "
            "Figures for someone else's case may earn nothing"
        )
    if is_adapted(notebook) and not lab.adapted:
        marks.notes.append(
            "the files that came with this notebook are not beside it, so these are the usual "
            "lab's points, and not your instructor's"
        )

    target = course_folder(path.parent) / f"{file_name(student)}_{lab.name}.zip"
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in {f"{lab.name}.ipynb": content, LOG_NAME: log, **modules}.items():
            archive.writestr(name, data)
    save(target, packed.getvalue())

    holds = (
        f"The zip holds {', '.join([LOG_NAME, *modules])}, and {path.name} "
        f"as saved on {saved:%d %B at %H:%M:%S}."
    )
    most = sum(e.points for e in lab.exercises if marks.verdict(e).status != "held")
    what = "on the practice cases" if lab.is_challenge else "for the exercises"
    score = f"{marks.score([lab]):g} of {most:g} {what}. " if lab.exercises else ""
    missing, contents = list(_missing(lab, marks)), [holds, *_contents(lab, marks)]
    return Receipt(missing, marks.notes, contents, f"{score}Hand in {target}", notebook)


def submit_from_notebook(lab: Lab, student: str, names: dict[str, Any]) -> None:
    """Have the running notebook saved, and submit it. `names` are its variables."""
    path = own_file(lab)
    if not path.is_file():
        text = (
            f"Nothing was handed in: there is no {path}. If you renamed or moved this notebook, "
            "restart the kernel and run this cell again. "
            f"On Colab, download the notebook and {LOG_NAME}, and hand in both."
        )
        display(note(text, LOOP))
        return

    waiting = note("Saving, and marking as your instructor will…")
    output = display(waiting, display_id=True)
    saved = get_saved(path, lambda: jupyterlab.run_script(jupyterlab.SAVE, output, then=waiting))
    try:
        receipt = submit(str(path.resolve()), student)
    except (ValueError, OSError) as error:
        view = note(f"Nothing was handed in: {error}", LOOP)
    else:
        if not saved:
            receipt.notes.append(
                "The zip holds this notebook as you last saved it. If you have typed anything "
                "since, save it and run this cell again."
            )
        receipt.notes.extend(unsaved_work(as_assigned(lab), receipt.notebook, names))
        view = stack(*receipt.blocks())
    (output.update if output else display)(view)


def _lab_of(path: Path, notebook: Notebook, asked: Lab | None, assignment: Path | None) -> Lab:
    """The lab that this notebook answers, as it was assigned."""
    if path.resolve() in map(Path.resolve, course_files()) and untouched(notebook):
        raise ValueError(f"{path} is Derail's own blank handout: run this in your course folder")
    labs = labs_in(path.name, notebook, [asked] if asked else ())
    if not labs or (asked and asked not in labs):
        wanted = f"none of lab {asked.number}'s" if asked else "no lab's"
        raise ValueError(f"{path} holds {wanted} exercises: name the notebook that does")
    lab = asked or labs[0]
    assigned = read_assignment(assignment) if assignment else as_assigned(lab, path.parent)
    if assigned.number != lab.number:
        raise ValueError(f"{assignment} sets lab {assigned.number}, and this is lab {lab.number}")
    return assigned


def _modules_in(folder: Path) -> dict[str, bytes]:
    """The Python files beside a notebook, and in packages up to two folders down."""
    found = (path for depth in range(3) for path in folder.glob("[!.]*/" * depth + "*.py"))
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in found if p.is_file()}


def _missing(lab: Lab, marks: Marks) -> Iterator[str]:
    for exercise in lab.exercises:
        if (verdict := marks.verdict(exercise)).status not in ("right", "held"):
            # A challenge's check in the notebook may have seen code that the grader does not run.
            detail = f"\n{textwrap.indent(verdict.detail, '    ')}" * lab.is_challenge
            earned = f"{marks.points(exercise):g} of {exercise.points:g}"
            yield f"{exercise.name}: {earned}, {verdict.status}{detail}".rstrip()
    for question in (*lab.predictions, *lab.written):
        record = marks.record(lab, question)
        if question in lab.predictions and record.prediction is None:
            yield f"Missing: the prediction {record.key}"
        elif question in lab.predictions and not record.was_tested:
            yield f"Missing: the experiment for {record.key}. Run it, or the prediction earns nothing."
        if not record.text:
            what = "explanation of" if question in lab.predictions else "written answer"
            marker = _marker(lab, question)
            yield f"Missing: the {what} {record.key}. Write it in a markdown cell, after “{marker}”."


def _contents(lab: Lab, marks: Marks) -> Iterator[str]:
    """Each text is there whole, so that a student sees if its end was not saved."""
    for exercise in lab.exercises:
        if (verdict := marks.verdict(exercise)).status == "right":
            yield f"{exercise.name}: {exercise.points:g} of {exercise.points:g}, right"
        elif verdict.status == "held":
            yield f"{exercise.name}: {verdict.detail}"
    for question in (*lab.predictions, *lab.written):
        record = marks.record(lab, question)
        if record.prediction is not None:
            yield f"{record.key}: you predicted {in_short(record)}"
            yield from (f"    and also {text}" for text in other_tries(marks.log, record.key))
        if record.text:
            yield f"{_marker(lab, question)}\n{textwrap.indent(record.text, '    ')}"


def _marker(lab: Lab, question: str) -> str:
    return (
        f"Your {'explanation' if question in lab.predictions else 'answer'} ({lab.key(question)}):"
    )
