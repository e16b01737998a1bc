"""One student's grade: what the grader measured, with a person's marks, the rank and the late penalty."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from grader.classroom.marks import COMMENT, EXTENSION, LATE, NO_MARK, Mark
from grader.classroom.people import Upload
from grader.classroom.station import Ungraded
from grader.result import OPEN, CheckResult, Exhibit, Result, Status, printable
from grader.rubric import Rubric

# The checks that a class adds to the rubric's.
RECEIVED, IDENTITY, LATENESS, OVERRIDE = "class.received", "class.identity", "class.late", "class.total"

STALE = "The submission has changed since this was marked. Look again, then empty the row's version."


@dataclass(frozen=True)
class LatePolicy:
    percent_a_day: float | None = None  # of the assignment's points
    due: datetime | None = None

    def or_else(self, stored: Mapping[str, Any]) -> "LatePolicy":
        """What this run leaves out stays as it was, so that forgetting an option changes no grade."""
        percent = stored.get("percent_a_day") if self.percent_a_day is None else self.percent_a_day
        return LatePolicy(percent, self.due or (stored.get("due") and datetime.fromisoformat(stored["due"])))

    def to_json(self) -> dict[str, Any]:
        return {"percent_a_day": self.percent_a_day, "due": self.due and self.due.isoformat()}


def placeholder(rubric: Rubric, ungraded: Ungraded) -> Result:
    """In place of a grading: nothing is earned, nothing is lost, and it is not final."""
    status: Status = "grader_error" if ungraded.why == "grader error" else "pending"
    checks = [CheckResult(c.id, c.title, "not_run", 0, c.points, follows=RECEIVED) for c in rubric.checks]
    first = CheckResult(RECEIVED, "The submission can be graded", status, 0, 0, ungraded.reason)
    return Result(rubric.name, rubric.title, "", (first, *checks))


def with_marks(result: Result, marks: Mapping[str, Mark], version: str) -> Result:
    """A mark settles a pending check, or overrides a verdict."""
    if not marks:
        return result
    checks = tuple(_marked(check, marks.get(check.id, NO_MARK), version) for check in result.checks)
    titles = {check.id: check.title for check in checks} | {COMMENT: ""}
    comments = [
        [titles.get(item, item.capitalize()), printable(mark.comment)]
        for item, mark in marks.items()
        if mark.comment and not (mark.given and item in titles)
    ]
    exhibits = (Exhibit("class_comments", "From your marker", {"comments": comments}),) if comments else ()
    return replace(result, checks=checks, exhibits=(*exhibits, *result.exhibits))


def _marked(check: CheckResult, mark: Mark, version: str) -> CheckResult:
    if mark.value is None:
        return check
    status: Status = "passed" if mark.value >= check.max_score else "failed"
    message = "Marked by a person."
    if mark.is_stale(version):
        status, message = "pending", "Marked by a person, for an earlier version of the submission."
    message = f"{message}\n{mark.comment}".strip()
    kept = check.diagnosis if status == "failed" else None
    return replace(
        check, status=status, score=mark.value, message=message, diagnosis=kept, where=None, follows=None
    )


def with_lateness(result: Result, upload: Upload, marks: Mapping[str, Mark], policy: LatePolicy) -> Result:
    days, extension = marks.get(LATE, NO_MARK).value, marks.get(EXTENSION, NO_MARK).value or 0
    if days is None and policy.due and upload.time:
        days = (upload.time - policy.due) / timedelta(days=1)
    if policy.percent_a_day == 0 or (not upload.late if days is None else days <= extension):
        return result
    check = CheckResult(
        LATENESS, "Handed in on time", "pending", 0, 0, "It was late; by how much is to be entered."
    )
    if days is not None:
        charged = math.ceil(round(days - extension, 9))
        extended = f", after an extension of {extension:g}" if extension else ""
        late = f"{charged} day{'s' * (charged != 1)} late{extended}"
        if policy.percent_a_day is None:
            check = replace(check, message=f"{late}; the penalty is to be set.", measured=charged)
        else:
            penalty = round(min(charged * policy.percent_a_day / 100 * result.max_score, result.score), 6)
            message = f"{late}, at {policy.percent_a_day:g}% of the points a day."
            check = replace(check, status="failed", score=0 - penalty, message=message, measured=charged)
    return replace(result, checks=(*result.checks, check))


def with_total(result: Result, mark: Mark, version: str) -> Result:
    """A total set by a person is the last word: it takes the place of every check that is still open."""
    closed = [check for check in result.checks if check.status not in OPEN]
    rest = result.max_score - sum(check.max_score for check in closed if not check.is_extra)
    change = 0.0 if mark.value is None else round(mark.value - sum(check.score for check in closed), 6)
    status: Status = "pending" if mark.is_stale(version) else "passed" if change >= rest else "failed"
    message = "Excused." if mark.excused else f"A person set the total to {mark.value:g}."
    check = CheckResult(OVERRIDE, "The total", status, change, round(rest, 6), message)
    return replace(result, checks=(*closed, check), data="none" if result.data == "practice" else result.data)


def with_doubt(result: Result) -> Result:
    check = CheckResult(
        IDENTITY, "Whose submission this is", "pending", 0, 0, "The instructor has yet to confirm it."
    )
    return replace(result, checks=(*result.checks, check))
