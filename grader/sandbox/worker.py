"""The grader's handle on one worker process."""

import contextlib
import os
import re
import shutil
import signal
import stat
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from grader import paths
from grader.errors import GraderError
from grader.sandbox import machine, watchdog, wire
from grader.sandbox.confinement import policy
from grader.sandbox.host import Sandbox
from grader.sandbox.inside import ANSWERS_FILE, ANSWERS_KEPT, CELLS_SUFFIX, STACK_FILE, WORK_FOLDER, libraries
from grader.sandbox.launchers import kill_tree
from grader.sandbox.layout import lay_out
from grader.sandbox.limits import CALL_LIMITS, Limits

Frame = tuple[str, int, str]  # file, line, function

_OUTPUT_KEPT = 1 << 14
# How long a call may stay in a function that has already looped until it was stopped.
_SECONDS_IN_KNOWN_LOOP = 0.15
_LARGE_FILE = 200_000  # bytes: more than anyone types, and enough for weights or a table of answers
_DRAWS = r"plt\.|pyplot\.|pylab|%matplotlib"
_STACK_LINE = re.compile(r'^  File "(.+)", line (\d+) in (.+)', re.MULTILINE)


@dataclass(frozen=True)
class Job:
    """Everything that a worker is given."""

    files: Mapping[str, bytes]
    imports: tuple[str, ...] = ("numpy",)  # what the code may use besides the standard library
    limits: Limits = CALL_LIMITS
    preload: tuple[str, ...] = ()
    engine: str = "tfstyle"  # what `import tensorflow` gives
    seed: int = 0
    trusted: bool = False  # the reference's, which starts nothing behind our back
    data: tuple[Path, ...] = ()  # folders whose contents are in `dataset`, in the working folder
    toolchains: tuple[Path, ...] = ()  # where the compilers that it runs are installed
    notebooks: Mapping[str, str] = field(default_factory=dict)  # modules, and the cells that stand for each
    shortcut: bool = False  # whether a notebook's names are guessed at, in place of running it
    cut_off: Mapping[str, int] = field(default_factory=dict)  # files, and from where only definitions run
    forbidden: tuple[str, ...] = ()  # parts of the allowed libraries

    def mentions(self, pattern: str, within: Iterable[str] | None = None) -> bool:
        """Whether the pattern occurs in its Python code, or in those files of it."""
        names = self.files if within is None else within
        sources = (self.files.get(name, b"") for name in names if name.endswith((".py", CELLS_SUFFIX)))
        return any(re.search(pattern.encode(), text) for text in sources)

    def preloading(self, *modules: str) -> "Job":
        return replace(self, preload=(*self.preload, *modules))

    def ready_to_plot(self, running: Iterable[str]) -> "Job":
        """Return the job with pyplot loaded beforehand, if one of the files that will run draws with it."""
        return self.preloading("matplotlib.pyplot") if self.mentions(_DRAWS, running) else self


@dataclass
class Stopped(Exception):
    """The worker is gone. `what` completes "The code …"; `stack` has the student's frames, innermost last."""

    what: str
    breach: watchdog.Breach | None = None
    stack: list[Frame] = field(default_factory=list)


class Killed(GraderError):
    """Nothing shows who did it: the machine, unless the same code is killed again."""


