"""Cuts a notebook's long statements short, as its author would with Jupyter's stop button."""

import contextlib
import signal
import time
from collections.abc import Iterator
from types import FrameType
from typing import Any

_TICK = 0.01
_TOTAL_SECONDS = 1.0  # of CPU time, for all statements
_LONGEST, _SHORTEST = 0.4, 0.03  # for one
# On the clock, for a statement that sleeps or waits for a command.
_WAITING_FACTOR, _WAITING_GRACE = 2, 0.2


class CutShort(BaseException):
    """Not an Exception, so that the code's own handlers let it through."""


class Interrupter:
    """Each statement may use half of the time that is left. Imports of libraries are free."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._left = _TOTAL_SECONDS
        self._allowed = self._worked = self._waited = 0.0
        self._last_look = (0.0, 0.0)
        self._has_cut = False

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """Raises CutShort if it has interrupted the statement, even if that caught the interruption."""
        if not hasattr(signal, "setitimer"):  # on Windows, the grader ends the worker instead
            yield
            return
        self._allowed = min(max(self._left / 2, _SHORTEST), _LONGEST)
        self._worked = self._waited = 0.0
        self._last_look, self._has_cut = (time.process_time(), time.monotonic()), False
        signal.signal(signal.SIGALRM, self._look)
        signal.setitimer(signal.ITIMER_REAL, _TICK, _TICK)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            self._left -= max(self._worked, self._waited / _WAITING_FACTOR)
        if self._has_cut:
            raise CutShort

    def _look(self, _: Any, frame: FrameType | None) -> None:
        cpu_before, clock_before = self._last_look
        cpu, clock = self._last_look = time.process_time(), time.monotonic()
        if not self._may_interrupt(frame):
            return
        self._worked += cpu - cpu_before
        self._waited += clock - clock_before
        if self._worked > self._allowed or self._waited > _WAITING_FACTOR * self._allowed + _WAITING_GRACE:
            self._has_cut = True
            raise CutShort

    def _may_interrupt(self, frame: FrameType | None) -> bool:
        """Whether the student's code is running, outside any import: that would be left half made."""
        while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
            if frame.f_code.co_filename.startswith(self._folder):
                return True
            frame = frame.f_back
        return False
