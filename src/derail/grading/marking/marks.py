"""One student's marks: which attempt counts, what was found in it, and the points that it earns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from derail.challenges.tasks import Task
from derail.course.answers import answers_in, subjects_in
from derail.course.cells import Notebook
from derail.course.folder import LOG_NAME
from derail.course.log import Log, Record, parse_logs
from derail.course.syllabus import Lab
from derail.exercises import CheckResult, Exercise
from derail.grading.collecting.hand_in import HandIn, beside, labs_in
from derail.grading.collecting.uploads import Work
from derail.grading.marking.shown import shown_predictions
from derail.grading.running.code import imported_modules
from derail.grading.running.findings import ONE_AT_A_TIME, Findings

NO_LOG = f"no log ({LOG_NAME}) was handed in: only predictions that the notebook shows can count"
Runner = Callable[[Lab, Notebook, Mapping[str, bytes]], Findings]  # a notebook, and its modules


@dataclass
class Marks:
    student: str  # unique in the class
    verdicts: dict[str, CheckResult]  # by exercise; none for a lab that was not handed in
    log: Log  # with the answers and explanations that count
    notes: list[str]  # for the student and the instructor
    id: str = ""  # the platform's, if the files' names hold one
    late: bool = False  # whether anything that counts came late
    flags: list[str] = field(default_factory=list)  # for the instructor alone; never a deduction
    # By lab number: the notebook that counts, and the student's own code in it.
    notebooks: dict[str, Notebook] = field(default_factory=dict)
    own_code: dict[str, list[str]] = field(default_factory=dict)
    # By key: what other notebooks say, by their names, and whose answers are the same.
    other_answers: dict[str, dict[str, str]] = field(default_factory=dict)
    same_as: dict[str, list[str]] = field(default_factory=dict)
    # The exercises' points in what came on time, and in what came late. None if nothing did.
    on_time_score: float | None = None
    late_score: float | None = None

    def verdict(self, exercise: Exercise | Task) -> CheckResult:
        return self.verdicts.get(exercise.name, CheckResult("not attempted", "No notebook has it."))

    def points(self, exercise: Exercise | Task) -> float:
        return self.verdict(exercise).of(exercise.points)

    def score(self, labs: Sequence[Lab]) -> float:
        return sum(self.points(exercise) for lab in labs for exercise in lab.exercises)

    def record(self, lab: Lab, question: str) -> Record:
        return self.log.records.get(lab.key(question), Record(lab.key(question)))

    def prediction_points(self, lab: Lab, question: str) -> float:
        """Once its experiment has run: half for being made in time, and half for being explained."""
        record = self.record(lab, question)
        if not record.was_tested:
            return 0
        return lab.worth(question) * ((not record.late) + bool(record.text.strip())) / 2


def mark_student(hand_in: HandIn, labs: Sequence[Lab], run: Runner) -> Marks:
    """Late work counts, and is labelled, only if it adds something to what came on time."""
    marks = _mark(hand_in, labs, run)
    on_time, late = hand_in.only(late=False), hand_in.only(late=True)
    if not late.uploads:
        return replace(marks, on_time_score=marks.score(labs))
    late_score = _mark(late, labs, run).score(labs)
    if not on_time.uploads:
        return replace(marks, late=True, late_score=late_score)

    first = _mark(on_time, labs, run)
    if _substance(first, labs) == _substance(marks, labs):
        note = "what came late adds nothing to what came on time, which counts"
        marks = replace(first, notes=[*first.notes, note], other_answers=marks.other_answers)
    else:
        marks.late = True
    return replace(marks, on_time_score=first.score(labs), late_score=late_score)


def _substance(marks: Marks, labs: Sequence[Lab]) -> object:
    predictions = [marks.prediction_points(lab, q) for lab in labs for q in lab.predictions]
    answers = [marks.record(lab, q).text for lab in labs for q in lab.written]
    return marks.score(labs), predictions, answers


def _mark(hand_in: HandIn, labs: Sequence[Lab], run: Runner) -> Marks:
    marks = Marks(hand_in.student, {}, Log(), list(hand_in.notes), hand_in.id)
    try:
        marks.log = parse_logs(hand_in.logs)
    except ValueError as error:
        marks.notes.append(str(error))
    if marks.log.damaged:
        marks.notes.append(f"{marks.log.damaged} lines of the log could not be read")

    works, modules = hand_in.works, hand_in.modules
    answered = {
        work: [lab.number for lab in labs_in(work.name, work.notebook, labs)] for work in works
    }
    counted = []
    for lab in labs:
        if attempts := [work for work in works if lab.number in answered[work]]:
            counted.append(_mark_best(marks, lab, attempts, modules, run))
    _add_answers(marks, list(dict.fromkeys([*counted, *reversed(works)])), counted)

    for work, numbers in answered.items():
        if work.is_script and numbers:
            marks.notes.append(
                f"the code in {work.name} was marked, but no written answer can be read there"
            )
        elif not (work.is_script or numbers or "notebooks/" in work.name):  # a lesson needs no note
            marks.notes.append(f"{work.name} is damaged or answers no lab")
    if unused := _unused_modules(works, modules):
        marks.notes.append(f"no notebook imports {', '.join(unused)}")
    if not counted:
        marks.notes.append("no notebook for these labs was found")
    elif not hand_in.logs and any(lab.predictions for lab in labs):
        marks.notes.append(NO_LOG)
    return marks


def _mark_best(
    marks: Marks, lab: Lab, attempts: Sequence[Work], modules: Mapping[str, bytes], run: Runner
) -> Work:
    """The attempt with the most points counts, then that with the most answers, then the newest."""
    found = {}
    for work in attempts:
        if work.fault:
            verdict = CheckResult("not attempted", f"{work.name}: {work.fault}")
            found[work] = Findings({e.name: verdict for e in lab.exercises}, [verdict.detail])
        else:
            found[work] = run(lab, work.notebook, beside(work.name, modules))
        marks.notes.extend(note for note in found[work].notes if note not in marks.notes)

    def worth(work: Work) -> tuple[float, int]:
        answers = answers_in(work.notebook).keys() & map(lab.key, lab.written)
        return sum(found[work].verdicts[e.name].of(e.points) for e in lab.exercises), len(answers)

    best = max(reversed(attempts), key=worth)
    if len(attempts) > 1:
        marks.notes.append(
            f"more than one notebook answers lab {lab.number}: the best counts, which is {best.name}"
        )
    marks.verdicts.update(found[best].verdicts)
    marks.notebooks[lab.number], marks.own_code[lab.number] = best.notebook, found[best].own_code
    marks.flags.extend(f"{name} calls the checker's reference" for name in found[best].borrowed)
    for work in (best, *reversed(attempts)):
        _add_predictions(marks.log, work.notebook)
    for key, about in subjects_in(best.notebook).items():
        marks.log.turn_to(key, about)
    return best


def _add_predictions(log: Log, notebook: Notebook) -> None:
    """The log is the better witness. The notebook tells what the log lacks."""
    for key, shown in shown_predictions(notebook).items():
        logged = log.records.setdefault(key, shown)
        if logged.prediction is None:
            log.records[key] = replace(shown, question=logged.question, text=logged.text)
        elif logged.outcome is None and shown.about in ("", logged.about):
            logged.outcome, logged.said_right = shown.outcome, shown.said_right
            logged.ran |= shown.ran


def _add_answers(marks: Marks, works: Sequence[Work], counted: Sequence[Work]) -> None:
    """Each comes from the first of these notebooks that has it. Other texts are kept apart."""
    taken: dict[str, str] = {}
    for work in works:
        for key, answer in answers_in(work.notebook).items():
            if key not in taken:
                taken[key] = answer.text
                marks.log.add_answer(key, answer.question, answer.text)
                note = f"some answers are from {work.name}, as the notebook that counts lacks them"
                is_lessons = key[0].isdigit()
                if counted and not (work in counted or is_lessons or note in marks.notes):
                    marks.notes.append(note)
            elif answer.text != taken[key]:
                marks.other_answers.setdefault(key, {})[work.name] = answer.text


def _unused_modules(works: Sequence[Work], modules: Mapping[str, bytes]) -> list[str]:
    if not modules or any(work.is_script for work in works):
        return []
    used: set[bytes] = set()
    for work in works:
        with ONE_AT_A_TIME:
            used.update(imported_modules(work.notebook, beside(work.name, modules)).values())
    return [name for name, content in modules.items() if content not in used]
