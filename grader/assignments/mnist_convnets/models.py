"""What can be told of the models without training them: their sizes, their layers and their scores."""

import contextlib

import numpy as np

from grader.assignments.mnist_convnets import pytorch_probes
from grader.assignments.mnist_convnets.frameworks import PYTORCH, framework
from grader.assignments.mnist_convnets.probes import MODULE
from grader.assignments.mnist_convnets.sizes import ORIGINAL_PARAMETERS, explain_size
from grader.authoring import Failed, Passed, Trial, graphs, signature

ORIGINAL_DEPTH = 4
ABOUT = 0.15
NAMES = ("half_model", "double_model", "deeper_model", "best_model", "robust_model")
RAW_SCORES = "Return the last layer's scores as they are: the loss applies the softmax."
_IMAGES = 3


def has_signature(trial: Trial, name: str) -> Passed:
    if framework(trial) is PYTORCH and trial.student.ask(pytorch_probes.is_a_network, name) is True:
        raise Failed(
            f"{name} is a network that is already built. "
            "It must be a function or a class that makes a new network."
        )
    return signature(trial.check.id, f"{MODULE}.{name}({framework(trial).parameters})").judge(trial)


def images(trial: Trial) -> np.ndarray:
    return trial.rng("images").random((_IMAGES, 28, 28, 1), np.float32)


def working(trial: Trial, name: str) -> graphs.Anatomy:
    """Return a model's anatomy. It must build and run, and have weights to train."""
    found = framework(trial).anatomy(trial.student, name, images(trial))
    if (shape := found.scores[0].shape) != (_IMAGES, 10):
        message = f"For {_IMAGES} images, {name} must give scores of shape ({_IMAGES}, 10), not {shape}."
        diagnosis = _explain_shape(shape)
        raise Failed(message, diagnosis, cause=diagnosis)
    if not all(np.isfinite(each).all() for each in found.scores):
        raise Failed(f"{name} gives NaN or infinite scores before any training.")
    if not found.parameters:
        raise Failed(f"The scores of {name} do not depend on any trainable variable.")
    return found


def _explain_shape(shape: graphs.Shape) -> str | None:
    if len(shape) != 2:
        return None
    if shape[0] == _IMAGES:
        return "The model must end in a layer with one unit for each of the ten digits."
    return (
        "The batch's size has changed. Either a reshape makes rows of the wrong length, "
        "or an image has several views whose scores are never combined into one row."
    )


def builds(trial: Trial, name: str) -> Passed:
    found = working(trial, name)
    return Passed(f"{found.parameters:,} parameters in {found.depth} layers.", found.parameters)


def has_parameters(trial: Trial, name: str, share: float) -> Passed:
    found, target = working(trial, name), share * ORIGINAL_PARAMETERS
    count = found.parameters
    if abs(count / target - 1) <= ABOUT:
        return Passed(f"{count:,} parameters: {count / ORIGINAL_PARAMETERS:.2f} times the original's.", count)
    raise Failed(
        f"{name} should have {(1 - ABOUT) * target:,.0f} to {(1 + ABOUT) * target:,.0f} parameters. "
        f"It has {count:,}: {count / ORIGINAL_PARAMETERS:.2f} times the original's.",
        lambda: _why_another_size(trial, name, target),
        count,
    )


def _why_another_size(trial: Trial, name: str, target: float) -> str:
    found = working(trial, name)
    unused = sum(variable.size for variable in found.unused)
    if unused and abs((found.parameters + unused) / target - 1) <= ABOUT:
        return (
            f"{unused:,} more parameters are in variables that the scores do not use, and those do not count."
        )
    if found.parameters == ORIGINAL_PARAMETERS:
        return "The model is as large as the original. Only the layers' widths count, not dropout or ReLU."
    with contextlib.suppress(Failed):
        if name == "double_model" and working(trial, "half_model").parameters == found.parameters:
            return "double_model has the same size as half_model. Did you copy it and not change the widths?"
    return f"{_unused_layer(found) or ''} {explain_size(found)}".strip()


def _unused_layer(found: graphs.Anatomy) -> str | None:
    if shapes := [variable.shape for variable in found.unused if len(variable.shape) > 1]:
        return f"A layer with weights of shape {shapes[0]} is built, but its result is not used."
    return None


def _why_too_shallow(trial: Trial, found: graphs.Anatomy) -> str | None:
    """Name a layer that is there and does not add to the depth."""
    if sum(step.is_layer for step in found.steps) > found.depth:
        return "Parallel layers make a network wider, not deeper."
    if any(step.kind in ("convolution", "matrix product") and not step.variables for step in found.steps):
        untrained = "A layer's weights are not a trainable variable, so that layer does not count."
        return _unused_layer(found) or untrained + framework(trial).advice_on_layers
    return _unused_layer(found)


def last_step(found: graphs.Anatomy) -> str:
    return next((s.type for s in reversed(found.steps) if s.type not in ("Identity", "Reshape")), "")


def _expect_no_softmax(found: graphs.Anatomy, name: str) -> None:
    if last_step(found) == "Softmax":
        raise Failed(
            f"{name} ends in a softmax. It should return the scores before the softmax.",
            RAW_SCORES,
            cause="softmax",
        )


def same_layers(trial: Trial, name: str) -> Passed:
    """Expect the original's layers with other widths: an unchanged model is no experiment."""
    found = working(trial, name)
    kinds = [step.kind for step in found.steps if step.is_layer]
    convolutions = kinds.count("convolution")
    if (found.depth, convolutions) != (ORIGINAL_DEPTH, 2):
        diagnosis = _why_too_shallow(trial, found) if found.depth < ORIGINAL_DEPTH else None
        raise Failed(
            f"{name} should keep the original's layers: 2 convolutions and 2 dense ones. "
            f"It has {convolutions} convolution(s) and {len(kinds) - convolutions} dense layer(s).",
            diagnosis or "Change the widths of the layers, not the number of layers.",
            found.depth,
        )
    if found.parameters == ORIGINAL_PARAMETERS:
        raise Failed(f"{name} has the original's widths too.", follows=f"size.{name.partition('_')[0]}")
    _expect_no_softmax(found, name)
    return Passed()


def deeper(trial: Trial) -> Passed:
    found = working(trial, "deeper_model")
    if found.depth <= ORIGINAL_DEPTH:
        diagnosis = _why_too_shallow(trial, found) or (
            "Add a convolution or a dense layer. Pooling, ReLU, dropout and normalisation "
            "do not count. Wider layers do not make a network deeper."
        )
        message = f"deeper_model needs more than {ORIGINAL_DEPTH} layers with weights; it has {found.depth}."
        raise Failed(message, diagnosis, found.depth)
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
            "robust_model changes the images at random before its first layer with weights.",
            "That is training on distorted digits. Change the architecture, not the data.",
        )
    return builds(trial, "robust_model")
