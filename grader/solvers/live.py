"""Asks code that runs in a worker, and starts a new worker whenever the last one is lost."""

import marshal
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from grader.errors import GraderError
from grader.sandbox import wire
from grader.sandbox.host import Sandbox
from grader.sandbox.worker import Job, Stopped, Worker
from grader.solvers import faults, probes
from grader.solvers.base import Solver
from grader.verdicts import Failed, NotRun, Pending

_MAX_NOTICES = 20
_REMEMBERED_BYTES = 1 << 20


@dataclass
class Observations:
    """What a submission's workers were seen to do, besides answering."""

    libraries: list[str] = field(default_factory=list)  # forbidden ones that it computed with
    alerts: list[str] = field(default_factory=list)
    actions: list[str] = field(default_factory=list)  # lines outside functions that train, plot or print
    skipped: list[str] = field(default_factory=list)  # lines outside functions that failed or did not end
    output: str = ""

    def note(self, kind: str, text: str) -> None:
        lists = {"library": self.libraries, "alert": self.alerts, "action": self.actions}
        kept = self.skipped if kind == "skipped" else lists.get(kind, [])
        if text not in kept and len(kept) < _MAX_NOTICES:
            kept.append(text)


@cache
def _compiled(module_name: str) -> np.ndarray:
    spec: Any = sys.modules[module_name].__spec__
    return np.frombuffer(marshal.dumps(spec.loader.get_code(spec.name)), np.uint8)


def define_probes(worker: Worker, module_name: str, cut_off: dict[str, int]) -> None:
    reply = worker.request(
        wire.encode({"define": module_name, "code": _compiled(module_name), "cut_off": cut_off})
    )
    if "error" in reply:
        raise faults.from_error(reply["error"], {})


class LiveSolver(Solver):
    def __init__(self, sandbox: Sandbox, job: Job, observations: Observations | None = None) -> None:
        self.observations = observations or Observations()
        self._sandbox, self._job = sandbox, job
        self._worker: Worker | None = None
        self._defined: set[str] = set()
        self._answers: dict[bytes, dict[str, Any]] = {}
        self._too_costly: dict[tuple[Any, ...], Failed] = {}
        self._known_loops: set[tuple[str, str]] = set()
        self._cut_off: dict[str, int] = {}
        self._running_top_level: list[str] = []

    def answer(self, probe: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        name = (probe.__module__, probe.__name__)
        message = wire.encode({"probe": name, "arguments": arguments, "keywords": keywords})
        if (reply := self._answers.get(message)) is None:
            # The same function, called the same way, is not waited for twice.
            manner = (name, *(item for item in arguments if isinstance(item, str)), *keywords)
            if manner in self._too_costly:
                raise replace(self._too_costly[manner])
            try:
                reply = self._request(probe.__module__, message)
            except Stopped as stopped:
                failure = faults.from_stop(stopped, self._job.files)
                if stopped.breach:
                    self._too_costly[manner] = failure
                raise replace(failure) from None
            if self._worker and len(message) + self._worker.reply_size < _REMEMBERED_BYTES:
                self._answers[message] = reply
        if "error" in reply:
            raise faults.from_error(reply["error"], self._job.files)
        return reply.get("value")

    def close(self) -> None:
        if self._worker:
            self.observations.output = self.observations.output or self._worker.finish()
            self._worker.close()
        self._worker = None
        self._defined.clear()

    def _request(self, probe_module: str, message: bytes) -> dict[str, Any]:
        while True:
            if self._worker is None:
                self._worker = Worker(self._sandbox, self._job, self._note)
                self._worker.known_loops = self._known_loops
                self._running_top_level.clear()
            try:
                if probe_module not in self._defined:
                    define_probes(self._worker, probe_module, self._cut_off)
                    self._defined.add(probe_module)
                return self._worker.request(message)
            except GraderError:
                self.close()
                raise
            except Stopped as stopped:
                self.close()
                if stopped.breach == "time":
                    self._known_loops.update(
                        (file, name) for file, _, name in stopped.stack if name != "<module>"
                    )
                if not self._pass_over_top_level(stopped):
                    raise

    def _pass_over_top_level(self, stopped: Stopped) -> bool:
        """If a line outside any function ended the worker, the next one goes without it."""
        if not self._running_top_level or len(self.observations.skipped) >= _MAX_NOTICES:
            return False
        file, _, line = self._running_top_level[-1].rpartition(":")
        if (
            not line.isdecimal()
            or int(line) >= self._cut_off.get(file, sys.maxsize)
            or len(self._cut_off) > 4
        ):
            return False
        self._cut_off[file] = int(line)
        self._known_loops.clear()  # a training run is long, which does not make `train` a loop
        self.observations.note("skipped", f"{file}, line {line} (it {stopped.what})")
        return True

    def _note(self, kind: str, text: str) -> None:
        self.observations.note(kind, text)
        if kind == "top level":
            self._running_top_level[:] = (
                [*self._running_top_level[-9:], text] if text else self._running_top_level[:-1]
            )


class ReferenceSolver(LiveSolver):
    """The reference, whose faults are never the student's and whose source no report may show."""

    def __init__(self, sandbox: Sandbox, job: Job, observations: Observations | None = None) -> None:
        super().__init__(sandbox, job, observations)
        self.faults: list[str] = []  # of this grading, for `verify` alone to show

    def forget(self) -> None:
        """Drop what one grading has left, since this solver outlives it."""
        self._answers.clear()
        self.faults.clear()

    def answer(self, probe: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        try:
            return super().answer(probe, arguments, keywords)
        except (Failed, NotRun) as fault:
            name = arguments[0] if probe is probes.call else probe.__name__
            why = f"{fault.message}\n{fault.where or ''}" if isinstance(fault, Failed) else str(fault)
            self.faults.append(f"The reference gave no answer to {name}. {why}".strip())
            raise GraderError(
                f"The reference solution gave no answer to {name}. `python -m grader verify` shows why."
            ) from fault


class UnaskableSolver(LiveSolver):
    """Code in another language, whose functions the grader cannot call."""

    def answer(self, probe: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        raise Pending("The code is not in Python, so a person judges this by reading it.")
