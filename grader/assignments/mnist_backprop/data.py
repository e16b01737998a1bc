"""Judges the IDX reader, the downsampling and the first weights."""

from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from grader.assignments.mnist_backprop import probes
from grader.assignments.mnist_backprop.inputs import as_matrices, joined
from grader.authoring import Failed, Passed, Trial, as_array, as_items, expect_close, matches

# The largest typical summed input, for activations between 0 and 1, that does not count as saturation.
SATURATION = 6


def reader(trial: Trial) -> Passed:
    """Judge `load_idx`. Counts are above 255, so that a size takes more than one byte."""
    for name, shape in (
        ("train-images-idx3-ubyte.gz", (258, 28, 28)),
        ("train-labels-idx1-ubyte.gz", (300,)),
        ("t10k-images-idx3-ubyte.gz", (5, 4, 3)),
    ):
        values = trial.rng().integers(0, 256 if shape[1:] else 10, shape, dtype=np.uint8)
        content = bytes([0, 0, 8, len(shape)]) + np.array(shape, ">u4").tobytes() + values.tobytes()
        question = (probes.load, name, np.frombuffer(content, np.uint8))
        trial.reference.later(*question)  # for an explanation
        try:
            expect_close(trial.student.ask(*question), values, f"load_idx on a file of the shape {shape}")
        except Failed as failure:
            failure.diagnosis = partial(_if_right_without_gzip, trial, question, values)
            raise
    return Passed()


def _if_right_without_gzip(trial: Trial, question: tuple[Any, ...], values: np.ndarray) -> str | None:
    answer = as_array(trial.student.ask(*question, compressed=False), "load_idx")
    return (
        "load_idx reads the file's bytes directly, but the file is compressed with gzip."
        if matches(answer, values)
        else None
    )


def downsampling(trial: Trial) -> Passed:
    for factor, shape in {2: (3, 28, 28), 3: (5, 12, 18), 1: (2, 4, 6)}.items():
        question = (probes.call, "downsample", trial.rng().integers(0, 256, shape, dtype=np.uint8), factor)
        expected = trial.reference.ask(*question)
        expect_close(trial.student.ask(*question), expected, f"downsample of {shape} by {factor}")
    return Passed()


def first_weights(trial: Trial) -> Passed:
    seed = int(trial.rng().integers(1 << 30))
    for sizes in ([196, 200, 10], [7, 4], [5, 8, 3, 9, 6]):
        answers = as_items(
            trial.student.ask(probes.first_weights, sizes, [seed, seed, seed + 1]), 3, "Weights"
        )
        first, again, other = (
            as_matrices(answer, len(sizes) - 1, f"init_weights({sizes})") for answer in answers
        )
        shapes, expected = [W.shape for W in first], [(n_out, n_in + 1) for n_in, n_out in pairwise(sizes)]
        if shapes != expected:
            raise Failed(
                f"For the sizes {sizes}, expected the shapes {expected}, got {shapes}.",
                "A matrix has a row for each neuron of its layer, a column for each input, "
                "and a column for the bias.",
            )
        for index, W in enumerate(first):
            _expect_trainable(W, f"For the sizes {sizes}, weights[{index}]")
        if not np.array_equal(joined(first), joined(again)) or np.array_equal(joined(first), joined(other)):
            raise Failed(
                "Generators with the same seed should give the same weights. "
                "Different seeds should give different weights.",
                "The random numbers come from np.random or from a new generator. "
                "They should come from `rng`.",
            )
    return Passed()


def _expect_trainable(W: np.ndarray, name: str) -> None:
    if len(np.unique(as_array(W, name), axis=0)) < len(W):
        raise Failed(
            f"{name} has rows that are equal.",
            "Neurons that start equal get the same gradients and stay equal. The weights must be random.",
        )
    # Activations spread evenly between 0 and 1 have the mean 1/2 and the mean square 1/3. Of the weights'
    # mean, only what is beyond chance counts, so that no lucky draw decides.
    drift = max(abs(W.mean()) - 4 * W.std() / W.size**0.5, 0)
    typical = np.hypot(W.shape[1] * drift / 2, W.std() * (W.shape[1] / 3) ** 0.5)
    if not typical < SATURATION:
        raise Failed(
            f"{name} gives summed inputs of about {typical:.3g} in size; keep them under {SATURATION}.",
            "The sigmoid saturates, and passes no gradient back. "
            + ("These weights all have one sign." if (W >= 0).all() else "The weights are too large."),
        )
