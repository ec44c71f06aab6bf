"""What one student handed in, and which labs it answers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from derail.course.answers import MARKER
from derail.course.cells import Notebook
from derail.course.syllabus import CHALLENGES, COURSEWORK, LABS, PROJECT, Lab
from derail.grading.collecting.owners import Owner
from derail.grading.collecting.uploads import Upload, Work, notes_on, read_upload

# What Canvas and Blackboard put before a file's name, and what a second upload adds after it.
ADDED_TO_NAME = re.compile(r"^.*?_\d+_\d{3,}_|^.*_attempt_[\d-]+_|(-\d+| ?\(\d+\))(?=\.py$)")


@dataclass(frozen=True)
class HandIn:
    student: str  # unique in the class
    id: str = ""  # the platform's, if the files' names hold one
    uploads: list[Upload] = field(default_factory=list)  # the oldest first
    notes: list[str] = field(default_factory=list)

    def only(self, *, late: bool) -> "HandIn":
        return replace(self, uploads=[upload for upload in self.uploads if upload.late == late])

    @property
    def modules(self) -> dict[str, bytes]:
        return {name: code for upload in self.uploads for name, code in upload.modules.items()}

    @property
    def logs(self) -> list[bytes]:
        return [log for upload in self.uploads for log in upload.logs]

    @property
    def works(self) -> list[Work]:
        """The notebooks, the oldest first. With none, a .py file may be one that was exported."""
        notebooks = [work for upload in self.uploads for work in upload.notebooks]
        scripts = [work for upload in self.uploads for work in upload.scripts]
        return sorted(notebooks or scripts, key=lambda work: work.age)


def collect(owner: Owner) -> HandIn:
    uploads: list[Upload] = []
    for path, label in owner.files:
        uploads.append(read_upload(path, label, spent=sum(upload.size for upload in uploads)))
    uploads.sort(key=lambda upload: (upload.late, upload.sent))
    return HandIn(owner.student, owner.id, uploads, [*owner.notes, *notes_on(uploads)])


def labs_in(name: str, notebook: Notebook, assigned: Sequence[Lab] = ()) -> list[Lab]:
    """The labs that a notebook answers, told by its functions or, if it is damaged, by its name.

    The main one comes first. A function borrowed from another lab does not make it that lab.
    """
    if not notebook.cells:
        return [lab for lab in COURSEWORK if lab.name in name.lower()]
    keys = [key for cell in notebook.cells for key in MARKER.findall(cell.source)]
    for lab in (*CHALLENGES, PROJECT):  # these may borrow any lab's functions
        if any(key.startswith(lab.key("")) for key in keys):
            return [lab]
    source = "\n".join(notebook.code)

    def has(function: str) -> bool:
        return bool(re.search(rf"\bdef\s+{function}\b|\bcheck\(.{function}.\)", source))

    def share(lab: Lab) -> float:
        return sum(has(exercise.name) for exercise in lab.exercises) / len(lab.exercises)

    found = [lab for lab in (*LABS, *CHALLENGES) if share(lab) > lab.is_challenge / 3]
    found.sort(key=lambda lab: (lab.name not in name.lower(), -share(lab)))
    if found:
        return found[:1] + [lab for lab in found[1:] if share(lab) > 0.5]
    # An instructor may have dropped all of a lab's exercises, and the student their cells.
    return [
        lab
        for lab in assigned
        if any(has(exercise.name) for exercise in lab.exercises)
        or any(lab.key("") in cell.source for cell in notebook.cells)
    ]


def beside(notebook: str, modules: Mapping[str, bytes]) -> dict[str, bytes]:
    """The modules by their paths from the notebook's folder.

    One that was handed in apart from the notebook is offered under every path that it may have had.
    """
    folder = PurePosixPath(notebook).parent
    near, far = dict[str, bytes](), dict[str, bytes]()
    for name, content in modules.items():
        path = PurePosixPath(name)
        path = path.with_name(ADDED_TO_NAME.sub("", path.name) or path.name)
        if path.is_relative_to(folder):
            near[str(path.relative_to(folder))] = content
        if not folder.parts or not path.is_relative_to(folder):
            far |= {"/".join(path.parts[start:]): content for start in range(len(path.parts))}
    return far | near
