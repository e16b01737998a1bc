"""Judges the mean image and the three kinds of features."""

from collections.abc import Callable
from typing import Any

import numpy as np

from grader.assignments.blur.data_probes import Data
from grader.assignments.blur.files import pixel_type
from grader.authoring import (
    Clues,
    Failed,
    Passed,
    Solver,
    Trial,
    as_array,
    as_dict,
    common_factor,
    expect_close,
    matches,
)

TOOLS = "utils.data_tools"
_LABELS = np.array([1, -1, -1, 1, -1])
_N = len(_LABELS)
_CLUES = Clues({"N": _N})
_MEAN_CHECKS = ("data.mean", "data.remove_mean")


def _data(trial: Trial, dtype: Any, labels: np.ndarray = _LABELS) -> Data:
    """Make images and labels.

    Each image has a range of its own, so that scaling by the darkest or brightest pixel shows.
    """
    steps = 7 * np.arange(_N)[:, None, None]
    images = trial.rng("images").integers(10 + steps, 240 - steps, (_N, 28, 28))
    return {"image": images.astype(dtype), "label": labels}


def _images(solver: Solver, function: str, data: Data, *arguments: str) -> np.ndarray:
    """Return the images of the dict that the function returns. Its labels must be those of `data`."""
    answer = solver.ask(f"{TOOLS}.{function}", data, *arguments)
    if isinstance(answer, np.ndarray):
        message = f"{function}: expected a dict, got an array."
        raise Failed(
            message, "The function returns only the images. Return the dict, with its labels.", cause=message
        )
    found = as_dict(answer, ["image", "label"], function)
    if not np.array_equal(as_array(found["label"], "'label'"), data["label"]):
        raise Failed(f"{function} changed the labels, or their order.", cause="labels changed")
    return as_array(found["image"], "'image'")


def _from_reference(trial: Trial, ask: Callable[[Solver, Data], np.ndarray]) -> np.ndarray:
    """Ask with floats and with bytes, since the student is asked with what their own reader gives."""
    ask(trial.reference, _data(trial, float))
    return ask(trial.reference, _data(trial, np.uint8))


def _on_floats_and_as_read(trial: Trial, judge: Callable[[Data], Passed]) -> Passed:
    judge(_data(trial, float))
    dtype = pixel_type(trial)
    try:
        return judge(_data(trial, dtype))
    except Failed as failure:
        failure.diagnosis = failure.cause = (
            f"The code is right for floats, but your read_dataset gives {dtype}. The values stay "
            "in that type, which overflows and cannot hold fractions. Convert to float first."
        )
        raise


def mean_image(trial: Trial) -> Passed:
    name = "compute_image_mean"
    expected = _from_reference(trial, lambda solver, data: solver.ask(f"{TOOLS}.{name}", data))

    def judge(data: Data) -> Passed:
        return expect_close(trial.student.ask(f"{TOOLS}.{name}", data), expected, name, _CLUES)

    return _on_floats_and_as_read(trial, judge)


def mean_removed(trial: Trial) -> Passed:
    name = "remove_data_mean"
    expected = _from_reference(trial, lambda solver, data: _images(solver, name, data))

    def judge(data: Data) -> Passed:
        got = _images(trial.student, name, data)
        is_changed = not matches(got, data["image"])
        if trial.first_failed("data.mean") and is_changed and _alike_but_for_means(got, expected):
            return Passed("The code removes your own mean, but that mean differs from the required mean.")
        return expect_close(got, expected, name, _CLUES)

    # The mean's own check has charged for any trouble with the type of the pixels.
    return judge(_data(trial, float)) if trial.stand_ins else _on_floats_and_as_read(trial, judge)


def _contrasts(features: np.ndarray) -> np.ndarray:
    """Take away all that a wrong mean can change: a constant for each image, and one for each pixel."""
    return np.diff(np.diff(features.reshape(_N, -1), axis=0), axis=1)


def _alike_but_for_means(got: np.ndarray, expected: np.ndarray) -> bool:
    return got.shape == expected.shape and matches(_contrasts(got), _contrasts(expected))


def _own_features(trial: Trial, method: str, labels: np.ndarray = _LABELS) -> np.ndarray:
    return _images(trial.student, "preprocess_data", _data(trial, pixel_type(trial), labels), method)


def _right_features(trial: Trial, method: str) -> np.ndarray:
    return _from_reference(trial, lambda solver, data: _images(solver, "preprocess_data", data, method))


def standard(trial: Trial, method: str) -> Passed:
    expected, raw = _right_features(trial, method), _right_features(trial, "raw")
    got = _own_features(trial, method)
    if method == "default" and trial.first_failed("data.raw"):
        expected = expected * _scale_of_own_raw(trial, raw)  # a wrong scale of the pixels has been paid for
    if trial.first_failed(*_MEAN_CHECKS) and _alike_but_for_means(got, expected):
        return Passed("The features are right, except for the mean. Another check tests the mean.")
    return expect_close(got, expected, f"The '{method}' features", _CLUES)


def _scale_of_own_raw(trial: Trial, raw: np.ndarray) -> float:
    try:
        return common_factor(_own_features(trial, "raw"), raw) or 1.0
    except Failed:
        return 1.0


def custom(trial: Trial) -> Passed:
    """Check that the features are usable and new. Training measures how good they are."""
    known = {method: _right_features(trial, method) for method in ("raw", "default")}
    got = _own_features(trial, "custom")
    if got.ndim != 2 or len(got) != _N or not got.size:
        raise Failed(
            f"The 'custom' features of {_N} images should have the shape ({_N}, ndims), not {got.shape}."
        )
    if not np.isfinite(got).all():
        raise Failed("Some 'custom' features are NaN or infinite.")
    if not np.ptp(got, axis=0).any():
        raise Failed("The 'custom' features are the same for every image.")
    uncentred = _contrasts if trial.first_failed(*_MEAN_CHECKS) else lambda rows: np.diff(rows, axis=0)
    for method, features in known.items():
        if got.shape == features.shape and common_factor(uncentred(got), uncentred(features)):
            raise Failed(f"Not attempted: the 'custom' features are the same as the '{method}' features.")
    if not matches(_own_features(trial, "custom", -_LABELS), got):
        raise Failed(
            "The 'custom' features of the same images change when the labels change.",
            "Features must come from the images alone: the test split has no labels.",
        )
    return Passed()
