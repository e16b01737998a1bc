"""Running only some of a rubric's checks."""

from collections.abc import Collection
from dataclasses import replace

from grader.errors import InputError
from grader.result import Result
from grader.rubric import Rubric
from grader.trial import Trial
from grader.verdicts import NotRun, Passed


def without_training(rubric: Rubric, reason: str, but: Collection[str] = ()) -> Rubric:
    """Return the rubric in which the checks that train, except `but`, are not run for this reason."""

    def skip(_: Trial) -> Passed:
        raise NotRun(reason)

    checks = [
        replace(check, judge=skip, needs=(), trains=False) if check.trains and check.id not in but else check
        for check in rubric.checks
    ]
    return replace(rubric, checks=checks)


def chosen_ids(rubric: Rubric, names: Collection[str]) -> set[str]:
    """These groups or checks, and all that they need. With no names, every check."""
    groups = dict.fromkeys(check.id.partition(".")[0] for check in rubric.checks)
    if unknown := set(names) - {*groups, *(check.id for check in rubric.checks)}:
        raise InputError(f"There is no group or check {min(unknown)}. The groups are: {', '.join(groups)}.")
    chosen: set[str] = set()
    for check in reversed(rubric.checks):
        if not names or check.id in chosen or check.id in names or check.id.partition(".")[0] in names:
            chosen |= {check.id, *check.needs}
    return chosen


def up_to(rubric: Rubric, ids: Collection[str]) -> Rubric:
    """Return the rubric without the checks after the last of these.

    Earlier checks stay: a verdict may allow for a mistake that one of them has already charged for.
    """
    end = max((index + 1 for index, check in enumerate(rubric.checks) if check.id in ids), default=0)
    return replace(rubric, checks=rubric.checks[:end])


def showing(result: Result, ids: Collection[str]) -> Result:
    """These checks, and those that their failures come from."""
    shown = {*ids, *(check.follows for check in result.checks if check.id in ids)}
    return replace(result, checks=tuple(check for check in result.checks if check.id in shown))
