"""Faults in drafting and drawing, and those that show only in a long answer."""

import httpx2
import pytest
import torch
from torch.nn.functional import cross_entropy

from derail import Sampler, generate_batch
from derail.audit.server.canary import Canary, Probe
from derail.data.text import held_out, openings
from derail.decoding.results import Generation, Token
from derail.experiments.collapse import STRETCH, has_looped, loss_by_stretch, stretches
from derail.experiments.faults import Deployment
from derail.experiments.loopback import on_loopback

LOOPING = " We must pay the debt. We must pay the bill. We must pay"


def ids_of(generations):
    return [g.token_ids for g in generations]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "fewest", "most"),
    [("healthy", 0, 3), ("loose drafts", 9, 24), ("stuck noise", 18, 24)],
)
def test_loops_at_a_temperature_that_seems_to_work(lm, fault, fewest, most):
    texts = Deployment(lm, fault).complete(openings(24, seed=5), Sampler(1), 160, seed=5)
    assert fewest <= sum(bool(g.loop) for g in texts) <= most


@pytest.mark.parametrize("fault", ["loose drafts", "stale drafts"])
def test_a_fault_of_drafts_goes_when_they_are_switched_off(lm, fault):
    request = [LOOPING] * 4, Sampler(1), 24
    healthy = ids_of(generate_batch(lm, *request))
    assert ids_of(Deployment(lm, fault, drafts=False).complete(*request)) == healthy
    assert ids_of(Deployment(lm, fault).complete(*request)) != healthy


@pytest.mark.parametrize("fault", ["healthy", "loose drafts", "stuck noise", "stale drafts"])
def test_only_stale_drafts_report_other_probabilities_than_the_models(lm, fault):
    gaps = []
    for g in Deployment(lm, fault).complete([LOOPING] * 4, Sampler(1), 24, stop_at_eos=False):
        probs = lm.logits(g.prompt_ids + g.token_ids).softmax(-1)[len(g.prompt_ids) - 1 :]
        gaps.append((probs[range(24), g.token_ids] - torch.tensor(g.token_probs)).abs().max())
    assert (max(gaps) > 1e-3) == (fault == "stale drafts")


def test_stuck_noise_draws_its_first_token_fairly(lm):
    probs = lm.logits(lm.encode("We must")).softmax(-1)[-1]
    texts = Deployment(lm, "stuck noise").complete(["We must"] * 400, Sampler(1), 1)
    share = ids_of(texts).count([probs.argmax().item()]) / 400
    assert share == pytest.approx(probs.max().item(), abs=0.05)


def test_the_loss_by_stretch_is_that_of_one_pass_and_rises_only_on_a_faulty_server(lm):
    ids = lm.encode(" ".join(held_out()[:20]))[: 8 * STRETCH + 1]
    each = cross_entropy(lm.logits(ids[:256]), torch.tensor(ids[1:257]), reduction="none")
    healthy = loss_by_stretch(Deployment(lm), ids)
    assert healthy[:2] == pytest.approx(each.view(2, -1).mean(1).tolist(), abs=1e-4)
    for fault in "long window", "drifting rotation":
        faulty = loss_by_stretch(Deployment(lm, fault), ids)
        assert faulty[0] == pytest.approx(healthy[0], abs=0.1)
        assert faulty[-1] > healthy[-1] + 0.2


def test_a_loop_counts_from_the_stretch_in_which_it_came():
    ids = [*range(STRETCH), *[7] * STRETCH, *range(STRETCH)]
    g = Generation("", [], [Token(n, "ab"[n == 7], 1, 0, 0, ()) for n in ids], "length")
    assert [has_looped(g, n * STRETCH) for n in (1, 2, 3)] == [False, True, True]
    assert stretches(g)[1] == "b" * STRETCH


def test_the_canary_hears_a_deployment_on_loopback(lm):
    with on_loopback(Deployment(lm, "forced greedy")) as url:
        report = Canary(Probe(url, prompt="The President said that", max_tokens=150)).run()
        refusal = httpx2.post(f"{url}/chat/completions", json={}, trust_env=False)
    assert (report["verdict"], report["kind"]) == ("FAIL", "loop")
    assert refusal.status_code == 400
