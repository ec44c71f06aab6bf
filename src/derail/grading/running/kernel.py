"""A student's code in a kernel of its own: confined, and under limits of time and memory."""

import base64
import json
import os
import pickle
import site
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from tempfile import gettempdir
from threading import Event, Thread
from typing import IO, Any

import psutil

from derail.challenges.calling import Invocation, Reply, Send
from derail.course.checking import Attempt
from derail.exercises import Case

START_SECONDS = 120  # for torch or the model to load: not the student's doing
GRACE_SECONDS = 0.5  # for a statement to obey the stop button, before its kernel is killed
POLL_SECONDS = 0.1
# Code that sleeps or blocks uses no CPU time, so the clock must stop it. It may wait for so many
# time limits, and each second of CPU time earns it more: a busy machine only makes it slower.
WAITING_LIMITS, BUSIEST_MACHINE = 4, 20

# All that a kernel sees of the grader's environment: how to find Python, its packages and libraries.
PASSED_ON = (
    *("PATH", "PYTHONHOME", "PYTHONPATH", "LD_LIBRARY_PATH", "SYSTEMROOT", "WINDIR"),
    "KMP_AFFINITY",  # some systems cannot load torch without it
)
ENVIRONMENT = {
    "PYTHONUSERBASE": site.getuserbase(),
    "LANG": "C.UTF-8",
    "USERNAME": "student",
    "DERAIL_DEVICE": "cpu",
    "MPLBACKEND": "agg",
    "PYTHONIOENCODING": "utf-8",
    # Threads that wait for each other would use up CPU time.
    "OMP_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
    # No mark depends on a hub model. With no hub and an empty cache, a student's own experiment on
    # one fails at once, where a download or a long run would use up the limits.
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_CACHE": "no models",
    # Where a kernel is not confined, an installer that it starts must find no Python to change.
    "PIP_PYTHON": "no installing",
    "PIP_NO_INDEX": "1",
    "UV_PYTHON": "no installing",
    "CONDA_DRY_RUN": "1",
}


@dataclass(frozen=True)
class Limits:
    seconds: float = 15  # of CPU time, for one statement or for all the inputs of one exercise
    megabytes: int = 2000
    confined: bool = True


class Stopped(Exception):
    """The code was interrupted, or its kernel had to be killed, or died. The message says why."""


