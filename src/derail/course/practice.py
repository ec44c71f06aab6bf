"""A try at a challenge's contest: its score against the rungs, its worst cases, and the record."""

import json
from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from derail.challenges.calling import Unwritten, in_this_process
from derail.challenges.tasks import PRACTICE, Contest, score_of
from derail.course.folder import log_path
from derail.course.syllabus import CHALLENGES, Lab
from derail.display.charts import bars
from derail.display.markup import View, note, stack, table
from derail.encoding import decode_text
from derail.estimates import Estimate
from derail.saving import save

FORMAT = 1
RECORD_NAME = "tries.json"
SHOWN_CASES, SHOWN_TRIES = 3, 6

Try = dict[str, Any]


def contest_of(lab: Lab) -> Contest | None:
    return next((task for task in lab.exercises if isinstance(task, Contest)), None)


def try_contest(
    lab: Lab, names: Mapping[str, Any], function: Callable[..., object] | None, label: str, key: str
) -> tuple[Estimate, View]:
    if not (contest := contest_of(lab)):
        raise ValueError(
            f"only a challenge has a contest: {', '.join(c.number for c in CHALLENGES)}"
        )
    if function is not None and not callable(function):
        raise ValueError(
            "give the function itself, with no quotes or brackets, and a name as label="
        )
    entry = function or names.get(contest.name)
    try:
        outcomes = list(contest.play(in_this_process({**names, contest.name: entry}), key))
    except Unwritten:
        raise ValueError(f"first write {contest.name}, and run its cell") from None
    score = score_of(outcomes)
    this = {
        "challenge": lab.number,
        "time": f"{datetime.now():%Y-%m-%d %H:%M}",
        "label": str(label or getattr(entry, "__name__", contest.name)),
        "key": key,
        "score": [score.value, score.low, score.high, score.count],
    }
    tries, trouble = _recorded(log_path().with_name(RECORD_NAME), this)
    shown = tries[-SHOWN_TRIES:]
    chart = bars(
        title="Your latest tries, against the rungs",
        series={"score": [Estimate(*one["score"]) for one in shown]},
        x=[f"{n}: {one['label'][:20]}" for n, one in enumerate(shown, len(tries) - len(shown) + 1)],
        x_label="try",
        y_label=contest.unit,
        levels=contest.rungs,
    )
    verdict = contest.verdict(outcomes)
    worst = sorted(outcomes, key=lambda outcome: (not outcome.failed, outcome.score))[:SHOWN_CASES]
    return score, stack(
        note(
            f"{verdict.detail}\nThat earns {verdict.of(contest.points):g} of {contest.points:g} points.{trouble}"
        ),
        chart,
        table({"score": f"{case.score:.0f}", "worst cases": case.story} for case in worst),
        table(_row(number, one) for number, one in enumerate(tries, 1)),
    )


def _row(number: int, one: Try) -> dict[str, object]:
    key = "" if one["key"] == PRACTICE else f" (key {one['key']})"
    value, low, high, count = one["score"]
    score = Estimate(value, low, high, count, decimals=1)
    return {"try": number, "when": one["time"], "label": f"{one['label']}{key}", "score": score}


def _recorded(path: Path, this: Try) -> tuple[list[Try], str]:
    """All the tries at this challenge. A record that cannot be read is left as it is."""
    record: Any = {"format": FORMAT, "tries": []}
    try:
        if path.exists():
            record = json.loads(decode_text(path.read_bytes()))
        if record["format"] != FORMAT:
            return [this], f"\nThis try was not recorded: upgrade Derail to read {path.name}."
        record["tries"].append(this)
        tries = [one for one in record["tries"] if one["challenge"] == this["challenge"]]
        for one in tries:
            repr(_row(0, one))
    except (ValueError, LookupError, TypeError, AttributeError):
        return [
            this
        ], f"\nThis try was not recorded, as {path.name} is damaged: rename it to start anew."
    save(path, json.dumps(record, indent=1).encode())
    return tries, ""
