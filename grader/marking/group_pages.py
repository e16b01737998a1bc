"""Submissions that have the same mistake, and one decision for all of them."""

import hashlib
from dataclasses import dataclass
from typing import Any

from flask import Blueprint, abort, jsonify, render_template, request

from grader.classroom.overview import Mistake, commonest_mistakes
from grader.classroom.record import COMMENT, MARK, Cell
from grader.classroom.tasks import Graded
from grader.errors import InputError
from grader.marking import decisions
from grader.marking.desk import Work
from grader.marking.site import number_field, seen_as_of, text_field, visit
from grader.reports.outline import excerpts
from grader.result import FAILURES, CheckResult

pages = Blueprint("groups", __name__)


@dataclass(frozen=True)
class Member:
    work: Work
    checks: list[CheckResult]  # that this mistake fails
    followers: list[CheckResult]
    caution: str  # why it is not chosen unless the marker says so


@pages.get("/groups")
def groups() -> Any:
    return render_template("groups.html", groups=_groups())


@pages.get("/groups/<key>")
def group(key: str) -> Any:
    mistake = _groups().get(key) or abort(404)
    return render_template("group.html", mistake=mistake, members=_members(mistake), excerpts=excerpts)


@pages.post("/groups/<key>")
def decide(key: str) -> Any:
    here, percent, comment = visit(), number_field("percent"), text_field("comment")
    aliases = set(request.form.getlist("member"))
    chosen = [member for member in _members(_groups().get(key) or abort(404)) if member.work.alias in aliases]
    if not chosen or (percent is None and not comment):
        raise InputError("Choose some submissions, and give a share of the points or a comment.")
    if percent is not None and not 0 <= percent <= 100:
        raise InputError("The share of the points must be from 0 to 100.")
    with decisions.action(here.record, f"the decision for a group of {len(chosen)}", request.path):
        for member in chosen:
            credited = [*member.checks, *(member.followers if "followers" in request.form else ())]
            for student in member.work.students:
                for check in (each for each in credited if percent is not None and each.max_score):
                    points = round(check.max_score * (percent or 0) / 100, 6)
                    mark = decisions.plain_mark(student, here.check(check.id), points)
                    decisions.replace_what_was_seen(
                        here.record, Cell(MARK, student.subject, check.id), mark, seen_as_of()
                    )
                if comment:
                    cell = Cell(COMMENT, student.subject, member.checks[0].id)
                    decisions.replace_what_was_seen(here.record, cell, comment, seen_as_of())
    return jsonify(said=f"Saved for {len(chosen)}.")


def _groups() -> dict[str, Mistake]:
    book, _ = visit().desk.book(visit().record)
    named = (mistake for mistake in commonest_mistakes(book) if mistake.diagnosis)
    return {hashlib.sha256(ascii(mistake.kind).encode()).hexdigest()[:12]: mistake for mistake in named}


def _members(mistake: Mistake) -> list[Member]:
    here, members = visit(), {}
    for key, grade in mistake.made_by.items():
        work = here.desk.work_of(grade.student)
        if work and isinstance(outcome := here.desk.outcomes[work.upload.key], Graded):
            failed = [check for check in outcome.result.checks if check.status in FAILURES]
            checks = [
                check for check in failed if check.id in mistake.failed[key] and check.id in here.desk.checks
            ]
            followers = [check for check in failed if check.follows in mistake.failed[key]]
            if checks:
                members[work.alias] = Member(work, checks, followers, _caution(work, checks, followers))
    return [members[alias] for alias in sorted(members)]


def _caution(work: Work, checks: list[CheckResult], followers: list[CheckResult]) -> str:
    marks = ((check, visit().queue(check.id).mark(work.students[0])) for check in (*checks, *followers))
    if given := [f"{check.title} {mark.text} / {check.max_score:g}" for check, mark in marks if mark.given]:
        return f"Marked already: {', '.join(given)}."
    if any("\n" in (check.diagnosis or "") for check in checks):
        return "The same check has another mistake too."
    return ""
