"""Explains the failures of one grading. It has a time budget, and saying nothing is a valid outcome."""

import contextlib
import os
import traceback
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from grader.attempts import Attempt
from grader.checks.handed_in import handed_out
from grader.errors import GraderError
from grader.explain.excerpts import line_of
from grader.explain.finding import Finding
from grader.explain.symptoms import from_the_exception, from_the_values
from grader.result import CheckResult, Line
from grader.rubric import Check
from grader.submission.code import lines_of, unspaced
from grader.submission.unpack import CODE_SUFFIXES
from grader.trial import Trial
from grader.verdicts import Failed, Misfit, Raised


def explained(
    trial: Trial, checks: Sequence[Check], failures: Mapping[str, Attempt]
) -> dict[str, CheckResult]:
    """Return the results of the failed checks, with their lines and diagnoses."""
    attempts = {id: attempt for id, attempt in failures.items() if _has_a_line(attempt)}
    findings: dict[str, list[Finding]] = {id: [] for id in failures}
    known: dict[str, str | None] = {}
    if attempts:
        from grader.explain.searches import search  # a missing report does not wait for this import

        with _silent_if_it_fails():
            passed = [c for c in checks if _calls_quickly(c) and trial.results[c.id].status == "passed"]
            search(attempts, passed, findings, known)
    results, first_with = {}, dict[tuple[Finding, str | None], str]()
    for id, attempt in failures.items():
        findings[id] = [finding for finding in findings[id] if not _is_given(trial, finding)]
        found = findings[id] or _syntax_error(attempt.failure)
        results[id] = _with_explanation(trial, trial.results[id], attempt.failure, found, known.get(id))
        # A line with no cause may hold several mistakes, of which some are known.
        mistakes = [(finding, finding.cause or known.get(id)) for finding in found]
        is_new = [first_with.setdefault(mistake, id) == id for mistake in mistakes]
        if any(is_new) and findings[id]:
            results[id] = replace(results[id], follows=None)
        elif found and not any(is_new):
            first = first_with[mistakes[0]]
            results[id] = replace(results[id], follows=results[first].follows or first)
    return results


def record_for_explanations(trial: Trial, checks: Sequence[Check]) -> None:
    """Have the recording hold all that an explanation of any of these checks could ask."""
    from grader.explain import by_values

    for check in checks:
        if _calls_quickly(check) and check.points and trial.results[check.id].status == "passed":
            by_values.record(trial, check)


def _calls_quickly(check: Check) -> bool:
    return check.calls_code and not (check.trains or check.is_advice)


def _has_a_line(attempt: Attempt) -> bool:
    """Whether a search could find one: the code is there, and it ends in time."""
    failure = attempt.failure
    is_missing = isinstance(failure, Misfit) or failure.is_located or _syntax_error(failure)
    return (
        _calls_quickly(attempt.check)
        and failure.status == "failed"
        and not (is_missing or attempt.check.is_open_ended)
    )


def _is_given(trial: Trial, finding: Finding) -> bool:
    """Whether it blames only lines that the student was handed with those beside them."""
    lines = [line for place in finding.lines if (line := line_of(trial.submission, *place))]
    given = trial.once(_given_lines)
    near = (text for line in lines for number, text in line.excerpt if abs(number - line.line) <= 1)
    return bool(lines) and all(unspaced(text) in given for text in near)


def _given_lines(trial: Trial) -> set[str]:
    files = (entry for entry in handed_out(trial).items() if entry[0].endswith(CODE_SUFFIXES))
    return {"", *(unspaced(line) for name, text in files for line in lines_of(name, text, comments=True))}


def _syntax_error(failure: Failed) -> list[Finding]:
    if isinstance(failure, Raised) and "SyntaxError" in failure.kinds and failure.stack:
        return [Finding((failure.stack[-1][:2],))]
    return []


@contextlib.contextmanager
def _silent_if_it_fails() -> Iterator[None]:
    """Swallow any error: edited code can end its worker, and a worker can answer anything."""
    try:
        yield
    except Exception as error:
        if os.environ.get("GRADER_DEBUG") and not isinstance(error, GraderError):
            traceback.print_exc()


def _with_explanation(
    trial: Trial, result: CheckResult, failure: Failed, findings: Sequence[Finding], known: str | None
) -> CheckResult:
    by_cause: dict[str | None, dict[Line, None]] = {}
    for finding in findings:
        own = (line for place in finding.lines if (line := line_of(trial.submission, *place)))
        by_cause.setdefault(finding.cause, {}).update(dict.fromkeys(own))
    lines = {line: None for some in by_cause.values() for line in some}
    causes = [_at(list(some)) + cause for cause, some in by_cause.items() if cause]
    diagnoses = [known] if known else [_own_diagnosis(failure), *causes]
    if not any(diagnoses):
        with _silent_if_it_fails(), np.errstate(all="ignore"):
            diagnoses = [from_the_exception(failure) or from_the_values(failure)]
    return replace(result, lines=tuple(lines), diagnosis="\n".join(filter(None, diagnoses)) or None)


def _own_diagnosis(failure: Failed) -> str | None:
    with _silent_if_it_fails(), contextlib.suppress(Failed), np.errstate(all="ignore"):
        return failure.diagnosis() if callable(failure.diagnosis) else failure.diagnosis
    return None


def _at(lines: Sequence[Line]) -> str:
    numbers = [str(line.line) for line in lines]
    if len(numbers) > 1:
        return f"Lines {', '.join(numbers[:-1])} and {numbers[-1]}: "
    return f"Line {numbers[0]}: " if numbers else ""