class Kernel:
    """Starts when first used. After a failure it starts again, and repeats what had worked."""

    def __init__(self, limits: Limits, files: Mapping[str, bytes], cancelled: Event) -> None:
        self.limits, self.files, self.cancelled = limits, dict(files), cancelled
        self.history: list[tuple[str, float]] = []  # what has run, and its seconds if run again
        self.stops: list[tuple[str, str]] = []  # each statement that was stopped, and why
        self.spent = 0.0  # CPU seconds in the last request
        self.half_done = False  # whether an interrupted statement may have left something behind
        self.supervisor: Any = None

    def run(self, statement: str, seconds: float) -> str:
        """Run a statement for its effects, and return the error that it raised, if any."""
        self._start()
        try:
            error = self._run(statement, seconds)
        except Stopped as stop:
            self.stops.append((statement, str(stop)))
            raise
        self.history.append((statement, max(seconds, self.limits.seconds)))
        return error

    def attempt(self, name: str, cases: Sequence[Case]) -> list[Attempt]:
        """What the function of this name returns. Inputs go in pickled; only JSON comes back."""
        if self.half_done:
            self.close()
        self._start()
        reply = self._ask("attempt", (name, cases), self.limits.seconds)
        with suppress(KeyError, TypeError, ValueError):
            if len(reply["attempts"]) == len(cases):
                return [
                    {k: v if k == "value" else str(v) for k, v in dict(a).items()}
                    for a in reply["attempts"]
                ]
        raise Stopped("its results could not be read")

    def perform(self, invocation: Invocation, send: Send, seconds: float) -> Reply:
        """Call a challenge's function. `send` answers what it asks for on the way."""
        if self.half_done:
            self.close()
        self._start()
        return dict(self._ask("perform", (invocation,), seconds, send=send))

    def trace(self, name: str, cases: Sequence[Case], seconds: float) -> list[list[str]]:
        """The functions that this one calls in so many seconds: their files' names, and theirs."""
        self._start()
        with suppress(Stopped, KeyError, TypeError):
            return list(self._ask("trace", (name, cases, seconds), self.limits.seconds)["called"])
        return []

    def close(self) -> None:
        if self.supervisor:
            with suppress(OSError):
                self.supervisor.stdin.close()  # at which it kills the kernel
            self.supervisor.wait()
        self.supervisor, self.half_done = None, False

    def _start(self) -> None:
        while not self.supervisor:
            self._launch()
            for place, (statement, seconds) in enumerate(self.history):
                try:
                    self._run(statement, seconds)
                except Stopped as stop:
                    self.stops.append((statement, str(stop)))
                    del self.history[place]
                    self.close()
                    break

    def _launch(self) -> None:
        mode = "confined" if self.limits.confined else "unconfined"
        self.supervisor = subprocess.Popen(
            [sys.executable, "-P", "-m", "derail.grading.running.supervisor", mode, gettempdir()],
            env={name: os.environ[name] for name in PASSED_ON if name in os.environ} | ENVIRONMENT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # Ctrl-C must reach only the grader, or it would pass for a fault of the student's.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self.replies: SimpleQueue[bytes] = SimpleQueue()
        Thread(target=_read_lines, args=(self.supervisor.stdout, self.replies), daemon=True).start()
        try:
            self._ask("write", (self.files,), START_SECONDS)
        except Stopped as error:  # the machine's fault, and it must not pass for a mark of 0
            raise ValueError(f"a kernel could not even start and load torch: {error}") from None

    def _run(self, statement: str, seconds: float) -> str:
        reply = self._ask("run", (statement, seconds), seconds, GRACE_SECONDS)
        if reply.get("interrupted"):
            self.half_done = True
            if self._usage()[1] > self.limits.megabytes / 2:  # the next must not get the blame
                self.close()
            raise Stopped(self._too_slow(seconds))
        return str(reply.get("error", ""))

    def _ask(
        self,
        method: str,
        arguments: object,
        seconds: float,
        grace: float = 0,
        send: Send | None = None,
    ) -> Any:
        before, waited, line, fault = self._usage()[0], 0.0, None, ""
        self._write((method, arguments))
        while line is None and not fault:
            if (line := self._poll(send)) is None:
                waited += POLL_SECONDS  # not by the clock, which runs on while grading is paused
            if self.cancelled.is_set():
                raise CancelledError
            used, megabytes = self._usage()
            self.spent = max(used - before, 0)
            if line == b"":
                fault = "the kernel died"
            elif megabytes > self.limits.megabytes:  # it may have finished, and holds too much
                fault = f"it used more than {self.limits.megabytes:,} MB of memory"
            elif line is None and self.spent > seconds + grace:
                fault = self._too_slow(seconds)
            elif waited > WAITING_LIMITS * (seconds + grace) + BUSIEST_MACHINE * self.spent:
                fault = "it slept or waited for too long"
        if line and not fault:
            with suppress(TypeError, ValueError, RecursionError):
                return dict(json.loads(line))
        self.close()
        raise Stopped(fault or "its results could not be read")

    def _write(self, message: object) -> None:
        with suppress(OSError):  # if the kernel has died, its reply will say so
            self.supervisor.stdin.write(base64.b64encode(pickle.dumps(message)) + b"\n")
            self.supervisor.stdin.flush()

    def _poll(self, send: Send | None) -> bytes | None:
        """The kernel's reply, if it comes within a moment. Its own requests are answered meanwhile."""
        end = time.monotonic() + POLL_SECONDS
        with suppress(Empty):
            while time.monotonic() < end:
                line = self.replies.get(timeout=POLL_SECONDS)
                if not (send and line.startswith(b"?")):
                    return line
                self._write(send(line[1:].decode(errors="replace")))
        return None

    def _too_slow(self, seconds: float) -> str:
        if seconds < self.limits.seconds:
            return "the time for the notebook's own experiments ran out"
        return f"it ran for more than {seconds:g} seconds of CPU time, as an endless loop would"

    def _usage(self) -> tuple[float, float]:
        """CPU seconds and megabytes, of the kernel and all that it has started."""
        seconds = megabytes = 0.0
        with suppress(psutil.Error):
            for process in psutil.Process(self.supervisor.pid).children(recursive=True):
                with suppress(psutil.Error):
                    seconds += sum(process.cpu_times()[:4])  # its own, and its finished children's
                    megabytes += process.memory_info().rss / 1e6
        return seconds, megabytes


def _read_lines(pipe: IO[bytes], lines: SimpleQueue[bytes]) -> None:
    with pipe:
        for line in pipe:
            lines.put(line)
    lines.put(b"")
