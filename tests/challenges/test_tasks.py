"""The three kinds of task, on made-up ones."""

import pytest
import torch

from derail.challenges.calling import Service, in_this_process
from derail.challenges.services import Allowance
from derail.challenges.tasks import (
    PRACTICE,
    Build,
    Contest,
    OwnCase,
    Scored,
    require,
    rng_for,
    score_of,
    scored_or_failed,
)


def doubles(entrant, _):
    """It doubles."""
    require(entrant.call("f", 2) == 4, "Not for 2.")


def keeps_sign(entrant, _):
    """It keeps the sign."""
    require(entrant.call("f", -1) < 0, "Not for -1.")


def stub(_):
    raise NotImplementedError


@pytest.mark.parametrize(
    ("function", "status", "points"),
    [
        (lambda x: torch.tensor(2 * x), "right", 6),
        (lambda x: x * x, "partly right", 3),
        (lambda x: 4 / (x + 1) * 3, "partly right", 3),  # which crashes for -1
        (lambda x: object(), "wrong", 0),
        (stub, "not attempted", 0),
        (None, "not attempted", 0),
    ],
)
def test_a_build_earns_points_for_each_property_that_holds(function, status, points):
    verdict = Build("f", 6, (doubles, keeps_sign)).mark(in_this_process({"f": function}), "k")
    assert (verdict.status, verdict.of(6)) == (status, points)


def test_a_crash_names_the_students_own_line():
    def f(x):
        return [][x]

    verdict = Build("f", 6, (doubles,)).mark(in_this_process({"f": f}), "k")
    assert verdict.detail.endswith("IndexError: list index out of range, at `return [][x]`")


def test_a_name_may_be_typed_in_any_way():
    names = ["José Núñez", " jose  NUNEZ", "JoseNunez", "Jose\u0301 Nun\u0303ez"]
    assert len({rng_for(name).random() for name in names}) == 1
    others = ["José Núñez", "Núñez José", "王芳", "李娜", "Иван"]
    assert len({rng_for(name).random() for name in others}) == 5
    with pytest.raises(ValueError, match="your own name"):
        rng_for("Your Name")


OWN = OwnCase("mine", 9, {"a": 0.1, "b": 1, "c": None}, lambda *_: iter([5, 20, ["Top-k"]]))


@pytest.mark.parametrize(
    ("figures", "points"),
    [
        ({"a": 5.05, "b": 19, "c": ("top k",)}, 9),
        ({"a": 5, "b": 18, "c": []}, 3),
        ({"a": 5, "b": float("nan"), "c": "Top-k"}, 3),
        ({"a": 5.2, "b": 20, "c": ["Top-k"]}, 0),
        ({"a": 10**400}, 0),
        ([5, 20], 0),
    ],
)
def test_figures_count_within_their_tolerance_if_the_first_does(figures, points):
    assert OWN.mark(in_this_process({"NAME": "A B", "mine": figures}), "k").of(9) == points


@pytest.mark.parametrize(
    ("name", "b", "status"), [("A B", 0, "held"), ("A B", None, "wrong"), ("example", 20, "right")]
)
def test_practice_judges_only_the_examples_figures(name, b, status):
    names = {"NAME": name, "mine": {"a": 5, "b": b, "c": ["Top-k"]}}
    assert OWN.mark(in_this_process(names), PRACTICE).status == status


class Meter(Service):
    offered = ("use",)

    def __init__(self):
        self.allowance, self.secret = Allowance(2, "uses"), 7

    def use(self):
        self.allowance.spend(1)


def play(entrant, _):
    def case(number):
        yield Scored(entrant.call("f", Meter(), number), "")

    return [scored for number in (1, 2, 3) for scored in scored_or_failed(case(number))]


CONTEST = Contest("f", 40, "things", {"default": 10, "baseline": 30, "strong": 40}, play)


@pytest.mark.parametrize(
    ("score", "points"), [(-5, 0), (10, 0), (20, 14.8), (30, 30), (35, 34.8), (99, 40)]
)
def test_points_follow_the_rungs(score, points):
    assert CONTEST.mark(in_this_process({"f": lambda *_: score}), "k").of(40) == points


def test_a_spent_budget_costs_only_its_own_case():
    def greedy(meter, uses):
        for _ in range(uses):
            meter.use()
        return 45

    verdict = CONTEST.mark(in_this_process({"f": greedy}), "k")
    assert verdict.score[0] == 30
    assert "1 of 3 cases failed" in verdict.detail and "budget of 2 uses is spent" in verdict.detail


@pytest.mark.parametrize(
    "request_", ['["secret", [], {}]', '["use", [1], {}]', "[", "[" * 10**5], ids=len
)
def test_a_service_answers_only_what_it_offers(request_):
    assert list(Meter().answer(request_)) == ["error"]


def test_an_interval_goes_below_zero_only_if_a_score_does():
    assert score_of([Scored(score, "") for score in (0, 0, 0, 100)]).low == 0
    assert score_of([Scored(score, "") for score in (-300, 0, 0, 100)]).low < -50
