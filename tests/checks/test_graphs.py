import contextlib

import pytest

from grader.checks import graphs
from grader.checks.initial_weights import Rule, expect_drawn, expect_zeros
from grader.sandbox.worker import Job
from grader.solvers.live import LiveSolver
from grader.verdicts import Failed

MODELS = b"""
import tfstyle as tf

def two_ways(images, is_training):
    last = tf.Variable(tf.random_normal([12, 10]) / 2)
    tf.Variable(tf.zeros([1000]))
    tf.Variable(tf.zeros([7]), trainable=False)
    filters = tf.Variable(tf.zeros([3, 3, 1, 1]))
    x = images @ tf.ones([1, 1]) + tf.nn.conv2d(images, filters, 1, "SAME")
    x = tf.cond(is_training, lambda: tf.nn.dropout(x, rate=0.5), lambda: x)
    return tf.reshape(x, [-1, 12]) @ last

def nothing(images):
    pass
"""


@pytest.fixture
def models(sandbox):
    with contextlib.closing(LiveSolver(sandbox, Job({"models.py": MODELS}, ("numpy", "tfstyle")))) as solver:
        yield solver


def test_only_trainable_variables_that_reach_the_scores_count(models):
    found = graphs.anatomy(models, graphs.Network("models.two_ways", (4, 3, 1), "is_training"), True)
    assert [variable.shape for variable in found.variables] == [(3, 3, 1, 1), (12, 10)]
    assert (found.parameters, found.depth, found.output) == (129, 2, (None, 10))
    assert [variable.shape for variable in found.unused] == [(1000,)]
    expect_zeros(found.variables[0], "the filters")
    expect_drawn({"the weights": found.variables[1]}, Rule("normal", 3))
    with pytest.raises(Failed, match="deviation of 1;"):
        expect_drawn({"the weights": found.variables[1]}, Rule("normal", 12))


def test_a_model_that_returns_nothing_fails(models):
    with pytest.raises(Failed, match="must return a tensor"):
        graphs.anatomy(models, graphs.Network("models.nothing", (4, 3, 1)))
