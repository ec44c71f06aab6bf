import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from derail.data.almanac import almanac
from derail.data.text import held_out
from derail.training.on_policy import banned_tokens, read, tune_on_policy
from derail.training.pairs import repeated


@given(st.lists(st.integers(0, 2), min_size=2, max_size=30))
def test_a_token_is_banned_where_it_would_repeat_a_4_gram(ids):
    expected = [[repeated([*ids[:end], t])[-1] for t in range(3)] for end in range(1, len(ids))]
    assert banned_tokens(ids, 3).tolist() == expected


def test_a_reading_has_a_row_for_each_next_token_and_none_for_padding(lm):
    rows = [[5, 6, 7, 8], [9, 10]]
    expected = torch.cat([lm.logits(row[:-1]) for row in rows]).log_softmax(-1)
    torch.testing.assert_close(read(lm, lm, rows).now, expected, atol=1e-4, rtol=0)


@pytest.mark.slow
def test_a_round_lowers_the_loss_and_leaves_the_original_alone(lm):
    before, losses = lm.logits([5, 6, 7]), []

    def banned_share(step):
        now, before = (
            (logs.exp() * step.banned).sum(-1).mean() for logs in (step.own.now, step.own.before)
        )
        losses.append(now / before)
        return now

    tune_on_policy(lm, banned_share, held_out()[:32], almanac()[:3], rounds=1)
    assert losses[-1] < 0.9 < losses[0]
    assert lm.logits([5, 6, 7]).equal(before)


def test_too_little_text_is_refused(lm):
    with pytest.raises(ValueError, match="number of paragraphs"):
        tune_on_policy(lm, sum, ["One paragraph."], almanac())
