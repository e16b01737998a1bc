"""python -m grader gradescope NAME --out FILE.zip"""

import argparse
from pathlib import Path

from grader.cli.options import add_options, expect_writable
from grader.course import Course
from grader.gradescope.build import MOST_MINUTES, write_autograder
from grader.gradescope.plan import Plan
from grader.reports.gradescope import VISIBILITIES
from grader.sandbox.limits import GB


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", help="the assignment; A+B for two that are handed in together")
    add("--out", metavar="FILE.zip", type=Path, help="the zip to write (default: NAME-autograder.zip)")
    add("--visibility", choices=VISIBILITIES, default="visible", help="when students see their results")
    add("--train", action="store_true", help="also train on the real data, and fill the leaderboard")
    add("--data", metavar="DIR", type=Path, help="with --train: pack the data from here (default: fetch it)")
    add("--pip", metavar="PACKAGE", action="append", default=[], help="also install this Python package")
    add("--apt", metavar="PACKAGE", action="append", default=[], help="also install this Ubuntu package")
    add_options(parser, "course", "seed", "engine")


def run(options: argparse.Namespace) -> int:
    course = Course.open(options.course, options.seed)
    out = options.out or Path(f"{options.name}-autograder.zip")
    expect_writable(out)
    plan = Plan(options.name, options.visibility, options.train, seed=options.seed, engine=options.engine)
    plan = write_autograder(course, plan, out, options.data, options.pip, options.apt)
    rubric = course.rubric(options.name)
    print(f"Wrote {out}. It holds the solution and the course secret: give it to no student.")
    if not plan.train:
        print("It runs the quick checks. Accuracy is graded later, by `python -m grader class`.")
        return 0
    limits = rubric.training_limits
    print(
        "Training needs more than Gradescope's default limits. In the assignment's settings, raise:\n"
        f"  the timeout to {MOST_MINUTES} minutes (the assignment allows {limits.seconds / 60:g});\n"
        f"  the container to {limits.threads} CPUs and as near {limits.memory / GB:g} GB as it offers.\n"
        "A run that passes these keeps its quick result; `python -m grader class` grades its accuracy later."
    )
    if plan.fetch:
        print(f"Building the image downloads: {', '.join(plan.fetch)}.")
    if rubric.ranking:
        print(f"Enable the leaderboard to rank by {rubric.ranking.by}.")
    return 0
