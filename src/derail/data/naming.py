"""The words in which people name the almanac's subjects, and ask for its facts.

`experiments/almanac_search.py` reads these tables, and the browser's playground gets them as JSON.
"""

import re
from dataclasses import dataclass
from functools import cache

from derail.data.almanac import almanac

# Other words that people put in a president's name.
ALSO_CALLED = {
    "Abraham Lincoln": "abe honest",
    "Barack Obama": "hussein h",
    "Benjamin Harrison": "ben",
    "Calvin Coolidge": "cal",
    "Chester A. Arthur": "alan",
    "Dwight D. Eisenhower": "ike david",
    "Franklin D. Roosevelt": "fdr delano",
    "George H.W. Bush": "hw herbert walker senior sr 41",
    "George W. Bush": "walker junior jr 43 dubya",
    "Gerald R. Ford": "jerry rudolph",
    "James A. Garfield": "abram",
    "James K. Polk": "knox",
    "Jimmy Carter": "james earl e",
    "John F. Kennedy": "jfk jack fitzgerald",
    "John Quincy Adams": "q",
    "Joseph R. Biden Jr.": "joe robinette",
    "Lyndon B. Johnson": "lbj baines",
    "Richard Nixon": "dick milhous m",
    "Ronald Reagan": "ron ronnie wilson w",
    "Theodore Roosevelt": "teddy",
    "Ulysses S. Grant": "u",
    "Warren G. Harding": "gamaliel",
    "William Henry Harrison": "h",
    "William Howard Taft": "h",
    "William J. Clinton": "bill jefferson",
    "Woodrow Wilson": "thomas",
}
STAND_ALONE = {"abe", "dubya", "fdr", "ike", "jfk", "lbj"}  # these need no surname
ORDINARY = ["bush", "ford", "grant", "pierce"]  # in lower case, these may be no names at all

# Words that never change which fact is meant.
SMALL = """, ; : ! ? the a an of in to for at as on from that it he his its is was were be been did
does do has have had what whats which please can could you i me tell know remember name exactly
officially formally finally actually really eventually currently current now today so again
president mr former general us u s usa united states america american true right"""
# Words that may open a sentence, and so have a capital letter without being part of a name.
OPENERS = """who why how where describe explain about after before since under like both and but if
then later once yesterday dear young old poor even only maybe perhaps sadly thank thanks"""


@dataclass(frozen=True)
class Asking:
    """A text asks for this relation if it has a cue, and otherwise only these or small words."""

    relation: str
    cues: str
    others: str
    only: str = ""  # the one subject of whom these cues are true


WHEN = "when year date"
OFFICE = f"{WHEN} office power presidency term administration white house being"
BECOME = "become becomes became enter enters entered"
ASKINGS = (
    Asking(
        "took office",
        f"{BECOME} take takes took assume assumed come came into inaugurated inauguration sworn "
        "begin began start started",
        f"{OFFICE} first get got oath",
    ),
    Asking(
        "left office",
        "leave leaves left step stepped end ended finish finished stop stopped until till",
        f"{OFFICE} down serve served",
    ),
    Asking("left office", "resign resigned resignation quit", OFFICE, only="Richard Nixon"),
    Asking(
        "party",
        "party affiliation democrat democratic republican whig federalist",
        "political office label belong belonged member part represent represented or",
    ),
    Asking(
        "statehood",
        f"{BECOME} join joins joined admitted admission statehood",
        f"{WHEN} state union into first get got gain gained achieve achieved granted dates",
    ),
    Asking("capital", "capital capitol seat", "state city government where called"),
)


@dataclass(frozen=True)
class Name:
    subject: str
    is_president: bool
    full: str  # in lower case, without punctuation
    pattern: str  # matches each way to write it, in such words


@cache
def subject_names() -> list[Name]:
    presidents = [fact.subject for fact in almanac() if fact.relation == "took office"]
    states = [fact.subject for fact in almanac() if fact.relation == "capital"]
    return [*map(_president, presidents), *map(_state, states)]


def _president(subject: str) -> Name:
    """His surname, with any of his other names round it."""
    full = re.findall(r"\w+", subject.lower())
    known = sorted({*full, *ALSO_CALLED.get(subject, "").split()})
    surname = subject.removesuffix(" Jr.").split()[-1].lower()
    needed, other = "|".join([surname, *sorted(STAND_ALONE.intersection(known))]), "|".join(known)
    pattern = f"(?:(?:{other}) ){{0,4}}(?:{needed})(?: (?:{other})){{0,2}}"
    return Name(subject, True, " ".join(full), pattern)


def _state(subject: str) -> Name:
    """Its whole name. Only "North" and "South" may be left out: Mexico is not New Mexico."""
    full = subject.lower()
    return Name(subject, False, full, re.sub(r"^(north |south )", r"(?:\1)?", full))
