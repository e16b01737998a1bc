"""Judges the Datasets that `main` makes."""

import contextlib
from typing import Any

import numpy as np

from grader.assignments.tf_lab import data, data_probes, probes
from grader.authoring import Absent, Failed, Passed, Pending, Trial, as_array, as_dict, as_items

_ROWS = {"train": np.arange(150), "val": np.arange(150, 220), "test": np.arange(220, 286)}
# By the numbers of axes of a batch's two parts.
_MISPLACED = {
    (1, 4): "gives labels instead of images",
    (1, 1): "gives its labels twice, and no images",
    (4, 4): "gives its images twice, and no labels",
}


def datasets(trial: Trial) -> Passed:
    try:
        found = trial.student.ask(data_probes.batches, [len(rows) for rows in _ROWS.values()])
    except Absent as absent:
        if absent.is_blank or absent.name != "main":
            raise
        found = []
    if not isinstance(found, list | tuple) or len(found) < 2:
        message = f"`main` in {data_probes.LAB}.py does not pass two Datasets to `train`."
        with contextlib.suppress(Failed):
            trial.once(data.loaded)
            question = "are all splits in batches of 64, and is only the training split shuffled?"
            raise Pending(f"{message} Read the code: {question}")
        raise Failed(message)
    for name, dataset in zip(_ROWS, found, strict=False):
        _expect_batched(name, as_dict(dataset, ["batches", "asked_to_shuffle", "axes"], "A Dataset"))
    return Passed()


def _expect_batched(name: str, dataset: dict[str, Any]) -> None:
    if problem := _MISPLACED.get(tuple(as_array(dataset["axes"], "A batch's axes").ravel())):
        raise Failed(f"{name}_dset {problem}.", "A Dataset takes X first, then y.")
    epoch = dataset["batches"] if isinstance(dataset["batches"], list | tuple) else []
    pairs = [[as_array(part, "A batch").ravel() for part in as_items(batch, 2, "A batch")] for batch in epoch]
    if not pairs:
        raise Failed(f"{name}_dset has no batches.")
    images, labels = (np.concatenate(parts) for parts in zip(*pairs, strict=True))
    held = next((split for split, rows in _ROWS.items() if np.array_equal(np.sort(images), rows)), None)
    if held != name:
        raise Failed(
            f"{name}_dset does not give each row of X_{name} exactly once.", held and f"It holds X_{held}."
        )
    if not np.array_equal(images, labels):
        raise Failed(f"In {name}_dset, the labels do not belong to their images.")
    if (size := len(pairs[0][0])) != probes.BATCH_SIZE:
        raise Failed(
            f"{name}_dset should have batches of {probes.BATCH_SIZE}; its first batch has {size} rows."
        )
    in_order = np.array_equal(images, _ROWS[name])
    if name == "train" and in_order and dataset["asked_to_shuffle"] is not True:
        raise Failed("train_dset goes through its rows in order.", "The training split must be shuffled.")
    if name != "train" and not in_order:
        reason = "Shuffle only the training split: predictions must keep their order."
        raise Failed(f"{name}_dset is shuffled.", reason)
