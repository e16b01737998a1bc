"""What can be told of the models without training them: their sizes, their layers and their scores."""

import contextlib

import numpy as np

from grader.assignments.mnist_convnets import flows, probes
from grader.assignments.mnist_convnets.flows import IMAGES
from grader.assignments.mnist_convnets.sizes import ORIGINAL_PARAMETERS, explain_size
from grader.checks import graphs
from grader.checks.diagnosis import matches
from grader.checks.graph_diagnosis import errors_explained
from grader.checks.graph_steps import WORDS
from grader.trial import Trial
from grader.verdicts import Failed, Passed

ORIGINAL_DEPTH = 4
ABOUT = 0.15
NAMES = ("half_model", "double_model", "deeper_model", "best_model", "robust_model")
_RAW_SCORES = "Return the last layer's scores as they are: the loss applies the softmax."
_ERRORS = {
    r"expected rank 4|IndexError: (list|tuple) index": "Convolution, pooling and batch_norm take images, "
    "(N, height, width, channels). This one is fed something else, such as a dense layer's output.",
    r"must feed a value for": "A model makes no placeholders, and calls no build: it uses its arguments.",
    r"cannot reshape array of size \d+ into shape \(64,": "A reshape has the batch size 64 in it: use -1.",
    r"cannot reshape array of size \d+ into shape \(\d+\)": "A reshape has a row length written into it that "
    "these maps do not have. `dense` flattens by itself.",
}


def working(trial: Trial, name: str) -> graphs.Anatomy:
    """A model that builds and runs, and has weights to train."""
    network = graphs.Network(f"{probes.MODULE}.{name}", (28, 28, 1), "is_training")
    with errors_explained(_ERRORS):
        found = graphs.anatomy(trial.student, network, images=flows.images(trial))
    if (shape := found.scores[0].shape) != (IMAGES, 10):
        if not found.parameters and shape[1:] == (28, 28, 1):
            diagnosis: str | None = "It returns the images, not what its layers make of them."
        elif shape == (IMAGES,):
            diagnosis = "That is one number for each image. Return all ten scores, not the best digit."
        elif shape[:1] == (IMAGES,) and len(shape) == 2:
            diagnosis = "It must end in a layer with one unit for each of the ten digits."
        elif shape[:1] == (IMAGES,):
            diagnosis = "These are still maps or views. Reduce them to one row of ten for each image."
        else:
            diagnosis = flows.explained(trial, name, flows.rows)
        message = f"For {IMAGES} images, {name} must give scores of shape ({IMAGES}, 10), not {shape}."
        raise Failed(message, diagnosis, cause=diagnosis)
    if not all(np.isfinite(each).all() for each in found.scores):
        message = f"{name} gives NaN or infinite scores before any training."
        raise Failed(
            message, "Look for a division by 0, a dropout rate of 1, or the log of a negative number."
        )
    if not found.parameters:
        raise Failed(f"No trainable variable takes part in the scores of {name}.")
    return found


def builds(trial: Trial, name: str) -> Passed:
    found = working(trial, name)
    return Passed(f"{found.parameters:,} parameters in {found.depth} layers.", found.parameters)


def has_parameters(trial: Trial, name: str, share: float) -> Passed:
    found, target = working(trial, name), share * ORIGINAL_PARAMETERS
    count = found.parameters
    if abs(count / target - 1) <= ABOUT:
        return Passed(f"{count:,} parameters: {count / ORIGINAL_PARAMETERS:.2f} times the original's.", count)
    unused = sum(variable.size for variable in found.unused)
    if unused and abs((count + unused) / target - 1) <= ABOUT:
        diagnosis = f"{unused:,} more are in variables that the scores do not use, and those do not count."
    elif count == ORIGINAL_PARAMETERS:
        diagnosis = (
            "It is as large as the original. Only the layers' widths count: not dropout or activations."
        )
    elif twin := _twin(trial, name, count):
        diagnosis = f"It has the same size as {twin}: is it a copy whose widths were not changed?"
    else:
        diagnosis = f"{_unused_layer(found)} {explain_size(found)}".strip()
    raise Failed(
        f"{name} should have {(1 - ABOUT) * target:,.0f} to {(1 + ABOUT) * target:,.0f} parameters. "
        f"It has {count:,}: {count / ORIGINAL_PARAMETERS:.2f} times the original's.",
        diagnosis,
        count,
    )


def _twin(trial: Trial, name: str, count: int) -> str | None:
    for other in NAMES[:2]:
        with contextlib.suppress(Failed):
            if other != name and working(trial, other).parameters == count:
                return other
    return None


