"""Which final grades have changed, from what to what, and why."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from grader.classroom import sheets
from grader.classroom.gradebook import Grade, Gradebook
from grader.classroom.marks import EVERYONE, EXCUSED, signature
from grader.classroom.record import CHANGE, GRADE, MARK, RUN, SETTING, STUDENT, Cell, Entry, Record, standing

CONDITIONS = Cell(RUN, "conditions")

# {"grade": "88 / 100" or a status, "final", "version", "parts": {item: "12 / 14"}}
Summary = dict[str, Any]

_LISTED = Cell(RUN, "changes listed")
_BEARING_SETTINGS = ("late_penalty", "due", "time_zone", "data", "roster", "engine")
_PARTS_SHOWN = 8
_WAITS = "It waits for a person or for the ranking."
_GONE = "They have left the class, or their submission is now in doubt. Any marks are kept."


def summary(status: str, score: str, out_of: str, version: str, parts: Mapping[str, str]) -> Summary:
    grade = {"final": f"{score} / {out_of}", "excused": EXCUSED}.get(status, status)
    parts = {**parts, "maximum": out_of}
    return {"grade": grade, "final": status in ("final", "excused"), "version": version, "parts": parts}


def note(record: Record, book: Gradebook) -> None:
    """Record each grade that is or has been final, and a change for each that is no longer as it was."""
    present = {subject for student in book.students for subject in (student.subject, student.formerly)}
    for grade in book.grades:
        student = grade.student
        now = _summarise(grade, book)
        _note(record, student.subject, student.formerly, student.key, now, grade.problems)
    for subject in record.subjects(GRADE):
        if subject not in present:
            key = record.get(Cell(STUDENT, subject))["key"]
            _note(record, subject, "", key, summary("no grade", "", "", "", {}), [_GONE])


def unlisted(record: Record) -> list[Entry]:
    """Return the changes that no run has shown yet, also those of a run that was killed."""
    last = record.get(_LISTED) or 0
    return [entry for entry in record.history(CHANGE) if entry.id > last]


def were_listed(record: Record, changes: Sequence[Entry]) -> None:
    if changes:
        record.set(_LISTED, changes[-1].id)


def as_csv(record: Record) -> bytes:
    columns = ("student", "from", "to", "why")
    rows = ([entry.time, *(entry.value[column] for column in columns)] for entry in record.history(CHANGE))
    return sheets.write([["time", *columns], *rows]).encode("utf-8-sig")


def _summarise(grade: Grade, book: Gradebook) -> Summary:
    number = sheets.number
    scores = zip(book.rubric.checks, grade.scores, strict=True) if grade.final else ()
    parts = {
        check.id: f"{number(score)} / {number(check.points)}" for check, score in scores if score is not None
    }
    if grade.final:
        parts |= {"late penalty": number(grade.late_penalty), "adjustment": number(grade.adjustment)}
    return summary(grade.status, number(grade.score), number(book.max_score), grade.student.version, parts)


def _note(
    record: Record, subject: str, formerly: str, key: str, now: Summary, problems: Sequence[str]
) -> None:
    cell = Cell(GRADE, subject)
    own = record.history(*cell)
    past = sorted([*own, *record.history(GRADE, formerly)], key=lambda entry: entry.id) if formerly else own
    if not (past or now["final"]) or (own and own[-1] is past[-1] and own[-1].value == now):
        return
    record.add(cell, now, standing(own))
    finals = [entry for entry in past if entry.value["final"]]
    if not finals or finals[-1].value["grade"] == now["grade"]:
        return
    if now["final"] or past[-1].value["final"]:  # and not just another reason for waiting
        why = " ".join([*_causes(record, subject, finals[-1], now), *problems]) or _WAITS
        change = {"student": key, "from": finals[-1].value["grade"], "to": now["grade"], "why": why}
        record.add(Cell(CHANGE, subject), change)


def _causes(record: Record, subject: str, last: Entry, now: Summary) -> Iterator[str]:
    """Yield what has happened since the last final grade, and what that did to its parts."""
    before = last.value
    old, new = before["parts"], now["parts"]

    def since(topic: str, subject: str) -> list[Entry]:
        return [entry for entry in record.history(topic, subject) if entry.id > last.id]

    if "" not in (before["version"], now["version"]) and before["version"] != now["version"]:
        yield "The submission has changed."
    if since(CONDITIONS.topic, CONDITIONS.subject):
        yield "It was graded again, with other checks, options or secret."
    for name in _BEARING_SETTINGS:
        if since(SETTING, name):
            yield f"--{name.replace('_', '-')} was changed."
    for item, entry in {e.cell.item: e for e in (*since(MARK, subject), *since(MARK, EVERYONE))}.items():
        if item not in old or old[item] != new.get(item):
            yield f"{item} was marked ({signature(entry)})."
    if now["final"]:
        differing = [item for item in {**old, **new} if old.get(item) != new.get(item)]
        for item in differing[:_PARTS_SHOWN]:
            was, is_now = old.get(item, "none"), new.get(item, "none")
            reweighted = item in old and item in new and was.partition("/")[2] != is_now.partition("/")[2]
            yield f"{item}{' was reweighted' if reweighted else ''}: {was} → {is_now}."
        if len(differing) > _PARTS_SHOWN:
            yield f"{len(differing) - _PARTS_SHOWN} more items differ."
