"""Reads experiments on a model: where it loses the batch's rows, adds noise, or mixes images."""

import contextlib
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from grader.assignments.mnist_convnets import probes
from grader.checks.graph_steps import WORDS
from grader.trial import Trial
from grader.verdicts import Failed

IMAGES = 3
_REDUCING = ("Mean", "Max", "Sum", "LogSumExp")


def images(trial: Trial) -> np.ndarray:
    return trial.rng("images").random((IMAGES, 28, 28, 1), np.float32)


def explained(trial: Trial, name: str, explain: Callable[[Any], str | None]) -> str | None:
    with contextlib.suppress(Failed, TypeError, LookupError, ValueError, StopIteration, ZeroDivisionError):
        return explain(trial.student.ask(probes.flow, name, images(trial)))
    return None


def _word(step: Any) -> str:
    return WORDS.get(step["type"]) or re.sub(r"V\d$", "", str(step["type"])[:40]).lower()


def rows(flow: Any) -> str:
    last = max(index for index, step in enumerate(flow["steps"]) if step["shape"][:1] == [IMAGES])
    reducing = [i for i, step in enumerate(flow["steps"]) if i > last and step["type"] in _REDUCING]
    if flow["steps"][-1]["shape"][:1] in ([1], [10], []) and reducing:
        last = reducing[-1] - 1
    before, step = flow["steps"][last : last + 2]
    shapes = (tuple(map(int, each["shape"][:6])) for each in (before, step))
    start = "The batch's size has changed where a {} turns the shape {} into {}.".format(_word(step), *shapes)
    if step["type"] == "Reshape" and len(step["shape"]) == 2 and len(before["shape"]) == 4:
        return f"{start} A row must hold all {np.prod(before['shape'][1:])} numbers of one image."
    if step["type"] in ("Reshape", "ConcatV2", "Tile") and step["shape"][0] > IMAGES:
        return f"{start} Each image then has several views, whose scores are never combined into one row."
    return f"{start} Axis 0 counts the images, and must be kept."


def noise(flow: Any) -> str:
    word = _word(next(step for step in flow["steps"] if step["noisy"]))
    noise = "Dropout" if word == "dropout" else "Noise"
    if flow["steady_in_training"]:
        return f"{noise} is on in testing and off in training: is_training is used the wrong way round."
    ignored = "" if flow["listens"] else " The scores do not depend on is_training at all: pass it on."
    return f"{noise} must be off in testing.{ignored}"


def mixing(flow: Any) -> str:
    index, step = next((index, step) for index, step in enumerate(flow["steps"]) if step["mixed"])
    if "BatchNorm" in step["type"] or step["in_a_branch"]:
        return "Batch normalisation uses the batch's statistics in testing. It must follow is_training."
    before = flow["steps"][index - 1]
    if before["type"] == "Reshape" and IMAGES in step["shape"][:1]:
        return (
            f"The {_word(step)} combines rows of different images: the reshape before it, to "
            f"{tuple(map(int, before['shape'][:6]))}, does not group the views as they were stacked."
        )
    return f"A {_word(step)} is taken across the images of the batch. Leave axis 0 out of it."
