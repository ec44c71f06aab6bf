"""A notebook in its kernel, as a challenge's tasks call on it."""

from collections.abc import Mapping
from typing import Any

from derail.challenges.calling import Entrant, Invocation, Reply, Send
from derail.challenges.tasks import Task
from derail.exercises import CheckResult
from derail.grading.running.kernel import Kernel, Stopped

TIME_LIMITS = 4  # for all the calls of one task. They only stop code that would never end.


class InKernel:
    def __init__(self, kernel: Kernel, typed: Mapping[str, Any], key: str) -> None:
        self.kernel, self.key, self.entrant = kernel, key, Entrant(self._perform, typed)
        self.seconds_left, self.stop = 0.0, ""

    def mark(self, task: Task) -> CheckResult:
        self.seconds_left, self.stop = TIME_LIMITS * self.kernel.limits.seconds, ""
        return task.mark(self.entrant, self.key)

    def _perform(self, invocation: Invocation, send: Send) -> Reply:
        """Once a task has been stopped, its other calls fail at once."""
        limit = self.kernel.limits.seconds
        if self.seconds_left <= 0 and not self.stop:
            self.stop = f"its calls ran for more than {TIME_LIMITS * limit:g} seconds of CPU time"
        if not self.stop:
            try:
                reply = self.kernel.perform(invocation, send, max(self.seconds_left, limit))
            except Stopped as error:
                self.stop = str(error)
            else:
                self.seconds_left -= self.kernel.spent
                return reply
        return {"error": f"{invocation.name} was stopped: {self.stop}."}
