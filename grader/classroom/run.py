"""Grades a class: list, grade what has changed, settle, write."""

import contextlib
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from pathlib import Path

from grader.classroom import exports, overview
from grader.classroom.cache import ResultCache
from grader.classroom.gradebook import NO_VERSION, Gradebook
from grader.classroom.intake import Intake
from grader.classroom.marks import MarksSheet
from grader.classroom.people import Student
from grader.classroom.settling import LatePolicy
from grader.classroom.station import Graded, Order, Outcome, Task, Ungraded
from grader.classroom.store import CANVAS, GRADES, PAGE, Store
from grader.course import Course
from grader.errors import GraderError, InputError
from grader.submission.arrange import Submission

Runner = Callable[[Iterator[Task]], Generator[tuple[str, Outcome], None, None]]
Progress = Callable[[str, bool], None]  # a submission is done; was it graded just now?


@dataclass
class ClassRun:
    course: Course
    order: Order
    intake: Intake
    students: list[Student]
    out: Path
    late: LatePolicy
    canvas_column: str | None = None

    def __post_init__(self) -> None:
        self._rubric, self._store = self.intake.rubric, Store(self.out)
        self._cache = ResultCache(self._store, self.course, self.order)
        self._digests: dict[str, str] = {}
        self._unremembered: dict[str, Outcome] = {}

    def complete(self, runner: Runner, progress: Progress) -> Gradebook:
        with self._store.claimed(self.order.assignment):
            self.late = self.late.or_else(self._store.recall("late") or {})
            book = self._new_book()
            self._store.remember("late", self.late.to_json())
            self._store.withdraw_gradebooks()
            with contextlib.closing(runner(self._tasks(book, progress))) as outcomes:
                for key, outcome in outcomes:
                    if isinstance(outcome, Graded) and outcome.result.exit_status != 3:
                        self._cache.remember(self._digests[key], outcome)
                    else:
                        self._unremembered[key] = outcome
                    book.enter(key, self._version(key), outcome)
                    progress(key, True)
            while not self._close(book):  # someone saved marks during the run
                book = self._new_book()
                for upload in self.intake.uploads:
                    book.enter(upload.key, self._version(upload.key), self._outcome(upload.key), is_new=False)
            self._store.keep_only({grade.student.key for grade in book.grades if grade.has_page})
            self._store.write(GRADES, exports.grades_csv(book))
            self._store.write(PAGE, overview.render(book, self.intake.strays))
            self._store.write(CANVAS, exports.canvas_csv(book, self.canvas_column or self._rubric.title))
        return book

    def _new_book(self) -> Gradebook:
        marks = MarksSheet(self._store, self.students, self._rubric.checks)
        return Gradebook(self._rubric, self.students, marks, self.late, self._store)

    def _tasks(self, book: Gradebook, progress: Progress) -> Iterator[Task]:
        """What has to be graded. The rest is entered on the way."""
        for upload in self.intake.uploads:
            key, known = upload.key, None
            try:
                files = self.intake.download.read(upload.parts)
            except InputError as error:
                known = self._unremembered[key] = Ungraded("unreadable", str(error))
            else:
                self._digests[key] = Submission(key, files).digest
            if outcome := known or self._cache.recall(self._digests[key]):
                book.enter(key, self._version(key), outcome, is_new=False)
                progress(key, False)
            else:
                yield Task(key, files)

    def _close(self, book: Gradebook) -> bool:
        book.rank(self._outcome)
        requests = (request for grade in book.grades for request in grade.requests)
        return book.marks.update(requests, {grade.student.key: grade.version for grade in book.grades})

    def _outcome(self, key: str) -> Outcome:
        if outcome := self._unremembered.get(key) or self._cache.recall(self._digests[key]):
            return outcome
        raise GraderError(f"The stored result of {key} has gone from {self.out}.")

    def _version(self, key: str) -> str:
        """With a letter in front, so that no spreadsheet takes it for a number."""
        return f"v{self._digests[key][:8]}" if key in self._digests else NO_VERSION
