"""python -m grader handout NAME --out DIR"""

import argparse
import sys
from pathlib import Path

from grader.cli.options import add_options
from grader.course import Course
from grader.handout.bundle import GUIDE, write_handout
from grader.sandbox.host import Sandbox


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", help="the assignment; A+B for two that are handed in together")
    add("--out", metavar="DIR", type=Path, required=True, help="a new or empty folder")
    add_options(parser, "data", "course", "seed")


def run(options: argparse.Namespace) -> int:
    course = Course.open(options.course, options.seed)
    with Sandbox() as sandbox:
        published = write_handout(sandbox, course, options.name, options.out, options.data)
    print(f"Wrote {options.out}. Publish the whole folder; {GUIDE} tells students how to start.")
    for title in published.datasets:
        print(
            f"It holds {title}. Their hidden labels come from the course secret "
            f"(fingerprint {course.secret.fingerprint}): grade with the same secret and data."
        )
    for warning in published.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    return 0
