"""Judges Part 1: normalising the three splits, and putting them into batches."""

import contextlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.assignments.tf_lab import probes
from grader.checks.answers import as_array, as_dict, as_items
from grader.checks.diagnosis import matches
from grader.trial import Trial
from grader.verdicts import Failed, Passed, Pending

_SPLITS = ("train", "val", "test")
_ROWS_IN_A_FILE = 6
_SIZES = [17, 8, 5]  # they leave some rows of both kinds of file unused
_PIXELS = (0, 1, 2)
_LOOSELY = 2e-3  # a small constant may be added to the deviation
_BATCHED_SIZES = [150, 70, 66]


@dataclass(frozen=True)
class Loaded:
    """The images of each split, before and after."""

    raw: list[np.ndarray]
    got: list[np.ndarray]
    all_training_files: np.ndarray


def _loaded(trial: Trial) -> Loaded:
    """Every image and every channel has a brightness and a contrast of its own, so statistics tell."""
    rng = trial.rng("images")
    rows = np.arange(6 * _ROWS_IN_A_FILE)[:, None, None, None]
    brightness = rng.permutation([10, 40, 70]) + 2 * rows + rng.uniform(0, 20, rows.shape)
    contrast = rng.permutation([30, 55, 80]) * rng.uniform(0.5, 1, rows.shape)
    images = (brightness + contrast * rng.random((len(rows), 32, 32, 3))).astype(np.uint8)
    labels = rng.permutation(len(rows)) % 10
    files = images.reshape(6, -1, 32, 32, 3), labels.reshape(6, -1)
    try:
        answer = trial.student.ask(probes.load, *files, _SIZES, True)
    except Failed as failure:
        if "combine_batches" not in (failure.where or ""):
            raise
        answer = trial.student.ask(probes.load, *files, _SIZES, False)  # its reader needs full-size files
    parts, raw, got = as_items(answer, 6, "load_cifar10"), [], []
    for index, (start, size) in enumerate(zip((0, _SIZES[0], 5 * _ROWS_IN_A_FILE), _SIZES, strict=True)):
        X, y = (as_array(parts[2 * index + i], f"{letter}_{_SPLITS[index]}") for i, letter in enumerate("Xy"))
        if X.shape != (size, 32, 32, 3):
            message = f"X_{_SPLITS[index]}: expected the shape {(size, 32, 32, 3)}, got {X.shape}."
            raise Failed(message, cause=message)
        if not np.array_equal(y, labels[start : start + size]):
            message = f"y_{_SPLITS[index]} is not the {size} labels of that split, in order."
            raise Failed(message, cause=message)
        raw.append(images[start : start + size].astype(float))
        got.append(X)
    return Loaded(raw, got, images[: 5 * _ROWS_IN_A_FILE].astype(float))


def _line(raw: np.ndarray, got: np.ndarray, axes: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray] | None:
    """The slope and the intercept that turn `raw` into `got`, one pair across `axes`, if there are any."""
    x, y = (values - values.mean(axes, keepdims=True) for values in (raw, got))
    slope = (x * y).sum(axes, keepdims=True) / (x * x).sum(axes, keepdims=True)
    intercept = (got - slope * raw).mean(axes, keepdims=True)
    return (slope, intercept) if slope.all() and matches(got, slope * raw + intercept, _LOOSELY) else None


def _is_standard(values: np.ndarray, axes: tuple[int, ...] | None) -> bool:
    return bool(np.abs(values.mean(axes)).max() < _LOOSELY and np.abs(values.std(axes) - 1).max() < _LOOSELY)


def normalised(trial: Trial) -> Passed:
    loaded = trial.once(_loaded)
    raw, got = loaded.raw[0], loaded.got[0]
    line = _line(raw, got, _PIXELS)
    if line and _is_standard(got, _PIXELS) and (line[0] > 0).all():
        return Passed()
    means, deviations = (
        ", ".join(f"{value:.3g}" for value in values.round(3) + 0)
        for values in (got.mean(_PIXELS), got.std(_PIXELS))
    )
    raise Failed(
        "Each channel of X_train should have one shift and one scale, giving a mean of 0 and a standard "
        f"deviation of 1. The means are {means}; the deviations are {deviations}.",
        _explain_line(loaded, *line) if line else _explain_axes(raw, got),
    )


def _explain_line(loaded: Loaded, slope: np.ndarray, intercept: np.ndarray) -> str | None:
    raw, got = loaded.raw[0], loaded.got[0]
    others = {
        "the training and validation splits together": np.concatenate(loaded.raw[:2]),
        "all of the training files, before they are split": loaded.all_training_files,
        "all three splits together": np.concatenate(loaded.raw),
        "the validation split": loaded.raw[1],
        "the test split": loaded.raw[2],
    }
    centred, scaled = (
        np.abs(got.mean(_PIXELS)).max() < _LOOSELY,
        matches(got.std(_PIXELS), np.ones(3), _LOOSELY),
    )
    diagnoses = {
        "The images are returned as they were: is the result assigned?": matches(got, raw),
        "The pixels are only divided by 255.": matches(got, raw / 255),
        "It has the wrong sign: the mean is subtracted from the images, not they from it.": centred
        and scaled,
        "The mean is subtracted, but nothing is divided by the deviation.": centred and np.allclose(slope, 1),
        "It divides by the variance, not by its square root.": matches(
            got.var(_PIXELS), slope.ravel(), _LOOSELY
        ),
        "It divides by the deviation, but the mean is not subtracted.": scaled
        and np.abs(intercept).max() < _LOOSELY,
        "The mean is subtracted after the division, not before: are parentheses missing?": scaled
        and matches(-intercept.ravel(), raw.mean(_PIXELS)),
        "Only the mean is divided by the deviation: are parentheses missing?": np.allclose(slope, 1)
        and matches(-intercept.ravel() * raw.std(_PIXELS), raw.mean(_PIXELS)),
        "All three channels share one mean and one deviation; each needs its own.": _is_standard(got, None)
        and matches(slope, np.full_like(slope, slope.mean())),
        **{
            f"The statistics come from {source}. They must come from the training split alone.": _is_standard(
                slope * images + intercept, _PIXELS
            )
            for source, images in others.items()
        },
    }
    return next((text for text, fits in diagnoses.items() if fits), None)


