"""Using the cores that other programs leave free.

torch's threads wait for one another by spinning. If two notebooks each run a thread on every core,
each thread mostly spins for one that is not running, and both take many times as long. How they
wait is fixed once torch is imported, but their number can change at any time.
"""

import os
import threading
import time
from collections.abc import Callable, Mapping
from functools import cache
from typing import TypeVar

import psutil
import torch

from derail.progress import progress

K = TypeVar("K")
T = TypeVar("T")
R = TypeVar("R")
SETTINGS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OMP_WAIT_POLICY")  # with these, a user decides
LOOK_SECONDS = 0.3  # the system counts CPU time in hundredths of a second


def usable_cores() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return list(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def usual() -> list[int | None]:
    """The numbers of threads that torch chooses by itself. Any other is the user's choice."""
    return [psutil.cpu_count(logical=False), os.cpu_count(), len(usable_cores())]


def others_seconds() -> float:
    """The CPU time that other programs have had on our cores."""
    cores = usable_cores()
    times = [each for core, each in enumerate(psutil.cpu_times(percpu=True)) if core in cores]
    return sum(each.user + each.system for each in times) - time.process_time()


class Sharing:
    def __init__(self) -> None:
        self.most = self.threads = torch.get_num_threads()
        self.is_ours = not any(name in os.environ for name in SETTINGS) and self.most in usual()
        self.looked, self.others = time.monotonic(), others_seconds() if self.is_ours else 0

    def adjust(self) -> None:
        now = time.monotonic()
        if not self.is_ours or now < self.looked + LOOK_SECONDS:
            return
        if torch.get_num_threads() != self.threads:  # the user called torch.set_num_threads
            self.is_ours = False
            return
        others = others_seconds()
        taken = round((others - self.others) / (now - self.looked))
        self.looked, self.others = now, others
        threads = max(1, min(self.most, len(usable_cores()) - taken))
        if threads != self.threads:
            torch.set_num_threads(threads)
            self.threads = threads


@cache
def sharing() -> Sharing:
    return Sharing()


def share_cores() -> None:
    """A model calls this before each pass. Any other thread starts with the main one's number."""
    if threading.current_thread() is threading.main_thread():
        sharing().adjust()


def side_by_side(function: Callable[[T], R], items: Mapping[K, T], label: str) -> dict[K, R]:
    """`{name: function(item) for name, item in items.items()}`, on several cores if there are any.

    A tiny model keeps only one core busy, since Python takes most of its time.
    """
    from joblib import Parallel, cpu_count, delayed, parallel_config

    cores = min(sharing().most if sharing().is_ours else torch.get_num_threads(), cpu_count())
    on_cpu = os.environ.get("DERAIL_DEVICE", "cpu") == "cpu"
    jobs = min(len(items), cores + 1) if cores > 1 and on_cpu else 1  # three share two cores evenly
    with parallel_config("loky", inner_max_num_threads=1):
        results = Parallel(jobs, return_as="generator")(map(delayed(function), items.values()))
    return dict(zip(items, progress(results, label, len(items)), strict=True))
