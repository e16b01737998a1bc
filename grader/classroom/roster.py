"""The class list, and which submission is whose."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from grader.classroom import sheets
from grader.classroom.people import Keys, Person, Student, Upload, folded, words
from grader.errors import InputError

_HEADINGS = {
    "name": "(full|student)?name|student",
    "first name": "(first|given)name|forename",
    "last name": "(last|family)name|surname",
    "id": "sisuserid|sid|student(id|number|no)|idnumber",
    "plain id": "id",
    "canvas id": "canvas(user)?id",
    "login": "(sis)?login(id)?|(github)?username|netid",
    "email": "email(address)?",
    "identifier": "identifier",
    "section": "section",
    # Not "group", which in a platform's export is as likely a lab section.
    "team": "team|pair",
    "submission": "submission",
}
_NAMING = ("name", "last name", "id", "plain id", "canvas id", "login", "email", "identifier")
_NOT_STUDENTS = ("points possible", "student, test", "test student", "total")
_MOST_NAME_PARTS = 20
_SHORTEST_HANDLE_IN_A_NAME = 3  # the 1 of "homework 1" is not the student whose id is 1


def read_roster(path: Path) -> list[Person]:
    sheet = sheets.parse(str(path), sheets.read_bytes(path), _HEADINGS, [_NAMING])
    people: dict[Person, int] = {}
    owners: dict[tuple[str, str], Person] = {}
    problems = []
    for number, row in sheet.numbered():
        person = _person(sheet, row)
        if not person.name or folded(person.name) in _NOT_STUDENTS or person.name.startswith("#"):
            continue
        people.setdefault(person, number)
        if sheet.overflows(row):
            problems.append((number, "it has more cells than the header. Put quotes around commas."))
        for kind in ("id", "canvas_id", "login"):
            value = getattr(person, kind)
            if re.fullmatch(r"\d([.,]\d+)?E\+\d+", value, re.IGNORECASE):
                problems.append((number, f"a spreadsheet has rounded the id to {value}. Format ids as text."))
            elif value and (owner := owners.setdefault((kind, folded(value)), person)) != person:
                problems.append((number, f"{value} is also in row {people[owner]}."))
    sheet.refuse(problems)
    if not people:
        raise InputError(f"{path} lists no students.")
    return list(people)


def _person(sheet: sheets.Sheet, row: list[str]) -> Person:
    cells = {column: " ".join(sheet.cell(row, column).split()) for column in _HEADINGS}
    # Taking another system's id for Canvas's would give the grade to a stranger.
    from_canvas = any(re.match(r"sis.?(login|user)", heading.strip().lower()) for heading in sheet.top[-1])
    for column in ("id", "plain id", "canvas id"):  # as pandas writes a column of ids that has a gap
        cells[column] = re.sub(r"^(\d+)\.0+$", r"\1", cells[column])
    plain_id = cells["plain id"]
    participant = re.fullmatch(r"\D+ (\d+)", cells["identifier"])  # Moodle's grading worksheet
    name = cells["name"] or f"{cells['first name']} {cells['last name']}".strip()
    return Person(
        name or next(filter(None, (cells[column] for column in ("login", "email", *_NAMING))), ""),
        id=cells["id"] or ("" if from_canvas else plain_id) or ("" if participant else cells["identifier"]),
        login=cells["login"],
        email=cells["email"],
        canvas_id=cells["canvas id"] or (plain_id if from_canvas else ""),
        moodle_id=participant[1] if participant else "",
        section=cells["section"],
        team=cells["team"],
        submission=cells["submission"],
    )


def enrol(uploads: Sequence[Upload], roster: Sequence[Person] | None) -> list[Student]:
    """A row for each author of each submission, and for each person on the roster who has none."""
    work = _work_by_person(uploads, roster)
    authors: dict[str, list[Person]] = defaultdict(list)
    for person, theirs in work.items():
        for upload in theirs:
            authors[upload.key].append(person)
    keys, students = Keys(), []
    for upload in sorted(uploads, key=lambda upload: len(authors[upload.key]) > 1):
        if not authors[upload.key]:
            doubt = (
                "It is nobody's on the roster. Name it in the roster's column Submission, "
                "or set it aside with the total EX in the marks sheet."
            )
            name = " + ".join(author.name for author in upload.authors)
            students.append(Student(keys.new(upload.key), Person(name), upload, doubt, enrolled=False))
        for person in authors[upload.key]:
            key = keys.new(upload.key if len(authors[upload.key]) == 1 else _own_key(person))
            students.append(Student(key, person, upload, _rivalry(person, work[person])))
    students += [Student(keys.new(_own_key(person)), person, None) for person in work if not work[person]]
    return sorted(students, key=lambda student: student.key.casefold())


def _own_key(person: Person) -> str:
    return person.login or "_".join(filter(None, (person.name, person.id or person.canvas_id)))


def _rivalry(person: Person, work: Sequence[Upload]) -> str:
    if len(work) == 1:
        return ""
    return (
        f"{person.name} has {len(work)} submissions: {', '.join(upload.key for upload in work)}. "
        "Take the others out of the download, or name the one that counts in the roster's column Submission."
    )


def _work_by_person(uploads: Sequence[Upload], roster: Sequence[Person] | None) -> dict[Person, list[Upload]]:
    work: dict[Person, list[Upload]] = {person: [] for person in roster or ()}
    index = _Index(roster or ())
    for upload in uploads:
        for person in dict.fromkeys(upload.authors if roster is None else index.authors(upload)):
            work.setdefault(person, []).append(upload)

    named = {folded(name): upload for upload in uploads for name in (*upload.parts, upload.key)}
    for person in work:
        if person.submission:
            if folded(person.submission) not in named:
                raise InputError(
                    f"The roster names {person.submission} for {person.name}: it is not in the download."
                )
            work[person] = [named[folded(person.submission)]]

    teams: dict[str, dict[str, Upload]] = defaultdict(dict)
    for person, theirs in work.items():
        if person.team:
            teams[folded(person.team)] |= {upload.key: upload for upload in theirs}
    return {person: theirs or list(teams[folded(person.team)].values()) for person, theirs in work.items()}


class _Index:
    """Finds people on the roster. What fits two of them finds nobody."""

    _KINDS = ("canvas_id", "moodle_id", "id", "email")

    def __init__(self, roster: Sequence[Person]) -> None:
        self._ids = {(k, folded(getattr(p, k))): p for p in roster for k in self._KINDS if getattr(p, k)}
        self._handles = self._unique({p: {"".join(words(h)) for h in p.handles} for p in roster})
        self._names = self._unique({p: self._spellings(p.name) for p in roster})
        self._teams: dict[str, list[Person]] = defaultdict(list)
        for person in roster:
            if person.team:
                self._teams[folded(person.team)].append(person)

    def authors(self, upload: Upload) -> list[Person]:
        if upload.named_freely and (team := self._teams.get(folded(upload.key))):
            return team
        if upload.named_freely:
            return [person for author in upload.authors for person in self._within(author.name)]
        return list(filter(None, map(self._same, upload.authors)))

    def _same(self, author: Person) -> Person | None:
        known = [(kind, folded(getattr(author, kind))) for kind in self._KINDS if getattr(author, kind)]
        if person := next(filter(None, map(self._ids.get, known)), None):
            return person
        # In a group assignment, Moodle writes the group's name and a hyphen before each member's.
        names = (author.name, author.name.partition("-")[2] if author.moodle_id else "")
        person = next(filter(None, (self._names.get("".join(words(name))) for name in names)), None)
        namesake = person and any(getattr(person, kind) for kind, _ in known if kind != "email")
        return None if namesake else person

    def _within(self, text: str) -> list[Person]:
        """Everyone whose name, login or id is part of a name such as hw1-ada_bo. The longest fit wins."""
        parts, found, start = words(text), [], 0
        while start < len(parts):
            for end in range(len(parts), start, -1):
                run = "".join(parts[start:end])
                telling = len(run) >= _SHORTEST_HANDLE_IN_A_NAME or end - start == len(parts)
                if (
                    person := self._handles.get(run)
                    if telling and run in self._handles
                    else self._names.get(run)
                ):
                    found.append(person)
                    break
            start = end
        return found

    @staticmethod
    def _spellings(name: str) -> set[str]:
        """Family name first or last, with no spaces, as Canvas writes it."""
        parts = words(name)
        return {"".join(parts[start:] + parts[:start]) for start in range(len(parts))[:_MOST_NAME_PARTS]}

    @staticmethod
    def _unique(texts: dict[Person, set[str]]) -> dict[str, Person]:
        uses = Counter(text for own in texts.values() for text in own)
        return {text: person for person, own in texts.items() for text in own if uses[text] == 1}
