"""Finding the exact cycle in which a sequence ends."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Cycle:
    start: int  # the place where the first copy begins
    period: int
    copies: int  # whole ones; part of another may follow


def final_cycle(items: Sequence[object], min_copies: int = 3, min_span: int = 24) -> Cycle | None:
    """The longest ending made of `min_copies` or more exact copies of a unit, in linear time.

    With the defaults, on token ids, this is what "ends in a loop" means throughout Derail.
    """
    backwards = items[::-1]
    found = None
    # border[n]: the length of the longest proper prefix of backwards[:n] that is also its suffix
    # (Knuth, Morris and Pratt). Its shortest period is then n - border[n].
    border = [0] * (len(items) + 1)
    for n in range(1, len(items) + 1):
        if n > 1:
            k = border[n - 1]
            while k and backwards[n - 1] != backwards[k]:
                k = border[k]
            border[n] = k + (backwards[n - 1] == backwards[k])
        period = n - border[n]
        if n // period >= min_copies and n - n % period >= min_span:
            found = (len(items) - n, period, n // period)
    return Cycle(*found) if found else None


def longest_cycle(items: Sequence[object], min_copies: int = 3, min_span: int = 24) -> Cycle | None:
    """The same, but anywhere: a short text may loop, and then leave its loop or end."""
    found, longest = None, 0
    for period in range(1, len(items) // min_copies + 1):
        start = 0  # from here on, each item is the same as the one a period before it
        for end in range(period + 1, len(items) + 1):
            if items[end - 1] != items[end - 1 - period]:
                start = end - period
            copies = (end - start) // period
            if end - start > longest and copies >= min_copies and copies * period >= min_span:
                found, longest = Cycle(start, period, copies), end - start
    return found
