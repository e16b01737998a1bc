"""The class's grades, each student's page, and the decisions that only an instructor makes."""

from typing import Any

from flask import Blueprint, abort, jsonify, render_template, request, send_file, url_for

from grader.classroom import history
from grader.classroom.gradebook import Grade
from grader.classroom.marks import ADJUSTMENT, EXTENSION, LATE, TOTAL, WHOLE, Marks, versions_of
from grader.classroom.record import SETTING, Cell
from grader.classroom.register import known_students
from grader.classroom.store import FEEDBACK
from grader.errors import InputError
from grader.marking import decisions, work_pages
from grader.marking.site import number_field, seen_as_of, text_field, visit
from grader.reports.outline import STATUS_WORDS, Outline

pages = Blueprint("grades", __name__)


@pages.get("/class")
def table() -> Any:
    return render_template("table.html", book=visit().desk.book(visit().record)[0])


@pages.get("/student/<key>")
def student(key: str) -> Any:
    here, grade = visit(), _grade(key)
    work, result = here.desk.work_of(grade.student), here.desk.book(here.record)[1].get(key)
    known = known_students(here.record)
    entries = history.entries(here.record, history.subjects_of(here.record, known, key))
    return render_template(
        "student.html",
        grade=grade,
        work=work,
        **(work_pages.shown(work, "", anonymous=False) if work else {}),
        outline=result and Outline(result),
        words=STATUS_WORDS,
        marks=Marks(here.record, here.desk.points).of(grade.student.subject, versions_of(grade.student)),
        other_items=[ADJUSTMENT, LATE, EXTENSION, TOTAL, WHOLE],
        history=[(e, history.describe(e, known)) for e in reversed(entries) if e.cell.topic != SETTING],
    )


@pages.get("/student/<key>/feedback")
def feedback(key: str) -> Any:
    """Send the feedback page as the last run wrote it. It has styles of its own, and no script."""
    path = visit().desk.store.folder / FEEDBACK / f"{_grade(key).student.key}.html"
    response = send_file(path) if path.exists() else abort(404)
    response.headers["Content-Security-Policy"] = (
        "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"
    )
    return response


@pages.post("/decide")
def decide() -> Any:
    """Record a mark or a comment on one item: for one student, or if none is named, for everyone."""
    here, key, item = visit(), text_field("student"), text_field("item")
    mark, comment = text_field("mark"), text_field("comment")
    if not (mark or comment):
        raise InputError("Type something first.")
    whom = _grade(key).student if key else None
    work = here.desk.work_of(whom) if whom else None
    partners = work.students if work and "for_partners" in request.form else [whom]
    page = url_for(".student", key=key) if key else url_for("items.start")
    with decisions.action(here.record, f"{item} for {key or 'everyone'}", page):
        for each in partners:
            decisions.enter_row(here.record, here.desk, each, item, mark, comment, seen_as_of())
    return jsonify(said="Saved.")


@pages.post("/history/<int:id>")
def undo_entry(id: int) -> Any:
    with decisions.action(visit().record, f"the undoing of entry {id}", url_for(".table")):
        visit().record.undo(id)
    return jsonify(said="Undone.")


@pages.post("/late-penalty")
def late_penalty() -> Any:
    if (percent := number_field("percent")) is None or not 0 <= percent <= 100:
        raise InputError("The penalty is a percentage, from 0 to 100.")
    with decisions.action(visit().record, "the late penalty", url_for("items.start")):
        visit().record.set(Cell(SETTING, "late_penalty"), percent)
    return jsonify(said="Saved.")


def _grade(key: str) -> Grade:
    book, _ = visit().desk.book(visit().record)
    return next((grade for grade in book.grades if grade.student.key == key), None) or abort(404)
