"""Prints each mistake's real cause beside what the grader says, for a reader to label.

python -m benchmarks.mistakes NAME FILE.toml [WORDS]
"""

import argparse
import contextlib

from grader.grading import Grader
from grader.sandbox.host import Sandbox
from grader.secret import Secret
from tests.assignments.blind import feedback, mistakes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assignment")
    parser.add_argument("file")
    parser.add_argument("names", nargs="*", help="only the mistakes whose names hold one of these")
    arguments = parser.parse_args()
    with Sandbox() as sandbox, contextlib.closing(Grader(sandbox, Secret("tests"), quick=True)) as grader:
        for mistake in mistakes(arguments.file):
            if any(words in mistake["name"] for words in arguments.names or [""]):
                told = feedback(grader, arguments.assignment, mistake) or ["Nothing failed."]
                print(f"## {mistake['name']}\nCause: {mistake['cause']}", *told, sep="\n  ", end="\n\n")


if __name__ == "__main__":
    main()
