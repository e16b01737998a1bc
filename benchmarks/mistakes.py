"""Prints each mistake's real cause beside what the grader says, for a reader to label.

python -m benchmarks.mistakes NAME [--file FILE.toml] [--only WORDS ...]

A new set has the form of tests/assignments/NAME/blind_mistakes.toml, without `label` and `says`.
"""

import argparse
import contextlib
from pathlib import Path

from grader.grading import Grader
from grader.sandbox.host import Sandbox
from grader.secret import Secret
from tests.assignments.blind import feedback, mistakes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assignment")
    parser.add_argument("--file", type=Path, help="a new set of mistakes")
    parser.add_argument(
        "--only", nargs="+", default=[""], help="only the mistakes whose names hold one of these"
    )
    arguments = parser.parse_args()
    with Sandbox() as sandbox, contextlib.closing(Grader(sandbox, Secret("tests"), quick=True)) as grader:
        for mistake in mistakes(arguments.assignment, arguments.file):
            if any(words in mistake["name"] for words in arguments.only):
                told = feedback(grader, arguments.assignment, mistake) or ["Nothing failed."]
                print(f"## {mistake['name']}\nCause: {mistake['cause']}", *told, sep="\n  ", end="\n\n")


if __name__ == "__main__":
    main()
