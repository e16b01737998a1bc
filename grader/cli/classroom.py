"""python -m grader class PATH --out DIR"""

import argparse
import contextlib
import gc
import sys
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from grader.classroom import machine
from grader.cli.options import GRADING, add_options, expect_data
from grader.errors import InputError
from grader.sandbox.host import Sandbox

if TYPE_CHECKING:
    from grader.classroom.gradebook import Gradebook
    from grader.classroom.run import Progress, Runner
    from grader.classroom.station import Order
    from grader.course import Course

_MOST_WARMED_EARLY = 4  # there may turn out to be nothing to grade
_PROBLEMS_SHOWN = 15


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", type=Path, help="a folder of submissions, or the download from Canvas, Moodle or Gradescope")
    add(
        "--out", metavar="DIR", type=Path, required=True, help="where grades, feedback and the marks sheet go"
    )
    add_options(parser, "assignment", *GRADING)
    add("--roster", metavar="CSV", type=Path, help="the class list, so that missing students are listed")
    add(
        "--jobs",
        metavar="N",
        type=int,
        help="how many to grade at once (default: as many as there is room for)",
    )
    add("--scheduler", metavar="ADDRESS", help="grade on the Dask cluster that this scheduler runs")
    add("--late-penalty", metavar="PERCENT", type=float, help="of the assignment's points, for each day late")
    add("--due", metavar="TIME", type=_moment, help="for Gradescope's times, as in 2030-03-01T23:59-05:00")
    add("--canvas-column", metavar="TITLE", help="the assignment's heading in Canvas's gradebook export")
    add("--practice", action="store_true", help="train on practice data if the real data is missing")
    add("--unconfined", action="store_true", help="grade even where students' code cannot be confined")


def run(options: argparse.Namespace) -> int:
    _check(options)
    options.jobs = options.jobs or len(machine.cores())
    early = 0 if options.scheduler or sys.platform != "linux" else min(options.jobs, _MOST_WARMED_EARLY)
    warm = [Sandbox() for _ in range(early)]
    try:
        book, strays = _grade(options, warm)
    except KeyboardInterrupt:
        _say("\nStopped. What was graded is kept: the same command goes on from here.")
        raise
    finally:
        for sandbox in warm:
            sandbox.close()
    _summarise(book, strays, options.out)
    return 3 if any(grade.status == "grader error" for grade in book.grades) else 0


def _moment(text: str) -> datetime:
    with contextlib.suppress(ValueError):
        if (moment := datetime.fromisoformat(text.replace("Z", "+00:00"))).tzinfo:
            return moment
    raise argparse.ArgumentTypeError("give a date, a time and its offset from UTC: 2030-03-01T23:59-05:00")


def _check(options: argparse.Namespace) -> None:
    if options.jobs is not None and options.jobs < 1:
        raise InputError("--jobs must be at least 1.")
    if options.late_penalty is not None and not 0 <= options.late_penalty <= 100:
        raise InputError("--late-penalty is a percentage, from 0 to 100.")
    expect_data(options.data)
    if options.out.resolve() == options.path.resolve():
        raise InputError("--out must be another folder than that of the submissions.")


def _grade(options: argparse.Namespace, warm: list[Sandbox]) -> tuple["Gradebook", list[str]]:
    # Imported only now, while the sandboxes load their own libraries on other cores.
    from grader.classroom import intake
    from grader.classroom.roster import enrol, read_roster
    from grader.classroom.run import ClassRun
    from grader.classroom.settling import LatePolicy
    from grader.classroom.station import Order
    from grader.course import Course

    course = Course.open(options.course, options.seed)
    roster = read_roster(options.roster) if options.roster else None
    ours = [path.resolve() for path in (options.out, options.roster, options.data) if path]
    with intake.opened(options.path, course, options.assignment, ours) as found:
        if options.due and not any(upload.time for upload in found.uploads):
            raise InputError(
                "--due needs times, which only Gradescope's download has. Mark days late instead."
            )
        order = Order(
            found.rubric.name,
            course.secret,
            options.quick,
            options.data and options.data.resolve(),
            options.engine,
            options.practice,
            options.unconfined,
            hidden=(course.folder, options.path.resolve(), *ours),
        )
        runner, late = _runner(options, course, order, warm), LatePolicy(options.late_penalty, options.due)
        run = ClassRun(
            course, order, found, enrol(found.uploads, roster), options.out, late, options.canvas_column
        )
        gc.freeze()  # a collection in a forked job would otherwise copy every shared page
        with _progress(len(found.uploads)) as progress:
            return run.complete(runner, progress), found.strays


def _runner(options: argparse.Namespace, course: "Course", order: "Order", warm: list[Sandbox]) -> "Runner":
    if options.scheduler:
        from grader.classroom.cluster import Cluster

        return Cluster(course, order, options.scheduler).grade
    from grader.classroom.pool import Pool
    from grader.classroom.station import expect_confinement
    from grader.sandbox.confinement import policy

    expect_confinement(policy.strongest(), order.unconfined)
    jobs, rubric = options.jobs, course.rubric(order.assignment)
    if order.trains(rubric) and (room := machine.room_for(rubric.training_limits)) < jobs:
        limits, jobs = rubric.training_limits, room
        _say(f"Training takes {limits.threads} threads and {limits.memory >> 20:,} MB: {room} at a time.")
    return Pool(course, order, jobs, warm).grade


@contextlib.contextmanager
def _progress(total: int) -> Iterator["Progress"]:
    """A bar on a terminal; in a log, a line for each submission that is graded."""
    counts: Counter[bool] = Counter()
    with contextlib.ExitStack() as stack:
        bar = None
        if sys.stderr.isatty():
            from tqdm import tqdm

            bar = stack.enter_context(tqdm(desc="Grading", total=total, unit="", leave=False))

        def advance(key: str, is_new: bool) -> None:
            counts[is_new] += 1
            if bar is not None:
                bar.update()
            elif is_new:
                _say(f"[{counts.total()}/{total}] {key}")

        yield advance
    _say(f"Graded {counts[True]} of {total} submissions now.")


def _summarise(book: "Gradebook", strays: list[str], out: Path) -> None:
    from grader.classroom.overview import unmarked
    from grader.classroom.store import CANVAS, FEEDBACK, GRADES, MARKS, PAGE
    from grader.result import printable

    statuses = Counter(grade.status for grade in book.grades).most_common()
    lines = [
        f"{book.rubric.title}: {len(book.grades)} students ({', '.join(f'{s}: {n}' for s, n in statuses)})."
    ]
    problems = [f"{g.student.key} ({g.status}): {' '.join(g.problems)}" for g in book.grades if g.problems]
    problems += [f"{stray} is part of no submission." for stray in strays]
    lines += [f"  {' '.join(problem.split())}" for problem in problems[:_PROBLEMS_SHOWN]]
    if len(problems) > _PROBLEMS_SHOWN:
        lines.append(f"  And {len(problems) - _PROBLEMS_SHOWN} more, on the class page.")
    if alerted := sum(bool(grade.alerts) for grade in book.grades):
        lines.append(f"Students whose work is worth a look, on the class page: {alerted}.")
    if count := len(unmarked(book)):
        lines.append(f"Items to mark in {out / MARKS}: {count}. Then run this command again.")
    final = sum(grade.final and grade.student.enrolled for grade in book.grades)
    lines.append(
        f"Open {out / PAGE}. Beside it: {GRADES}, {FEEDBACK}/ and {CANVAS} (final grades only: {final})."
    )
    print(printable("\n".join(lines)))


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
