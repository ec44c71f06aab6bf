"""What runs inside a student's kernel. It answers each request from the grader with a line of JSON."""

import _thread
import base64
import gc
import json
import os
import pickle
import signal
import sys
import sysconfig
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module, invalidate_caches
from pathlib import Path
from threading import Event, Thread
from typing import Any

from derail.grading.running.confinement import confine

Reply = dict[str, Any]


class Shell:
    """IPython with no screen. Each public method is a request that the grader can make."""

    def __init__(self, folder: Path, send: Callable[[str], Reply]) -> None:
        os.chdir(folder)
        os.environ["DERAIL_LOG"] = str(folder / "predictions.jsonl")
        os.environ |= dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP"), str(folder))
        os.environ["IPYTHONDIR"] = str(folder / ".ipython")
        gc.disable()  # imports make little garbage, and looking for it takes a fifth of their time
        from IPython.core.interactiveshell import InteractiveShell
        from traitlets.config import Config

        from derail.challenges.calling import perform
        from derail.course.checking import attempt

        import_module("derail.course.syllabus")  # before a student's file can hide what it needs
        gc.freeze()
        gc.enable()
        self._attempt, self._perform, self._send = attempt, perform, send
        ipython: Any = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
        ipython.showtraceback = lambda *_, **__: None
        ipython.user_ns.update(exit=sys.exit, quit=sys.exit)
        self._ipython = ipython
        # As in Jupyter, a student's modules come after Python's own and before installed ones.
        installed = sysconfig.get_path("purelib")
        sys.path.insert(sys.path.index(installed) if installed in sys.path else -1, str(folder))

    def write(self, files: dict[str, bytes]) -> Reply:
        for name, content in files.items():
            with suppress(OSError, ValueError):  # a name that this system refuses: the import fails
                if Path(name).resolve().is_relative_to(Path.cwd().resolve()):
                    Path(name).parent.mkdir(parents=True, exist_ok=True)
                    Path(name).write_bytes(content)
        return {}

    def run(self, statement: str, seconds: float) -> Reply:
        def job() -> Reply:
            invalidate_caches()  # the last statement may have written a module
            result = self._ipython.run_cell(statement, silent=True)
            error = result.error_before_exec or result.error_in_exec
            return {"error": f"{type(error).__name__}: {error}"[:200]} if error else {}

        return interrupt_after(seconds, job)

    def attempt(self, name: str, cases: list[Any]) -> Reply:
        return {"attempts": self._attempt(self._ipython.user_ns.get(name), cases)}

    def perform(self, invocation: Any) -> Reply:
        return self._perform(self._ipython.user_ns, invocation, self._send)

    def trace(self, name: str, cases: list[Any], seconds: float) -> Reply:
        """The functions that this one calls, each by its file's name and its own."""
        called = set()
        sys.settrace(lambda frame, *_: called.add(frame.f_code))
        interrupt_after(seconds, lambda: self.attempt(name, cases))
        sys.settrace(None)
        return {"called": [[Path(code.co_filename).name, code.co_name] for code in called]}


def interrupt_after(seconds: float, job: Callable[[], Reply]) -> Reply:
    """Press the stop button after so much CPU time. That is cheaper than starting a new kernel."""
    deadline, done, late = time.process_time() + seconds, Event(), Event()

    def watch() -> None:
        while not done.wait(0.05):
            if time.process_time() > deadline:
                late.set()
                _thread.interrupt_main()
                return

    watcher, reply = Thread(target=watch), {}
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        watcher.start()
        reply = job()
        done.set()
        watcher.join()
    done.set()
    return {"interrupted": True} if late.is_set() else reply


def answer_requests(folder: Path) -> None:
    # Keep the pipes for the grader. The student's code reads nothing, and prints to nowhere.
    requests, replies = os.fdopen(os.dup(0), "rb", 1 << 20), os.fdopen(os.dup(1), "wb")
    for stream in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)

    def send(request: str) -> Reply:
        """While it works on a challenge, the student's function can ask the grader's model."""
        replies.write(b"?" + request.encode() + b"\n")
        replies.flush()
        return pickle.loads(base64.b64decode(requests.readline()))

    shell, own_id = Shell(folder, send), os.getpid()
    for line in requests:
        method, arguments = pickle.loads(base64.b64decode(line))
        reply = getattr(shell, method)(*arguments)
        if os.getpid() != own_id:  # the student's code has forked, and only one may answer
            os._exit(0)
        replies.write(json.dumps(reply).encode() + b"\n")
        replies.flush()


if __name__ == "__main__":
    if sys.argv[1] != "unconfined":
        confine(Path(sys.argv[2]))
    answer_requests(Path(sys.argv[2]))
