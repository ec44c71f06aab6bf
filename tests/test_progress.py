"""Outside a notebook. tests/display/test_in_a_kernel.py has the bar of a cell."""

from derail.progress import progress


def test_the_items_pass_through_and_nothing_is_printed_to_a_file(capsys):
    assert list(progress(iter("abc"), "Letters", total=26)) == ["a", "b", "c"]
    assert capsys.readouterr() == ("", "")
