import os
from types import SimpleNamespace

import pytest

from derail.model import cores


@pytest.fixture
def machine(monkeypatch):
    """Four cores, a clock and torch's number of threads, all of which the test sets."""
    machine = SimpleNamespace(now=0.0, others=0.0, threads=4)
    for name in cores.SETTINGS:
        monkeypatch.delenv(name, raising=False)
    torch = SimpleNamespace(
        get_num_threads=lambda: machine.threads,
        set_num_threads=lambda count: setattr(machine, "threads", count),
    )
    monkeypatch.setattr(cores, "torch", torch)
    monkeypatch.setattr(cores, "time", SimpleNamespace(monotonic=lambda: machine.now))
    monkeypatch.setattr(cores, "usable_cores", lambda: [0, 1, 2, 3])
    monkeypatch.setattr(cores, "usual", lambda: [4])
    monkeypatch.setattr(cores, "others_seconds", lambda: machine.others)
    return machine


def after_a_second(machine, sharing, cores_taken):
    machine.now, machine.others = machine.now + 1, machine.others + cores_taken
    sharing.adjust()
    return machine.threads


def test_threads_follow_the_cores_that_others_leave(machine):
    sharing = cores.Sharing()
    loads = (0.2, 2.1, 4, 0.9, 0, -3)
    assert [after_a_second(machine, sharing, load) for load in loads] == [4, 2, 1, 3, 4, 4]


@pytest.mark.parametrize("how", ["variable", "before", "after"])
def test_a_users_own_number_stays(machine, monkeypatch, how):
    if how == "variable":
        monkeypatch.setenv("OMP_NUM_THREADS", "4")
    machine.threads = 3 if how == "before" else 4
    sharing = cores.Sharing()
    machine.threads = chosen = 4 if how == "variable" else 3
    assert [after_a_second(machine, sharing, load) for load in (4, 0)] == [chosen, chosen]


@pytest.mark.slow
@pytest.mark.skipif(len(cores.usable_cores()) < 2, reason="there is one core")
@pytest.mark.parametrize("threads", [1, 2])
def test_work_goes_to_other_processes_only_with_cores_to_spare(monkeypatch, threads):
    monkeypatch.setattr(cores, "sharing", lambda: SimpleNamespace(most=threads, is_ours=True))
    done = cores.side_by_side(lambda n: (n * n, os.getpid()), {"c": 3, "a": 1, "b": 2}, "Squaring")
    assert [(name, square) for name, (square, _) in done.items()] == [("c", 9), ("a", 1), ("b", 4)]
    assert {pid == os.getpid() for _, pid in done.values()} == {threads == 1}
