"""Grades on a Dask cluster. Each submission travels with its task, and the course with the first."""

import contextlib
import itertools
import os
import socket
import time
import uuid
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any

from grader import paths, settings
from grader.classroom import fingerprints, machine
from grader.classroom.tasks import GradingOptions, Outcome, Task, TaskGrader, Ungraded
from grader.course import OWN_ASSIGNMENTS, Course
from grader.errors import CannotGrade, InputError
from grader.sandbox.host import Sandbox
from grader.sandbox.limits import Limits
from grader.submission.unpack import Files, read_files
from grader.submission.writing import write_files

# Tasks that wait at the scheduler, which is how an adaptive cluster knows to grow.
_LEAST_QUEUED = 32
_SECONDS_BETWEEN_LOOKS = 5


@dataclass(frozen=True)
class _Parcel:
    """All that a worker needs of the course."""

    run: str
    grading: GradingOptions
    course_files: Files
    scheme: str


class Cluster:
    def __init__(self, course: Course, grading: GradingOptions, address: str) -> None:
        self._address = address
        scheme = fingerprints.of_scheme(course, grading.assignment)
        self._parcel = _Parcel(uuid.uuid4().hex, grading, _course_files(course), scheme)

    def grade(self, tasks: Iterator[Task]) -> Generator[tuple[str, Outcome], None, None]:
        if (first := next(tasks, None)) is None:
            return
        tasks = itertools.chain([first], tasks)
        with self._connect() as client:
            from dask import delayed
            from distributed import TimeoutError, wait

            parcel = client.compute(delayed(self._parcel, name=f"course-{self._parcel.run}", traverse=False))
            keys: dict[Any, str] = {}
            while True:
                room = max(_LEAST_QUEUED, 2 * sum(client.nthreads().values())) - len(keys)
                for task in itertools.islice(tasks, max(room, 0)):
                    keys[client.submit(_grade, parcel, task, pure=False)] = task.key
                if not keys:
                    break
                with contextlib.suppress(TimeoutError):  # workers may have joined meanwhile
                    wait(list(keys), _SECONDS_BETWEEN_LOOKS, return_when="FIRST_COMPLETED")
                for future in [future for future in keys if future.done()]:
                    yield keys.pop(future), _outcome(future)
            client.run(_close_idle_graders, on_error="ignore")

    def _connect(self) -> Any:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask: install the grader with its extra, [dask].") from None
        try:
            return Client(self._address, set_as_default=True)
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {self._address}: {error}") from error


def _outcome(future: Any) -> Outcome:
    try:
        outcome: Outcome = future.result()
    except CannotGrade:
        raise
    except Exception as error:  # such as several workers dying over one submission
        return Ungraded("grader error", f"The cluster could not grade it ({type(error).__name__}).")
    return outcome


def _course_files(course: Course) -> Files:
    own = {name: read_files(course.folder / OWN_ASSIGNMENTS / name) for name in course.own_names}
    files = {f"{OWN_ASSIGNMENTS}/{name}/{path}": text for name in own for path, text in own[name].items()}
    if (course.folder / settings.FILE).exists():
        files[settings.FILE] = (course.folder / settings.FILE).read_bytes()
    return files


# The rest runs on the workers.


class _RemoteGrader:
    """A grader with its own sandbox and its own copy of the course."""

    def __init__(self, parcel: _Parcel) -> None:
        self.run = parcel.run
        with contextlib.ExitStack() as stack:
            sandbox = stack.enter_context(Sandbox())
            course = Course(sandbox.new_folder())
            write_files(parcel.course_files, course.folder)
            if fingerprints.of_scheme(course, parcel.grading.assignment) != parcel.scheme:
                raise CannotGrade(f"The worker on {socket.gethostname()} has another version of the grader.")
            self.rubric = course.rubric(parcel.grading.assignment)
            self.grader = stack.enter_context(contextlib.closing(TaskGrader(sandbox, course, parcel.grading)))
            self.close = stack.pop_all().close


_idle: list[_RemoteGrader] = []


def _grade(parcel: _Parcel, task: Task) -> Outcome:
    remote = _take_remote_grader(parcel)
    trains = parcel.grading.trains(remote.rubric)
    try:
        with _turn_to_train(remote.rubric.training_limits) if trains else contextlib.nullcontext():
            return remote.grader.grade(task)
    finally:
        _idle.append(remote)


def _take_remote_grader(parcel: _Parcel) -> _RemoteGrader:
    with contextlib.suppress(IndexError):
        while (remote := _idle.pop()).run != parcel.run:
            remote.close()
        return remote
    return _RemoteGrader(parcel)


def _close_idle_graders() -> None:
    with contextlib.suppress(IndexError):
        while True:
            _idle.pop().close()


@contextlib.contextmanager
def _turn_to_train(limits: Limits) -> Iterator[None]:
    """However many workers and threads share a machine, only as many train as it has room for.

    A place is named after its first core, so that Slurm jobs with cores of their own do not compete.
    """
    from filelock import FileLock, Timeout

    folder = paths.cache_folder() / "places"
    os.makedirs(folder, exist_ok=True)
    places = machine.cores()[:: limits.threads][: machine.room_for(limits)]
    while True:
        for core in places:
            try:
                held = FileLock(folder / f"{socket.gethostname()}-{core}").acquire(blocking=False)
            except Timeout:
                continue
            with held:
                yield
            return
        time.sleep(0.2)
