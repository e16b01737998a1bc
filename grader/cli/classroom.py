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
from grader.sandbox.confinement import policy
from grader.sandbox.host import Sandbox

if TYPE_CHECKING:
    from grader.classroom.gradebook import Gradebook
    from grader.classroom.run import Ending, Progress, Runner
    from grader.classroom.tasks import GradingOptions
    from grader.course import Course

_MOST_WARMED_EARLY = 4  # there may turn out to be nothing to grade
_LINES_SHOWN = 15
_REMEMBERED = (
    "course",
    "seed",
    "assignment",
    "roster",
    "data",
    "engine",
    "practice",
    "late_penalty",
    "due",
    "time_zone",
    "column",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", type=Path, help="a folder of submissions, or a course platform's download")
    add(
        "--out", metavar="DIR", type=Path, required=True, help="where grades, feedback and the marks sheet go"
    )
    add_options(parser, "assignment", *GRADING, "unconfined")
    add("--roster", metavar="CSV", type=Path, help="the class list, so that missing students are listed")
    add(
        "--marks",
        metavar="CSV",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        help="markers' copies of the marks sheet",
    )
    add(
        "--jobs",
        metavar="N",
        type=int,
        help="how many to grade at once (default: as many as there is room for)",
    )
    add("--scheduler", metavar="ADDRESS", help="grade on the Dask cluster that this scheduler runs")
    add("--late-penalty", metavar="PERCENT", type=float, help="of the assignment's points, for each day late")
    add("--due", metavar="TIME", type=_moment, help="for downloads that have times, as in 2030-03-01T23:59")
    add("--time-zone", metavar="NAME", type=_zone, help="the course's, as in America/New_York")
    add(
        "--column",
        "--canvas-column",
        metavar="TITLE",
        help="the assignment's heading in the platform's gradebook",
    )
    add("--practice", action="store_true", help="train on practice data if the real data is missing")
    add("--new-secret", action="store_true", help="go on although the course's secret is not the last run's")
    forgettable = [name.replace("_", "-") for name in _REMEMBERED]
    add(
        "--forget",
        metavar="OPTION",
        choices=forgettable,
        action="append",
        default=[],
        help=f"drop an option that --out remembers: {', '.join(forgettable)}",
    )
    parser.set_defaults(engine=None, practice=None)  # so that what is remembered can apply


def run(options: argparse.Namespace) -> int:
    _check(options)
    options.jobs = options.jobs or len(machine.cores())
    early = 0 if options.scheduler or sys.platform != "linux" else min(options.jobs, _MOST_WARMED_EARLY)
    warm = [Sandbox() for _ in range(early)]
    try:
        book = _grade(options, warm)
    except KeyboardInterrupt:
        _say("\nStopped. What was graded is kept: the same command goes on from here.")
        raise
    finally:
        for sandbox in warm:
            sandbox.close()
    return 3 if any(grade.status == "grader error" for grade in book.grades) else 0


def _moment(text: str) -> str:
    with contextlib.suppress(ValueError):
        if ":" in text:
            return datetime.fromisoformat(text.upper().replace("Z", "+00:00")).isoformat()
    raise argparse.ArgumentTypeError("give a date and a time, as in 2030-03-01T23:59")


def _zone(text: str) -> str:
    from zoneinfo import available_timezones

    if name := {name.lower(): name for name in available_timezones()}.get(text.lower().replace(" ", "_")):
        return name
    raise argparse.ArgumentTypeError("give a zone's name, as in America/New_York or Europe/Berlin")


def _check(options: argparse.Namespace) -> None:
    if options.jobs is not None and options.jobs < 1:
        raise InputError("--jobs must be at least 1.")
    if options.late_penalty is not None and not 0 <= options.late_penalty <= 100:
        raise InputError("--late-penalty is a percentage, from 0 to 100.")
    if options.out.resolve() == options.path.resolve():
        raise InputError("--out must be another folder than that of the submissions.")


def _grade(options: argparse.Namespace, warm: list[Sandbox]) -> "Gradebook":
    # Imported only now, while the sandboxes load their own libraries on other cores.
    from grader.classroom import intake
    from grader.classroom.remembered import Setup
    from grader.classroom.run import ClassRun
    from grader.classroom.store import Store
    from grader.classroom.tasks import GradingOptions

    store = Store(options.out)
    given = {name: getattr(options, name) for name in ("path", *_REMEMBERED)}
    given |= {name: str(value.resolve()) for name, value in given.items() if isinstance(value, Path)}
    setup = Setup.recall(store).updated(given, [name.replace("-", "_") for name in options.forget])
    expect_data(data := Path(setup.data) if setup.data else None)
    course = setup.open_course(options.new_secret)
    setup = setup.updated({"course": str(course.folder), "secret": course.secret.fingerprint})
    roster = setup.open_roster(store, is_given=bool(options.roster))
    ours = [Path(path).resolve() for path in (options.out, setup.roster, data, *options.marks) if path]
    with intake.opened(options.path, course, setup.assignment, ours) as found:
        setup.late_policy().expect_fit_for(found.uploads)
        if options.late_penalty:
            setup.late_policy().expect_a_due_time(found.uploads, roster.people if roster else [])
        grading = GradingOptions(
            found.rubric.name,
            course.secret,
            options.quick,
            data,
            setup.engine or "tfstyle",
            bool(setup.practice),
            options.unconfined,
            hidden=(course.folder, options.path.resolve(), *ours),
        )
        runner = _runner(options, course, grading, warm)
        run = ClassRun(course, grading, found, roster, store, setup, options.marks)
        gc.freeze()  # a collection in a forked job would otherwise copy every shared page
        with run.opened():
            with _progress(len(found.uploads)) as progress:
                ending = run.complete(runner, progress)
            _summarise(ending, options.out)
    return ending.book


def _runner(
    options: argparse.Namespace, course: "Course", grading: "GradingOptions", warm: list[Sandbox]
) -> "Runner":
    if options.scheduler:
        from grader.classroom.cluster import Cluster

        return Cluster(course, grading, options.scheduler).grade
    from grader.classroom.pool import Pool

    policy.expect_confinement(policy.strongest(), grading.unconfined)
    jobs, rubric = options.jobs, course.rubric(grading.assignment)
    if grading.trains(rubric) and (room := machine.room_for(rubric.training_limits)) < jobs:
        limits, jobs = rubric.training_limits, room
        _say(f"Training takes {limits.threads} threads and {limits.memory >> 20:,} MB: {room} at a time.")
    return Pool(course, grading, jobs, warm).grade


@contextlib.contextmanager
def _progress(total: int) -> Iterator["Progress"]:
    """Show a bar on a terminal; in a log, a line for each submission that is graded."""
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


def _summarise(ending: "Ending", out: Path) -> None:
    from grader.classroom.overview import unmarked
    from grader.classroom.store import CHANGES, FEEDBACK, GRADES, MARKS, PAGE
    from grader.result import printable

    book = ending.book
    statuses = Counter(grade.status for grade in book.grades).most_common()
    lines = [
        f"{book.rubric.title}: {len(book.grades)} students ({', '.join(f'{s}: {n}' for s, n in statuses)})."
    ]
    problems = [f"{g.student.key} ({g.status}): {' '.join(g.problems)}" for g in book.grades if g.problems]
    lines += [*_first_few(problems, "on the class page"), *_first_few(ending.notes, "on the class page")]
    if changes := ["{student}: {from} → {to}. {why}".format_map(change.value) for change in ending.changes]:
        lines += [f"Final grades that changed: {len(changes)}.", *_first_few(changes, f"in {out / CHANGES}")]
    if alerted := sum(bool(grade.alerts) for grade in book.grades):
        lines.append(f"Students whose work is worth a look, on the class page: {alerted}.")
    if count := len(unmarked(book)):
        lines.append(f"Items to mark in {out / MARKS}: {count}. Then run this command again.")
    final = sum(grade.final and grade.student.enrolled for grade in book.grades)
    files = " and ".join(ending.platform_files)
    lines.append(
        f"Open {out / PAGE}. Beside it: {GRADES}, {FEEDBACK}/, {files} (final grades only: {final})."
    )
    print(printable("\n".join(lines)), flush=True)


def _first_few(lines: list[str], rest_is: str) -> list[str]:
    more = [f"And {len(lines) - _LINES_SHOWN} more, {rest_is}."] if len(lines) > _LINES_SHOWN else []
    return [f"  {' '.join(line.split())}" for line in (*lines[:_LINES_SHOWN], *more)]


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
