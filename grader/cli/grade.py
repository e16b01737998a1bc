"""python -m grader PATH"""

import argparse
import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from grader import paths
from grader.cli.options import GRADING, add_options, expect_data, expect_writable
from grader.sandbox.confinement.policy import expect_confinement
from grader.sandbox.host import Sandbox

if TYPE_CHECKING:
    from grader.grading import Progress
    from grader.result import Result
    from grader.rubric import Check


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, help="a submission: a folder, a zip or tar file, or one file")
    add_options(parser, "assignment", *GRADING, "unconfined")
    add_report_options(parser)


def add_report_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", metavar="FILE", type=Path, help="also write the result as JSON")
    parser.add_argument("--html", metavar="FILE", type=Path, help="also write the report as one web page")


def check_paths(options: argparse.Namespace) -> None:
    expect_writable(options.json, options.html)
    expect_data(options.data)


def run(options: argparse.Namespace) -> int:
    check_paths(options)
    with Sandbox() as sandbox:
        result = _grade(sandbox, options)
    report(result, options)
    return result.exit_status


def _grade(sandbox: Sandbox, options: argparse.Namespace) -> "Result":
    # Imported only now, while the sandbox loads its own libraries on another core.
    from grader.course import OWN_ASSIGNMENTS, Course
    from grader.grading import Grader
    from grader.submission.unpack import read_files

    course = Course.open(options.course, options.seed)
    files = read_files(options.path)
    trusted = (paths.REFERENCE, paths.TEMPLATES, paths.ROOT / "examples", course.folder / OWN_ASSIGNMENTS)
    if not any(options.path.resolve().is_relative_to(folder) for folder in trusted):
        expect_confinement(sandbox.confinement, options.unconfined)
    assignment = options.assignment or course.recognise(files)
    sandbox.launcher.warm(course.rubric(assignment).preload)
    rubric, submission = course.prepare(options.path.resolve().name, files, assignment)
    sandbox.hide([course.folder, options.path])
    grader = Grader(sandbox, course.secret, options.quick, options.data, options.engine)
    grader.shows_tracebacks = assignment in course.own_names
    with contextlib.closing(grader), progress() as announce:
        return grader.grade(rubric, submission, announce)


def report(result: "Result", options: argparse.Namespace, next_step: str | None = None) -> None:
    from grader.reports import json, terminal

    terminal.show(result, next_step)
    if options.json:
        options.json.write_text(json.render(result), encoding="utf-8")
    if options.html:
        from grader.reports import html

        options.html.write_text(html.render(result, next_step), encoding="utf-8")


@contextlib.contextmanager
def progress() -> Iterator["Progress"]:
    """Show which check is running. Only those that train take long enough to need it."""
    with contextlib.ExitStack() as showing:

        def announce(check: "Check") -> None:
            showing.close()
            if check.trains and not sys.stderr.isatty():
                print(f"Checking: {check.title}", file=sys.stderr, flush=True)
            elif check.trains:
                from rich.console import Console
                from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

                columns = (SpinnerColumn(), "Checking: {task.description}", TimeElapsedColumn())
                spinner = Progress(
                    *columns, console=Console(stderr=True), transient=True, refresh_per_second=4
                )
                showing.enter_context(spinner).add_task(check.title)

        yield announce
