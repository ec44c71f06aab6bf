"""A lab as an instructor's assignment file changes it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from derail.course.assignment_file import ITEMS, LARGEST_FILE, Settings, read_settings
from derail.course.folder import course_folder
from derail.course.own_exercises import own_exercise
from derail.course.syllabus import COURSEWORK, LABS, Lab, find_lab
from derail.encoding import decode_text
from derail.exercises import Exercise


def read_assignment(path: Path) -> Lab:
    try:
        return _adapt(read_settings(path), path.parent)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _adapt(settings: Settings, folder: Path) -> Lab:
    lab = find_lab(str(settings["lab"]))
    _require_new_names(lab, settings)
    added = [own_exercise(name, item, folder) for name, item in settings["exercises"].items()]
    exercises = [*lab.exercises, *added]
    predictions = [*lab.predictions, *settings["predictions"]]
    written = list(dict.fromkeys([*lab.written, *settings["written"]]))

    def each(key: str) -> Settings:
        questions = settings["predictions"] | settings["written"]
        return {name: item[key] for name, item in questions.items() if key in item}

    points = each("points")
    names = [*(exercise.name for exercise in exercises), *predictions, *written]
    for key, value in settings["points"].items():
        name = key.removeprefix(lab.key(""))
        if name not in names:
            raise ValueError(f"[points] has `{key}`, and lab {lab.number} has {', '.join(names)}")
        if any("points" in settings[kind].get(name, {}) for kind in ITEMS) or name in points:
            raise ValueError(f"the points for `{name}` are given twice")
        points[name] = value

    exercises = [replace(e, points=points.get(e.name, e.points)) for e in exercises]
    return replace(
        lab,
        exercises=tuple(exercise for exercise in exercises if exercise.points),
        predictions=tuple(name for name in predictions if points.get(name) != 0),
        written=tuple(name for name in written if points.get(name) != 0),
        points={**lab.points, **points},
        wording=each("question"),
        criteria=each("criteria"),
        rubrics=each("rubric"),
        adapted=True,
    )


def _require_new_names(lab: Lab, settings: Settings) -> None:
    """Only a written question may be one of the lab's own: to give it another rubric."""
    taken = {exercise.name for any_lab in COURSEWORK for exercise in any_lab.exercises}
    taken |= {*lab.predictions, *lab.written, "student", "notes", "id", "late"}  # and the CSV's own
    for kind in ITEMS:
        for name, item in settings[kind].items():
            if kind == "written" and name in lab.written:
                if "question" in item:
                    raise ValueError(f"the lab asks `{name}` already: give yours another name")
            elif name in taken:
                raise ValueError(f"the name in [{kind}.{name}] is in use: choose another")
            elif kind == "written" and "question" not in item:
                raise ValueError(f"[written.{name}] needs the key `question`")
            taken.add(name)


def choose_labs(names: Sequence[str], assignments: Sequence[Path]) -> list[Lab]:
    """The labs with these names and those that these files set, each as it is assigned."""
    chosen = {lab.number: lab for lab in map(find_lab, names)} | _by_number(assignments)
    return [chosen[number] for number in sorted(chosen)]


def as_assigned(lab: Lab, here: Path | None = None) -> Lab:
    """The student's side: the lab as a file beside the notebook or in the course folder sets it."""
    course = course_folder(here)
    folders = dict.fromkeys([(here or Path.cwd()).resolve(), course, course / "labs"])
    found = [path for folder in folders for path in sorted(folder.glob("*.toml"))]
    return _by_number([path for path in found if _sets(path, lab)]).get(lab.number, lab)


def is_dropped(exercise: Exercise) -> bool:
    """Whether this is one of the course's exercises, and the student's assignment leaves it out."""
    assigned = [as_assigned(lab) for lab in LABS if exercise in lab.exercises]
    return any(exercise.name not in [e.name for e in lab.exercises] for lab in assigned)


def _sets(path: Path, lab: Lab) -> bool:
    """Told without parsing, so that no fault in another TOML file can stop this lab."""
    if path.name.startswith(".") or not path.is_file() or path.stat().st_size > LARGEST_FILE:
        return False
    line = re.search(
        r"""^\s*["']?lab["']?\s*=\s*["']?(?:challenge_)?(\d+|[a-z]+)""",
        decode_text(path.read_bytes()),
        re.M,
    )
    return bool(line and line[1].zfill(2) == lab.number)


def _by_number(assignments: Sequence[Path]) -> dict[str, Lab]:
    labs: dict[str, Lab] = {}
    first: dict[str, Path] = {}
    for path in assignments:
        lab = read_assignment(path)
        other = first.setdefault(lab.number, path)
        if other.read_bytes() != path.read_bytes():
            raise ValueError(f"{other} and {path} both set lab {lab.number}: keep one")
        labs[lab.number] = lab
    return labs
