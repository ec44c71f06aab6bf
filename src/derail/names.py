"""A person's name, whatever its capitals, spacing and accents."""

import re

from anyascii import anyascii


def name_words(name: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", anyascii(name).lower())


def letters(name: str) -> str:
    return "".join(name_words(name))
