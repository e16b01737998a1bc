"""Asks code that runs in a worker, and starts a new worker whenever the last one is lost."""

import marshal
import re
import sys
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from types import FunctionType
from typing import Any, TypeVar

import numpy as np

from grader import kit
from grader.errors import GraderError
from grader.sandbox import wire
from grader.sandbox.host import Sandbox
from grader.sandbox.inside import CELLS_SUFFIX, IPYTHON_CALL
from grader.sandbox.limits import CALL_LIMITS
from grader.sandbox.worker import Job, Killed, Stopped, Worker
from grader.solvers import faults, probes
from grader.solvers.base import Solver
from grader.verdicts import Failed, NotRun, Pending

_MAX_NOTICES, _MAX_RESTARTS = 20, 8
_REMEMBERED_BYTES = 1 << 20
# For running a notebook, as multiples of a call's limit. They end a statement that cannot be interrupted.
_NOTEBOOK_TIME, _STATEMENT_TIME = 5, 0.5
_KIT = "grader.authoring.probing"
FULL_DISK = "This machine's disk is full."

T = TypeVar("T")


@dataclass
class Observations:
    """What a submission's workers were seen to do, besides answering."""

    libraries: list[str] = field(default_factory=list)  # forbidden ones that it computed with
    alerts: list[str] = field(default_factory=list)
    actions: list[str] = field(default_factory=list)  # lines outside functions that train, plot or print
    skipped: list[str] = field(default_factory=list)  # lines outside functions that failed or did not end
    withheld: list[str] = field(default_factory=list)  # libraries whose calls did nothing
    large_files: list[str] = field(default_factory=list)  # that were handed in, and read
    added_parameters: list[str] = field(default_factory=list)  # beyond those of the contracts
    # Functions whose parameters stand in another order, with the contract's names for them.
    by_keyword: dict[str, list[str]] = field(default_factory=dict)
    output: str = ""

    def note(self, kind: str, text: str) -> None:
        kept = {
            "library": self.libraries,
            "alert": self.alerts,
            "action": self.actions,
            "skipped": self.skipped,
            "withheld": self.withheld,
            "large file": self.large_files,
            "added parameter": self.added_parameters,
        }.get(kind, [])
        if text not in kept and len(kept) < _MAX_NOTICES:
            kept.append(text)


@cache
def _compiled(module_name: str) -> dict[str, np.ndarray]:
    """Return the code of a probe's module, after that of the grader's modules which it imports."""
    spec: Any = sys.modules[module_name].__spec__
    code, modules = spec.loader.get_code(spec.name), dict[str, np.ndarray]()
    for name in code.co_names:
        is_ours = module_name.startswith("grader.") and name.startswith("grader.")
        if name == _KIT or (is_ours and not name.startswith("grader.sandbox.")):  # a worker has the sandbox
            modules |= _compiled(name)
    return modules | {module_name: np.frombuffer(marshal.dumps(code), np.uint8)}


def define_probes(worker: Worker, module_name: str) -> None:
    reply = worker.request(wire.encode({"define": _compiled(module_name)}))
    if "error" in reply:
        raise faults.from_error(reply["error"], {})


def with_ipython(job: Job) -> Job:
    """Return the job with IPython loaded beforehand, if a notebook or an exported script needs it."""
    notebooks = [] if job.shortcut else list(job.notebooks.values())
    scripts = [name for name in job.files if name.endswith(".py")]
    if not (notebooks or job.mentions(re.escape(IPYTHON_CALL), scripts)):
        return job
    return job.preloading("grader.sandbox.inside.shell").ready_to_plot(notebooks)


def run_notebooks(worker: Worker, job: Job) -> None:
    """Run the notebooks with IPython, for their definitions. A cell's error costs only its names."""
    for file in dict.fromkeys(job.notebooks.values()):
        reply = worker.request(wire.encode({"notebook": file}), _NOTEBOOK_TIME * CALL_LIMITS.seconds)
        if "error" in reply:
            raise GraderError(f"IPython could not run the notebook: {str(reply['error'])[:200]}")


def again_if_killed(attempt: Callable[[], T]) -> T:
    """Repeat an attempt that was killed. One kill may be the machine's doing, but two are the code's."""
    try:
        return attempt()
    except Killed as first:
        try:
            return attempt()
        except Killed:
            raise Stopped("crashed: it had its own process killed (signal 9)") from None
        except Stopped:
            raise first from None


