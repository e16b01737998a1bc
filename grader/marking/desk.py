"""What the last run of `class` measured, and who the students are now."""

import contextlib
import hashlib
import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from grader.classroom import intake, register
from grader.classroom.cache import reweighted
from grader.classroom.enrolment import enrol
from grader.classroom.gradebook import Gradebook
from grader.classroom.marks import Marks, named_authors, points_of
from grader.classroom.people import Student, Upload
from grader.classroom.record import DECISIONS, POINTS, Cell, Record
from grader.classroom.remembered import Setup
from grader.classroom.roster import read_roster
from grader.classroom.store import LAST_RUN, ROSTER_COPY, Store
from grader.classroom.tasks import Graded, Outcome, Ungraded
from grader.course import Course
from grader.errors import InputError
from grader.result import Result
from grader.submission.arrange import Submission
from grader.submission.unpack import Files

RUN_AGAIN = "Run `python -m grader class` on it again."


@dataclass(frozen=True)
class Work:
    """One submission, which is marked once for all its authors."""

    alias: str  # stands for it wherever names are hidden
    upload: Upload
    students: Sequence[Student]


class Desk:
    def __init__(self, store: Store, record: Record) -> None:
        self.store, self.setup, label = store, Setup.recall(store), store.label()
        if not (label and (last_run := store.recall(LAST_RUN))):
            raise InputError(f"{store.folder} has no finished run of this release. {RUN_AGAIN}")
        self.last_run: dict[str, Any] = last_run
        self.points: dict[str, float] = record.get(Cell(POINTS))
        self.course = Course.open(Path(str(self.setup.course)), self.setup.seed)
        copy = store.folder / ROSTER_COPY
        self.roster = read_roster(str(copy), copy.read_bytes()).people if self.setup.roster else None
        self._opened, self._reading = contextlib.ExitStack(), threading.Lock()
        ours = [Path(path).resolve() for path in (store.folder, self.setup.roster, self.setup.data) if path]
        opening = intake.opened(Path(last_run["path"]), self.course, label["assignment"], ours)
        self.intake = self._opened.enter_context(opening)
        # With the points of that run, whatever the course's settings have become since.
        checks = [replace(c, points=self.points.get(c.id, c.points)) for c in self.intake.rubric.checks]
        self.rubric = replace(self.intake.rubric, checks=checks)
        self.checks = {check.id: check for check in checks}
        self._uploads = {upload.key: upload for upload in self.intake.uploads}
        if not self._uploads.keys() >= last_run["outcomes"].keys():
            raise InputError(f"{last_run['path']} has changed since it was graded. {RUN_AGAIN}")
        self.uploads = [self._uploads[key] for key in last_run["outcomes"]]
        for upload in self.uploads:
            upload.digest = last_run["outcomes"][upload.key]["digest"]
        self.files = lru_cache(maxsize=32)(self._files)
        self.students: list[Student] = []
        self.works: dict[str, Work] = {}
        self._book: tuple[int, Gradebook, dict[str, Result]] | None = None
        self.enrol(record)

    def enrol(self, record: Record) -> None:
        """Call it again whenever someone has named a submission's author."""
        with record.transaction():
            students = enrol(self.uploads, self.roster, named_authors(record))
            register.admit(record, students)
        authors = defaultdict(list)
        for student in students:
            if student.upload:
                authors[student.upload.key].append(student)
        works = (Work(self._alias(key), self._uploads[key], theirs) for key, theirs in authors.items())
        self.students, self.works = students, {w.alias: w for w in sorted(works, key=lambda w: w.alias)}
        self._book = None

    def work_of(self, student: Student) -> Work | None:
        return self.works.get(self._alias(student.upload.key)) if student.upload else None

    def outcome(self, key: str) -> Outcome:
        """What the grader measured, without anyone's marks."""
        entry = self.last_run["outcomes"][key]
        if "why" in entry:
            return Ungraded(entry["why"], entry["reason"])
        stored = self.store.recall(entry["place"]) if "place" in entry else entry
        result = stored and reweighted(Result.from_json(stored["result"]), self.points)
        return Graded(result) if result else Ungraded("grader error", f"Its result has gone. {RUN_AGAIN}")

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        """Without their pictures, of which a class has too many to keep in memory."""
        found = ((upload.key, self.outcome(upload.key)) for upload in self.uploads)
        return {
            key: Graded(replace(o.result, exhibits=())) if isinstance(o, Graded) else o for key, o in found
        }

    @cached_property
    def pending(self) -> dict[str, set[str]]:
        """For each check that a person must judge, in the rubric's order: the keys of its submissions."""
        ranked = self.rubric.ranking and self.rubric.ranking.by in self.checks and self.rubric.ranking.check
        found: dict[str, set[str]] = {id: set() for id in self.checks if id != ranked}
        for key, outcome in self.outcomes.items():
            for check in outcome.result.checks if isinstance(outcome, Graded) else ():
                if check.status == "pending" and check.id in found:
                    found[check.id].add(key)
        return {id: keys for id, keys in found.items() if keys}

    def book(self, record: Record) -> tuple[Gradebook, dict[str, Result]]:
        """Return the grades as a run would make them now, and each student's result."""
        as_of, known = record.last_id(*DECISIONS), self._book
        if known is None or known[0] != as_of:
            results: dict[str, Result] = {}
            marks = Marks(record, self.points | points_of(self.rubric))
            book = Gradebook(self.rubric, self.students, marks, self.setup.late_policy(), results.__setitem__)
            for key, outcome in self.outcomes.items():
                book.enter(key, outcome)
            book.rank(self.outcomes.__getitem__)
            known = self._book = as_of, book, results
        return known[1:]

    def _files(self, key: str) -> Files:
        with self._reading:
            files = self.intake.files(self._uploads[key])
        if Submission(key, files).digest != self._uploads[key].digest:
            raise InputError(f"This submission has changed since it was graded. {RUN_AGAIN}")
        return files

    def _alias(self, key: str) -> str:
        return hashlib.sha256(ascii((self.setup.secret, key)).encode()).hexdigest()[:8]