def _explain_axes(raw: np.ndarray, got: np.ndarray) -> str | None:
    for axes, owner in (((0,), "pixel"), ((1, 2, 3), "image"), ((1, 2), "image")):
        if _line(raw, got, axes) and np.abs(got.mean(axes)).max() < _LOOSELY:
            return f"Each {owner} has statistics of its own. Take one set for each channel, over all images."
    if np.array_equal(got, got.round()):
        return "The results are whole numbers: they have been stored in an array of integers."
    return None


def same_statistics(trial: Trial) -> Passed:
    """Whatever was done to the training split, right or wrong, must be done to the other two."""
    loaded = trial.once(_loaded)
    line = _line(loaded.raw[0], loaded.got[0], _PIXELS) or _line(loaded.raw[0], loaded.got[0], (0,))
    only_rescaled = line and matches(loaded.got[0], line[0].mean() * loaded.raw[0])
    if not line or only_rescaled:
        message = "The training split is not normalised, so there are no statistics to carry over."
        raise Failed(message, follows=trial.first_failed("data.normalised"), status="blocked")
    for name, raw, got in zip(_SPLITS[1:], loaded.raw[1:], loaded.got[1:], strict=True):
        if not matches(got, line[0] * raw + line[1], 2 * _LOOSELY):
            diagnosis = None
            if matches(got, raw, 2 * _LOOSELY):
                diagnosis = (
                    f"X_{name} is unchanged. Is it left out, or are the statistics taken again "
                    "after X_train has been normalised?"
                )
            elif matches(got, raw + line[1] / line[0], 2 * _LOOSELY):
                diagnosis = f"X_{name} has the mean subtracted, but is not divided by the deviation."
            elif _is_standard(got, _PIXELS):
                diagnosis = f"X_{name} is normalised with its own statistics, not with the training split's."
            raise Failed(f"X_{name} is not shifted and scaled as X_train is.", diagnosis)
    return Passed()


def batches(trial: Trial) -> Passed:
    try:
        found = trial.student.ask(probes.batches, _BATCHED_SIZES)
    except Failed as failure:
        if not failure.message.startswith(("It called exit", f"{probes.LAB} does not define main")):
            raise
        found = []
    if not isinstance(found, list) or len(found) < 2:
        with contextlib.suppress(Failed):
            trial.once(_loaded)
            raise Pending(
                f"`main` in {probes.LAB}.py hands no two Datasets to `train`. Read the code: "
                "are all splits in batches of 64, and is only the training split shuffled?"
            )
        raise Failed(f"`main` in {probes.LAB}.py hands no two Datasets to `train`.")
    splits = np.split(np.arange(sum(_BATCHED_SIZES)), np.cumsum(_BATCHED_SIZES)[:-1])
    for name, dataset in zip(_SPLITS, found, strict=False):
        _expect_batched(name, as_dict(dataset, ["batches", "asked_to_shuffle"], "A Dataset"), splits)
    return Passed()


def _expect_batched(name: str, dataset: dict[str, Any], splits: list[np.ndarray]) -> None:
    epoch = dataset["batches"] if isinstance(dataset["batches"], list) else []
    pairs = [[as_array(part, "A batch").ravel() for part in as_items(batch, 2, "A batch")] for batch in epoch]
    if not pairs:
        raise Failed(f"{name}_dset has no batches.")
    images, labels = (np.concatenate(parts) for parts in zip(*pairs, strict=True))
    own = splits[_SPLITS.index(name)]
    if not np.array_equal(np.sort(images), own):
        other = [
            split
            for split, rows in zip(_SPLITS, splits, strict=True)
            if np.array_equal(np.sort(images), rows)
        ]
        raise Failed(
            f"{name}_dset does not go once through X_{name}.", f"It holds X_{other[0]}." if other else None
        )
    if not np.array_equal(images, labels):
        raise Failed(f"In {name}_dset, the labels do not belong to their images.")
    if (size := len(pairs[0][0])) != probes.BATCH_SIZE:
        raise Failed(f"{name}_dset should have batches of {probes.BATCH_SIZE}; its first has {size} rows.")
    in_order = np.array_equal(images, own)
    if name == "train" and in_order and dataset["asked_to_shuffle"] is not True:
        raise Failed("train_dset goes through its rows in order.", "The training split must be shuffled.")
    if name != "train" and not in_order:
        raise Failed(
            f"{name}_dset is shuffled.", "Only the training split is: predictions must keep their order."
        )
