"""Which row of a platform's gradebook is whose hand-in. A guess is offered, and never acted on."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from anyascii import anyascii

from derail.grading.marking.graded import Result
from derail.grading.marking.sheet_rows import without_suffix
from derail.grading.marking.spreadsheets import could_be_id
from derail.grading.reporting.roster import Member, Roster, comparable
from derail.names import letters, name_words

Grounds = Literal["confirmation", "id", "group", "login", "name", "guess"]  # the strongest first


@dataclass(frozen=True)
class Match:
    result: Result
    rows: list[Member]  # several for a group, for a row in each section, or for a guess
    grounds: Grounds

    @property
    def sure(self) -> bool:
        return self.grounds != "guess"


class RosterIndex:
    """A roster's rows, by each thing that could point to one."""

    def __init__(self, roster: Roster) -> None:
        self.roster = roster
        self._rows: dict[tuple[str, str], list[Member]] = defaultdict(list)
        for row in roster.members:
            keys = {
                ("id", row.id.casefold()),
                *(("name", name) for name in row.names),
                *(("login", login) for login in (*row.logins, comparable(row.label))),
                *(("group", letters(group)) for group in row.groups),
                ("like", _likeness(row.name)),
                ("spoiled", _spoiled(row.id)),
            }
            for key in keys:
                self._rows[key].append(row)

    def find(self, kind: str, value: str) -> list[Member]:
        return self._rows[kind, value] if value else []


def match_up(
    results: Sequence[Result], index: RosterIndex, decided: Mapping[str, Mapping[Member, bool]]
) -> list[Match]:
    """`decided` has, by student, the rows that the instructor has confirmed or ruled out.

    A row that two hand-ins claim goes to neither, unless just one of them has its id.
    """
    matches = []
    for result in results:
        match, said = _match(result, index), decided.get(result.student, {})
        rows = [row for row in match.rows if said.get(row, True)]
        if confirmed := [row for row, yes in said.items() if yes]:
            certain = rows if match.grounds in ("id", "group") else []
            match = Match(result, list(dict.fromkeys([*certain, *confirmed])), "confirmation")
        else:
            match = replace(match, rows=rows)
        matches.append(match)

    strength = {"confirmation": 2, "id": 1}
    claims = Counter((row, strength.get(m.grounds, 0)) for m in matches for row in m.rows)

    def is_contested(match: Match) -> bool:
        levels = range(strength.get(match.grounds, 0), 3)
        return any(sum(claims[row, level] for level in levels) > 1 for row in match.rows)

    return [replace(match, grounds="guess") if is_contested(match) else match for match in matches]


def _match(result: Result, index: RosterIndex) -> Match:
    label = result.student.removesuffix(f" ({result.id})")
    name = comparable(label)
    # Moodle names a group's files by the group's number, which may also be some participant's.
    if rows := index.find("group", letters(label)):
        return Match(result, rows, "group")
    logins, names = index.find("login", name), index.find("name", name)
    rows = list(dict.fromkeys([*logins, *names]))
    if result.id and index.roster.id_column:
        if same := index.find("id", result.id.casefold()):
            return Match(result, same, "id")
        # A spreadsheet may have spoiled the ids. With any other id, a namesake is someone else.
        rows = [row for row in rows if row.id and could_be_id(row.id, result.id)]
        if not rows:  # 42 for 0042 needs no name, but 1.2E+11 could be anyone's
            rows = logins = index.find("spoiled", _spoiled(result.id))
    elif rows:  # an id of unknown kind is no evidence alone, but it tells namesakes apart
        rows = [row for row in rows if comparable(result.id) in row.logins] or rows
    else:  # "A (1)" may be A or a namesake, and so puts the hand-in called "A" in doubt too
        label = without_suffix(label)
        alike = index.find("like", _likeness(label)) or index.find("login", comparable(label))
        return Match(result, alike, "guess")
    if len(rows) != 1:
        return Match(result, rows, "guess")
    has_more = rows[0] in logins or comparable(result.id) in rows[0].logins
    return Match(result, rows, "login" if has_more else "name")


def may_be_a_group(match: Match, roster: Roster) -> bool:
    """Canvas gives a group's files the group's name, and the id of whoever uploaded them."""
    if roster.id_column != "id" or match.grounds != "id" or not match.rows[0].name:
        return False
    name = match.rows[0].name
    slug = letters(match.result.student.removesuffix(f" ({match.result.id})"))
    spellings = (anyascii(name), name.encode("ascii", "ignore").decode())
    return not any(_is_made_of(slug, name_words(spelling)) for spelling in spellings)


def _is_made_of(slug: str, words: Iterable[str]) -> bool:
    """Whether it has all of these words, or nothing else: a middle name may be on one side only."""
    words = sorted(words, key=len, reverse=True)
    return all(word in slug for word in words) or not re.sub("|".join(words), "", slug)


def _likeness(name: str) -> str:
    """The same for a name in any order, and with or without its accents."""
    return " ".join(sorted(name_words(name)))


def _spoiled(id_: str) -> str:
    """A number as it is after a spreadsheet has dropped its zeros or added separators."""
    digits = re.sub(r"[.,]0{1,2}$|[.,\s]", "", id_)
    return digits.lstrip("0") if digits.isdecimal() else ""
