"""Shares a worker and its time between the search by values and the search by verdicts."""

import contextlib
from collections.abc import Mapping, Sequence

from grader.attempts import Attempt
from grader.explain import by_values, by_verdicts
from grader.explain.examiner import Examiner
from grader.explain.finding import Finding
from grader.rubric import Check

_SHARE_FOR_VALUES = 0.7  # of the time, so that a long search in one function leaves some for a training loop


def search(
    attempts: Mapping[str, Attempt],
    passed: Sequence[Check],
    findings: dict[str, list[Finding]],
    known: dict[str, str | None],
) -> None:
    """Fill in `findings` and `known`, so that what has been found is kept if the rest fails."""
    trial = min((attempt.trial for attempt in attempts.values()), key=lambda trial: trial.job.shortcut)
    with contextlib.closing(Examiner(trial.environment.sandbox, trial.job, trial.observations)) as examiner:
        comparable = {id: attempt for id, attempt in attempts.items() if attempt.check.has_one_answer}
        compared = {id: by_values.compare(attempt, examiner.student()) for id, attempt in comparable.items()}
        wrong = {id: comparison for id, comparison in compared.items() if comparison.wrong}
        others = [attempt for id, attempt in attempts.items() if id not in wrong]
        if wrong:
            known |= {id: by_values.known_mistake(each, trial.solution) for id, each in wrong.items()}
            has_others = any(not attempt.failure.follows for attempt in others)
            seconds = examiner.seconds_left() * (_SHARE_FOR_VALUES if has_others else 1)
            # The other checks may need these mistakes cured, and not only located.
            causes_are_known = all(known.values()) and not has_others
            findings |= by_values.search(wrong, examiner, trial.solution, causes_are_known, seconds)
        for id, finding in by_verdicts.search(others, passed, examiner):
            findings[id] = [finding]
