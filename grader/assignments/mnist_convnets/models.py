"""What can be told of the models without training them: their sizes, their layers and their scores."""

from dataclasses import dataclass

import numpy as np

from grader.assignments.mnist_convnets import probes
from grader.checks import graphs
from grader.checks.answers import as_array, as_dict, as_items
from grader.checks.diagnosis import matches
from grader.trial import Trial
from grader.verdicts import Failed, Passed

ORIGINAL_PARAMETERS, ORIGINAL_DEPTH = 857_738, 4
ABOUT = 0.15
NAMES = ("half_model", "double_model", "deeper_model", "best_model", "robust_model")
_IMAGES = 3


@dataclass(frozen=True)
class Model:
    anatomy: graphs.Anatomy
    testing: np.ndarray  # scores
    again: np.ndarray
    fewer: np.ndarray  # for the first two images alone
    before_weights: set[str]  # what reaches the images ahead of the first weights: "random", "is_training"


def anatomy(trial: Trial, name: str) -> graphs.Anatomy:
    return graphs.anatomy(
        trial.student, graphs.Network(f"{probes.MODULE}.{name}", (28, 28, 1), "is_training")
    )


def working(trial: Trial, name: str) -> Model:
    """A model that builds and runs, and has weights to train."""
    found = anatomy(trial, name)
    images = trial.rng("images").random((_IMAGES, 28, 28, 1), np.float32)
    reply = as_dict(trial.student.ask(probes.behaviour, name, images), ["scores", "before_weights"], name)
    scores = [as_array(value, name) for value in as_items(reply["scores"], 4, name)]
    if scores[0].shape != (_IMAGES, 10):
        diagnosis = None
        if scores[0].ndim == 2 and len(scores[0]) == _IMAGES:
            diagnosis = "The last layer needs one unit for each of the ten digits."
        elif scores[0].shape[1:] == (10,):
            diagnosis = "The batch's size has changed on the way: look at each reshape that begins with -1."
        message = (
            f"For {_IMAGES} images, {name} must give scores of shape ({_IMAGES}, 10), not {scores[0].shape}."
        )
        raise Failed(message, diagnosis, cause=diagnosis)
    if not all(np.isfinite(each).all() for each in scores):
        raise Failed(f"{name} gives NaN or infinite scores before any training.")
    if not found.parameters:
        raise Failed(f"No trainable variable takes part in the scores of {name}.")
    return Model(found, scores[0], scores[1], scores[2], set(as_dict(reply["before_weights"], [], name)))


def builds(trial: Trial, name: str) -> Passed:
    found = working(trial, name).anatomy
    return Passed(f"{found.parameters:,} parameters in {found.depth} layers.", found.parameters)


def has_parameters(trial: Trial, name: str, share: float) -> Passed:
    found, target = working(trial, name).anatomy, share * ORIGINAL_PARAMETERS
    count = found.parameters
    if abs(count / target - 1) <= ABOUT:
        return Passed(f"{count:,} parameters: {count / ORIGINAL_PARAMETERS:.2f} times the original's.", count)
    unused = sum(variable.size for variable in found.unused)
    largest = max(found.variables, key=lambda variable: variable.size)
    diagnosis = None
    if abs((count + unused) / target - 1) <= ABOUT:
        diagnosis = f"{unused:,} more are in variables that the scores do not use, and those do not count."
    elif count == ORIGINAL_PARAMETERS:
        diagnosis = "It is as large as the original."
    elif largest.size > count / 2:
        diagnosis = f"{largest.size:,} of them are in the weights of shape {largest.shape}."
        if len(largest.shape) == 2:
            diagnosis += " Those grow with the units, with the filters before them, and with less pooling."
    raise Failed(
        f"{name} should have {(1 - ABOUT) * target:,.0f} to {(1 + ABOUT) * target:,.0f} parameters. "
        f"It has {count:,}: {count / ORIGINAL_PARAMETERS:.2f} times the original's.",
        diagnosis,
        count,
    )


def same_layers(trial: Trial, name: str) -> Passed:
    """Only a model that differs from the original is an experiment."""
    found = working(trial, name).anatomy
    kinds = [step.kind for step in found.steps if step.is_layer]
    convolutions = kinds.count("convolution")
    if (found.depth, convolutions) != (ORIGINAL_DEPTH, 2):
        raise Failed(
            f"{name} should keep the original's layers: 2 convolutions and 2 dense ones. "
            f"It has {convolutions} and {len(kinds) - convolutions}.",
            "Change the layers' widths, not their number.",
            found.depth,
        )
    if found.parameters == ORIGINAL_PARAMETERS:
        raise Failed(f"{name} has the original's widths too.", follows=f"size.{name.partition('_')[0]}")
    return Passed()


def deeper(trial: Trial) -> Passed:
    found = working(trial, "deeper_model").anatomy
    if found.depth <= ORIGINAL_DEPTH:
        diagnosis = "Only convolutions and dense layers count: not pooling, ReLU, dropout or normalisation."
        if any(len(variable.shape) > 1 for variable in found.unused):
            diagnosis = "A layer is built, but its result is not used."
        elif sum(step.is_layer for step in found.steps) > ORIGINAL_DEPTH:
            diagnosis = "Layers that stand side by side make a network wider, not deeper."
        message = f"deeper_model needs more than {ORIGINAL_DEPTH} layers with weights; it has {found.depth}."
        raise Failed(message, diagnosis, found.depth)
    return Passed(f"{found.depth} layers with weights.", found.depth)


def deeper_size(trial: Trial) -> Passed:
    if (
        trial.first_failed("depth.deeper")
        and anatomy(trial, "deeper_model").parameters == ORIGINAL_PARAMETERS
    ):
        raise Failed("deeper_model has the original's weights and no others.", follows="depth.deeper")
    return has_parameters(trial, "deeper_model", 1)


def robust(trial: Trial) -> Passed:
    if "random" in working(trial, "robust_model").before_weights:
        raise Failed(
            "robust_model changes the images at random before its first weights see them.",
            "That is training on distorted digits. Change the architecture, not the data.",
        )
    return builds(trial, "robust_model")


def sound_scores(trial: Trial) -> Passed:
    """Advice: such a model still learns, but less well."""
    for name in NAMES:
        try:
            model = working(trial, name)
        except Failed:
            continue
        last = model.anatomy.steps[-1].type if model.anatomy.steps else ""
        if not matches(model.again, model.testing):
            message = f"With is_training False, {name} gives other scores each time."
            raise Failed(message, "Dropout, or other noise, must be off in testing.")
        if not matches(model.fewer, model.testing[:2], 1e-2):
            message = f"With is_training False, an image's scores in {name} depend on the rest of its batch."
            raise Failed(
                message, "Normalise by running averages in testing, and keep images apart in reshapes."
            )
        if last in ("Softmax", "Relu", "Sigmoid"):
            message = f"The last step of {name} is a {last}."
            raise Failed(message, "Return the last layer's scores as they are: the loss applies the softmax.")
    return Passed()
