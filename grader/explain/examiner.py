"""The submission in a worker of its own, where the explainer may change it."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from grader.explain.inside import probes
from grader.explain.rehearsal import Relay
from grader.sandbox.host import Sandbox
from grader.sandbox.worker import Job
from grader.solvers.live import LiveSolver, Observations

_SECONDS = 1.2  # for all searches of one grading
_SECONDS_FOR_A_REQUEST, _SECONDS_ON_THE_CLOCK = 3.0, 10.0


class Examiner:
    """Asks the submission in a new worker. Nothing that it does there is observed, or decides a score."""

    def __init__(self, sandbox: Sandbox, job: Job, observations: Observations) -> None:
        limits = replace(job.limits, seconds=_SECONDS_FOR_A_REQUEST)
        job = replace(job, limits=limits).preloading(probes.__name__)
        self._solver = LiveSolver(sandbox, job, Observations(by_keyword=observations.by_keyword))
        self._began: float | None = None
        self._deadline = time.monotonic() + _SECONDS_ON_THE_CLOCK

    def seconds_left(self) -> float:
        """Return the processor time that is left, for this process and the worker together."""
        now = time.thread_time()
        now += float(self.ask(probes.processor_time, now))
        self._began = now if self._began is None else self._began
        is_overdue = time.monotonic() > self._deadline  # the code sleeps, or its worker keeps ending
        return 0.0 if is_overdue else _SECONDS - (now - self._began)

    def close(self) -> None:
        self._solver.close()

    def ask(self, probe: Callable[..., Any], *arguments: Any) -> Any:
        return self._solver.ask(probe, *arguments)

    def changed(self) -> None:
        """Call this when the code has been edited, since its earlier answers no longer hold."""
        self._solver.forget()

    def student(self, edit: int | None = None) -> Relay:
        """The code as it is now, or with one proposed edit."""
        return Relay(lambda asked: self.ask(probes.answer, asked.plain, edit))
