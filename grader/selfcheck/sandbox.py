"""The sandbox for a student's own code, which needs no confinement if the machine refuses it."""

import contextlib
import sys

from grader.errors import GraderError
from grader.sandbox.host import Sandbox
from grader.sandbox.worker import Job
from grader.solvers.live import LiveSolver
from grader.verdicts import Failed

# Some file systems accept Landlock's rules and then deny every read, so this imports something new.
_SMOKE_TEST = Job({"trial.py": b"def run():\n    import threadpoolctl, wave\n"})


def students_sandbox() -> Sandbox:
    """Return a confined sandbox if one works here, and an unconfined one otherwise.

    Never use it for an instructor, whose machine holds the solutions and other people's work.
    """
    try:
        with contextlib.ExitStack() as unless_it_works:
            sandbox = unless_it_works.enter_context(Sandbox())
            if sandbox.confinement != "none":
                with contextlib.closing(LiveSolver(sandbox, _SMOKE_TEST)) as worker:
                    worker.ask("trial.run")
            unless_it_works.pop_all()
            return sandbox
    except (GraderError, Failed, OSError):
        print(
            "note: this computer cannot confine your code, so it runs unconfined, like any other program. "
            "Your score is the same.",
            file=sys.stderr,
        )
        return Sandbox(confined=False)
