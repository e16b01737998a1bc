"""Judges the mean image and the three kinds of features."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from grader.assignments.blur.files import pixel_type
from grader.checks.answers import as_array, as_dict
from grader.checks.diagnosis import Clues, common_factor, matches
from grader.checks.values import expect_close
from grader.trial import Trial
from grader.verdicts import Failed, Passed

TOOLS = "utils.data_tools"
_PREPROCESS = f"{TOOLS}.preprocess_data"
_LABELS = np.array([1, -1, -1, 1, -1])
_N = len(_LABELS)
_SIZES = {"N": _N}
_EACH_ITS_OWN = "a mean for each image, over its pixels, where it should be each pixel's mean over the images"


def _images(trial: Trial) -> np.ndarray:
    return trial.rng("images").integers(0, 256, (_N, 28, 28), dtype=np.uint8)


def _data(images: np.ndarray, labels: np.ndarray = _LABELS) -> dict[str, np.ndarray]:
    return {"image": images, "label": labels}


def _images_in(answer: Any, name: str, labels: np.ndarray = _LABELS) -> np.ndarray:
    data = as_dict(answer, ["image", "label"], name)
    if not np.array_equal(as_array(data["label"], "'label'"), labels):
        raise Failed(f"{name} changed the labels, or their order.", cause="labels changed")
    return as_array(data["image"], "'image'")


def mean_image(trial: Trial) -> Passed:
    images = _images(trial).astype(float)
    expected = trial.reference.ask(f"{TOOLS}.compute_image_mean", _data(images))
    got = as_array(trial.student.ask(f"{TOOLS}.compute_image_mean", _data(images)), "compute_image_mean")
    each = images.mean(axis=(1, 2), keepdims=True)
    lookalikes = {
        f"It is {_EACH_ITS_OWN}.": each if got.ndim == 3 else each.ravel(),
        "It is one mean of all pixels, where each pixel needs its own.": images.mean(),
        "It averages along each image's columns, not over the examples.": images.mean(axis=1),
        "It averages along each image's rows, not over the examples.": images.mean(axis=2),
    }
    clues = Clues(_SIZES, {_N: "it is a sum, not a mean"}, lookalikes)
    return expect_close(got, expected, "compute_image_mean", clues)


def mean_removed(trial: Trial) -> Passed:
    images = _images(trial).astype(float)
    expected = trial.reference.ask(f"{TOOLS}.remove_data_mean", _data(images))["image"]
    got = _images_in(trial.student.ask(f"{TOOLS}.remove_data_mean", _data(images)), "remove_data_mean")
    if trial.first_failed("data.mean") and not matches(got, images) and _alike_but_for_means(got, expected):
        return Passed("It removes your own mean, which is not the one asked for.")
    lookalikes = {
        **_wrong_centrings(lambda: images),
        "The mean is added, not subtracted.": 2 * images - expected,
    }
    return expect_close(got, expected, "remove_data_mean", Clues(_SIZES, lookalikes=lookalikes))


def _wrong_centrings(plain: Callable[[], np.ndarray]) -> dict[str, Callable[[], np.ndarray]]:
    def by_image() -> np.ndarray:
        return plain() - plain().mean(axis=tuple(range(1, plain().ndim)), keepdims=True)

    return {
        "The mean image is not removed.": plain,
        f"It removes {_EACH_ITS_OWN}.": by_image,
        "It removes one mean of all pixels, where each pixel needs its own.": lambda: (
            plain() - plain().mean()
        ),
    }


def _alike_but_for_means(got: np.ndarray, expected: np.ndarray) -> bool:
    """Up to a constant for each image and one for each pixel: all that a wrong mean can change."""

    def contrasts(features: np.ndarray) -> np.ndarray:
        return np.diff(np.diff(features.reshape(_N, -1), axis=0), axis=1)

    return got.shape == expected.shape and matches(contrasts(got), contrasts(expected))


def _own(trial: Trial, method: str, images: np.ndarray, labels: np.ndarray = _LABELS) -> np.ndarray:
    answer = trial.student.ask(_PREPROCESS, _data(images.astype(pixel_type(trial)), labels), method)
    return _images_in(answer, "preprocess_data", labels)


def _right(trial: Trial, method: str) -> np.ndarray:
    return np.asarray(trial.reference.ask(_PREPROCESS, _data(_images(trial)), method)["image"])


def standard(trial: Trial, method: str) -> Passed:
    images = _images(trial)
    expected, raw = _right(trial, method), _right(trial, "raw")
    # With its negative beside each image, the mean is zero: the features come out uncentred.
    both = _data(np.concatenate([images, -images.astype(np.int16)]), np.tile(_LABELS, 2))
    balanced = trial.reference.later(_PREPROCESS, both, method)
    got = _own(trial, method, images)

    if method == "default" and trial.first_failed("data.raw"):
        expected = expected * _scale_of_raw(trial, raw)
    if trial.first_failed("data.mean", "data.remove_mean") and _alike_but_for_means(got, expected):
        return Passed("It is right but for the mean, which has a check of its own.")

    def experiments() -> str | None:
        other = np.concatenate([images[:1][:, ::-1], images[1:]])
        changed = _own(trial, method, other)
        if changed.shape == got.shape and not matches(changed[1] - changed[3], got[1] - got[3]):
            return "An example's features depend on the example next to it: filter each image by itself."
        if not matches(_own(trial, method, 255 - images), -got, 0.01):
            return "It is not linear in the pixels: look for another filter, an absolute value or integers."
        return None

    lookalikes: dict[str, Any] = {
        **_wrong_centrings(cache(lambda: balanced()["image"][:_N])),
        "The images are not flattened.": expected.reshape(_N, 28, 28),
        "Each image is flattened column by column, not row by row.": (
            expected.reshape(_N, 28, 28).swapaxes(1, 2).reshape(_N, -1)
        ),
    }
    factors = {255: "the pixels are not divided by 255", 255 / 256: "the divisor is 255, not 256"}
    if method == "default":
        lookalikes |= _filter_mistakes(expected, raw)
        factors[1 / 255] = "skimage scales integer pixels by itself, so these are divided by 255 twice"
        factors[-1] = "skimage's Laplacian is minus SciPy's"
    clues = Clues(_SIZES, factors, lookalikes, experiments=experiments)
    return expect_close(got, expected, f"The '{method}' features", clues)


def _filter_mistakes(expected: np.ndarray, raw: np.ndarray) -> dict[str, np.ndarray]:
    across, along = (
        -np.diff(np.pad(raw, widths, "edge"), 2, axis)
        for axis, widths in enumerate(([(1, 1), (0, 0)], [(0, 0), (1, 1)]))
    )
    return {
        "These are the raw features: the Laplacian is not taken, or its result is discarded.": raw,
        "The Laplacian is taken of the whole stack, and so across examples. Filter each image by itself.": (
            expected + across
        ),
        "The Laplacian is taken after flattening, and across examples. Filter each 28×28 image.": (
            along + across
        ),
        "The Laplacian is taken of each image after flattening it, not before.": along,
    }


def _scale_of_raw(trial: Trial, raw: np.ndarray) -> float:
    """A wrong scale of the pixels has been paid for."""
    try:
        return common_factor(_own(trial, "raw", _images(trial)), raw) or 1.0
    except Failed:
        return 1.0


def custom(trial: Trial) -> Passed:
    """How good they are is measured by training. Here they only have to be features, and new ones."""
    images, known = _images(trial), {method: _right(trial, method) for method in ("raw", "default")}
    got = _own(trial, "custom", images)
    if got.ndim != 2 or len(got) != _N or not got.size:
        raise Failed(f"The 'custom' features of {_N} images should be ({_N}, ndims); they are {got.shape}.")
    if not np.isfinite(got).all():
        raise Failed("Some 'custom' features are NaN or infinite.")
    if not np.ptp(got, axis=0).any():
        raise Failed("The 'custom' features are the same for every image.")
    for method, features in known.items():
        if got.shape == features.shape and common_factor(np.diff(got, axis=0), np.diff(features, axis=0)):
            raise Failed(f"Not attempted: the 'custom' features are the '{method}' ones.")
    if not matches(_own(trial, "custom", images, -_LABELS), got):
        raise Failed(
            "With other labels, the same images get other 'custom' features.",
            "Features must come from the images alone: the test split has no labels.",
        )
    return Passed()
