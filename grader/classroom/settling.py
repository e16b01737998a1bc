"""One student's grade: what the grader measured, with a person's marks, the rank and the late penalty."""

from collections.abc import Mapping
from dataclasses import replace

from grader.classroom.lateness import LatePolicy, days_begun
from grader.classroom.marks import EXTENSION, LATE, NO_MARK, WHOLE, Mark
from grader.classroom.people import Student
from grader.classroom.tasks import Ungraded
from grader.result import OPEN, CheckResult, Exhibit, Result, Status
from grader.rubric import Rubric

# The checks that a class adds to the rubric's.
RECEIVED, IDENTITY, LATENESS = "class.received", "class.identity", "class.late"
ADJUSTED, OVERRIDE = "class.adjustment", "class.total"

_UNDECIDED = "The instructor has yet to decide it."


def placeholder(rubric: Rubric, ungraded: Ungraded) -> Result:
    """In place of a grading: nothing is earned, nothing is lost, and it is not final."""
    status: Status = "grader_error" if ungraded.why == "grader error" else "pending"
    checks = [CheckResult(c.id, c.title, "not_run", 0, c.points, follows=RECEIVED) for c in rubric.checks]
    first = CheckResult(RECEIVED, "The submission can be graded", status, 0, 0, ungraded.reason)
    return Result(rubric.name, rubric.title, "", (first, *checks))


def with_everyones(own: Mapping[str, Mark], everyones: Mapping[str, Mark]) -> dict[str, Mark]:
    """What is given to everyone adds to a student's own."""
    marks = dict(own)
    for item, shared in everyones.items():
        both = (shared, own.get(item, NO_MARK))
        values = [mark.value for mark in both if mark.value is not None]
        doubt = both[0].doubt or both[1].doubt
        comment = "\n".join(mark.comment for mark in both if mark.comment)
        marks[item] = Mark(sum(values) if values and not doubt else None, "", comment, doubt)
    return marks


def with_marks(result: Result, marks: Mapping[str, Mark]) -> Result:
    """A mark settles a pending check, or overrides a verdict."""
    if not marks:
        return result
    checks = tuple(_marked(check, marks.get(check.id, NO_MARK)) for check in result.checks)
    overruled = {check.id for check in checks if check.is_marked and check.status == "passed"}
    checks = tuple(_unblocked(check) if check.follows in overruled else check for check in checks)
    titles = {check.id: check.title for check in checks} | {WHOLE: ""}
    comments = [
        [titles.get(item, item.capitalize()), mark.feedback]
        for item, mark in marks.items()
        if mark.feedback and not (mark.given and item in titles)
    ]
    exhibits = (Exhibit("class_comments", "From your marker", {"comments": comments}),) if comments else ()
    return replace(result, checks=checks, exhibits=(*exhibits, *result.exhibits))


def _unblocked(check: CheckResult) -> CheckResult:
    """Leave a blocked check to a person, since the failure that kept it from running no longer stands."""
    if check.status != "blocked" or not check.max_score:
        return check
    message = f"It did not run, since {check.follows} had failed. A person has since passed that."
    return replace(check, status="pending", message=message, follows=None)


def _marked(check: CheckResult, mark: Mark) -> CheckResult:
    if mark.conflicts:
        return replace(check, status="pending", score=0, message=_UNDECIDED, follows=None)
    if mark.value is None:
        return check
    status: Status = "passed" if mark.value >= check.max_score else "failed"
    message = "Marked by a person."
    if mark.doubt:
        status, message = "pending", "Marked by a person, for an earlier version of the submission."
    message = f"{message}\n{mark.feedback}".strip()
    kept = check.diagnosis if status == "failed" else None
    return replace(
        check,
        status=status,
        score=mark.value,
        message=message,
        diagnosis=kept,
        where=None,
        follows=None,
        is_marked=True,
        is_unwritten=False,
    )


def with_adjustment(result: Result, mark: Mark) -> Result:
    check = CheckResult(ADJUSTED, "Adjustment", "pending", 0, 0, _UNDECIDED)
    if mark.value:
        status: Status = "passed" if mark.value > 0 else "failed"
        message = f"A person changed the score by {mark.value:+g}."
        check = replace(
            check, status=status, score=max(mark.value, 0 - result.score), message=message, is_marked=True
        )
    return _with(result, check) if mark.value or mark.conflicts else result


def with_lateness(result: Result, student: Student, marks: Mapping[str, Mark], policy: LatePolicy) -> Result:
    if policy.percent_a_day == 0:
        return result
    days, extension = marks.get(LATE, NO_MARK), marks.get(EXTENSION, NO_MARK)
    granted = extension.value or 0
    charged = policy.days_charged(student, granted) if days.value is None else days_begun(days.value, granted)
    if days.doubt or (charged and extension.doubt):
        charged = "How late it was is to be entered again."
    if not charged:
        return result
    check = CheckResult(LATENESS, "Lateness", "pending", 0, 0)
    if isinstance(charged, str):
        return _with(result, replace(check, message=charged))
    extended = f", after an extension of {granted:g}" if granted else ""
    late = f"{charged} {'day' if charged == 1 else 'days'} late{extended}"
    if policy.percent_a_day is None:
        return _with(result, replace(check, message=f"{late}; the penalty is to be set.", measured=charged))
    penalty = round(min(charged * policy.percent_a_day / 100 * result.max_score, result.score), 6)
    message = f"{late}, at {policy.percent_a_day:g}% of the points a day."
    return _with(
        result, replace(check, status="failed", score=0 - penalty, message=message, measured=charged)
    )


def with_total(result: Result, mark: Mark) -> Result:
    """A total set by a person is the last word: it takes the place of every check that is still open."""
    if not mark.given:
        undecided = CheckResult(OVERRIDE, "The total", "pending", 0, 0, _UNDECIDED)
        return _with(result, undecided) if mark.conflicts else result
    closed = [check for check in result.checks if check.status not in OPEN]
    rest = result.max_score - sum(check.max_score for check in closed if not check.is_extra)
    change = 0.0 if mark.value is None else round(mark.value - sum(check.score for check in closed), 6)
    status: Status = "pending" if mark.doubt else "passed" if change >= rest else "failed"
    message = "Excused." if mark.excused else f"A person set the total to {mark.value:g}."
    check = CheckResult(OVERRIDE, "The total", status, change, round(rest, 6), message)
    return replace(result, checks=(*closed, check), data="none" if result.data == "practice" else result.data)


def with_doubt(result: Result) -> Result:
    message = "The instructor has yet to confirm it."
    return _with(result, CheckResult(IDENTITY, "Whose submission this is", "pending", 0, 0, message))


def _with(result: Result, check: CheckResult) -> Result:
    return replace(result, checks=(*result.checks, check))
