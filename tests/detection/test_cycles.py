from hypothesis import given
from hypothesis import strategies as st

from derail.detection.cycles import Cycle, final_cycle, longest_cycle


@given(st.text("ab", max_size=8), st.text("ab", min_size=1, max_size=12), st.integers(0, 60))
def test_against_the_definition(start, unit, length):
    text = start + (unit * 60)[:length]
    loops = any(
        text.endswith(text[-period:] * copies) and period * copies >= 24
        for period in range(1, len(text) // 3 + 1)
        for copies in range(3, len(text) // period + 1)
    )
    assert (final_cycle(text) is not None) == loops


def test_the_shortest_unit_and_the_earliest_start():
    assert final_cycle("xy" + "abc" * 9 + "a") == Cycle(start=2, period=3, copies=9)
    assert final_cycle("abc" * 9 + "!") is None
    assert final_cycle([]) is None


@given(st.text("ab", min_size=1, max_size=12), st.integers(0, 60), st.text("ab!", max_size=8))
def test_the_longest_cycle_is_found_wherever_it_ends(unit, length, ending):
    text = "!" + (unit * 60)[:length] + ending
    cycle = longest_cycle(text)
    assert bool(cycle) == any(final_cycle(text[:end]) for end in range(len(text) + 1))
    if cycle:
        copy = text[cycle.start : cycle.start + cycle.period]
        assert text[cycle.start :].startswith(copy * cycle.copies)
