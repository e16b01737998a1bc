"""What the docs of release 0.2 showed. These texts must keep working, so they do not follow the docs."""

import argparse
import importlib

import pytest

from grader import authoring
from grader.audit.verify import flaws
from grader.cli import COMMANDS
from grader.course import Course
from tests.support import write_folder

SETTINGS = """
format = 1

[two_layer_net]
imports = ["numpy", "scipy"]
off = ["report.*", "extra.rank"]
points = { gradient.W1 = 10, gradient.W2 = 10 }
thresholds = { accuracy.test = 0.48, accuracy.validation = 0.48 }
limits = { training_seconds = 600 }
"""

RUBRIC = '''
import numpy as np

from grader.authoring import *

from . import probes


def inputs(rng):
    return {"x": rng.normal(2, 3, (7, 5)), "gamma": rng.uniform(1.5, 2.5, 5)}


rubric = Rubric("scaling", "A layer", files=("layer.py",))
rubric.add(
    signature("api.forward", "layer.forward(x, gamma)"),
    values("forward.output", 40, "layer.forward", inputs, needs="api.forward"),
    *gradients({"x": 40, "gamma": 10}, "layer.forward", "layer.backward", inputs, "api.forward"),
)


@rubric.check("forward.one_row", 5)
def one_row(trial):
    """A batch of one row"""
    return expect_same_answer(trial, "layer.forward", trial.rng().normal(size=(1, 4)), np.full(4, 2.0))


@rubric.check("forward.twice", 5, needs=(), trains=False, threshold=None)
def twice(trial):
    """Two layers"""
    x = trial.rng().normal(size=(3, 4))
    expected = trial.reference.ask(probes.twice, x)
    return expect_close(as_array(trial.student.ask(probes.twice, x), "twice"), expected, "twice", Clues({}))
'''

PROBES = """
def twice(code, x):
    return code("layer.forward")(code("layer.forward")(x, x[0]), x[1])
"""

LAYER = """
def forward(x, gamma):
    # BEGIN SOLUTION
    return gamma * x
    # END SOLUTION


def backward(d_out, x, gamma):
    # BEGIN SOLUTION
    return d_out * gamma, (d_out * x).sum(axis=0)
    # END SOLUTION
"""

PUBLIC_NAMES = """
Clues Failed HandIn Limits NotRun Objective Passed Pending Program Ranking Rubric Trial as_array as_number
by_a_person expect_close expect_gradient expect_same_answer font_size gradients page_count sections signature
values written
"""


def test_its_settings_open(tmp_path):
    rubric = Course.open(write_folder(tmp_path, {"course.toml": SETTINGS})).rubric("two_layer_net")
    checks = {check.id: check for check in rubric.checks}
    assert (checks["gradient.W2"].points, checks["accuracy.validation"].threshold) == (10, 0.48)
    assert "extra.rank" not in checks and rubric.training_limits.seconds == 600


def test_a_rubric_in_its_words_verifies(quick, tmp_path):
    files = {"rubric.py": RUBRIC, "probes.py": PROBES, "reference/layer.py": LAYER}
    write_folder(tmp_path / "assignments" / "scaling", files)
    assert list(flaws(quick, Course.open(tmp_path).rubric("scaling"))) == []


def test_its_public_names_are_still_public():
    assert set(PUBLIC_NAMES.split()) <= set(authoring.__all__)


@pytest.mark.parametrize(
    "line",
    [
        "grade work --assignment blur --quick --data d --json j --html h",
        "grade work --course c --seed 1 --engine tensorflow",
        "class a.zip --out hw1 --roster r.csv --canvas-column HW",
        "class a.zip --out hw1 --due 2030-03-01T23:59-05:00 --late-penalty 10",
        "class a.zip --out hw1 --jobs 2 --practice --unconfined --data d --scheduler tcp://scheduler:8786",
        "similarity a.zip --above 60 --top 50 --csv pairs.csv",
        "handout batchnorm --course c --out handout",
        "gradescope blur --out a.zip --visibility hidden --train --data d --pip six --apt octave",
        "verify batchnorm --course c --mutants --quick",
        "data fetch",
        "list two_layer_net",
    ],
)
def test_its_command_lines_are_understood(line):
    name, *words = line.split()
    parser = argparse.ArgumentParser(allow_abbrev=False)
    module = COMMANDS[name][0] if name in COMMANDS else name
    importlib.import_module(f"grader.cli.{module}").add_arguments(parser)
    assert parser.parse_known_args(words)[1] == []
