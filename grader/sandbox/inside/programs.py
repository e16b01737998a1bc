"""Runs a submission's program as its author would."""

import atexit
import contextlib
import gc
import io
import os
import sys
import threading
from collections.abc import Sequence
from types import ModuleType


def run_script(arguments: Sequence[str]) -> None:
    """Like `python SCRIPT …`, but in this process, which is seeded and has the libraries loaded."""
    main = sys.modules["__main__"] = ModuleType("__main__")
    main.__file__ = os.path.abspath(arguments[0])
    try:
        with open(main.__file__, "rb") as file:
            source = file.read()
        exec(compile(source, main.__file__, "exec", dont_inherit=True), vars(main))
    except SystemExit as ending:
        if ending.code:
            raise
    finally:
        _shut_down()


def _shut_down() -> None:
    """What Python does as it exits: without it, a file that was never closed would stay empty."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    for candidate in gc.get_objects():
        if type(candidate) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with contextlib.suppress(OSError, ValueError):
                candidate.flush()
