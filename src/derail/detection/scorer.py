"""Gibberish, as judged by a tiny network that `scripts/train_scorer.py` trains.

It reads a window of pieces, lets each look at its neighbours, and gives the log odds that a broken
model wrote it. It is plain NumPy.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from math import ceil, log
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from derail.detection.pieces import Numbers, describe_all, features, split

WEIGHTS = Path(__file__).with_name("scorer.safetensors")
WINDOW = 64  # pieces that are judged together
FEWEST_PIECES = 20  # in fewer, a name or a formula looks like anything
DOUBT = 4  # log odds that an odd but healthy window may reach. Only what is above this is evidence.
CHANCES = 4  # evidence that is needed, times the log of the windows: more of them, more flukes
AT_ONCE = 20_000  # characters: their windows stay in a CPU's cache

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Gibberish:
    start: int
    share: float  # of the text
    is_sure: bool


@cache
def _weights() -> dict[str, Floats]:
    return {name: array.astype(np.float32) for name, array in load_file(WEIGHTS).items()}


def log_odds(windows: Numbers) -> Floats:
    """From (windows, pieces, 6) descriptions, one number for each window."""
    w, rows = _weights(), features(windows)
    x = w["rows"].take(rows.transpose(2, 0, 1), axis=0).sum(axis=0)  # (B, T, D)
    count, size, width = x.shape
    beside = np.zeros((count, size, 3, width), np.float32)  # the piece before, itself, and the next
    for matrix, bias in zip(w["mix"], w["mix_bias"], strict=True):
        beside[:, 1:, 0], beside[:, :, 1], beside[:, :-1, 2] = x[:, :-1], x, x[:, 1:]
        # A small product for each window: one large one would start threads, which fight for cores.
        x += np.maximum(beside.reshape(count, size, -1) @ matrix + bias, 0)
    hidden = np.maximum(np.mean(x, axis=1) @ w["hidden"] + w["hidden_bias"], 0)
    return hidden @ w["out"] + w["out_bias"]


def _described(text: str) -> Iterator[tuple[Numbers, Numbers]]:
    """Some windows at a time, with the character at which each starts. They overlap, to be full."""
    parts = max(round(len(text) / AT_ONCE), 1)
    for start, end in pairwise(len(text) * n // parts for n in range(parts + 1)):
        pieces = split(text[start:end])
        if len(pieces) >= FEWEST_PIECES:
            size = min(WINDOW, len(pieces))
            firsts = np.linspace(0, len(pieces) - size, ceil(len(pieces) / size)).astype(int)
            places = np.cumsum([start, *map(len, pieces)])
            yield describe_all(pieces)[firsts[:, None] + np.arange(size)], places[firsts]


def scores(text: str) -> list[tuple[int, float]]:
    """The character at which each window starts, and its log odds."""
    found: list[tuple[int, float]] = []
    for windows, starts in _described(text):
        odds = log_odds(windows) * (windows.shape[1] / WINDOW) ** 0.5  # a short one says less
        found += zip(starts.tolist(), odds.tolist(), strict=True)
    return found


def find_gibberish(text: str) -> Gibberish | None:
    """Evidence adds up from window to window, and healthy ones wear it away: Page's CUSUM test."""
    found, flagged = scores(text), set[int]()
    evidence, most, first = 0.0, 0.0, 0
    for number, (_, odds) in enumerate(found):
        if evidence <= 0:
            evidence, first = 0, number
        evidence += odds - DOUBT
        most = max(most, evidence)
        if odds > DOUBT and evidence > CHANCES * log(len(found)):
            flagged.update(n for n in range(first, number + 1) if found[n][1] > 0)
            first = number
    if not flagged:
        return None
    return Gibberish(found[min(flagged)][0], len(flagged) / len(found), is_sure=most > DOUBT)
