import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from derail.data.text import held_out
from derail.detection import pieces, scorer
from derail.detection.loops import WORD, words_in
from scripts import train_scorer


@given(st.text(st.sampled_from("ab Z_1.\n’é\u0301धी网\u2003\x1c\ud800") | st.characters()))
def test_the_quick_way_to_find_words_is_the_patterns(text):
    assert words_in(text) == WORD.findall(text)


def test_the_scorer_in_numpy_is_the_one_that_was_trained(tmp_path, monkeypatch):
    torch.manual_seed(0)
    trained = train_scorer.Scorer(torch.randn(len(pieces.vocabulary()) + 1, train_scorer.KNOWN))
    for module in (scorer, train_scorer):
        monkeypatch.setattr(module, "WEIGHTS", tmp_path / "weights")
    monkeypatch.setattr(scorer, "_weights", scorer._weights.__wrapped__)  # without its cache
    trained.save()
    windows = pieces.describe_all(pieces.split(" ".join(held_out()[:9]))[:192]).reshape(3, 64, 6)
    expected = trained(torch.from_numpy(pieces.features(windows))).detach()
    np.testing.assert_allclose(scorer.log_odds(windows), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("odds", "found"),
    [
        ([5], (0, 1, False)),
        ([6, 6, 6, 6], (0, 1, True)),  # no window is enough alone
        ([-9] * 99 + [15], None),  # one in a hundred may be a fluke: 11 < 4 log 100
        ([-9] * 96 + [15] * 4, (96, 0.04, True)),
        ([7, -9] * 2, None),
    ],
)
def test_evidence_adds_up_and_a_long_text_needs_more(monkeypatch, odds, found):
    monkeypatch.setattr(scorer, "scores", lambda _: list(enumerate(odds)))
    assert scorer.find_gibberish("") == (found and scorer.Gibberish(*found))
