"""Grades a class: list, take in the marks, grade what has changed, settle, write."""

import contextlib
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grader.classroom import changes, exports, fingerprints, marking, overview
from grader.classroom.cache import ResultCache
from grader.classroom.gradebook import Gradebook
from grader.classroom.intake import Intake
from grader.classroom.marks import points_of
from grader.classroom.platform_files import PlatformFiles
from grader.classroom.record import DECISIONS, RUN, SHEET, Cell, Entry, Record
from grader.classroom.remembered import Setup
from grader.classroom.roster import Roster
from grader.classroom.sheet_intake import SheetFile
from grader.classroom.sheet_writing import updated_sheet
from grader.classroom.store import CHANGES, GRADES, LAST_RUN, MARKS, PAGE, RECORD, ROSTER_COPY, Store
from grader.classroom.tasks import Graded, GradingOptions, Outcome, Task, Ungraded
from grader.course import Course
from grader.errors import GraderError, InputError
from grader.reports import html, json
from grader.result import Result
from grader.submission.arrange import Submission

Runner = Callable[[Iterator[Task]], Generator[tuple[str, Outcome], None, None]]
Progress = Callable[[str, bool], None]  # a submission is done; was it graded just now?

_PAGES_MADE_BY = Cell(RUN, "pages made by")


@dataclass(frozen=True)
class Ending:
    """What the instructor is to be told."""

    book: Gradebook
    changes: list[Entry]
    notes: list[str]
    platform_files: list[str]


@dataclass
class ClassRun:
    course: Course
    grading: GradingOptions
    intake: Intake
    roster: Roster | None
    store: Store
    setup: Setup
    copies: Sequence[Path] = ()  # of the marks sheet

    def __post_init__(self) -> None:
        self._rubric = self.intake.rubric
        self._cache = ResultCache(self.store, self.course, self.grading)
        self._uploads = {upload.key: upload for upload in self.intake.uploads}
        self._unremembered: dict[str, Outcome] = {}
        self._notes = [f"{stray} is part of no submission." for stray in self.intake.strays]
        self._changes: list[Entry] = []
        # For each submission, where its result is or why it has none.
        self._outcomes: dict[str, dict[str, Any]] = {}
        self._as_of = 0

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        """Complete the run and show its ending in this block. Only then do its changes count as listed."""
        with self.store.claimed(self.grading.assignment), Record.open(self.store.folder / RECORD) as record:
            self._record = record
            self._may_keep_pages = record.get(_PAGES_MADE_BY) == (reports := fingerprints.of_reports())
            yield
            with record.transaction():
                changes.were_listed(record, self._changes)
                record.set(_PAGES_MADE_BY, reports)

    def complete(self, runner: Runner, progress: Progress) -> Ending:
        for upload in self.intake.uploads:
            try:
                upload.digest = Submission(upload.key, self.intake.files(upload)).digest
            except InputError as error:
                self._unremembered[upload.key] = Ungraded("unreadable", str(error))
        marked, book = self._new_book()
        self.store.withdraw_gradebooks()
        with contextlib.closing(runner(self._tasks(book, progress))) as outcomes:
            for key, outcome in outcomes:
                if isinstance(outcome, Graded) and outcome.result.exit_status != 3:
                    self._cache.remember(self._uploads[key].digest, outcome)
                else:
                    self._unremembered[key] = outcome
                self._enter(book, key, outcome, is_new=True)
                progress(key, True)
        while not self._close(marked, book):  # someone saved the sheet during the run
            marked, book = self._new_book()
            for key in self._uploads:
                book.enter(key, self._outcome(key), is_new=False)
        return self._write(marked, book)

    def _enter(self, book: Gradebook, key: str, outcome: Outcome, is_new: bool) -> None:
        digest = self._uploads[key].digest
        if isinstance(outcome, Ungraded):
            self._outcomes[key] = {"digest": digest, **vars(outcome)}
        elif key in self._unremembered:
            self._outcomes[key] = {"digest": digest, "result": outcome.result.to_json()}
        else:
            self._outcomes[key] = {"digest": digest, "place": self._cache.place(digest, outcome)}
        book.enter(key, outcome, is_new)

    def _new_book(self) -> tuple[marking.Marking, Gradebook]:
        record, people = self._record, self.roster.people if self.roster else None
        with record.transaction():
            self.setup.remember(record)
            record.set(changes.CONDITIONS, self._cache.conditions)
            marked = marking.update(
                record, self.store, self.intake.uploads, people, points_of(self._rubric), self.copies
            )
            self._as_of = record.last_id(*DECISIONS)
            if self.roster:
                self.store.write(ROSTER_COPY, self.roster.content, durable=True)
        self._notes += marked.notes
        late = self.setup.late_policy()
        return marked, Gradebook(self._rubric, marked.students, marked.marks, late, self._publish)

    def _tasks(self, book: Gradebook, progress: Progress) -> Iterator[Task]:
        """What has to be graded. The rest is entered on the way."""
        for key, upload in self._uploads.items():
            if outcome := self._unremembered.get(key) or self._cache.recall(upload.digest):
                self._enter(book, key, outcome, is_new=False)
                progress(key, False)
            elif Submission(key, files := self.intake.files(upload)).digest == upload.digest:
                yield Task(key, files)
            else:
                raise InputError(f"{key} was changed during the run. Run the command again.")

    def _close(self, marked: marking.Marking, book: Gradebook) -> bool:
        """Rank the class and write the sheet, unless it has marks that are not yet in the record."""
        book.rank(self._outcome)
        sheet = SheetFile(MARKS, updated_sheet(book, marked))
        if marking.read_own_sheet(self.store) != marked.sheet:
            return False
        self.store.write(MARKS, sheet.content, durable=True)
        with self._record.transaction():
            self._record.set(Cell(SHEET, MARKS), sheet.digest)  # it has nothing new to take in
            changes.note(self._record, book)
        return True

    def _write(self, marked: marking.Marking, book: Gradebook) -> Ending:
        store, self._changes = self.store, changes.unlisted(self._record)
        store.keep_only({grade.student.key for grade in book.grades if grade.has_page})
        store.write(CHANGES, changes.as_csv(self._record))
        store.write(GRADES, exports.grades_csv(book))
        files = PlatformFiles(book, self.roster, self.setup.column, store)
        files.write()
        aside = [
            f"{known['key']} has left the class, or is in doubt. Their marks are kept."
            for known in marked.aside.values()
        ]
        notes = [*files.notes, *self._notes, *aside]
        store.write(PAGE, overview.render(book, notes, self._changes))
        flags = {"--quick": self.grading.quick, "--unconfined": self.grading.unconfined}
        options = [flag for flag, is_given in flags.items() if is_given]
        facts = {"path": self.setup.path, "options": options, "as_of": self._as_of, "files": files.written}
        store.remember(LAST_RUN, facts | {"notes": notes, "outcomes": dict(sorted(self._outcomes.items()))})
        return Ending(book, self._changes, notes, files.written)

    def _publish(self, key: str, result: Result) -> None:
        self.store.write_pages(key, json.render(result), lambda: html.render(result), self._may_keep_pages)

    def _outcome(self, key: str) -> Outcome:
        if outcome := self._unremembered.get(key) or self._cache.recall(self._uploads[key].digest):
            return outcome
        raise GraderError(f"The stored result of {key} has gone from {self.store.folder}.")
