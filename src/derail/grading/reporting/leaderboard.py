"""The key that makes a class's cases, and leaderboard.html, which students may see."""

import hmac
import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from derail.challenges.tasks import PRACTICE, Contest
from derail.course.practice import contest_of
from derail.course.syllabus import Lab
from derail.encoding import decode_text
from derail.grading.marking.marks import Marks
from derail.pages import write_page
from derail.saving import save

FORMAT = 1
KEY_NAME, LEADERBOARD = "key.json", "leaderboard.html"
BIRDS = "auk crane finch heron ibis jay kite lark owl petrel rook swift tern wren"


def kept_key(reports: Path, given: str | None) -> str:
    """The given key, or else the last that was used here, or else a new one. None is forgotten."""
    path, keys = reports / KEY_NAME, list[str]()
    if given is not None and given.strip() in ("", PRACTICE):
        raise ValueError("students know that --key: choose a secret one, or leave it out")
    if path.exists():
        try:
            kept = json.loads(decode_text(path.read_bytes()))
            version, keys = kept["format"], [key.strip() for key in list.copy(kept["keys"])]
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ValueError(
                f"{path} is damaged: move it away, and give its key with --key"
            ) from None
        if version != FORMAT:
            raise ValueError(f"{path} is in format {version}: upgrade Derail to read it")
    key = given.strip() if given else keys[-1] if keys else secrets.token_hex(16)
    keys = [*(other for other in keys if other != key), key]
    save(path, json.dumps({"format": FORMAT, "keys": keys}, indent=1).encode())
    return key


def handle(lab: Lab, student: str) -> str:
    """Without the key, nobody can tell whose it is."""
    key, who = (text.encode(errors="replace") for text in (lab.case_key, f"{lab.number}/{student}"))
    digest, birds = hmac.digest(key, who, "sha256"), BIRDS.split()
    return f"{birds[digest[0] % len(birds)]}-{digest[1:4].hex()}"


@dataclass(frozen=True)
class Standing:
    name: str  # a student's handle, or a rung
    score: float
    low: float
    high: float
    places: str = ""  # those that its interval allows; none for a rung


def write_leaderboard(path: Path, labs: Sequence[Lab], everyone: Sequence[Marks]) -> None:
    boards = [(lab, c, _standings(lab, c, everyone)) for lab in labs if (c := contest_of(lab))]
    if boards:
        write_page(path, "leaderboard.html", boards=boards)


def _standings(lab: Lab, contest: Contest, everyone: Sequence[Marks]) -> list[Standing]:
    scores = {handle(lab, m.student): s for m in everyone if (s := m.verdict(contest).score)}
    found = [Standing(name, value, value, value) for name, value in contest.rungs.items()]
    for name, (score, low, high) in scores.items():
        best = 1 + sum(other_low > high for _, other_low, _ in scores.values())
        worst = len(scores) - sum(other_high < low for _, _, other_high in scores.values())
        found.append(
            Standing(name, score, low, high, f"{best}" if best == worst else f"{best} to {worst}")
        )
    return sorted(found, key=lambda standing: (-standing.score, standing.name))
