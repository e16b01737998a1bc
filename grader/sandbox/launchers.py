"""The two ways to start a worker: forked from a warm server on Linux, or from scratch elsewhere."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Protocol

from grader import paths
from grader.errors import GraderError
from grader.sandbox.confinement import policy
from grader.sandbox.inside import THREAD_VARIABLES

_KEPT_VARIABLES = (
    "PATH", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "NPY_DISABLE_CPU_FEATURES",
    "SYSTEMROOT", "WINDIR", "USERPROFILE",  # libraries look for fonts and the home folder through these
)  # fmt: skip
_SPARE_WORKERS = 3  # for the checks, the report and the explanations


@dataclass(frozen=True)
class Process:
    pid: int
    requests: IO[bytes]
    replies: IO[bytes]
    output: IO[bytes]


class Launcher(Protocol):
    def warm(self, preload: Iterable[str]) -> None:
        """Begin to load libraries that workers will want, without waiting for it."""

    def start(self, preload: Iterable[str]) -> Process:
        """A new worker, in a process group of its own. `preload` names libraries that it will want."""

    def reap(self, pid: int) -> int:
        """Wait for a worker that has been killed; its exit status, negative for a signal."""

    def close(self) -> None: ...


def _start_python(module: str, *arguments: str, **options: Any) -> "subprocess.Popen[bytes]":
    search_path = [str(folder) for folder in (paths.PACKAGE.parent, *policy.library_folders())]
    # Imports make no garbage, and looking for it takes a tenth of their time. `serve.main` starts to look.
    boot = (
        f"import gc, sys; gc.disable(); sys.path[:] = {search_path!r}; "
        f"import {module} as m; del sys.path[0]; m.main(sys.argv[1:])"
    )
    environment = {
        **{name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ},
        **dict.fromkeys(THREAD_VARIABLES, "1"),
        "OMP_WAIT_POLICY": "PASSIVE",  # threads that spin would use up their CPU time on a busy machine
        "LANG": "C.UTF-8",
        "PYTHONBREAKPOINT": "0",  # one that was left in the code costs nothing
        "PYTHONUTF8": "1",
        "PYTHONHASHSEED": "0",
        "CUDA_VISIBLE_DEVICES": "",
        "MPLBACKEND": "Agg",
        "MPLCONFIGDIR": str(paths.cache_folder() / "matplotlib"),
    }
    command = [sys.executable, "-c", boot, *arguments]
    return subprocess.Popen(command, env=environment, start_new_session=True, **options)


class ForkServer:
    """The grader's end of `inside.forkserver`, which loads its libraries while the grader loads its own."""

    def __init__(self, root: Path) -> None:
        self._control, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._lock = threading.Lock()
        with theirs:
            self._server = _start_python(
                "grader.sandbox.inside.forkserver", str(root), stdin=theirs, stdout=subprocess.DEVNULL
            )

    def warm(self, preload: Iterable[str]) -> None:
        with self._lock, contextlib.suppress(OSError):  # `start` will say what is wrong
            self._control.send(json.dumps({"warm": list(preload)}).encode())

    def start(self, preload: Iterable[str]) -> Process:
        requests, replies, output = os.pipe(), os.pipe(), os.pipe()
        theirs = [requests[0], replies[1], output[1]]
        ours = os.fdopen(requests[1], "wb"), os.fdopen(replies[0], "rb"), os.fdopen(output[0], "rb")
        try:
            return Process(self._ask({"preload": list(preload)}, theirs), *ours)
        finally:
            for descriptor in theirs:
                os.close(descriptor)

    def keep_to(self, core: int) -> None:
        """Run every later worker on this core alone."""
        os.sched_setaffinity(self._server.pid, {core})

    def reap(self, pid: int) -> int:
        return self._ask({"reap": pid}, [])

    def close(self) -> None:
        self._control.close()
        self._server.wait()

    def _ask(self, request: dict[str, Any], descriptors: list[int]) -> int:
        with self._lock:
            try:
                socket.send_fds(self._control, [json.dumps(request).encode()], descriptors)
                answer = json.loads(self._control.recv(1 << 16))
            except (OSError, ValueError) as error:
                raise GraderError("The process that starts workers has ended.") from error
        if isinstance(answer, str):
            raise GraderError(answer)
        return int(answer)


class Spawner:
    """A new interpreter for each worker: fork is unsafe on macOS and absent on Windows."""

    def __init__(self, root: Path | None = None) -> None:
        """The folder `root` is removed when this process ends, however it does."""
        self._running: dict[int, subprocess.Popen[bytes]] = {}
        self._spares: list[Process] = []
        self._wanted: dict[str, None] = {}  # the libraries that workers have preloaded so far
        self._janitor = None
        if root:
            self._janitor = _start_python(
                "grader.sandbox.janitor", str(root), stdin=subprocess.PIPE, bufsize=0
            )

    def warm(self, preload: Iterable[str]) -> None:
        self._wanted |= dict.fromkeys(preload)
        while len(self._spares) < _SPARE_WORKERS:
            self._spares.append(self._spawn(self._wanted))

    def start(self, preload: Iterable[str]) -> Process:
        self._wanted |= dict.fromkeys(preload)
        return self._spares.pop(0) if self._spares else self._spawn(())

    def reap(self, pid: int) -> int:
        return self._running.pop(pid).wait()

    def close(self) -> None:
        for spare in self._spares:
            for stream in (spare.requests, spare.replies, spare.output):
                stream.close()
        for pid in list(self._running):
            kill_tree(pid, is_confined=False)
            self.reap(pid)
        if self._janitor:
            self._janitor.communicate()

    def _spawn(self, preload: Iterable[str]) -> Process:
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        child = _start_python("grader.sandbox.inside.serve", *preload, **pipes)
        assert child.stdin and child.stdout and child.stderr
        self._running[child.pid] = child
        if self._janitor and self._janitor.stdin:
            with contextlib.suppress(OSError):  # a grading that ends as usual does not need it
                self._janitor.stdin.write(b"%d\n" % child.pid)
        return Process(child.pid, child.stdin, child.stdout, child.stderr)


def kill_tree(pid: int, is_confined: bool) -> None:
    if not is_confined:
        # Without the system-call filter, a child can leave the process group.
        import psutil

        with contextlib.suppress(psutil.Error):
            for process in [*psutil.Process(pid).children(recursive=True), psutil.Process(pid)]:
                with contextlib.suppress(psutil.Error):
                    process.kill()
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
