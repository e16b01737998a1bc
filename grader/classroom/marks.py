"""The marks sheet, which a person fills in. The grader adds rows to it, and never changes a mark."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from grader.classroom import sheets
from grader.classroom.people import Student, folded
from grader.classroom.store import MARKS, STATE, Store
from grader.errors import InputError
from grader.rubric import Check

TOTAL, LATE, EXTENSION, COMMENT = "total", "days late", "days of extension", "comment"
MOST_DAYS = 365

# These headings are the sheet's format 1: later releases must go on reading them.
_HEADINGS = {
    "student": "student",
    "name": "name",
    "item": "item|check",
    "out of": "outof",
    "mark": "marks?",
    "comment": "comments?",
    "look at": "lookat",
    "version": "version",
}
_ITEM_NAMES = {"": COMMENT, "late": LATE, "late days": LATE, "extension": EXTENSION}
_OTHER_FILE_TYPES = ("xlsx", "xls", "ods", "numbers")


@dataclass(frozen=True)
class Mark:
    value: float | None
    comment: str = ""
    excused: bool = False
    version: str = ""  # of the submission that was marked
    row: int = 0

    @property
    def given(self) -> bool:
        return self.value is not None or self.excused

    def is_stale(self, version: str) -> bool:
        return self.given and self.version not in ("", version)


NO_MARK = Mark(None)


@dataclass(frozen=True)
class Request:
    """Something that a person must decide."""

    student: str  # a submission's key stands for all of its authors
    name: str
    item: str
    out_of: str
    guidance: str


class MarksSheet:
    """The sheet as it was when read. Raises InputError with every row that cannot be used."""

    def __init__(self, store: Store, students: Sequence[Student], checks: Sequence[Check]) -> None:
        self._store, self._path = store, store.folder / MARKS
        self._most = {check.id: check.points for check in checks}
        self._most |= {TOTAL: sum(self._most.values()), LATE: MOST_DAYS, EXTENSION: MOST_DAYS, COMMENT: 0}
        self._items = {**_ITEM_NAMES, **{folded(item): item for item in self._most}}
        self._students = _by_every_name(students)
        self._marks: dict[str, dict[str, Mark]] = defaultdict(dict)
        self._content = self._read()
        if self._content.strip():
            self._sheet = sheets.parse(
                str(self._path), self._content, _HEADINGS, [["student"], ["item"], ["mark"]]
            )
            self._take_marks()
            self._keep_copy()
        else:
            self._sheet = sheets.Sheet(MARKS, [list(_HEADINGS)], [], {c: i for i, c in enumerate(_HEADINGS)})

    def of(self, student: Student) -> Mapping[str, Mark]:
        return self._marks.get(student.key, {})

    def was_edited(self) -> bool:
        return self._read() != self._content

    def update(self, requests: Iterable[Request], versions: Mapping[str, str]) -> bool:
        """List what is asked for, and drop unused rows that no longer are. False if the sheet has changed."""
        sheet, before = self._sheet, [list(row) for row in self._sheet.rows]
        asked = {(self._keys(request.student), request.item): request for request in requests}
        listed, unused = set(), set()
        for _, row in sheet.numbered():
            keys, item = self._keys(sheet.cell(row, "student")), self._item(row)
            listed.add((keys, item))
            marked = bool(sheet.cell(row, "mark"))
            if request := asked.get((keys, item or "")):
                sheet.set(row, "look at", request.guidance)
                sheet.set(row, "out of", request.out_of)
            elif sheet.cell(row, "version") and not self._has_writing(row):
                unused.add(id(row))
            if keys and (request or marked) and not (marked and sheet.cell(row, "version")):
                sheet.set(row, "version", versions[keys[0]])
        sheet.rows = [row for row in sheet.rows if id(row) not in unused]
        for (keys, item), new in asked.items():
            if (keys, item) not in listed:
                sheet.rows.append(row := [])
                cells = (new.student, new.name, item, new.out_of, "", "", new.guidance, versions[keys[0]])
                for column, text in zip(_HEADINGS, cells, strict=True):
                    sheet.set(row, column, text)
        if self.was_edited():
            return False
        if sheet.rows != before or not self._content:
            text = sheets.write([*sheet.top, *sheet.rows], sheet.delimiter)
            self._store.write(MARKS, text.encode("utf-8-sig"), durable=True)
        return True

    def _read(self) -> bytes:
        saved = self._path.stat().st_mtime if self._path.exists() else 0
        for other in (self._path.with_suffix(f".{ending}") for ending in _OTHER_FILE_TYPES):
            if other.exists() and other.stat().st_mtime > saved:
                raise InputError(
                    f"{other} is newer than {MARKS}, which is all that is read. Save it as {MARKS}."
                )
        return sheets.read_bytes(self._path) if self._path.exists() else b""

    def _keep_copy(self) -> None:
        """In case two markers save over each other."""
        if self._marks:
            name = f"{STATE}/marks-{hashlib.sha256(self._content).hexdigest()[:12]}.csv"
            self._store.write(name, self._content, durable=True)

    def _take_marks(self) -> None:
        problems = []
        shared: list[tuple[tuple[str, ...], str, Mark]] = []
        own: list[tuple[tuple[str, ...], str, Mark]] = []
        for number, row in self._sheet.numbered():
            try:
                if self._sheet.overflows(row):
                    raise InputError("it has more cells than the header. Put quotes around commas.")
                if self._sheet.cell(row, "mark") or self._sheet.cell(row, "comment"):
                    keys, item, mark = self._understand(row, number)
                    (shared if len(keys) > 1 else own).append((keys, item, mark))
            except InputError as problem:
                problems.append((number, str(problem)))
        # A row for one partner goes before a row for the pair.
        for rows in (shared, own):
            merged: dict[tuple[str, str], Mark] = {}
            for keys, item, mark in rows:
                for key in keys:
                    first = merged.get((key, item), mark)
                    if (
                        first.given
                        and mark.given
                        and (first.value, first.excused) != (mark.value, mark.excused)
                    ):
                        problems.append((mark.row, f"row {first.row} gives {key} another mark for {item}."))
                    merged[key, item] = _joined(first, mark)
            for (key, item), mark in merged.items():
                self._marks[key][item] = _joined(mark, self._marks[key].get(item, mark))
        self._sheet.refuse(sorted(set(problems)))

    def _understand(self, row: list[str], number: int) -> tuple[tuple[str, ...], str, Mark]:
        student, item, text, comment, version = (
            self._sheet.cell(row, column) for column in ("student", "item", "mark", "comment", "version")
        )
        if not (keys := self._keys(student)):
            raise InputError(f"{student!r} is not one student of this class.{_hint(student, self._students)}")
        if (known := self._item(row)) is None:
            others = ", ".join(map(repr, (TOTAL, LATE, EXTENSION, COMMENT)))
            raise InputError(f"the item {item!r} is no check, nor one of {others}.{_hint(item, self._most)}")
        if known == COMMENT and text:
            raise InputError(f"the mark {text!r} needs an item: a check's id, or {TOTAL!r}.")
        excused = known == TOTAL and folded(text) in ("ex", "excused")
        value = None if excused or not text else _number(text, known, self._most[known])
        return keys, known, Mark(value, comment, excused, version.lower(), number)

    def _keys(self, student: str) -> tuple[str, ...]:
        return self._students.get(folded(student), ())

    def _item(self, row: list[str]) -> str | None:
        return self._items.get(folded(self._sheet.cell(row, "item")))

    def _has_writing(self, row: list[str]) -> bool:
        ours = {place for column, place in self._sheet.columns.items() if column not in ("mark", "comment")}
        return any(cell.strip() for place, cell in enumerate(row) if place not in ours)


def _joined(first: Mark, second: Mark) -> Mark:
    comments = dict.fromkeys(filter(None, (first.comment, second.comment)))
    return replace(first if first.given else second, comment="\n".join(comments))


def _number(text: str, item: str, most: float) -> float:
    """No mark is in the thousands, so a comma can only be a decimal one."""
    plain = unicodedata.normalize("NFKC", text).replace(",", ".").replace("−", "-")
    match = re.fullmatch(
        rf"([+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?)(?: ?/ ?{re.escape(f'{most:g}')})?", plain
    )
    if not match or not 0 <= float(match[1]) <= most:
        excusing = ", or EX to excuse" if item == TOTAL else ""
        raise InputError(f"the mark for {item} must be a number from 0 to {most:g}{excusing}, not {text!r}.")
    return abs(float(match[1]))


def _by_every_name(students: Sequence[Student]) -> dict[str, tuple[str, ...]]:
    """The keys of the students that a row can mean, by what it may call them."""
    loose: dict[str, set[str]] = defaultdict(set)
    authors: dict[str, list[str]] = defaultdict(list)
    for student in students:
        person = student.person
        # The last two are what they were called before a roster or a submission came.
        earlier = (f"{person.name}_{person.id or person.canvas_id}", *_listed_alone(student))
        for name in (person.name, *person.handles, *earlier):
            loose[folded(name)].add(student.key)
        if student.upload:
            authors[folded(student.upload.key)].append(student.key)
    return {
        **{name: tuple(keys) for name, keys in loose.items() if len(keys) == 1},
        **{folded(student.key): (student.key,) for student in students},
        **{name: tuple(keys) for name, keys in authors.items()},
    }


def _listed_alone(student: Student) -> list[str]:
    authors = student.upload.authors if student.upload else ()
    return [authors[0].name] if len(authors) == 1 else []


def _hint(text: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(folded(text), list(known), 1)
    return f" Did you mean {close[0]!r}?" if close else ""
