"""A process that has loaded the libraries, and nothing secret, and forks workers on request."""

import contextlib
import gc
import json
import os
import shutil
import signal
import socket
import traceback

from grader.sandbox.confinement import policy, privileges, seccomp
from grader.sandbox.inside import processes, serve


def main(arguments: list[str]) -> None:
    control = socket.socket(fileno=0)
    [root] = arguments
    problem = _prepare()
    closed_paths = None
    if policy.strongest() == "user":
        from grader.sandbox.confinement.closed_paths import ClosedPaths

        closed_paths = ClosedPaths()
    workers: set[int] = set()
    with contextlib.suppress(ConnectionError):
        while True:
            message, descriptors, _, _ = socket.recv_fds(control, 1 << 16, 3)
            if not message:
                break
            request = json.loads(message)
            if "warm" in request:
                serve.preload(request["warm"])
                continue
            answer: int | str
            if "reap" in request:
                workers.remove(request["reap"])
                answer = os.waitstatus_to_exitcode(os.waitpid(request["reap"], 0)[1])
            elif problem:
                answer = problem
            else:
                serve.preload(request["preload"])
                workers.add(answer := _fork(descriptors))
            for descriptor in descriptors:
                os.close(descriptor)
            control.send(json.dumps(answer).encode())
    # The grader has finished, or has been killed and cannot tidy up itself.
    for pid in workers:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
    if workers:
        shutil.rmtree(root, ignore_errors=True)
    if closed_paths:
        closed_paths.release()
    os._exit(0)


def _prepare() -> str | None:
    """Do once what every worker would do. Returns why workers cannot be confined, if so."""
    if policy.strongest() != "none":
        seccomp.program()
        processes.install()
    if policy.strongest() == "user":
        try:
            privileges.open_way_to(policy.interpreter_folders())
        except OSError as error:
            return (
                "Without Landlock, student code runs as a separate user, who cannot reach this Python "
                f"({error}). Install Python and the grader in folders that every user can enter."
            )
    gc.freeze()  # a collection in a worker would otherwise copy every shared page
    return None


def _fork(descriptors: list[int]) -> int:
    pid = os.fork()
    if pid:
        os.setpgid(pid, pid)
        return pid
    try:
        for standard, descriptor in enumerate(descriptors):
            os.dup2(descriptor, standard)
        os.closerange(3, 1 << 16)  # also what this server holds open
        serve.main()
    except BaseException:
        traceback.print_exc()
    os._exit(1)
