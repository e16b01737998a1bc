"""How a check ends: it returns Passed, or it raises one of the others."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from grader.closeness import matches
from grader.clues import NO_CLUES, Clues


@dataclass(frozen=True)
class Passed:
    message: str = ""
    measured: float | None = None


@dataclass(eq=False)
class Failed(Exception):
    """`message` says what was expected and what came back.

    `diagnosis` is the likely mistake, if the check knows it. It may be a function that finds it out, which
    is called after the scores are fixed. Of several failures with the same `cause`, the later are marked
    as following from the first. `follows` names that first check directly.
    """

    message: str
    diagnosis: str | Callable[[], str | None] | None = None
    measured: float | None = None
    where: str | None = None
    cause: str | None = None
    follows: str | None = None
    status: Literal["failed", "timed_out", "crashed", "blocked"] = "failed"
    is_located: bool = False  # the message says where the mistake is, so no line is searched for


@dataclass(eq=False)
class Mismatch(Failed):
    """An array is not the expected one."""

    got: Any = field(default=None, repr=False)
    expected: Any = field(default=None, repr=False)
    clues: Clues = field(default=NO_CLUES, repr=False)
    tolerance: float = 0.0


@dataclass(eq=False)
class Raised(Failed):
    """The code raised an exception."""

    exception: str = ""  # its type and its text
    kinds: frozenset[str] = frozenset()  # the names of its class and of that one's bases
    stack: tuple[tuple[str, int, str], ...] = ()  # the student's frames: file, line and function
    numbers: tuple[float, ...] = field(default=(), repr=False)  # what its variables held by then
    lacking: str = ""  # a library or a path that this machine lacks, and that its author's may have

    def had_computed(self, number: float) -> bool:
        return any(matches(own, number) for own in self.numbers)


class NotAttempted(Failed):
    """Optional work makes no difference where the template has it."""


@dataclass(eq=False)
class Absent(Failed):
    """A module is not there, or a name in it is missing or still has the template's blank."""

    module: str = ""
    name: str = ""
    is_blank: bool = False


@dataclass(eq=False)
class Misfit(Failed):
    """A function's parameters are not the contract's."""

    module: str = ""


@dataclass(eq=False)
class Pending(Exception):
    """Only a person can judge this; `message` tells them what was found."""

    message: str
    measured: float | None = None


class NotRun(Exception):
    """The check cannot be made here, through no fault of the student; the text says how it can."""


@dataclass(eq=False)
class Unsupported(NotRun):
    """The code uses a part of TensorFlow that tfstyle lacks."""

    message: str
    feature: str  # in tfstyle's words

    def __str__(self) -> str:
        return self.message
