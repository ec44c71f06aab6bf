"""A student's own case is drawn from the name in their notebook. Is that name theirs?"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from derail.challenges.tasks import EXAMPLE, NAME, OwnCase
from derail.course.cells import Notebook
from derail.course.syllabus import Lab
from derail.exercises import CheckResult
from derail.grading.collecting.hand_in import HandIn
from derail.grading.marking.rubrics import RUBRIC
from derail.grading.running.code import typed_values
from derail.grading.running.findings import ONE_AT_A_TIME, Findings
from derail.names import letters, name_words


def name_in(notebook: Notebook) -> str:
    with ONE_AT_A_TIME:
        return str(typed_values(notebook).get(NAME, ""))[:200]


def could_be(name: str, student: str) -> bool:
    """A platform may write a name in another order, without spaces, or without a middle name."""
    words, theirs = name_words(name), letters(student)
    words.sort(key=len, reverse=True)
    is_part = len(words) > 1 and all(word in theirs for word in words)
    return bool(words and theirs) and (is_part or not re.sub("|".join(words), "", theirs))


class Claims:
    """Who has typed which name. A login or a nickname is taken on trust, unless another has it."""

    def __init__(self, hand_ins: Sequence[HandIn], labs: Sequence[Lab]) -> None:
        self.students = [hand_in.student for hand_in in hand_ins]
        self.typed_by: dict[str, set[str]] = defaultdict(set)
        for hand_in in hand_ins if any(lab.is_challenge for lab in labs) else ():
            for work in hand_in.works:
                self.typed_by[letters(name_in(work.notebook))].add(hand_in.student)

    def _owners(self, name: str) -> set[str]:
        """Spaces can be put anywhere, so a loose fit gives way to someone with just these letters."""
        exact = {s for s in self.students if sorted(letters(s)) == sorted(letters(name))}
        return exact or {s for s in self.students if could_be(name, s)}

    def settle(self, student: str, lab: Lab, notebook: Notebook, found: Findings) -> Findings:
        """Figures for a classmate's case, or for the example, earn nothing."""
        for task in (task for task in lab.exercises if isinstance(task, OwnCase)):
            name = name_in(notebook)
            owners = self._owners(name)
            if not found.verdicts[task.name].of(1) or student in owners:
                continue
            if letters(name) == letters(EXAMPLE):
                is_worked_answer = any(RUBRIC.match(cell.source) for cell in notebook.cells)
                fault = "" if is_worked_answer else "which is only for testing a method"
            else:
                is_taken = (owners | self.typed_by[letters(name)]) - {student}
                fault = "a name that someone else in the class has" if is_taken else ""
            if fault:
                said = f"these are figures for “{name}”, {fault}"
                verdict = CheckResult("wrong", f"They earn nothing: {said}.")
                verdicts = found.verdicts | {task.name: verdict}
                return replace(found, verdicts=verdicts, notes=[*found.notes, said])
            note = f"the own case was marked for “{name}”, which is not the name on this hand-in"
            return replace(found, notes=[*found.notes, note])
        return found
