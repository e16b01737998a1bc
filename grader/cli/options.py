"""The options of every command that grades."""

import argparse
from pathlib import Path


def add_course_option(parser: argparse.ArgumentParser) -> None:
    text = "the course's folder: its secret, its settings and its own assignments"
    parser.add_argument("--course", metavar="DIR", type=Path, help=text)


def add_grading_options(parser: argparse.ArgumentParser, assignment: bool = True) -> None:
    add = parser.add_argument
    if assignment:
        add("--assignment", metavar="NAME", help="which assignment this is (default: told from the files)")
    add("--quick", action="store_true", help="leave out whatever trains on a data set")
    add("--data", metavar="DIR", type=Path, help="the folder of the real data sets (default: those fetched)")
    add_course_option(parser)
    add("--seed", metavar="N", type=int, help="use this in place of the course secret")
    add("--engine", choices=("tfstyle", "tensorflow"), default="tfstyle", help="what TensorFlow code runs on")
