"""The prediction log: an append-only JSON Lines file. docs/reference.md gives the format."""

import json
import math
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from typing import Any

from filelock import FileLock

from derail.encoding import decode_text

FORMAT = 1
LARGEST_LOG = 20_000_000  # bytes
Value = str | float


@dataclass
class Record:
    """What is known of one question, asked about one input."""

    key: str
    question: str = ""
    prediction: Value | None = None
    sure: float = 0.0
    within: float = 0.0  # a number counts as right if it is this close
    outcome: Value | None = None
    late: bool = False  # the outcome had been shown before the prediction was made
    text: str = ""  # the explanation, or the answer to a written question
    about: str = ""  # the input that it was about: a prompt, a fact or a name
    unit: str = ""
    # What a notebook's output says, where the log has no outcome.
    ran: bool = False
    said_right: bool | None = None

    @property
    def was_tested(self) -> bool:
        """Whether it was predicted, and its experiment has run."""
        return self.prediction is not None and (self.ran or self.outcome is not None)

    @property
    def right(self) -> bool | None:
        if self.prediction is None or self.outcome is None:
            return None
        if self.said_right is not None:
            return self.said_right
        if isinstance(self.prediction, str) or isinstance(self.outcome, str):
            return self.prediction == self.outcome
        return abs(self.prediction - self.outcome) <= self.within + 1e-9


@dataclass
class Log:
    records: dict[str, Record] = field(default_factory=dict)  # for each key, the one that is marked
    damaged: int = 0  # lines that could not be read, such as one cut short by a kill
    others: list[Record] = field(default_factory=list)  # the same keys, about other inputs

    @property
    def all_records(self) -> list[Record]:
        return sorted([*self.others, *self.records.values()], key=lambda record: record.key)

    def find(self, key: str, question: str, about: str) -> Record:
        """A question that is worded anew, or is about another input, starts afresh."""
        for record in self.all_records:
            if (record.key, record.question, record.about) == (key, question, about):
                return record
        return Record(key, question, about=about)

    def turn_to(self, key: str, about: str) -> None:
        """Mark the prediction about the input that a notebook now shows, unless that costs a mark."""
        for other in [r for r in self.others if (r.key, r.about) == (key, about)]:
            marked = self.records[key]
            if marked.about != about and _worth(other) >= _worth(marked):
                self.others[self.others.index(other)] = replace(marked, text="")
                self.records[key] = replace(other, text=marked.text)

    def other_tries(self, key: str) -> list[Record]:
        """The predictions for this question that are not the marked one."""
        return [r for r in self.others if r.key == key and r.prediction is not None]

    def add_answer(self, key: str, question: str, text: str) -> None:
        """One from a notebook, whose markers may be in any case. It replaces any that was logged."""
        same = (record for known, record in self.records.items() if known.lower() == key)
        record = next(same, None) or self.records.setdefault(key, Record(key, question))
        record.text = text

    @property
    def scored(self) -> list[Record]:
        """The predictions that were made in time and have an outcome."""
        return [r for r in self.all_records if r.right is not None and not r.late]

    @property
    def brier_score(self) -> float | None:
        """The mean of (sure - right) squared: 0 is perfect, and always saying 50% gives 0.25."""
        return fmean((r.sure - bool(r.right)) ** 2 for r in self.scored) if self.scored else None


def append(path: Path, event: str, key: str, question: str, **details: object) -> None:
    time = datetime.now(UTC).isoformat(timespec="microseconds")
    entry = {"format": FORMAT, "time": time, "event": event, "key": key, "question": question}
    line = json.dumps(entry | details, allow_nan=False).encode() + b"\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock", timeout=20), path.open("a+b") as file:
        file.seek(0)
        content = file.read()
        if not json.detect_encoding(content).startswith("utf-8"):  # ASCII cannot be added to it
            raise ValueError(f"{path} was saved again as UTF-16 or UTF-32: save it as UTF-8")
        torn = content and not content.endswith(b"\n")  # by a kill: never join on to that line
        file.write(b"\n" + line if torn else line)
        file.flush()
        os.fsync(file.fileno())


def read_log(path: Path) -> Log:
    """The log at this path. One that does not exist yet is empty."""
    if not path.exists():
        return Log()
    if path.stat().st_size > LARGEST_LOG:
        raise ValueError(f"{path} is over {LARGEST_LOG // 10**6} MB, the limit for a log")
    return parse_logs([path.read_bytes()])


def parse_logs(contents: Iterable[bytes]) -> Log:
    """Replay one student's log. Copies of it from different days are merged by their times."""
    files = [
        [_entry(line) for line in decode_text(content).split("\n") if line.strip("\x1a \t")]
        for content in contents
    ]
    entries = [entry for file in files for entry in file if entry]
    if len(files) > 1:
        entries.sort(key=lambda entry: entry["time"])

    asked: dict[str, dict[tuple[str, str], Record]] = defaultdict(dict)
    for entry in entries:
        key, question, about = entry["key"], entry["question"], entry.get("about", "")
        _apply(asked[key].setdefault((question, about), Record(key, question, about=about)), entry)
    texts = {entry["key"]: entry["text"] for entry in entries if entry["event"] == "text"}

    log = Log(damaged=sum(file.count(None) for file in files))
    for key, records in asked.items():
        *others, marked = sorted(records.values(), key=_worth)  # of equals, the latest
        marked.text = texts.get(key, "")
        log.records[key] = marked
        log.others += others
    return log


def _worth(record: Record) -> tuple[bool, bool, bool]:
    """Trying another input never costs a mark that the first had earned."""
    return record.prediction is not None, not record.late, record.outcome is not None


def _entry(line: str) -> dict[str, Any] | None:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return None
    match entry:
        case {"format": int(version)} if version > FORMAT:
            raise ValueError(f"the log is in format {version}: upgrade Derail to read it")
        case {"format": 1, "key": str(), "question": str(), "time": str()}:
            return entry if _complete(entry) else None
    return None


def _complete(entry: dict[str, Any]) -> bool:
    def is_number(value: object, low: float = -math.inf, high: float = math.inf) -> bool:
        return isinstance(value, int | float) and abs(value) < 1e300 and low <= value <= high

    if not all(isinstance(entry.get(name, ""), str) for name in ("about", "unit")):
        return False
    has_value = isinstance(entry.get("value"), str) or is_number(entry.get("value"))
    match entry.get("event"):
        case "prediction":
            return (
                has_value and is_number(entry.get("sure"), 0, 1) and is_number(entry.get("within"))
            )
        case "outcome":
            return has_value
        case "text":
            return isinstance(entry.get("text"), str)
    return False


def _apply(record: Record, entry: dict[str, Any]) -> None:
    """The first prediction counts, with the first outcome after it."""
    record.unit = entry.get("unit", record.unit)
    if entry["event"] == "prediction" and record.prediction is None:
        record.late = record.outcome is not None
        record.prediction = entry["value"]
        record.sure, record.within = entry["sure"], entry["within"]
    elif entry["event"] == "outcome" and None in (record.prediction, record.outcome):
        record.outcome = entry["value"]
