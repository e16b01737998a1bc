"""Grades on this machine's cores, with a process for each job."""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from grader.classroom import machine
from grader.classroom.tasks import GradingOptions, Outcome, Task, TaskGrader, Ungraded
from grader.course import Course
from grader.errors import CannotGrade
from grader.sandbox.host import Sandbox
from grader.sandbox.launchers import ForkServer

# A forked job starts with NumPy and the rubric loaded, and with a sandbox that is already warming up.
FORKS = sys.platform == "linux"


@dataclass
class _Job:
    process: BaseProcess
    line: Connection
    sandbox: Sandbox | None
    key: str = ""  # of the submission that it is grading


class Pool:
    def __init__(self, course: Course, grading: GradingOptions, size: int, warm: list[Sandbox]) -> None:
        """The pool takes its first sandboxes out of `warm`, and closes those that it takes."""
        self._course, self._grading, self._size, self._warm = course, grading, size, warm
        self._jobs: dict[Connection, _Job] = {}
        # Where every core has a job of one thread, moving between cores would only cost time.
        is_full = size == len(machine.cores()) == os.cpu_count()
        trains = grading.trains(course.rubric(grading.assignment))
        self._free_cores = machine.cores() if FORKS and is_full and not trains else []

    def grade(self, tasks: Iterator[Task]) -> Generator[tuple[str, Outcome], None, None]:
        """Outcomes as they come. Only the submissions being graded, and the next, are in memory."""
        try:
            while len(self._jobs) < self._size and (task := next(tasks, None)):
                self._assign(self._start(), task)
            waiting = next(tasks, None)
            while busy := [line for line, job in self._jobs.items() if job.key]:
                ready = wait(busy)
                job = next(job for line, job in self._jobs.items() if line in ready)
                key, outcome = job.key, self._receive(job)
                if waiting:
                    self._assign(job if job.line in self._jobs else self._start(), waiting)
                yield key, outcome
                waiting = next(tasks, None)
        finally:
            self._stop(*self._jobs.values())

    def _start(self) -> _Job:
        ours, theirs = multiprocessing.Pipe()
        sandbox = (self._warm.pop() if self._warm else Sandbox()) if FORKS else None
        others = [*self._warm, *(job.sandbox for job in self._jobs.values())] if FORKS else []
        course = self._course if FORKS else Course(self._course.folder)
        context: Any = multiprocessing.get_context("fork" if FORKS else "spawn")
        core = self._free_cores.pop() if self._free_cores else None
        process = context.Process(target=_serve, args=(theirs, course, self._grading, sandbox, others))
        process.start()
        theirs.close()
        if core is not None and sandbox and isinstance(sandbox.launcher, ForkServer):
            with contextlib.suppress(OSError):  # receiving finds out that the job has gone
                os.sched_setaffinity(process.pid, {core})
                sandbox.launcher.keep_to(core)
        job = self._jobs[ours] = _Job(process, ours, sandbox)
        return job

    def _assign(self, job: _Job, task: Task) -> None:
        job.key = task.key
        with contextlib.suppress(OSError):  # receiving finds out that the job has gone
            job.line.send(task)

    def _receive(self, job: _Job) -> Outcome:
        job.key = ""
        try:
            answer: Outcome | CannotGrade = job.line.recv()
        except (EOFError, OSError):
            self._stop(job)
            return Ungraded("grader error", "The process that was grading it ended; memory may be short.")
        if isinstance(answer, CannotGrade):
            raise answer
        return answer

    def _stop(self, *jobs: _Job) -> None:
        for job in jobs:
            job.process.terminate()
        for job in jobs:
            job.process.join()
            job.line.close()
            if job.sandbox:
                job.sandbox.close()
            del self._jobs[job.line]


def _serve(
    line: Connection, course: Course, grading: GradingOptions, sandbox: Sandbox | None, others: list[Sandbox]
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the command, which then stops its jobs
    threading.Thread(target=_end_with_parent, daemon=True).start()
    for other in others:
        other.launcher.close()  # only this copy of its line, which would keep its workers alive
    with contextlib.ExitStack() as stack, contextlib.suppress(EOFError, ConnectionError):
        if sandbox is None:
            signal.signal(signal.SIGTERM, lambda *_: sys.exit())
            sandbox = stack.enter_context(Sandbox())
        grader = TaskGrader(sandbox, course, grading)
        while True:
            try:
                line.send(grader.grade(line.recv()))
            except CannotGrade as refusal:
                line.send(refusal)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
