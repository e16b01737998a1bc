"""Judges one check in every way that it deserves, before it may cost points.

A notebook is first guessed at, and then run for real. A function that has lost its own points is first
replaced by a stand-in, and then used as it is. One pass is enough. Each round of inputs must have one.
"""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations, takewhile

from grader.rubric import Check
from grader.sandbox.worker import Job
from grader.solvers.live import LiveSolver
from grader.solvers.stand_ins import StandIn
from grader.trial import Trial
from grader.verdicts import Absent, Failed, Mismatch, NotAttempted, Passed, Pending, Raised

_SHORTCUT_SHARE = 1 / 3  # of the time limit: what takes longer is left to the real run


@dataclass(frozen=True, eq=False)
class Attempt:
    """A way in which a check was judged, and failed."""

    check: Check
    trial: Trial
    failure: Failed

    @property
    def trusted(self) -> list[str]:
        """The names of the functions that the check uses, and that have passed their own checks."""
        right = (each for each in self.check.uses if not self.trial.first_failed(*each.judged_by))
        return [name.rpartition(".")[2] for stand_in in right for name in stand_in.name.split("|")]

    def again(self) -> Trial:
        """Return the trial with only the results that the check could see."""
        earlier = takewhile(lambda entry: entry[0] != self.check.id, self.trial.results.items())
        return replace(self.trial, results=dict(earlier))


class Attempts:
    """Each way of judging has a Trial of its own, so that `once` keeps their findings apart."""

    def __init__(self, trial: Trial) -> None:
        self.failed: dict[str, Attempt] = {}  # for each check that has failed, the quickest way to see it
        self._first = trial
        self._trials = {(False, tuple[StandIn, ...](), 0): trial}
        self._shortcut: tuple[Job, LiveSolver] | None = None
        if trial.job.notebooks:
            limits = replace(trial.job.limits, seconds=_SHORTCUT_SHARE * trial.job.limits.seconds)
            job = replace(trial.job, shortcut=True, limits=limits)
            self._shortcut = job, LiveSolver(trial.environment.sandbox, job, trial.observations)

    def close(self) -> None:
        if self._shortcut:
            self._shortcut[1].close()

    def judge(self, check: Check) -> Passed:
        verdict = self._in_round(check, 0)
        for later in range(1, check.rounds):
            try:
                self._in_round(check, later)
            except Failed as failure:
                inputs = "other sizes, and large and negative values"
                message = f"The code is right on small inputs, but not with {inputs}. {failure.message}"
                raise replace(failure, message=message) from None
        return verdict

    def _in_round(self, check: Check, round: int) -> Passed:
        if self._shortcut and check.calls_code:
            try:
                return self._fairly(check, round, shortcut=True)
            except Failed as failure:
                if not _could_cost_points(check, failure):
                    raise
            except Pending:
                if check.trains:  # the doubt is about what it learned, which a second run would not change
                    raise
        return self._fairly(check, round, shortcut=False)

    def _fairly(self, check: Check, round: int, shortcut: bool) -> Passed:
        attempts, exhibits = [], list(self._first.exhibits)
        needed = [stand_in for stand_in in check.uses if self._first.first_failed(*stand_in.judged_by)]
        for stand_ins in _choices(needed):
            self._first.exhibits[:] = exhibits
            trial = self._trial(check, shortcut, stand_ins, round)
            try:
                return check.judge(trial)
            except Failed as failure:
                attempts.append(Attempt(check, trial, failure))
        with_all, with_none = attempts[0].failure, attempts[-1].failure
        by_shortcut = self.failed.get(check.id)
        if not by_shortcut or by_shortcut.failure.message != with_all.message:
            self.failed[check.id] = attempts[0]
        ran_to_its_end = type(with_none) in (Failed, Mismatch) and with_none.status == "failed"
        if isinstance(with_all, Raised) and with_all.status == "failed" and ran_to_its_end:
            raise Pending(
                "This code runs only with your own functions, and they have a mistake. "
                "So the grader cannot tell whether this code has a mistake too. "
                f"With your functions: {with_none.message}"
            )
        raise with_all

    def record_stand_ins(self, check: Check) -> None:
        """Have the reference answer with each choice of stand-ins too, as a student's mistakes may need."""
        for stand_ins in _choices(check.uses)[:-1]:
            for round in range(check.rounds):
                with contextlib.suppress(Failed, Pending):
                    check.judge(self._trial(check, self._shortcut is not None, stand_ins, round))

    def _trial(self, check: Check, shortcut: bool, stand_ins: tuple[StandIn, ...], round: int) -> Trial:
        if (key := (shortcut, stand_ins, round)) not in self._trials:
            job, student = self._first.job, self._first.submitted
            if shortcut and self._shortcut:
                job, student = self._shortcut
            self._trials[key] = replace(
                self._first, job=job, submitted=student, stand_ins=stand_ins, round=round
            )
        self._trials[key].check = check
        return self._trials[key]


def _choices(stand_ins: Sequence[StandIn]) -> list[tuple[StandIn, ...]]:
    """Return every subset of the stand-ins, from all of them down to none."""
    return [some for count in range(len(stand_ins), -1, -1) for some in combinations(stand_ins, count)]


def _could_cost_points(check: Check, failure: Failed) -> bool:
    """Whether it is worth a real run. Advice costs nothing, and signs of an extra go to a person."""
    return not (check.is_advice or (check.signs and isinstance(failure, NotAttempted | Absent)))
