"""Everyone's grades. A student's files are written as their result arrives; a summary stays in memory."""

import sys
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from grader.classroom import settling
from grader.classroom.lateness import LatePolicy
from grader.classroom.marks import (
    ADJUSTMENT,
    AUTHOR,
    EVERYONE,
    LATE,
    NO_MARK,
    TOTAL,
    Mark,
    Marks,
    points_of,
    versions_of,
)
from grader.classroom.people import Student, folded
from grader.classroom.ranking import Standings
from grader.classroom.settling import ADJUSTED, IDENTITY, LATENESS, OVERRIDE, RECEIVED
from grader.classroom.tasks import Graded, Outcome, Ungraded
from grader.result import FAILURES, OPEN, Result
from grader.rubric import Rubric

Publish = Callable[[str, Result], None]  # writes a student's files

_ITEMS = {RECEIVED: TOTAL, OVERRIDE: TOTAL, LATENESS: LATE, ADJUSTED: ADJUSTMENT, IDENTITY: AUTHOR}
_NAME_THE_AUTHOR = "Give its author's login or id, or `nobody` if it does not count."


@dataclass(slots=True)
class Grade:
    student: Student
    status: str  # "final", "excused", or why it is neither
    score: float | None
    scores: tuple[float | None, ...]  # of the rubric's checks; None for one that is open
    late_penalty: float
    adjustment: float
    problems: tuple[str, ...]  # for the instructor, as are the alerts
    alerts: tuple[str, ...]
    mistakes: tuple[tuple[str, str], ...]  # each first cause's check, and its diagnosis
    requests: Mapping[str, str]  # each item that a person must decide, and what to look at
    has_page: bool
    value: float | None = None  # by which it is ranked
    holds_up_ranking: bool = False
    awaits_rank: bool = False
    is_late: bool = False  # or may be
    doubted: tuple[str, ...] = ()  # the items whose marks conflict, or are for another version

    @property
    def final(self) -> bool:
        return self.status in ("final", "excused")

    @property
    def entrant(self) -> tuple[str, str]:
        """Partners take one place, also where each of them has handed the work in."""
        team = self.student.person.team
        return ("team", folded(team)) if team else ("files", self.student.version)


