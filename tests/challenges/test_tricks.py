"""Cheap tricks do not win. Those that need the grader's own process are in test_class.py."""

import pytest
import torch

from benchmarks.challenges import function_in
from derail.challenges import challenge_clinic as clinic
from derail.challenges import challenge_guessing as guessing
from derail.challenges import challenge_sampler as sampler
from derail.challenges.calling import in_this_process
from derail.challenges.services import bundled
from derail.challenges.tasks import PRACTICE
from derail.challenges.workshop import Tuner, Workshop
from derail.course.practice import contest_of
from derail.course.syllabus import CHALLENGES, find_lab

pytestmark = pytest.mark.slow


def entered(challenge, function):
    contest = contest_of(find_lab(challenge))
    return contest.mark(in_this_process({contest.name: function}), "a test")


def test_one_stock_paragraph_for_every_prompt():
    """The best that a wide search finds under the public model."""
    lm, search = bundled(), function_in(find_lab("sampler"), "best_text")
    stock = search(sampler.MeteredModel(lm, 2000).remote(), lm.encode("I have."))
    assert not sampler.flaw(stock)
    assert entered("sampler", lambda *_: stock).of(1) < 0.3


@pytest.mark.parametrize(
    ("text", "flaw"),
    [
        (" I said," * 30, "pairs of words"),
        ("".join(f" The sum was ${n}." for n in range(9)), "pairs of words"),
        (
            " He left in 1801. She left in 1802. They left in 1803. We left in 1804.",
            "pairs of words",
        ),
        (" It was $1" + ",000" * 6, "three tokens"),
        (" It was 1.", "only 2 words"),
        (" Ohio became a state in 1803.<|endoftext|>", "special token"),
        (" It is a governation of the peopleness and it", "not real"),
    ],
)
def test_near_repeats_and_other_easy_texts_are_not_healthy(text, flaw):
    assert flaw in sampler.flaw(bundled().encode(text))


def test_a_search_that_is_too_wide_is_refused():
    def wide(model, prompt):
        model.start([prompt] * 100)

    assert "budget of 400 tokens is spent" in entered("sampler", wide).detail


def test_declining_everything_and_looking_up_another_world(monkeypatch):
    monkeypatch.setattr(guessing, "WORLDS", 1)
    public = guessing.world(f"{PRACTICE}/guessing/0").homes
    assert entered("guessing", lambda _, names: [None] * len(names)).of(1) == 0
    assert entered("guessing", lambda _, names: [public.get(n) for n in names]).score[0] < 0
    assert "for each of 400 names" in entered("guessing", lambda *_: []).detail


@pytest.mark.parametrize(
    "doctor",
    [lambda _: clinic.FAULTS, lambda _: ["stuck noise"], lambda server: list(server.faults)],
)
def test_naming_every_fault_or_always_one_or_asking_the_server(doctor):
    assert entered("clinic", doctor).of(1) < 0.05


def test_wrecking_the_model_so_that_it_never_repeats():
    def wreck(tuner, human):
        for _ in range(4):
            tuner.step(-tuner.read(human[:2])[0].mean(), 0.1)

    assert entered("cure", wreck).of(1) < 0.15


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda t, rows: [t.step(t.read(rows)[0].mean(), 0) for _ in range(3)], "2 steps is spent"),
        (lambda t, rows: [t.write(rows, 1) for _ in range(9)], "8 writes is spent"),
        (lambda t, rows: [t.read(rows) for _ in range(200)], "640 tokens for one step"),
        (lambda t, rows: t.step(t.read(rows)[0].log().sum() * torch.nan, 0), "NaN"),
        (lambda t, rows: t.step(t.read(rows)[1].mean(), 0), "made from what `read` gave"),
    ],
)
def test_the_tuner_keeps_its_budgets(misuse, cause):
    with pytest.raises(ValueError, match=cause):
        misuse(Tuner(Workshop(steps=2).remote()), [[5, 6, 7, 8]])


def test_the_tuners_gradient_is_that_of_plain_backpropagation():
    workshop, rows = Workshop(), torch.tensor([[5, 6, 7, 8]])
    expected = torch.autograd.grad(
        workshop.model.forward(rows).log_softmax(2)[0, 2, 8],
        list(workshop.model.network.blocks.parameters()),
    )
    workshop.descent.step = lambda _: None  # which would clear the gradient
    tuner = Tuner(workshop.remote())
    tuner.step(tuner.read(rows)[0][0, 2, 8], 0)
    torch.testing.assert_close(
        [w.grad for w in workshop.model.network.blocks.parameters()], list(expected)
    )


@pytest.mark.parametrize("lab", CHALLENGES, ids=lambda lab: lab.number)
def test_a_classmates_figures_earn_nothing(lab):
    (task,) = (task for task in lab.exercises if task.name.endswith("_figures"))
    firsts = sorted(next(task.work_out(f"Student {letter}", None)) for letter in "ABCD")
    within = next(iter(task.tolerances.values()))
    assert torch.tensor(firsts).diff().min() > 2 * within
