"""Enforces a worker's limits from outside."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from grader.sandbox import machine
from grader.sandbox.launchers import kill_tree
from grader.sandbox.limits import MB, Limits

if TYPE_CHECKING:
    import psutil

Breach = Literal["time", "memory", "disk", "processes", "starved"]

_TICK = 0.1
# Only a machine that gives the worker almost no CPU gets this far, so it is not the student's fault.
_WALL_CLOCK_FACTOR, _WALL_CLOCK_GRACE = 10, 60
_MAX_FILES = 20_000
# For all of a worker's imports. It has only the worker's word for them, so there must be an end.
_IMPORT_SECONDS = 60.0


@dataclass
class Timer:
    """One request's time: the CPU time of all its processes, plus the time in which they all slept.

    Time spent waiting for a CPU or importing a library is not counted, so that a loaded or slow machine
    gives the same verdicts.
    """

    started: float = field(default_factory=time.monotonic)
    seconds: float = 0.0
    is_importing: bool = False


class Watchdog:
    """A thread that looks at the worker's process tree ten times a second, and kills it on a breach.

    `overdue` is asked whether a request that has used so many seconds is to be stopped.
    """

    def __init__(
        self, pid: int, scratch: Path, limits: Limits, overdue: Callable[[float], bool], is_confined: bool
    ) -> None:
        self.breach: Breach | None = None
        self.timer: Timer | None = None
        self.saw_full_disk = False
        self.looks_between_requests = True
        self._pid, self._scratch, self._limits, self._overdue = pid, scratch, limits, overdue
        self._is_confined = is_confined
        self._import_seconds_left = _IMPORT_SECONDS
        self._last_look: tuple[Timer | None, float, float] = (None, 0.0, 0.0)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _watch(self) -> None:
        ticks = 0
        while not self._stopping.wait(_TICK):
            ticks += 1
            timer = self.timer
            # Most requests take under a millisecond, and looking costs more than that.
            is_a_long_request = timer and time.monotonic() - timer.started > _TICK / 2
            if is_a_long_request or (self.looks_between_requests and ticks % 5 == 0):
                alive, self.breach = self._look(timer)
                if self.breach or not alive:
                    # A dead worker's children may hold its pipe open, and the grader is reading that.
                    kill_tree(self._pid, self._is_confined)
                    return

    def _look(self, timer: Timer | None) -> tuple[bool, Breach | None]:
        import psutil

        tree = _tree(self._pid)
        if len(tree) > self._limits.processes:
            return True, "processes"
        alive, awake, cpu, memory = False, False, 0.0, 0
        for process in tree:
            with contextlib.suppress(psutil.Error), process.oneshot():
                alive |= process.pid == self._pid and process.status() != psutil.STATUS_ZOMBIE
                awake = awake or _wants_to_run(process)
                cpu += sum(process.cpu_times()[:4])
                memory += process.memory_info().rss
        if memory > self._limits.memory and _memory_counted_once(tree, memory) > self._limits.memory:
            return alive, "memory"
        if disk_exceeds(self._scratch, self._limits.disk):
            return alive, "disk"
        self.saw_full_disk |= machine.free_space(self._scratch) < machine.FULL_DISK
        return alive, self._charge(timer, cpu, awake) if timer and alive else None

    def _charge(self, timer: Timer, cpu: float, awake: bool) -> Breach | None:
        now = time.monotonic()
        last_timer, last_time, last_cpu = self._last_look
        self._last_look = (timer, now, cpu)
        if timer is last_timer:
            worked = max(cpu - last_cpu, 0.0) / self._limits.threads
            # Capped, because a laptop's lid may have been closed since the last look.
            used = worked if awake or worked else min(now - last_time, 2 * _TICK)
            if timer.is_importing and self._import_seconds_left > 0:
                self._import_seconds_left -= used
            else:
                timer.seconds += used
        if self._overdue(timer.seconds):
            is_unfair = self._limits.threads > 1 and machine.has_contended_threads(self._pid)
            return "starved" if is_unfair else "time"
        backstop = self._limits.seconds * _WALL_CLOCK_FACTOR + _WALL_CLOCK_GRACE
        return "starved" if now - timer.started > backstop else None


def _tree(pid: int) -> list["psutil.Process"]:
    import psutil

    members = []
    if sys.platform == "win32":
        with contextlib.suppress(psutil.Error):
            members = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    else:
        for candidate in psutil.pids():
            with contextlib.suppress(OSError, psutil.Error):
                if os.getpgid(candidate) == pid:
                    members.append(psutil.Process(candidate))
    return members


def _wants_to_run(process: "psutil.Process") -> bool:
    """Whether any of its threads is awake. A process's own status is only that of its first thread."""
    import psutil

    others = [thread.id for thread in process.threads()] if sys.platform == "linux" else []
    for id in dict.fromkeys((process.pid, *others)):
        with contextlib.suppress(psutil.Error):
            if psutil.Process(id).status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
                return True
    return False


def _memory_counted_once(tree: list["psutil.Process"], resident: int) -> int:
    """Return the tree's memory, with the pages that forked children share counted once. This is slow."""
    import psutil

    if len(tree) == 1 or sys.platform != "linux":
        return resident
    try:
        return sum(process.memory_full_info().pss for process in tree)
    except psutil.NoSuchProcess:
        return 0
    except psutil.AccessDenied:
        return resident


def disk_exceeds(folder: Path, limit: int) -> bool:
    size = count = 0
    for parent, folders, files in os.walk(folder):
        count += len(folders) + len(files)
        if count > _MAX_FILES:
            return True
        for name in files:
            with contextlib.suppress(OSError):
                size += os.lstat(os.path.join(parent, name)).st_size
    return size >= limit


def describe(breach: Breach, limits: Limits) -> str:
    return {
        "time": f"did not finish within {limits.seconds:g} s",
        "memory": f"used more than {limits.memory // MB:,} MB of memory",
        "disk": f"wrote more than {limits.disk // MB:,} MB, or {_MAX_FILES:,} files, to disk",
        "processes": f"started more than {limits.processes} processes",
        "starved": "got too little CPU time from this machine",
    }[breach]
