"""Two-layer submissions that do something unusual in one place."""

import textwrap
from dataclasses import replace

from grader.assignments import load_rubric
from grader.sandbox.limits import MB, Limits
from tests.assignments.two_layer_net.variants import PREDICT, TEXTBOOK
from tests.support import edited, grade

NAME = "two_layer_net"
TIGHT = Limits(seconds=0.6, memory=400 * MB, disk=20 * MB, processes=8)


def in_predict(code, source=TEXTBOOK):
    """The textbook solution, with this code at the start of `predict`."""
    return edited(
        source, (PREDICT, textwrap.indent(textwrap.dedent(code), " " * 8).strip() + f"\n        {PREDICT}")
    )


def graded(grader, source, limits=None, **other_files):
    rubric = load_rubric(NAME)
    files = {"neural_net.py": source, **{f"{name}.py": text for name, text in other_files.items()}}
    return grade(grader, replace(rubric, call_limits=limits or rubric.call_limits), files)
