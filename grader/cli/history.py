"""python -m grader history DIR"""

import argparse
from pathlib import Path

from grader.classroom import history
from grader.classroom.record import Record
from grader.classroom.register import known_students
from grader.classroom.remembered import Setup
from grader.classroom.store import RECORD, Store
from grader.errors import InputError
from grader.result import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, help="the --out folder of `class`")
    add("student", nargs="?", help="a student or a submission, or a login, id or name (default: the class)")
    add("--undo", metavar="N", type=int, nargs="+", help="bring back what these entries replaced")


def run(options: argparse.Namespace) -> int:
    Setup.recall(Store(options.folder))  # which converts a folder of format 1
    if not (Store(options.folder).label() and (options.folder / RECORD).exists()):
        raise InputError(f"{options.folder} has no record. Run `class` with it as --out first.")
    with Record.open(options.folder / RECORD) as record:
        students, after = known_students(record), 0
        subjects = history.subjects_of(record, students, options.student) if options.student else None
        if options.undo:
            with record.transaction():
                after = record.last_id()
                for id in sorted(set(options.undo), reverse=True):
                    record.undo(id)
        entries = history.entries(record, subjects)
    for entry in (entry for entry in entries if entry.id > after):
        print(printable(f"{entry.id:>6}  {history.describe(entry, students)}".replace("\n", " ")))
    if options.undo:
        print("Run `class` again to bring the grades up to date.")
    return 0
