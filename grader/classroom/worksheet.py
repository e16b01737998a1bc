"""Moodle's grading worksheet. Its headings are in the site's language, but its columns keep their order."""

import re
from collections.abc import Callable
from dataclasses import replace

from grader.classroom.people import Person
from grader.classroom.sheets import Sheet

HEADINGS = {
    "participant": r"identif\w+|идентификатор",
    "status": "status",
    "grade": "grade",
    "maximum": "maximumgrade",
    "modified": "lastmodifiedsubmission",
}

# "Participant 7" or "Teilnehmer/in7", unlike an id such as "s7" or "STU7".
_PARTICIPANT = re.compile(r"(?:[A-Z][a-z]{4}\D*|[^\0-\x7f]\D+)([1-9]\d*)")
_DECIMAL = re.compile(r"\d{1,9}[.,]\d+")
_MINUTES = {"year": 525_600, "day": 1_440, "hour": 60, "min": 1, "sec": 0}
_DURATION = re.compile(rf"(\d{{1,9}}) ({'|'.join(_MINUTES)})s?")
_LATE = re.compile(rf"((?:{_DURATION.pattern} ){{1,2}})late")


def recognise(sheet: Sheet) -> bool:
    """Return whether the roster is a worksheet. If so, find the columns whose headings are not English."""
    columns, width = sheet.columns, len(sheet.top[-1])
    rows = [row + [""] * width for _, row in sheet.numbered() if any(map(str.strip, row))]

    def find(fits: Callable[[list[str]], bool], start: int) -> int | None:
        return next((at for at in range(start, width) if fits([row[at].strip() for row in rows])), None)

    first = columns.get("participant", columns.get("plain id"))
    if first is None:
        return False
    filled, rows = len(rows), [row for row in rows if _PARTICIPANT.fullmatch(row[first].strip())]
    if not rows or 2 * len(rows) < filled:  # someone may have added a row of totals
        return False
    if "participant" not in columns and {"name", "last name", "login"} & columns.keys():
        return False  # an English list with a column ID
    is_english = columns.pop("identifier", None) is not None
    columns.pop("plain id", None)
    columns["participant"] = first
    if is_english:
        return True
    if 2 * len({row[first + 1] for row in rows}) > len(rows):  # blind marking has no names
        columns.setdefault("name", first + 1)
    if email := find(lambda cells: any("@" in cell for cell in cells), first):
        columns.setdefault("email", email)
    status = columns.setdefault("status", max(columns.get(c, first) for c in ("name", "email")) + 1)
    # The grades stand before their maximum, which is the same in each row.
    even = [at for at in range(status + 2, width) if len({row[at] for row in rows}) == 1]
    if maxima := [at for at in even if _DECIMAL.fullmatch(rows[0][at].strip())][:2]:
        columns["maximum"] = maxima[-1] if maxima[-1] == maxima[0] + 1 else maxima[0]
        columns["grade"] = columns["maximum"] - 1
    elif empty := find(lambda cells: not any(cells), status + 1):
        columns["grade"] = empty
    if columns.get("grade", 0) > status + 1:
        columns["group"] = status + 1
    return True


def participant(sheet: Sheet, row: list[str], person: Person) -> Person:
    """Add what only a worksheet says about a person."""
    status = " ".join(sheet.cell(row, "status").lower().split())
    days: float | None = 0
    if late := _LATE.search(status):
        minutes = sum(int(count) * _MINUTES[unit] for count, unit in _DURATION.findall(late[1]))
        days = minutes / _MINUTES["day"]
        if days and days.is_integer():  # Moodle rounds down, so the next day may have begun
            days = None
    elif re.search(r"\d", status) and not re.search("extension|overdue|early", status):
        days = None  # in another language
    handed_in = f"{sheet.cell(row, 'modified')} {late[0] if late else ''}".strip() or status
    return replace(person, moodle_id=participant_id(sheet, row), handed_in=handed_in, days_late=days)


def participant_id(sheet: Sheet, row: list[str]) -> str:
    match = _PARTICIPANT.fullmatch(sheet.cell(row, "participant"))
    return match[1] if match else ""


def maximum(sheet: Sheet) -> float | None:
    texts = (sheet.cell(row, "maximum") for _, row in sheet.numbered())
    numbers = (text for text in texts if re.fullmatch(r"\d{1,9}([.,]\d+)?", text))
    return next((float(text.replace(",", ".")) for text in numbers), None)
