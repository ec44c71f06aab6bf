"""What a student is told: feedback.html, and Gradescope's results.json."""

import json
import os
from itertools import count
from pathlib import Path

from derail.grading.marking.graded import Result, earned, possible
from derail.grading.marking.sheet import NO_ANSWER
from derail.grading.reporting.rendering import rendered
from derail.pages import write_page
from derail.saving import save
from derail.terminal import printable


def write_feedback(reports: Path, result: Result) -> None:
    folder = _folder(reports, result)
    write_page(
        folder / "feedback.html",
        "feedback.html",
        result=result,
        headline=_headline(result),
        no_answer=NO_ANSWER,
        earned=earned,
        possible=possible,
        rendered=rendered,
    )
    save(folder / "results.json", json.dumps(_gradescope(result), indent=2).encode())


def set_aside(reports: Path, result: Result) -> None:
    """Move the feedback of someone who is no longer among the students to earlier/."""
    folder, earlier = _folder(reports, result), reports / "earlier"
    if folder.is_dir():
        earlier.mkdir(exist_ok=True)
        places = (earlier / f"{folder.name}{f' {n}' if n > 1 else ''}" for n in count(1))
        folder.rename(next(place for place in places if not place.exists()))


def _folder(reports: Path, result: Result) -> Path:
    """Its name is in UTF-8, even where the locale is ASCII."""
    return reports / "students" / os.fsdecode(result.folder.encode())


def _headline(result: Result) -> str:
    found = sum(bool(part.text) for part in result.written)
    kinds = {"Exercises": result.exercises, "Predictions made and explained": result.predictions}
    sums = [
        f"{kind}: {earned(parts)} of {possible(parts)}. " for kind, parts in kinds.items() if parts
    ]
    return f"{''.join(sums)}Written answers found: {found} of {len(result.written)}."


def _gradescope(result: Result) -> dict[str, object]:
    """The score leaves out the written answers, which are marked by hand in Gradescope."""
    automatic = [*result.exercises, *result.predictions]
    tests = [
        {
            "name": part.name,
            "score": part.points,
            "max_score": part.worth,
            "status": "passed" if part.points == part.worth else "failed",
            "output": printable(part.text),
            "output_format": "text",
        }
        for part in automatic
    ]
    lines = [_headline(result), *result.notes]
    for part in result.written:
        lines += ["", f"{part.name}, to be marked by hand out of {part.worth}", part.wording]
        lines.append(f"Answer: {part.text}" if part.text else f"{NO_ANSWER}.")
    output = printable("\n".join(lines))
    return {"score": earned(automatic), "output": output, "output_format": "text", "tests": tests}
