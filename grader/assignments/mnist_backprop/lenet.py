"""Judges LeNet, its first weights and Caffe's solver."""

import contextlib
import re
from collections.abc import Iterator

import numpy as np

from grader.assignments.mnist_backprop import lenet_rates, probes
from grader.assignments.mnist_backprop.lenet_solver import solver as solver
from grader.checks import graphs, initial_weights
from grader.checks.answers import as_items, as_number
from grader.checks.graph_diagnosis import errors_explained
from grader.trial import Trial
from grader.verdicts import Failed, NotRun, Passed

LENET = graphs.Network("lenet.lenet", (28, 28, 1))
_FIRST_DENSE = "the first dense layer's weights"
_SHAPES: dict[str, graphs.Shape] = {
    "the first convolution's filters": (5, 5, 1, 20),
    "the first convolution's biases": (20,),
    "the second convolution's filters": (5, 5, 20, 50),
    "the second convolution's biases": (50,),
    _FIRST_DENSE: (800, 500),
    "the first dense layer's biases": (500,),
    "the last layer's weights": (500, 10),
    "the last layer's biases": (10,),
}
_RATE_ERRORS = {
    r"for \^": "`^` is no power in Python: write `**`.",
    r"cannot be raised to a negative power|math domain error": "A negative power is taken of 0 at step 0. "
    "It belongs outside the whole bracket, with the 1 inside.",
    r"'float' object is not callable": "A `*` is missing before a bracket.",
}


def _anatomy(trial: Trial) -> graphs.Anatomy:
    with _pooling_within_images():
        return graphs.anatomy(trial.student, LENET, statistics=True)


@contextlib.contextmanager
def _pooling_within_images() -> Iterator[None]:
    """tfstyle lacks any other pooling. Elsewhere that is no mistake, but here it is."""
    try:
        yield
    except NotRun as reason:
        if not (found := re.search(r"\w+ with \w+=.*, across images or channels", str(reason))):
            raise
        diagnosis = "The four sizes are [images, height, width, channels], so 2×2 pooling is [1, 2, 2, 1]."
        raise Failed(f"lenet has a {found[0]}.", diagnosis, cause=diagnosis) from None


def layers(trial: Trial) -> Passed:
    rng = trial.rng()
    images = rng.integers(0, 256, (2, *LENET.image)).astype(np.float32)
    weights = graphs.random_weights(rng, _SHAPES)
    own = weights
    with contextlib.suppress(Failed):  # the scores meet the same trouble, and say more about it
        if _may_flatten_by_channel(trial.once(_anatomy)):
            # As Caffe does. That is the same network, with a dense layer's rows reordered.
            reordered = weights[_FIRST_DENSE].reshape(16, 50, 500).swapaxes(0, 1).reshape(800, 500)
            own = {**weights, _FIRST_DENSE: reordered}
    try:
        with _pooling_within_images():
            graphs.expect_scores(trial, LENET, images, weights, own_weights=own)
    except Failed as failure:
        if own is weights:
            raise
        try:
            graphs.expect_scores(trial, LENET, images, weights)
        except Failed:
            raise failure from None
    return graphs.expect_shapes(trial.once(_anatomy).variables, _SHAPES)


def _may_flatten_by_channel(found: graphs.Anatomy) -> bool:
    return any(step.type in ("Transpose", "ConcatV2", "Pack", "GatherV2", "Einsum") for step in found.steps)


def first_weights(trial: Trial) -> Passed:
    """Of the variables that it has: their shapes have a check of their own."""
    found = trial.once(_anatomy)
    if found.depth < 3:
        raise Failed(
            f"lenet has {found.depth} layers with weights.", follows=trial.first_failed("lenet.layers")
        )
    weights: dict[str, graphs.Variable] = {}
    for variable in found.variables:
        if variable.fan_in == 1:
            initial_weights.expect_zeros(variable, f"Layer {len(weights)}'s bias")
        else:
            weights[f"Layer {len(weights) + 1}'s weight"] = variable
    return initial_weights.expect_drawn(weights, initial_weights.Rule("uniform", 3))


def schedule(trial: Trial) -> Passed:
    steps = [0, 1, *(trial.rng().integers(500, 2500, 4) + np.arange(4) * 2500).tolist(), 0]
    expected = np.array(trial.reference.ask(probes.rates, steps))
    with errors_explained(_RATE_ERRORS):
        answers = as_items(trial.student.ask(probes.rates, steps), len(steps), "learning_rate")
    got = np.array([as_number(answer, "learning_rate") for answer in answers])
    for step, rate, right in zip(steps, got, expected, strict=True):
        if not lenet_rates.agree(rate, right):
            message = f"learning_rate({step}): expected {right:.6g}, got {rate:.6g}."
            raise Failed(message, lenet_rates.explain_rates(np.array(steps), got, expected))
    return Passed()