class LiveSolver(Solver):
    def __init__(self, sandbox: Sandbox, job: Job, observations: Observations | None = None) -> None:
        self.observations = observations or Observations()
        self._sandbox, self._job = sandbox, job
        self._worker: Worker | None = None
        self._needed: dict[str, None] = {}  # the modules of its probes
        self._defined: set[str] = set()
        self._answers: dict[bytes, dict[str, Any]] = {}
        self._too_costly: dict[tuple[Any, ...], Failed] = {}
        self._known_loops: set[tuple[str, str]] = set()
        self._is_running_notebooks = False
        self._running_top_level: deque[str] = deque(maxlen=10)  # one may import a file that has others
        self._restarts = 0  # to go without a line outside any function
        self._unrunnable: Pending | None = None
        self._last_error: Any = {}

    def answer(self, probe: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        self._needed[probe.__module__] = None
        name = (probe.__module__, probe.__name__)
        request = {"probe": name, "arguments": arguments, "keywords": keywords}
        message = wire.encode({**request, "by keyword": self.observations.by_keyword}, modules=self._needed)
        if (reply := self._answers.get(message)) is None:
            # The same function, called the same way, is not waited for twice.
            manner = (name, *(item for item in arguments if isinstance(item, str | FunctionType)), *keywords)
            if manner in self._too_costly:
                raise replace(self._too_costly[manner])
            try:
                reply = again_if_killed(lambda: self._request(message))
            except Stopped as stopped:
                failure = faults.from_stop(stopped, self._job.files)
                if stopped.breach:
                    self._too_costly[manner] = failure
                raise replace(failure) from None
            if self._worker and len(message) + self._worker.reply_size < _REMEMBERED_BYTES:
                self._answers[message] = reply
        if "error" in reply:
            self._last_error = reply["error"]
            raise faults.from_error(reply["error"], self._job.files)
        return reply.get("value")

    def forget(self) -> None:
        self._answers.clear()

    def close(self) -> None:
        if self._worker:
            self.observations.output = self.observations.output or self._worker.finish()
            self._worker.close()
        self._worker = None
        self._defined.clear()

    def _request(self, message: bytes) -> dict[str, Any]:
        while not self._unrunnable:
            try:
                worker = self._worker or self._start_worker()
                for module in (module for module in self._needed if module not in self._defined):
                    define_probes(worker, module)
                    self._defined.add(module)
                reply = worker.request(message)
                if "error" in reply and worker.met_a_full_disk(faults.is_out_of_space(reply["error"])):
                    raise GraderError(FULL_DISK)
                return reply
            except GraderError:
                self.close()
                raise
            except Stopped as stopped:
                disk_was_full = self._worker and self._worker.met_a_full_disk()
                self.close()
                if disk_was_full:
                    raise GraderError(FULL_DISK) from None
                if stopped.breach == "time":
                    self._known_loops.update(
                        (file, name) for file, _, name in stopped.stack if name != "<module>"
                    )
                if self._pass_over_top_level(stopped):
                    continue
                if not self._is_running_notebooks:
                    raise
                self._unrunnable = Pending(
                    f"The notebook could not be run to its end: it {stopped.what}. A person must judge it."
                )
        raise self._unrunnable

    def _start_worker(self) -> Worker:
        job = with_ipython(self._job).preloading(kit.__name__, probes.__name__)
        self._defined.update(job.preload)
        self._running_top_level.clear()
        worker = self._worker = Worker(self._sandbox, job, self._note)
        if job.notebooks and not job.shortcut:
            self._is_running_notebooks = True
            run_notebooks(worker, job)
            self._is_running_notebooks = False
        worker.known_loops = self._known_loops
        return worker

    def _pass_over_top_level(self, stopped: Stopped) -> bool:
        """Have the next worker skip the line outside any function that ended this one, if there is one."""
        if not self._running_top_level or self._restarts >= _MAX_RESTARTS:
            return False
        file, _, line = self._running_top_level[-1].rpartition(":")
        if not line.isdecimal() or int(line) >= self._job.cut_off.get(file, sys.maxsize):
            return False
        self._restarts += 1
        self._job = replace(self._job, cut_off={**self._job.cut_off, file: int(line)})
        self._known_loops.clear()  # a training run is long, which does not make `train` a loop
        if not file.endswith(CELLS_SUFFIX):  # experiments belong in a notebook
            self.observations.note("skipped", f"{file}, line {line} (it {stopped.what})")
            self.observations.note("action", f"{file}, line {line}")
        return True

    def _note(self, kind: str, text: str) -> None:
        self.observations.note(kind, text)
        if kind == "top level":
            self._follow_top_level(text)

    def _follow_top_level(self, place: str) -> None:
        """Note that the statement at this place has begun. Without a place, the latest one has ended."""
        if place:
            self._running_top_level.append(place)
        elif self._running_top_level:
            self._running_top_level.pop()
        if self._worker and self._is_running_notebooks:
            share = _STATEMENT_TIME if self._running_top_level else _NOTEBOOK_TIME
            self._worker.allow(share * CALL_LIMITS.seconds, _NOTEBOOK_TIME * CALL_LIMITS.seconds)


class ReferenceSolver(LiveSolver):
    """The reference, whose faults are never the student's and whose source no report may show."""

    def __init__(self, sandbox: Sandbox, job: Job, observations: Observations | None = None) -> None:
        super().__init__(sandbox, job, observations)
        self.faults: list[str] = []  # of this grading, for `verify` alone to show

    def forget(self) -> None:
        """Drop what one grading has left, since this solver outlives it."""
        super().forget()
        self.faults.clear()

    def answer(self, probe: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        self._last_error = {}
        try:
            return super().answer(probe, arguments, keywords)
        except (Failed, NotRun, Pending) as fault:
            is_ours = probe.__module__.startswith(("grader.solvers.", "grader.checks."))
            name = arguments[0] if is_ours and arguments and isinstance(arguments[0], str) else probe.__name__
            why = f"{fault.message}\n{fault.where or ''}" if isinstance(fault, Failed) else str(fault)
            why = "\n".join([why.strip(), *self._last_error.get("in probes", [])[-1:]])
            self.faults.append(f"The reference gave no answer to {name}. {why}")
            raise GraderError(
                f"The reference solution gave no answer to {name}. `python -m grader verify` shows why."
            ) from fault


class UnaskableSolver(LiveSolver):
    """Code in another language, whose functions the grader cannot call."""

    def answer(self, probe: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        raise Pending("The code is not in Python, so a person judges this by reading it.")
