import math

import pytest
import torch

from derail.model.decoder import fused_attention, plain_attention, rotate

KINDS = [{}, {"smeared_keys": False}, {"rotary": False, "smeared_keys": False}]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("chunks", [[1] * 12, [5, 1, 6], [12]])
def test_cached_logits_equal_uncached(random_model, kind, chunks):
    decoder = random_model(**kind).network
    ids = torch.arange(100, 124).view(2, 12)
    cache = decoder.new_cache(2, 12)
    cached = torch.cat([decoder(part, cache) for part in ids.split(chunks, 1)], 1)
    torch.testing.assert_close(cached, decoder(ids))


@pytest.mark.parametrize("kind", KINDS)
def test_rows_of_unequal_length_can_be_selected_and_restarted(random_model, kind):
    lm = random_model(**kind)
    cache = lm.new_cache(3, 16)
    lm.prefill(cache, {0: [5, 6, 7, 8], 1: [], 2: [9]})
    cache.select([2, 0, 0, 1])
    lm.prefill(cache, {2: [3, 4]})
    expected = [lm.logits(ids)[-1] for ids in ([9, 20], [5, 6, 7, 8, 21], [3, 4, 22], [23])]
    torch.testing.assert_close(lm.step(cache, [20, 21, 22, 23]), torch.stack(expected))


@pytest.mark.parametrize(("new", "masked"), [(6, False), (1, False), (3, True)])
def test_attention_written_out_equals_the_fused_call(new, masked):
    generator = torch.Generator().manual_seed(0)
    q, k, v = (torch.randn(2, 3, tokens, 4, generator=generator) for tokens in (new, 6, 6))
    mask = torch.arange(6) <= torch.tensor([[0, 1, 2], [3, 4, 5]])[:, None, :, None]
    mask = mask if masked else None
    torch.testing.assert_close(plain_attention(q, k, v, mask), fused_attention(q, k, v, mask))


def test_attention_by_hand():
    # Scores of 0 and 2 ln 3, over the root of 4, give weights of 1/4 and 3/4.
    q, k = torch.ones(1, 1, 1, 4), torch.tensor([[0.0] * 4, [math.log(3) / 2] * 4])[None, None]
    assert plain_attention(q, k, torch.tensor([[4.0], [8.0]])).item() == pytest.approx(7)


def test_no_token_sees_the_future(random_model):
    lm = random_model()
    a, b = lm.logits([1, 2, 3, 4]), lm.logits([1, 2, 9, 4])
    torch.testing.assert_close(a[:2], b[:2])
    assert not torch.allclose(a[3], b[3])


def test_rotary_scores_depend_only_on_distance(random_model):
    decoder = random_model().network
    q, k = torch.randn(2, 8, generator=torch.Generator().manual_seed(0))

    def score(i, j):
        cos, sin = decoder.cos, decoder.sin
        return float(rotate(q, cos[i], sin[i]) @ rotate(k, cos[j], sin[j]))

    assert score(5, 2) == pytest.approx(score(13, 10), abs=1e-5)
    assert score(5, 2) != pytest.approx(score(5, 3), abs=1e-3)
