"""Finds out what a check compares, by running it on the reference's own answers."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from grader.explain.inside.parts import Path, part_at, with_part
from grader.rubric import Check
from grader.sandbox import wire
from grader.solvers.base import Question, Solver, as_probe
from grader.trial import Trial
from grader.verdicts import Passed


@dataclass(frozen=True)
class Asked:
    """A question with its arguments."""

    key: bytes
    probe: Callable[..., Any] = field(compare=False)
    arguments: tuple[Any, ...] = field(compare=False)
    keywords: dict[str, Any] = field(compare=False)

    @classmethod
    def of(cls, probe: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> "Asked":
        return cls(wire.encode([probe, arguments, keywords]), probe, arguments, keywords)

    @property
    def plain(self) -> list[Any]:
        """In the form that the explainer's probes take."""
        return [self.probe, self.arguments, self.keywords]

    def put_to(self, solver: Solver) -> Any:
        return solver.answer(self.probe, self.arguments, self.keywords)


class Relay(Solver):
    """A solver whose answers come from a function. It notes what it is asked."""

    def __init__(self, answering: Callable[[Asked], Any]) -> None:
        self._answering = answering
        self.asked: dict[Asked, None] = {}

    def answer(self, probe: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        self.asked[asked := Asked.of(probe, arguments, keywords)] = None
        return self._answering(asked)

    def later(self, question: Question, /, *arguments: Any, **keywords: Any) -> Callable[[], Any]:
        self.asked[Asked.of(*as_probe(question, arguments), keywords)] = None
        return super().later(question, *arguments, **keywords)


def passes(trial: Trial, check: Check, student: Solver) -> bool:
    """Run the check again with this solver in the student's place. Nothing of the grading changes."""
    for round in range(check.rounds):
        again = replace(trial, submitted=student, round=round, exhibits=[], sources=[])
        again.check = check
        try:
            with np.errstate(all="ignore"):
                if not isinstance(check.judge(again), Passed):
                    return False
        except Exception:
            return False
    return True


class _NewQuestion(BaseException):
    """A check has left the way that it takes with right answers."""


# Which parts of their answers the checks look at. It is kept for as long as their reference serves.
_looked_at: WeakKeyDictionary[Solver, dict[tuple[Any, ...], bool]] = WeakKeyDictionary()


class Rehearsal:
    """`shared` are the questions that the check puts to both the reference and the student."""

    def __init__(self, trial: Trial, check: Check, student: Solver) -> None:
        self._check, self._student, self._answers = check, student, dict[Asked, Any]()
        self._solution, self._reference = trial.solution, Relay(self._right_answer)
        self._trial = replace(trial, solution=self._reference, results={})
        self._remembered = _looked_at.setdefault(trial.solution, {})
        self._own: dict[Asked, Any] = {}
        self.shared: dict[Asked, Any] = {}
        while True:
            right_student = Relay(self._as_a_right_student)
            passed = passes(self._trial, check, right_student)
            if not self._own.keys() & self._reference.asked.keys():
                break
            self._own.clear()  # it asked the student first
        # A question that only the student gets may fail the check, whatever the shared answers are.
        self._failed_at = None if passed else next(reversed(right_student.asked), None)

    def _right_answer(self, asked: Asked) -> Any:
        if asked not in self._answers:
            self._answers[asked] = asked.put_to(self._solution)
        return self._answers[asked]

    def _as_a_right_student(self, asked: Asked) -> Any:
        """Give the reference's answer if it was asked the same, and else the student's own."""
        if asked in self._reference.asked:
            return self.shared.setdefault(asked, self._right_answer(asked))
        return self._own.setdefault(asked, asked.put_to(self._student))

    def looks_at(self, probe: Callable[..., Any], path: Path) -> bool:
        """Whether the check notices when this part of the probe's answers is spoilt."""
        if self._own or self._failed_at:  # then it may depend on this student's answers
            return self._notices(probe, path)
        key = (self._check.id, *(stand_in.name for stand_in in self._trial.stand_ins), probe, path)
        if key not in self._remembered:
            self._remembered[key] = self._notices(probe, path)
        return self._remembered[key]

    def _notices(self, probe: Callable[..., Any], path: Path) -> bool:
        used: set[Asked] = set()

        def spoilt(asked: Asked) -> Any:
            used.add(asked)
            if asked in self._own:
                return self._own[asked]
            if asked not in self.shared:
                raise _NewQuestion
            part = part_at(self.shared[asked], path) if asked.probe is probe else None
            if part is None:
                return self.shared[asked]
            # Each answer gets another error, or the errors would cancel in a difference.
            return with_part(
                self.shared[asked], path, (1.7 * part + 1.3 + list(self.shared).index(asked))[()]
            )

        with contextlib.suppress(_NewQuestion):
            if passes(self._trial, self._check, Relay(spoilt)):
                return False
        return self._failed_at not in used or self._failed_at in self.shared