class Worker:
    def __init__(self, sandbox: Sandbox, job: Job, on_notice: Callable[[str, str], None]) -> None:
        self.known_loops: set[tuple[str, str]] = set()
        self.seconds, self.reply_size = 0.0, 0  # of the last request
        self._allowed = job.limits.seconds  # for this request
        self._memory_kills = machine.memory_kills()
        self._sandbox, self._job, self._on_notice = sandbox, job, on_notice
        self._output = b""
        self._exit_status: int | None = None
        self._ready = False
        self._scratch = sandbox.new_folder()
        self.folder = self._scratch / WORK_FOLDER
        lay_out(self._scratch, job.files, job.data, {sandbox.root, paths.PACKAGE, *sandbox.hidden})
        self._process = sandbox.launcher.start(job.preload)
        self._reader = threading.Thread(target=self._keep_end_of_output, daemon=True)
        self._reader.start()
        self._is_confined = sandbox.confinement != "none"
        self._watchdog = watchdog.Watchdog(
            self._process.pid, self._scratch, job.limits, self._overdue, self._is_confined
        )
        self._watchdog.looks_between_requests = not job.trusted
        self._send(wire.encode(self._setup()))

    def request(self, message: bytes, seconds: float | None = None) -> dict[str, Any]:
        """Send an encoded request and wait for its reply. Raises Stopped if none will come."""
        self._send(message)
        if not self._ready:
            self._await_confinement()
        timer = self._watchdog.timer = watchdog.Timer()
        self._allowed = seconds or self._job.limits.seconds
        try:
            while "notice" in (reply := self._receive()):
                kind, text = str(reply["notice"]), str(reply.get("text"))[:300]
                if kind == "importing":
                    timer.is_importing = bool(text)
                self._on_notice(kind, text)
            return reply
        except EOFError:
            raise self._why_it_ended() from None
        except wire.WireError:
            self._end()
            raise Stopped("wrote to the channel that carries its answers") from None
        finally:
            self._watchdog.timer = None
            self.seconds = timer.seconds

    def allow(self, seconds: float, at_most: float) -> None:
        """Give the running request so long from now on, and `at_most` in all."""
        used = self._watchdog.timer.seconds if self._watchdog.timer else 0.0
        self._allowed = min(used + seconds, at_most)

    def met_a_full_disk(self, says_so: bool = False) -> bool:
        """Whether the machine's disk filled while the code was within its own limit.

        Its own word counts only if there is less room than it is allowed: its files may be gone by now.
        """
        least = self._job.limits.disk if says_so else machine.FULL_DISK
        is_full = self._watchdog.saw_full_disk or machine.free_space(self._scratch) < least
        return is_full and not (
            self._watchdog.breach == "disk" or watchdog.disk_exceeds(self._scratch, self._job.limits.disk)
        )

    def finish(self) -> str:
        """End the process tree, keeping its files. Returns the end of what it printed."""
        self._end()
        return self._output.decode(errors="replace").replace(f"{self.folder}{os.sep}", "")

    def read_file(self, name: str, limit: int) -> bytes | None:
        """The start of a file that the worker wrote. A link or a pipe in its place is no file."""
        return self._read_plain_file(self.folder / name, limit)

    def model_answers(self) -> bytes:
        return self._read_plain_file(self._scratch / ANSWERS_FILE, ANSWERS_KEPT) or b""

    def close(self) -> None:
        self._end()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _setup(self) -> dict[str, Any]:
        job, sandbox = self._job, self._sandbox
        rules: policy.Rules = []
        if sandbox.confinement == "landlock":
            unusable = libraries.installed_but_forbidden(job.imports, job.engine)
            rules += policy.library_rules(sandbox.hidden | unusable | {paths.PACKAGE}, job.toolchains)
            rules += policy.worker_rules(self._scratch, job.data)
        return {
            "scratch": str(self._scratch),
            "confinement": sandbox.confinement,
            "paths": "\0".join(path for path, _ in rules),
            "rights": [rights for _, rights in rules],
            "private": [f"{path}{os.sep}" for path in (*sandbox.hidden, paths.PACKAGE, sandbox.root)],
            "data": [str(folder) for folder in job.data],
            "notebooks": job.notebooks,
            "cut off": job.cut_off,
            "large files": [name for name, content in job.files.items() if len(content) > _LARGE_FILE],
            "imports": job.imports,
            "forbidden": job.forbidden,
            "preload": job.preload,
            "names a gpu": "torch" in job.preload and job.mentions("cuda|mps"),
            "has hosted paths": job.mentions("/content|/kaggle/|drive/My"),
            "engine": job.engine,
            "threads": job.limits.threads,
            "disk": job.limits.disk,
            "answer": job.limits.answer,
            "seed": job.seed,
        }

    def _await_confinement(self) -> None:
        """Wait for the worker's word that it is confined. No student code has run yet, so it is true."""
        try:
            problem = self._receive()["problem"]
        except EOFError:
            problem = self.finish().strip().rpartition("\n")[2] or "it ended at once"
        if problem:
            raise GraderError(f"A worker could not be set up: {problem}")
        self._ready = True

    def _send(self, message: bytes) -> None:
        # Timed, because a worker that has stopped reading would block the write for ever.
        self._watchdog.timer = watchdog.Timer() if self._ready else None
        with contextlib.suppress(OSError):  # reading finds out why the worker has gone
            self._process.requests.write(message)
            self._process.requests.flush()

    def _receive(self) -> dict[str, Any]:
        reply, self.reply_size = wire.read_with_size(self._process.replies, self._job.limits.answer)
        if not isinstance(reply, dict):
            raise wire.WireError("not a reply")
        return reply

    def _keep_end_of_output(self) -> None:
        with self._process.output as stream:
            while chunk := os.read(stream.fileno(), 1 << 16):
                self._output = (self._output + chunk[-_OUTPUT_KEPT:])[-_OUTPUT_KEPT:]

    def _overdue(self, seconds: float) -> bool:
        out_of_time = seconds > self._allowed
        if not (out_of_time or (self.known_loops and seconds > _SECONDS_IN_KNOWN_LOOP)):
            return False
        if sys.platform != "win32":
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._process.pid, signal.SIGUSR1)  # makes it write down where it is
            time.sleep(0.05)
        return out_of_time or any((file, name) in self.known_loops for file, _, name in self._stack())

    def _stack(self) -> list[Frame]:
        dumps = (self._read_plain_file(self._scratch / STACK_FILE, 1 << 20) or b"").decode(errors="replace")
        prefix = f"{self.folder}{os.sep}"
        frames = _STACK_LINE.findall(dumps.rpartition("most recent call first")[2])
        return [
            (file.removeprefix(prefix), int(line[:9]), function)
            for file, line, function in reversed(frames)
            if file.startswith(prefix)
        ]

    def _read_plain_file(self, path: Path, limit: int) -> bytes | None:
        safely = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
        with contextlib.suppress(OSError):
            if path.resolve().is_relative_to(self._scratch):
                with open(path, "rb", opener=lambda name, flags: os.open(name, flags | safely)) as file:
                    if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                        return file.read(limit)
        return None

    def _why_it_ended(self) -> Exception:
        still_ran = machine.is_running(self._process.pid)
        status = self._end(grace=True)
        if breach := self._watchdog.breach:
            what = watchdog.describe(breach, self._job.limits)
            if breach == "starved":
                return GraderError(f"The submission's process {what}.")
            return Stopped(what, breach, self._stack())
        if status >= 0:
            return Stopped(f"ended its own process, with exit status {status}")
        if still_ran:
            return Stopped("closed the channel that carries its answers")
        if -status == signal.SIGKILL and not self._killed_itself():
            if machine.memory_kills() != self._memory_kills:
                return GraderError("This machine ran out of memory, and killed the submission's process.")
            return Killed("This machine killed the submission's process.")
        return Stopped(f"crashed: {signal.strsignal(-status)} (signal {-status})", None, self._stack())

    def _killed_itself(self) -> bool:
        return bool(self._stack())  # it writes its stack down before it sends such a signal

    def _end(self, grace: bool = False) -> int:
        if self._exit_status is None:
            if grace:
                time.sleep(0.01)  # a process closes its pipes just before its exit status is fixed
            self._watchdog.stop()
            kill_tree(self._process.pid, self._is_confined)
            self._exit_status = self._sandbox.launcher.reap(self._process.pid)
            self._reader.join(timeout=1)
            for stream in (self._process.requests, self._process.replies):
                with contextlib.suppress(OSError):
                    stream.close()
        return self._exit_status
