"""Judges the mean image and the three kinds of features."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from grader.assignments.blur import centring, probes
from grader.assignments.blur.files import pixel_type
from grader.checks.answers import as_array, as_dict
from grader.checks.diagnosis import Clues, common_factor, matches
from grader.checks.hints import hints
from grader.checks.values import expect_close
from grader.trial import Trial
from grader.verdicts import Failed, Passed

TOOLS = "utils.data_tools"
_PREPROCESS = f"{TOOLS}.preprocess_data"
_LABELS = np.array([1, -1, -1, 1, -1])
_N = len(_LABELS)
_SIZES = {"N": _N}
_HINTS = {
    r"Cannot cast ufunc": "The pixels are bytes, and `/=`, `-=` or `+=` cannot put fractions into them.",
    r"raised .*'dict'": "`data` is a dict, and so is what remove_data_mean returns. Its images are 'image'.",
    r"raised IndexError: only integers": "These functions take the dict `data`, not its array of images.",
    r"expected a dict .* got an array": "It returns the images alone. Return the dict, with its labels.",
    r"cannot reshape array of size 3920": f"A size in the reshape is fixed or wrong. Here N = {_N}.",
    r"from shape \(784,\) into shape \(28,28\)": "A flat image does not fit back into the (N, 28, 28) array.",
}


def _images(trial: Trial) -> np.ndarray:
    """Each has a range of its own, so that scaling by the darkest or brightest pixel shows."""
    steps = 7 * np.arange(_N)[:, None, None]
    return trial.rng("images").integers(10 + steps, 240 - steps, (_N, 28, 28)).astype(np.uint8)


def _data(images: np.ndarray, labels: np.ndarray = _LABELS) -> dict[str, np.ndarray]:
    return {"image": images, "label": labels}


def _images_in(answer: Any, name: str, labels: np.ndarray = _LABELS) -> np.ndarray:
    data = as_dict(answer, ["image", "label"], name)
    if not np.array_equal(as_array(data["label"], "'label'"), labels):
        raise Failed(f"{name} changed the labels, or their order.", cause="labels changed")
    return as_array(data["image"], "'image'")


def _also_as_read(trial: Trial, judge: Callable[[np.ndarray], Passed]) -> Passed:
    """On floats, and on the pixels as this student's reader gives them."""
    judge(_images(trial).astype(float))
    try:
        return judge(_images(trial).astype(pixel_type(trial)))
    except Failed as failure:
        failure.diagnosis = failure.cause = (
            f"It is right for floats, but your read_dataset gives {pixel_type(trial)}, and values are "
            "kept in that type, which overflows and holds no fractions. Convert to float first."
        )
        raise


