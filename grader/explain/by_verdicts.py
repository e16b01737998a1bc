"""Explains checks that compare no answers, such as those of a training loop: by an edit that passes them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from grader.attempts import Attempt
from grader.explain.examiner import Examiner
from grader.explain.finding import Finding
from grader.explain.inside import probes
from grader.explain.rehearsal import passes
from grader.rubric import Check
from grader.trial import Trial
from grader.verdicts import Raised

_LAST_QUESTIONS = 2  # a check that fails has usually just compared two runs
_SHARE_KEPT_BACK = 0.4  # of the time, while other checks wait for their search


def search(
    attempts: Sequence[Attempt], passed: Sequence[Check], examiner: Examiner
) -> Iterator[tuple[str, Finding]]:
    """Yield the ids of checks, each with its finding. No edit may break a check that has `passed`."""
    failing = [attempt for attempt in attempts if not _passes(attempt, examiner)]
    for first in list(failing):
        if first not in failing or first.failure.follows or examiner.seconds_left() <= 0:
            continue
        others = [other for other in failing if other is not first]
        kin = [other for other in others if other.check.group == first.check.group]
        others_wait = any(not other.failure.follows for other in failing[failing.index(first) + 1 :])
        reserve = examiner.seconds_left() * _SHARE_KEPT_BACK if others_wait else 0.0
        if finding := _finding(first, kin, passed, examiner, reserve):
            cured = [other for other in others if _passes(other, examiner)]
            yield from ((attempt.check.id, finding) for attempt in (first, *cured))
            failing = [other for other in others if other not in cured]


def _passes(attempt: Attempt, examiner: Examiner, edit: int | None = None) -> bool:
    return passes(attempt.again(), attempt.check, examiner.student(edit))


def _finding(
    attempt: Attempt, kin: Sequence[Attempt], passed: Sequence[Check], examiner: Examiner, reserve: float
) -> Finding | None:
    """Find an edit that passes the check, and leave `reserve` seconds for other searches.

    It may do so by making up for a mistake elsewhere, so it must pass the failed checks in `kin` too.
    Failing that, these have a mistake of their own, and an edit of what the check is about will do.
    """
    student = examiner.student()
    if passes(attempt.again(), attempt.check, student) or not student.asked:
        return None
    last = [asked.plain for asked in student.asked][-_LAST_QUESTIONS:]
    reply = examiner.ask(probes.start_proposing, last, attempt.check.about, attempt.trusted)
    without_an_edit = Finding.read(reply)
    if reply["is sure"]:
        return without_an_edit if isinstance(attempt.failure, Raised) else None
    examiner.changed()

    def breaks_nothing(edit: int) -> bool:
        return not any(_breaks(edit, check, attempt.again(), examiner) for check in passed)

    partial_cure = None
    while (left := examiner.seconds_left() - reserve) > 0:
        if (edit := examiner.ask(probes.next_proposal, left)) is None:
            break
        if not _passes(attempt, examiner, edit):
            continue
        if all(_passes(other, examiner, edit) for other in kin):
            if breaks_nothing(edit):
                return _accepted(edit, examiner)
        elif partial_cure is None and examiner.ask(probes.concerns, edit, attempt.check.about):
            partial_cure = edit if breaks_nothing(edit) else None
    if partial_cure is not None:
        return _accepted(partial_cure, examiner)
    return without_an_edit if without_an_edit.cause or (without_an_edit.lines and not kin) else None


def _breaks(edit: int, check: Check, trial: Trial, examiner: Examiner) -> bool:
    """Whether the check passes without the edit, but not with it. It gets only its own stand-ins."""
    trial = replace(trial, stand_ins=tuple(each for each in trial.stand_ins if each in check.uses))
    return not passes(trial, check, examiner.student(edit)) and passes(trial, check, examiner.student())


def _accepted(edit: int, examiner: Examiner) -> Finding:
    finding = Finding.read(examiner.ask(probes.accept, edit))
    examiner.changed()
    return finding
