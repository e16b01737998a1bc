"""Each check as a test of pytest's, so that editors show them. The handout's test file calls this."""

from functools import cache
from pathlib import Path

import pytest

from grader.checks.conduct import CONDUCT_CHECKS
from grader.errors import InputError
from grader.reports.gradescope import explanation
from grader.result import Result
from grader.selfcheck.checker import ADD_TRAIN, Checker
from grader.selfcheck.installed import installed
from grader.selfcheck.sandbox import students_sandbox
from grader.selfcheck.withheld import Answers


def check_ids(folder: Path) -> list[str]:
    try:
        installed().expect_same_edition(folder)
    except InputError as error:
        raise pytest.Collector.CollectError(str(error)) from None
    return [check.id for check in (*installed().rubric.checks, *CONDUCT_CHECKS)]


def expect_pass(folder: Path, check_id: str) -> None:
    __tracebackhide__ = True
    result = _result(folder)
    if isinstance(result, str):
        pytest.fail(result, pytrace=False)
    check = result[check_id]
    if check.status == "passed":
        return
    if check.status == "pending":
        pytest.skip("A person marks this.")
    if check.status == "not_run":
        pytest.skip("Run: python -m grader . --train" if check.message == ADD_TRAIN else check.message)
    if check.group in ("extra", "advice") and check.status != "grader_error":
        pytest.xfail(explanation(check))
    pytest.fail(f"{check.title}: {explanation(check)}", pytrace=False)


@cache
def _result(folder: Path) -> Result | str:
    """Grade the folder once for all the tests. If it cannot be graded, return the reason."""
    package = installed()
    try:
        submission = package.submission(folder, package.read(folder))
        with students_sandbox() as sandbox:
            return Checker(sandbox, package.rubric, Answers(package.recording), folder).check(submission)
    except InputError as error:
        return str(error)