@hints(_HINTS)
def mean_image(trial: Trial) -> Passed:
    name, images = "compute_image_mean", _images(trial).astype(float)
    expected = trial.reference.ask(f"{TOOLS}.{name}", _data(images))
    each = images.mean(axis=(1, 2), keepdims=True)

    def judge(given: np.ndarray) -> Passed:
        got = as_array(trial.student.ask(f"{TOOLS}.{name}", _data(given)), name)
        lookalikes = {
            f"It is {centring.EACH_ITS_OWN}.": each if got.ndim == 3 else each.ravel(),
            "It is one mean of all pixels, where each pixel needs its own.": images.mean(),
            "It averages along each image's columns, not over the examples.": images.mean(axis=1),
            "It averages along each image's rows, not over the examples.": images.mean(axis=2),
            "It averages over the rows too, not only over the examples.": expected.mean(axis=0),
            "It averages over the columns too, not only over the examples.": expected.mean(axis=1),
            "It is flattened. The mean image has the shape of one example.": expected.ravel(),
            "It is the median, not the mean.": lambda: np.sort(images, axis=0)[_N // 2],
            "It is rounded to whole numbers.": expected.round(),
            "Only the last image counts: the images are not added up.": images[-1] / _N,
            "The last image is left out of the sum.": expected - images[-1] / _N,
            "The first image is left out of the sum.": expected - images[0] / _N,
            "The first image is counted twice.": expected + images[0] / _N,
        }
        factors = {
            _N: "it is a sum, not a mean",
            _N / 2: "it divides by len(data), the number of keys in the dict, not of images",
            _N / (_N - 1): "it divides by N − 1, not by N",
            1 / 255: "scaling is preprocess_data's job",
            **dict.fromkeys((_N / 28, _N / 784), "it divides by a size of the image, not by N"),
        }
        return expect_close(got, expected, name, Clues(_SIZES, factors, lookalikes))

    return _also_as_read(trial, judge)


def _is_right_with_stand_ins(trial: Trial, name: str, *arguments: str) -> Callable[[], bool]:
    """Whether `name` is right when the functions before it are replaced: their mistakes are paid for."""
    question: tuple[Any, ...] = (probes.with_stand_ins, name, _data(_images(trial).astype(float)), *arguments)
    expected = trial.reference.later(*question)

    def is_right() -> bool:
        if trial.first_failed("data.mean", "data.remove_mean"):
            with contextlib.suppress(Failed):
                return matches(_images_in(trial.student.ask(*question), name), expected()["image"])
        return False

    return is_right


@hints(_HINTS)
def mean_removed(trial: Trial) -> Passed:
    name, images = "remove_data_mean", _images(trial).astype(float)
    expected = trial.reference.ask(f"{TOOLS}.{name}", _data(images))["image"]
    if _is_right_with_stand_ins(trial, name)():
        return Passed("It removes your own mean, which is not the one asked for.")

    def judge(given: np.ndarray) -> Passed:
        got = _images_in(trial.student.ask(f"{TOOLS}.{name}", _data(given)), name)
        if (
            trial.first_failed("data.mean")
            and not matches(got, images)
            and _alike_but_for_means(got, expected)
        ):
            return Passed("It removes your own mean, which is not the one asked for.")
        factors = {-1: "the images are subtracted from the mean", 1 / 255: "scaling is preprocess_data's job"}
        clues = Clues(_SIZES, factors, {"It flattens the images too.": expected.reshape(_N, -1)})
        try:
            return expect_close(got, expected, name, clues)
        except Failed as failure:
            failure.diagnosis = centring.fit(got, {"": images}, images / 255, clues) or failure.diagnosis
            raise

    return _also_as_read(trial, judge)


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


@hints(_HINTS)
def standard(trial: Trial, method: str) -> Passed:
    images = _images(trial)
    expected, raw, pixels = _right(trial, method), _right(trial, "raw"), images / 255
    # With its negative beside each image, the mean is zero: the features come out uncentred.
    both = _data(np.concatenate([images, -images.astype(np.int16)]), np.tile(_LABELS, 2))
    balanced = trial.reference.later(_PREPROCESS, both, "default")
    paid_for = Passed("It is right but for the mean, which has a check of its own.")
    if _is_right_with_stand_ins(trial, "preprocess_data", method)():
        return paid_for
    got = _own(trial, method, images)
    if method == "default" and trial.first_failed("data.raw"):
        expected = expected * _scale_of_raw(trial, raw)
    if trial.first_failed("data.mean", "data.remove_mean") and _alike_but_for_means(got, expected):
        return paid_for

    squares = expected.reshape(images.shape)
    lookalikes = {
        "The images are not flattened: is the result of the reshape kept?": squares,
        "Each image is flattened column by column, not row by row.": squares.swapaxes(1, 2).reshape(_N, -1),
        "The whole stack is flattened into one vector. Each image needs a row.": expected.ravel(),
        "A column of ones is appended. That is forward's job.": np.c_[expected, np.ones(_N)],
        "The sizes in the reshape are swapped: each image is a row.": expected.reshape(-1, _N),
    }
    factors = {
        255: "the pixels are not divided by 255",
        255**2: "the pixels are multiplied by 255, not divided",
        255 / 256: "the divisor is 255, not 256",
        255 / int(images.max()): "it divides by the largest pixel, not by 255",
        255 / int(np.ptp(images)): "it divides by the pixels' range, not by 255",
        1 / 255: "the pixels are divided by 255 twice",
    }
    if method == "default":
        factors[1 / 255] += ", perhaps once by skimage, which scales integer pixels by itself"
        factors[-1] = "skimage's Laplacian is minus SciPy's"
    clues = Clues(_SIZES, factors, lookalikes)
    try:
        return expect_close(got, expected, f"The '{method}' features", clues)
    except Failed as failure:
        if failure.diagnosis not in lookalikes and np.isfinite(got).all():
            filters = centring.raw_filters if method == "raw" else centring.default_filters
            filtered = balanced()["image"][:_N].reshape(images.shape)
            known = trial.results["data.raw"].diagnosis if trial.first_failed("data.raw") else None
            found = centring.fit(got, filters(pixels, filtered), pixels, clues, known)
            with contextlib.suppress(Failed):
                if not (found or (failure.diagnosis or "").startswith("The right values")):
                    found = centring.observe(lambda other: _own(trial, method, other), images, expected)
            failure.diagnosis = found or failure.diagnosis
        failure.cause = failure.diagnosis
        raise


def _scale_of_raw(trial: Trial, raw: np.ndarray) -> float:
    """A wrong scale of the pixels has been paid for."""
    try:
        return common_factor(_own(trial, "raw", _images(trial)), raw) or 1.0
    except Failed:
        return 1.0


@hints(_HINTS)
def custom(trial: Trial) -> Passed:
    """How good they are is measured by training. Here they only have to be features, and new ones."""
    images, known = _images(trial), {method: _right(trial, method) for method in ("raw", "default")}

    def own(labels: np.ndarray) -> np.ndarray:
        if not trial.first_failed("data.mean", "data.remove_mean"):
            return _own(trial, "custom", images, labels)
        data = _data(images.astype(pixel_type(trial)), labels)
        answer = trial.student.ask(probes.with_stand_ins, "preprocess_data", data, "custom")
        return _images_in(answer, "preprocess_data", labels)

    got = own(_LABELS)
    if got.ndim != 2 or len(got) != _N or not got.size:
        raise Failed(
            f"The 'custom' features of {_N} images should be ({_N}, ndims); they are {got.shape}.",
            "They are not flattened into one row for each image.",
        )
    if not np.isfinite(got).all():
        raise Failed("Some 'custom' features are NaN or infinite.")
    if not np.ptp(got, axis=0).any():
        raise Failed("The 'custom' features are the same for every image.")
    for method, features in known.items():
        if got.shape == features.shape and common_factor(np.diff(got, axis=0), np.diff(features, axis=0)):
            raise Failed(f"Not attempted: the 'custom' features are the '{method}' ones.")
    if not matches(own(-_LABELS), got):
        raise Failed(
            "With other labels, the same images get other 'custom' features.",
            "Features must come from the images alone: the test split has no labels.",
        )
    return Passed()