class Gradebook:
    def __init__(
        self, rubric: Rubric, students: Sequence[Student], marks: Marks, late: LatePolicy, publish: Publish
    ) -> None:
        self.rubric, self.students, self.max_score = rubric, students, points_of(rubric)[TOTAL]
        self.standings: Standings | None = None
        self._marks, self._late, self._publish = marks, late, publish
        # The course's settings may have turned the ranked check off. A person then gives the points.
        ranked = rubric.ranking and any(check.id == rubric.ranking.by for check in rubric.checks)
        self._ranking = rubric.ranking if ranked else None
        self._rank_check = self._ranking.check if self._ranking else None
        self._grades: dict[str, Grade] = {}
        self._authors: dict[str, list[Student]] = defaultdict(list)
        for student in students:
            if student.upload:
                self._authors[student.upload.key].append(student)
            else:
                reason = "No submission is known to be theirs." if student.doubt else "Nothing was handed in."
                self._settle(student, Ungraded("missing", reason))

    @property
    def grades(self) -> list[Grade]:
        return [self._grades[student.key] for student in self.students]

    def same_feedback(self, first: Grade, second: Grade) -> bool:
        marks = (self._marks.of(grade.student.subject) for grade in (first, second))
        return first.score == second.score and next(marks) == next(marks)

    def enter(self, key: str, outcome: Outcome, is_new: bool = True) -> None:
        """Settle a submission's authors, as far as can be done before the ranking."""
        for student in self._authors[key]:
            self._settle(student, outcome, is_new)

    def rank(self, recall: Callable[[str], Outcome]) -> None:
        """Rank the class, once everyone is entered. `recall` gives a submission's outcome again."""
        if self._ranking is None:
            return
        values: dict[tuple[str, str], float] = {}
        best = min if self._ranking.lowest_first else max
        for grade in self.grades:
            if grade.value is not None:
                values[grade.entrant] = best(grade.value, values.get(grade.entrant, grade.value))
        waiting_for = [grade.student.key for grade in self.grades if grade.holds_up_ranking]
        self.standings = Standings(self._ranking, list(values.values()), waiting_for)
        for grade in self.grades:
            if grade.awaits_rank and grade.student.upload:
                self._settle(grade.student, recall(grade.student.upload.key))

    def _settle(self, student: Student, outcome: Outcome, is_new: bool = True) -> None:
        own = self._marks.of(student.subject, versions_of(student))
        marks = settling.with_everyones(own, self._marks.of(EVERYONE))
        total = marks.get(TOTAL, NO_MARK)
        measured = (
            outcome.result if isinstance(outcome, Graded) else settling.placeholder(self.rubric, outcome)
        )
        result = settling.with_marks(replace(measured, submission=student.key), marks)
        value, unsettled = self._entry_for_ranking(student, result, marks)
        awaits_rank = self._awaits_rank(result, marks)
        if awaits_rank and self.standings:
            ranked = (
                self.standings.decide(c, value) if c.id == self._rank_check else c for c in result.checks
            )
            result = replace(result, checks=tuple(ranked))
        if student.upload and not total.given:
            result = settling.with_adjustment(result, marks.get(ADJUSTMENT, NO_MARK))
        if student.upload:
            result = settling.with_lateness(result, student, marks, self._late)
        result = settling.with_total(result, total)
        # With a total, work that is nobody's is set aside. One person's two submissions stay in doubt.
        if in_doubt := bool(student.doubt) and (bool(student.enrolled and student.upload) or not total.given):
            result = settling.with_doubt(result)

        has_page = bool(student.upload) or total.given
        if has_page and (is_new or self.standings or not awaits_rank):
            self._publish(student.key, result)
        scores = {check.id: check.score for check in result.checks if check.status not in OPEN}
        has_score = total.value is not None or (isinstance(outcome, Graded) and not total.excused)
        has_last_word = total.given and not total.doubt
        self._grades[student.key] = Grade(
            student,
            status=_status(result, outcome, total, in_doubt),
            score=result.score if has_score else None,
            scores=tuple(scores.get(check.id) for check in self.rubric.checks),
            late_penalty=0 - scores.get(LATENESS, 0),
            adjustment=scores.get(ADJUSTED, 0),
            problems=(*([student.doubt] if in_doubt else []), *_problems(result, marks)),
            alerts=(*result.alerts, *(student.upload.notes if student.upload else ())),
            mistakes=_mistakes(measured),
            requests=self._requests(student, result, marks),
            has_page=has_page,
            value=value,
            holds_up_ranking=bool(student.upload) and (in_doubt or (unsettled and not has_last_word)),
            awaits_rank=awaits_rank,
            is_late=any(check.id == LATENESS for check in result.checks),
            doubted=tuple(item for item, mark in marks.items() if mark.doubt),
        )

    def _entry_for_ranking(
        self, student: Student, result: Result, marks: Mapping[str, Mark]
    ) -> tuple[float | None, bool]:
        """The value to rank by, if any, and whether it may yet change."""
        by = self._ranking.by if self._ranking else None
        check = next((check for check in result.checks if check.id == by), None)
        if check is None or student.upload is None:
            return None, False
        total, mark = marks.get(TOTAL, NO_MARK), marks.get(check.id, NO_MARK)
        struck_out = total.excused or total.value == 0 or (mark.given and check.status != "passed")
        value = None if struck_out or check.status in OPEN or not student.enrolled else check.measured
        if value is not None and total.given and result.data == "practice":
            value = None
        return value, check.status in OPEN or result.data == "practice"

    def _awaits_rank(self, result: Result, marks: Mapping[str, Mark]) -> bool:
        pending = any(check.id == self._rank_check and check.status == "pending" for check in result.checks)
        mark = marks.get(self._rank_check or "", NO_MARK)
        return pending and not (mark.given or mark.doubt)

    def _requests(self, student: Student, result: Result, marks: Mapping[str, Mark]) -> dict[str, str]:
        requests = {}
        for check in (check for check in result.checks if check.status == "pending"):
            item = _ITEMS.get(check.id, check.id)
            if doubt := marks.get(item, NO_MARK).doubt:
                requests[item] = doubt
            elif item == AUTHOR and student.upload:
                requests[item] = f"{student.doubt} {_NAME_THE_AUTHOR}"
            elif item == TOTAL:
                requests[item] = sys.intern(f"Give a total, or EX. {check.message}")
            elif item not in (self._rank_check, AUTHOR):
                requests[item] = sys.intern(f"{check.title}: {check.message}")
        return requests


def _status(result: Result, outcome: Outcome, total: Mark, in_doubt: bool) -> str:
    statuses = {check.status for check in result.checks}
    if result.final:
        return "excused" if total.excused else "final"
    if isinstance(outcome, Ungraded) and not (total.given or total.doubt):
        return "author in doubt" if in_doubt and outcome.why == "missing" else outcome.why
    if "grader_error" in statuses:
        return "grader error"
    if in_doubt:
        return "author in doubt"
    if "not_run" in statuses:
        return "not all run"
    return "practice data" if result.data == "practice" else "pending"


def _problems(result: Result, marks: Mapping[str, Mark]) -> list[str]:
    problems = [c.message for c in result.checks if c.status == "grader_error" or c.id == RECEIVED]
    for check in result.checks:
        if check.id == LATENESS and check.status == "pending":
            remedy = (
                "Give --late-penalty." if check.measured else "Mark its days late, or give --late-penalty 0."
            )
            problems.append(f"{check.message} {remedy}")
    if not result.final:
        problems += [f"{item}: {mark.doubt}" for item, mark in marks.items() if mark.doubt]
    return list(dict.fromkeys(problems))


def _mistakes(result: Result) -> tuple[tuple[str, str], ...]:
    """Extra credit that was not tried is no mistake."""
    return tuple(
        (sys.intern(check.id), sys.intern(cause))
        for check in result.checks
        if check.status in FAILURES and not check.follows and (check.diagnosis or not check.is_extra)
        for cause in (check.diagnosis or "").split("\n")
    )
