"""Judges LeNet and its first weights."""

import contextlib
from collections.abc import Iterator

import numpy as np

from grader.authoring import Failed, Passed, Trial, Unsupported, graphs

LENET = graphs.Network("lenet.lenet", (28, 28, 1))
_FIRST_DENSE = "the first dense layer's weights"
_SHAPES: dict[str, tuple[int, ...]] = {
    "the first convolution's filters": (5, 5, 1, 20),
    "the first convolution's biases": (20,),
    "the second convolution's filters": (5, 5, 20, 50),
    "the second convolution's biases": (50,),
    _FIRST_DENSE: (800, 500),
    "the first dense layer's biases": (500,),
    "the last layer's weights": (500, 10),
    "the last layer's biases": (10,),
}


def _anatomy(trial: Trial) -> graphs.Anatomy:
    with _pooling_within_images():
        return graphs.anatomy(trial.student, LENET, statistics=True)


@contextlib.contextmanager
def _pooling_within_images() -> Iterator[None]:
    """Fail pooling across images or channels. Elsewhere it is `not_run`, since tfstyle lacks it."""
    try:
        yield
    except Unsupported as lack:
        if "across images or channels" not in lack.feature:
            raise
        diagnosis = "The four sizes are [images, height, width, channels], so 2×2 pooling is [1, 2, 2, 1]."
        raise Failed("lenet slides a window across images or channels.", diagnosis, cause=diagnosis) from None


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
    """Judge the first values of whatever variables it has. Their shapes have a check of their own."""
    found = trial.once(_anatomy)
    if found.depth < 3:
        raise Failed(
            f"lenet has {found.depth} layers with weights.", follows=trial.first_failed("lenet.layers")
        )
    weights: dict[str, graphs.Variable] = {}
    for variable in found.variables:
        if variable.fan_in == 1:
            graphs.expect_zeros(variable, f"Layer {len(weights)}'s bias")
        else:
            weights[f"Layer {len(weights) + 1}'s weight"] = variable
    return graphs.expect_drawn(weights, graphs.Rule("uniform", 3))
