"""Judges Part 1: normalising the three splits, and putting them into batches."""

import contextlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.assignments.tf_lab import probes, statistics
from grader.assignments.tf_lab.statistics import LOOSELY, PIXELS
from grader.checks.answers import as_array, as_dict, as_items
from grader.checks.diagnosis import matches
from grader.checks.graph_diagnosis import errors_explained
from grader.trial import Trial
from grader.verdicts import Failed, Passed, Pending

_SPLITS = ("train", "val", "test")
_ROWS_IN_A_FILE = 6
_SIZES = [17, 8, 5]  # they leave some rows of both kinds of file unused
_BATCHED_SIZES = [150, 70, 66]
_ERRORS = {
    r"Cannot cast ufunc": "The images are still bytes, which cannot hold the result of `-=` or `/=`. "
    "Convert them to floats first.",
    r"broadcast.*\(\d+,32,32,3\)": "The statistics do not line up with the channels, which are the last "
    "axis. Take them over axis=(0, 1, 2).",
}


@dataclass(frozen=True)
class Loaded:
    """The images of each split, before and after."""

    raw: list[np.ndarray]
    got: list[np.ndarray]
    all_training_files: np.ndarray

    def sources(self) -> dict[str, np.ndarray]:
        return {
            "the training split": self.raw[0],
            "the training and validation splits together": np.concatenate(self.raw[:2]),
            "all of the training files, before they are split": self.all_training_files,
            "all three splits together": np.concatenate(self.raw),
            "the validation split": self.raw[1],
            "the test split": self.raw[2],
        }


def _loaded(trial: Trial) -> Loaded:
    """Every image and every channel has a brightness and a contrast of its own, so statistics tell."""
    rng = trial.rng("images")
    rows = np.arange(6 * _ROWS_IN_A_FILE)[:, None, None, None]
    brightness = rng.permutation([10, 40, 70]) + 2 * rows + rng.uniform(0, 20, rows.shape)
    contrast = rng.permutation([30, 55, 80]) * rng.uniform(0.5, 1, rows.shape)
    images = (brightness + contrast * rng.random((len(rows), 32, 32, 3))).astype(np.uint8)
    labels = rng.permutation(len(rows)) % 10
    files = images.reshape(6, -1, 32, 32, 3), labels.reshape(6, -1)
    with errors_explained(_ERRORS):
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
            raise Failed(message, _explain_shape(X.shape, size), cause=message)
        if not np.array_equal(y, labels[start : start + size]):
            message = f"y_{_SPLITS[index]} is not the {size} labels of that split, in order."
            raise Failed(message, cause=message)
        raw.append(images[start : start + size].astype(float))
        got.append(X)
    return Loaded(raw, got, images[: 5 * _ROWS_IN_A_FILE].astype(float))


def _explain_shape(shape: tuple[int, ...], size: int) -> str | None:
    if shape[1:] == (32, 32, 3) and shape[0] in _SIZES:
        return f"It is made from X_{_SPLITS[_SIZES.index(shape[0])]}: a copied line still has that name."
    if np.prod(shape) == size * 32 * 32 * 3:
        return "The images were reshaped or transposed, and are not put back."
    return None


def _is_standard(values: np.ndarray) -> bool:
    return bool(
        np.abs(values.mean(PIXELS)).max() < LOOSELY and np.abs(values.std(PIXELS) - 1).max() < LOOSELY
    )


def normalised(trial: Trial) -> Passed:
    loaded = trial.once(_loaded)
    raw, got = loaded.raw[0], loaded.got[0]
    line = statistics.line(raw, got, PIXELS)
    if line and _is_standard(got) and (line[0] > 0).all():
        return _expect_exact_sums(trial)
    means, deviations = (
        ", ".join(f"{value:.3g}" for value in values.round(3) + 0)
        for values in (got.mean(PIXELS), got.std(PIXELS))
    )
    raise Failed(
        "Each channel of X_train should have one shift and one scale, giving a mean of 0 and a standard "
        f"deviation of 1. The means are {means}; the deviations are {deviations}.",
        statistics.explain(raw, got, loaded.sources()),
    )


def _expect_exact_sums(trial: Trial) -> Passed:
    try:
        off = np.abs(as_array(trial.student.ask(probes.bright_means), "load_cifar10")).max(initial=0)
    except Failed:
        return Passed()  # it reads the files in a way of its own
    if off > 0.02:
        raise Failed(
            f"On {probes.BRIGHT_IMAGES} bright images, X_train is left with a mean of {off:.2g}, not 0.",
            "The statistics are summed in float32, which loses digits as a sum grows. "
            "Take them before you convert the bytes, or in float64.",
        )
    return Passed()


def same_statistics(trial: Trial) -> Passed:
    """Whatever was done to the training split, right or wrong, must be done to the other two."""
    loaded = trial.once(_loaded)
    line = statistics.any_line(loaded.raw[0], loaded.got[0])
    only_rescaled = line and matches(loaded.got[0], line[0].mean() * loaded.raw[0])
    if not line or only_rescaled:
        message = "The training split is not normalised, so there are no statistics to carry over."
        raise Failed(message, follows=trial.first_failed("data.normalised"), status="blocked")
    for name, raw, got in zip(_SPLITS[1:], loaded.raw[1:], loaded.got[1:], strict=True):
        if not matches(got, line[0] * raw + line[1], 2 * LOOSELY):
            diagnosis = None
            if matches(got, raw, 2 * LOOSELY):
                diagnosis = (
                    f"X_{name} is unchanged. Is it left out, or are the statistics taken again "
                    "after X_train has been normalised?"
                )
            elif _is_standard(got):
                diagnosis = f"X_{name} is normalised with its own statistics, not with the training split's."
            elif found := statistics.explain(raw, got, loaded.sources()):
                diagnosis = f"X_{name}: {found}"
            raise Failed(f"X_{name} is not shifted and scaled as X_train is.", diagnosis)
    return Passed()


def batches(trial: Trial) -> Passed:
    try:
        with errors_explained(
            {r"examples but \d+ labels": "Its images and labels come from different splits."}
        ):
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
        _expect_batched(name, as_dict(dataset, ["batches", "asked_to_shuffle", "axes"], "A Dataset"), splits)
    return Passed()


def _expect_batched(name: str, dataset: dict[str, Any], splits: list[np.ndarray]) -> None:
    misplaced = {
        (1, 4): "gives labels where images belong",
        (1, 1): "gives its labels twice, and no images",
        (4, 4): "gives its images twice, and no labels",
    }
    if problem := misplaced.get(tuple(as_array(dataset["axes"], "A batch's axes").ravel())):
        raise Failed(f"{name}_dset {problem}.", "A Dataset takes X first, then y.")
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
        known = {
            1: "The third argument is the batch size: is True or False there?",
            len(own): "It is one batch.",
        }
        message = f"{name}_dset should have batches of {probes.BATCH_SIZE}; its first has {size} rows."
        raise Failed(message, known.get(size))
    in_order = np.array_equal(images, own)
    if name == "train" and in_order and dataset["asked_to_shuffle"] is not True:
        raise Failed("train_dset goes through its rows in order.", "The training split must be shuffled.")
    if name != "train" and not in_order:
        raise Failed(
            f"{name}_dset is shuffled.", "Only the training split is: predictions must keep their order."
        )
