"""Judges the IDX reader, the downsampling and the first weights."""

from itertools import pairwise

import numpy as np

from grader.assignments.mnist_backprop import probes
from grader.assignments.mnist_backprop.inputs import as_matrices, joined
from grader.checks.answers import as_array, as_items
from grader.checks.diagnosis import Clues
from grader.checks.values import expect_close
from grader.trial import Trial
from grader.verdicts import Failed, Passed

# The largest typical summed input, for activations between 0 and 1, that does not count as saturation.
SATURATION = 6


def reader(trial: Trial) -> Passed:
    """Counts above 255, so that a size takes more than one byte."""
    for name, shape in (
        ("train-images-idx3-ubyte.gz", (258, 28, 28)),
        ("train-labels-idx1-ubyte.gz", (300,)),
        ("t10k-images-idx3-ubyte.gz", (5, 4, 3)),
    ):
        values = trial.rng().integers(0, 256 if shape[1:] else 10, shape, dtype=np.uint8)
        content = bytes([0, 0, 8, len(shape)]) + np.array(shape, ">u4").tobytes() + values.tobytes()
        try:
            answer = trial.student.ask(probes.load, name, np.frombuffer(content, np.uint8))
        except Failed as failure:
            if "Error" in failure.message:
                failure.message = f"On a file of the shape {shape}: {failure.message}"
                failure.diagnosis = _explain_reading(failure.message, shape) or failure.diagnosis
            raise
        lookalikes = {
            "The bytes are read as signed, so values above 127 come out negative.": values.view(np.int8),
            "The last index runs fastest in the file, not the first.": values.reshape(-1).reshape(
                shape, order="F"
            ),
        }
        scaled = dict.fromkeys((1 / 255, 1 / 256), "the values stay as they are in the file")
        expect_close(answer, values, "load_idx", Clues(factors=scaled, lookalikes=lookalikes))
    return Passed()


def _explain_reading(message: str, shape: tuple[int, ...]) -> str | None:
    if len(shape) == 1:
        return "Image files are read, but a label file has one dimension, and so a shorter header."
    if shape[1] != 28:
        return "It reads images of 28×28 only. Take the sizes from the header."
    if "cannot reshape" in message and "shape ()" in message:
        return "It sees no dimensions in the header: is the file opened with gzip?"
    if str(int.from_bytes(shape[0].to_bytes(4, "big"), "little")) in message:
        return "The sizes are read as little-endian. They are big-endian."
    return None


def downsampling(trial: Trial) -> Passed:
    shapes = {2: (3, 28, 28), 3: (5, 12, 18), 1: (2, 4, 6)}
    inputs = {factor: trial.rng().integers(0, 256, shape, dtype=np.uint8) for factor, shape in shapes.items()}
    for factor, images in inputs.items():
        expected = trial.reference.ask(probes.call, "downsample", images, factor)
        corners = [images[:, row::factor, column::factor] for row, column in np.ndindex(factor, factor)]
        lookalikes = {
            "It keeps one pixel of each block, not the block's mean.": corners[0],
            "It takes each block's largest pixel, not its mean.": np.max(corners, axis=0),
            "The means are cut down to whole numbers, as in an array of integers.": np.floor(expected),
            "It averages pixels that lie far apart: a reshape has its axes in the wrong order.": (
                images.reshape(len(images), factor, -1, factor, expected.shape[2]).mean(axis=(1, 3))
            ),
            "The means are rounded.": np.round(expected),
            "The sums overflow, since the pixels are bytes.": np.round(expected * factor**2)
            % 256
            / factor**2,
        }
        factors = {factor**2: "these are the blocks' sums, not their means", 1 / 255: "it is rescaled"}
        name = f"downsample of {images.shape} by {factor}"
        try:
            got = trial.student.ask(probes.call, "downsample", images, factor)
            expect_close(got, expected, name, Clues(factors=factors, lookalikes=lookalikes))
        except Failed as failure:
            if factor == 3 and not failure.diagnosis:
                failure.diagnosis = (
                    "It is right for 28×28 images and a factor of 2, but assumes one of those."
                )
            raise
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
            causes = {
                "The matrices have no bias column.": [(rows, columns - 1) for rows, columns in expected],
                "The matrices are transposed: a neuron's weights are a row.": [s[::-1] for s in expected],
                "The constant neuron needs a column, and no row.": [(rows + 1, c) for rows, c in expected],
            }
            message = f"For the sizes {sizes}, expected the shapes {expected}, got {shapes}."
            raise Failed(message, next((text for text, wrong in causes.items() if shapes == wrong), None))
        for index, W in enumerate(first):
            _expect_trainable(W, f"For the sizes {sizes}, weights[{index}]")
        if not np.array_equal(joined(first), joined(again)) or np.array_equal(joined(first), joined(other)):
            raise Failed(
                "Generators with the same seed should give the same weights, and others different ones.",
                "The random numbers do not come from `rng`.",
            )
    return Passed()


def _expect_trainable(W: np.ndarray, name: str) -> None:
    if len(np.unique(as_array(W, name), axis=0)) < len(W):
        raise Failed(
            f"{name} has rows that are equal.",
            "Neurons that start alike get the same gradients and stay alike: the weights must be random.",
        )
    # Activations spread evenly between 0 and 1 have the mean 1/2 and the mean square 1/3. Of the weights'
    # mean, only what is beyond chance counts, so that no lucky draw decides.
    drift = max(abs(W.mean()) - 4 * W.std() / W.size**0.5, 0)
    typical = np.hypot(W.shape[1] * drift / 2, W.std() * (W.shape[1] / 3) ** 0.5)
    if not typical < SATURATION:
        raise Failed(
            f"{name} gives summed inputs of about {typical:.3g} in size; keep them under {SATURATION}.",
            "The sigmoid saturates, and passes no gradient back. "
            + ("These weights all have one sign." if (W >= 0).all() else "Wide layers need small weights."),
        )