def _unused_layer(found: graphs.Anatomy) -> str:
    shapes = [variable.shape for variable in found.unused if len(variable.shape) > 1]
    return (
        f"A layer with weights of shape {shapes[0]} is built, but its result is not used." if shapes else ""
    )


def _idle_layer(found: graphs.Anatomy) -> str:
    """One that is there and does not count."""
    fixed = any(step.kind in ("convolution", "matrix product") and not step.variables for step in found.steps)
    return (
        _unused_layer(found) or "A layer's weights are no trainable variable, so it does not count." * fixed
    )


def _last_step(found: graphs.Anatomy) -> str:
    return next((s.type for s in reversed(found.steps) if s.type not in ("Identity", "Reshape")), "")


def _expect_no_softmax(found: graphs.Anatomy, name: str) -> None:
    if _last_step(found) == "Softmax":
        raise Failed(
            f"{name} ends in a softmax; a model returns the scores before it.", _RAW_SCORES, cause="softmax"
        )


def same_layers(trial: Trial, name: str) -> Passed:
    """Only a model that differs from the original is an experiment."""
    found = working(trial, name)
    kinds = [step.kind for step in found.steps if step.is_layer]
    convolutions = kinds.count("convolution")
    if (found.depth, convolutions) != (ORIGINAL_DEPTH, 2):
        diagnosis = _idle_layer(found) if len(kinds) < ORIGINAL_DEPTH else ""
        if len(kinds) == ORIGINAL_DEPTH > found.depth:
            diagnosis = "They stand side by side. Each must be fed by the one before it."
        raise Failed(
            f"{name} should keep the original's layers: 2 convolutions and 2 dense ones. "
            f"It has {convolutions} and {len(kinds) - convolutions}.",
            diagnosis or "Change the layers' widths, not their number.",
            found.depth,
        )
    if found.parameters == ORIGINAL_PARAMETERS:
        raise Failed(f"{name} has the original's widths too.", follows=f"size.{name.partition('_')[0]}")
    _expect_no_softmax(found, name)
    return Passed()


def deeper(trial: Trial) -> Passed:
    found = working(trial, "deeper_model")
    if found.depth <= ORIGINAL_DEPTH:
        diagnosis = (
            "Add a convolution or a dense layer. Only those count: not pooling, ReLU, dropout or "
            "normalisation, and wider layers are no deeper."
        )
        if sum(step.is_layer for step in found.steps) > ORIGINAL_DEPTH:
            diagnosis = "Layers that stand side by side make a network wider, not deeper."
        message = f"deeper_model needs more than {ORIGINAL_DEPTH} layers with weights; it has {found.depth}."
        raise Failed(message, _idle_layer(found) or diagnosis, found.depth)
    _expect_no_softmax(found, "deeper_model")
    return Passed(f"{found.depth} layers with weights.", found.depth)


def deeper_size(trial: Trial) -> Passed:
    if (
        trial.first_failed("depth.deeper")
        and working(trial, "deeper_model").parameters == ORIGINAL_PARAMETERS
    ):
        raise Failed("deeper_model has the original's weights and no others.", follows="depth.deeper")
    return has_parameters(trial, "deeper_model", 1)


def robust(trial: Trial) -> Passed:
    if "random" in working(trial, "robust_model").traits:
        raise Failed(
            "robust_model changes the images at random before its first weights see them.",
            "That is training on distorted digits. Change the architecture, not the data.",
        )
    return builds(trial, "robust_model")


def sound_scores(trial: Trial) -> Passed:
    """Advice: such a model still learns, but less well."""
    for name in NAMES:
        try:
            found = working(trial, name)
        except Failed:
            continue
        if name == "robust_model" and trial.first_failed("model.robust"):
            continue
        if not matches(found.scores[1], found.scores[0][:-1], 1e-3):
            if noise := flows.explained(trial, name, flows.noise):
                raise Failed(f"With is_training False, {name} gives other scores each time.", noise)
            raise Failed(
                f"With is_training False, {name} gives an image other scores in another batch.",
                flows.explained(trial, name, flows.mixing),
            )
        if (last := _last_step(found)) in ("Softmax", "Relu", "Sigmoid", "Tanh", "Dropout"):
            cause = "softmax" if last == "Softmax" else None
            raise Failed(f"The last step of {name} is a {WORDS[last]}.", _RAW_SCORES, cause=cause)
        if name == "robust_model" and "two ways" in found.traits:
            raise Failed(
                "robust_model uses tf.cond to treat images one way in training and another in testing.",
                "Layers without weights must do the same in both. As it is, a person must judge part (c).",
            )
    return Passed()
