"""Runs a submission's program as its author would."""

import ast
import atexit
import contextlib
import gc
import io
import os
import sys
import threading
from collections.abc import Callable, Sequence
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from grader.sandbox.inside import CELLS_SUFFIX, cells, repair
from grader.sandbox.inside.loader import Code, offer_ipython

_MAX_ERRORS, _MAX_FIGURES = 20, 1000
_MAX_PICTURES, _LONGEST_SIDE = 36, 900


def run(
    code: Code,
    command: Sequence[str],
    start_watching: Callable[[], None],
    seen: dict[str, Any],
    describe: Callable[[BaseException], Any],
) -> None:
    """Run the command. Python code runs in this process, which is seeded and has the libraries loaded."""
    if not command[0].endswith((".py", CELLS_SUFFIX)):
        _run_other(command)
        return
    main = sys.modules["__main__"] = ModuleType("__main__")
    main.__file__ = os.path.abspath(command[0])
    try:
        if command[0].endswith(CELLS_SUFFIX):
            code.start_as_program(command[0], main)
            _run_cells(main, start_watching, seen, describe)
        else:
            lines = repair.read_lines(main.__file__)
            offer_ipython(main, lines)
            start_watching()
            exec(compile(repair.as_bytes(lines), main.__file__, "exec", dont_inherit=True), vars(main))
    except SystemExit as ending:
        if ending.code:
            raise
    finally:
        _shut_down()


class CommandFailed(Exception):
    pass


def _run_other(command: Sequence[str]) -> None:
    import signal
    import subprocess

    if command[0].startswith("./"):
        # chmod does nothing in here, so the linker could not make it executable. A new file can be.
        with open(command[0], "rb") as built:
            os.unlink(command[0])
            with open(os.open(command[0], os.O_WRONLY | os.O_CREAT, 0o700), "wb") as runnable:
                runnable.write(built.read())
    if status := subprocess.run(command, check=False).returncode:
        ending = f"exit status {status}" if status > 0 else signal.strsignal(-status)
        raise CommandFailed(f"`{command[0]}` failed ({ending}).")


def _run_cells(
    main: ModuleType,
    start_watching: Callable[[], None],
    seen: dict[str, Any],
    describe: Callable[[BaseException], Any],
) -> None:
    """Run every cell, going on after errors. Notes the first errors, and every figure."""
    from grader.sandbox.inside.shell import Shell

    def run_statement(_: list[ast.stmt], execute: Callable[[], None]) -> None:
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            vars(pyplot)["show"] = show
        start_watching()  # the statement before may have defined what is watched
        try:
            execute()
        except BaseException as error:
            seen["errors"] = [*seen["errors"], describe(error)][:_MAX_ERRORS]

    seen.update(errors=[], figures=[])
    shell = Shell(main, run_statement)
    for cell in cells.read(str(main.__file__)):
        show = partial(_note_figures, seen["figures"], cell.number)
        shell.run(cell)
        show()


def _note_figures(figures: list[dict[str, Any]], cell: int, *_: Any, **__: Any) -> None:
    """Stands in for `plt.show`: counts what each open figure holds, and closes it."""
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        for figure in map(pyplot.figure, pyplot.get_fignums()):
            axes = figure.axes
            images = sum(len(each.images) for each in axes)
            curves = sum(len(line.get_xdata()) > 1 for each in axes for line in each.lines)
            marks = sum(len(each.collections) + len(each.containers) for each in axes)
            titles = [each.get_title()[:80] for each in axes if each.get_title()][:4]
            if images + curves + marks and len(figures) < _MAX_FIGURES:
                figures.append({"cell": cell, "images": images, "curves": curves + marks, "titles": titles})
                with contextlib.suppress(Exception):  # such as a label that cannot be typeset
                    figures[-1]["pixels"] = _pixels(figure) if len(figures) <= _MAX_PICTURES else None
        pyplot.close("all")


def _pixels(figure: Any) -> Any:
    """Return the figure as bare pixels, so that no file of the student's reaches a browser."""
    figure.set_dpi(min(100, _LONGEST_SIDE / max(figure.get_size_inches())))
    figure.canvas.draw()
    return np.array(figure.canvas.buffer_rgba())[..., :3]


def _shut_down() -> None:
    """Do what Python does as it exits: without it, a file that was never closed would stay empty."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    for candidate in gc.get_objects():
        if type(candidate) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with contextlib.suppress(OSError, ValueError):
                candidate.flush()
