"""Judges how `load_cifar10` normalises the three splits."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from grader.assignments.tf_lab import data_probes
from grader.authoring import Failed, Passed, Raised, Trial, as_array, as_items, expect_close, matches

_SPLITS = ("train", "val", "test")
_ROWS_IN_A_FILE = 6
_SIZES = [17, 8, 5]  # they leave some rows of both kinds of file unused
_STARTS = [0, _SIZES[0], 5 * _ROWS_IN_A_FILE]
_BRIGHT_IMAGES = 100  # whose sum passes 2²⁴, beyond which float32 skips the odd numbers
_LOOSELY = 2e-3  # a small constant may be added to the deviation


@dataclass(frozen=True)
class Split:
    """The images of one split: as bytes, from the submission, and from the reference."""

    name: str
    raw: np.ndarray
    got: np.ndarray
    expected: np.ndarray


def loaded(trial: Trial) -> list[Split]:
    """Load small files in which every image and every channel has its own brightness and contrast."""
    rng = trial.rng("images")
    rows = np.arange(6 * _ROWS_IN_A_FILE)[:, None, None, None]
    brightness = rng.permutation([10, 40, 70]) + 2 * rows + rng.uniform(0, 20, rows.shape)
    contrast = rng.permutation([30, 55, 80]) * rng.uniform(0.5, 1, rows.shape)
    images = (brightness + contrast * rng.random((len(rows), 32, 32, 3))).astype(np.uint8)
    labels = rng.permutation(len(rows)) % 10
    files = images.reshape(6, -1, 32, 32, 3), labels.reshape(6, -1)

    expected = trial.reference.ask(data_probes.load_from_files, *files, _SIZES)
    try:
        answer = trial.student.ask(data_probes.load_from_files, *files, _SIZES)
    except Raised as failure:
        if not any(function == "combine_batches" for _, _, function in failure.stack):
            raise
        answer = trial.student.ask(data_probes.load_from_arrays, *files, _SIZES)  # it needs full-size files

    parts, splits = as_items(answer, 6, "load_cifar10"), []
    for index, (name, start, size) in enumerate(zip(_SPLITS, _STARTS, _SIZES, strict=True)):
        X, y = as_array(parts[2 * index], f"X_{name}"), as_array(parts[2 * index + 1], f"y_{name}")
        if X.shape != (size, 32, 32, 3):
            message = f"X_{name}: expected the shape {(size, 32, 32, 3)}, got {X.shape}."
            raise Failed(message, cause=message)
        if not np.array_equal(y, labels[start : start + size]):
            message = f"y_{name} is not the {size} labels of that split, in order."
            raise Failed(message, cause=message)
        splits.append(Split(f"X_{name}", images[start : start + size].astype(float), X, expected[2 * index]))
    return splits


def normalised(trial: Trial) -> Passed:
    train = trial.once(loaded)[0]
    expect_close(train.got, train.expected, "The normalised X_train", tolerance=_LOOSELY)
    means, deviations = train.got.mean(axis=(0, 1, 2)), train.got.std(axis=(0, 1, 2))
    if max(np.abs(means).max(), np.abs(deviations - 1).max()) > _LOOSELY:
        raise Failed(
            "Each channel of X_train should have a mean of 0 and a standard deviation of 1. "
            f"The means are {means.round(3)}; the deviations are {deviations.round(3)}."
        )
    return _expect_exact_sums(trial)


def _expect_exact_sums(trial: Trial) -> Passed:
    """Check for rounding in large sums: many copies of one image have the same statistics as a few."""
    try:
        few, many = (
            as_array(trial.student.ask(data_probes.bright_level, count), "load_cifar10")
            for count in (2, _BRIGHT_IMAGES)
        )
    except Failed:
        return Passed()  # it reads the files in a way of its own
    if few.shape == many.shape and (off := np.abs(many - few).max(initial=0)) > 0.02:
        raise Failed(
            f"On {_BRIGHT_IMAGES} bright images, the normalised X_train has a mean of {off:.2g}, not 0.",
            "The statistics are summed in float32, which loses precision as a sum grows. "
            "Compute them before you convert the bytes, or in float64.",
        )
    return Passed()


def same_statistics(trial: Trial) -> Passed:
    """Check that the other splits are shifted and scaled as the training split is, rightly or not."""
    train, *others = trial.once(loaded)
    fit = _linear_fit(train)
    if not fit or matches(train.got, fit[0].mean() * train.raw):
        message = (
            "The training split is not normalised, so there are no statistics to use for the other splits."
        )
        raise Failed(message, follows=trial.first_failed("data.normalised"), status="blocked")
    slope, intercept = fit
    for split in others:
        if matches(split.got, slope * split.raw + intercept, 2 * _LOOSELY):
            continue
        if matches(split.got, split.raw, 2 * _LOOSELY):
            raise Failed(
                f"{split.name} is not shifted and scaled in the same way as X_train.",
                f"{split.name} is unchanged. Is it skipped, or are the statistics computed again "
                "after X_train has been normalised?",
            )
        raise Failed(f"{split.name} is not shifted and scaled in the same way as X_train.")
    return Passed()


def _linear_fit(split: Split) -> tuple[np.ndarray, np.ndarray] | None:
    """Return a slope and an intercept, the same for all images, that turn the bytes into the answer."""
    # The statistics may have been taken over any of an image's axes, or over none of them.
    for shared in (*combinations((1, 2, 3), 2), (1,), (2,), (3,), ()):
        axes = (0, *shared)
        x = split.raw - split.raw.mean(axes, keepdims=True)
        slope = (x * split.got).sum(axes, keepdims=True) / (x * x).sum(axes, keepdims=True)
        intercept = (split.got - slope * split.raw).mean(axes, keepdims=True)
        if np.abs(slope).min() > 1e-12 and matches(split.got, slope * split.raw + intercept, _LOOSELY):
            return slope, intercept
    return None
