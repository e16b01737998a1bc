"""Judges the IDX reader, the downsampling and the first weights."""

import contextlib
import re
from itertools import pairwise

import numpy as np

from grader.assignments.mnist_backprop import probes
from grader.assignments.mnist_backprop.inputs import as_matrices, joined
from grader.checks.answers import as_array, as_items
from grader.checks.diagnosis import Clues, matches
from grader.checks.hints import hints
from grader.checks.values import expect_close
from grader.trial import Trial
from grader.verdicts import Failed, Passed

# The largest typical summed input, for activations between 0 and 1, that does not count as saturation.
SATURATION = 6


@hints(
    {
        r"Path' object has no attribute|type '\w*Path' is not iterable": "The path may be a Path object.",
        r"UnicodeDecodeError": "The file is opened as text. It holds bytes.",
    }
)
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
                failure.diagnosis = _explain_reading(failure.message, shape) or failure.diagnosis
                failure.message = f"On a file of the shape {shape}: {failure.message}"
            raise
        flat = values.ravel()
        lookalikes: dict[str, np.ndarray] = {
            "The bytes are read as signed, so values above 127 come out negative.": values.view(np.int8),
            "The last index runs fastest in the file, not the first.": flat.reshape(shape, order="F"),
            "The values are flat, and not reshaped to the sizes in the header.": flat,
            "A label file's header is shorter than an image file's, so 8 labels are skipped.": flat[8:],
            "The values are read from too early in the file: the header is among them.": np.frombuffer(
                content, np.uint8, flat.size
            ).reshape(shape),
            "The pixels are turned into black and white.": values > 127,
        }
        if shape[1:]:
            lookalikes["Each image is flattened: the values are right; the shape is not."] = flat.reshape(
                shape[0], -1
            )
            lookalikes["Rows and columns are swapped."] = values.swapaxes(1, 2)
            lookalikes["The sizes of rows and columns are swapped."] = flat.reshape(shape[0], *shape[:0:-1])
        else:
            lookalikes["The labels are made a column. A label file gives (N,)."] = flat[:, None]
            lookalikes["The labels are made one-hot. They stay as they are in the file."] = np.eye(10)[flat]
        scaled = dict.fromkeys((1 / 255, 1 / 256), "it rescales the values, which must stay as in the file")
        expect_close(answer, values, "load_idx", Clues(factors=scaled, lookalikes=lookalikes))
    return Passed()


def _explain_reading(message: str, shape: tuple[int, ...]) -> str | None:
    if len(shape) == 1:
        return "Image files are read, but a label file has one dimension, and so a shorter header."
    if shape[1] != 28:
        return "It reads images of 28×28 only. Take both sizes from the header."
    if str(int.from_bytes(shape[0].to_bytes(4, "big"), "little")) in message:
        return "The sizes are read as little-endian. They are big-endian."
    if re.search(r"shape \(\)|not an IDX|[mM]agic", message):
        return "It does not find the header's first four bytes as they are: is the file opened with gzip?"
    if "buffer size must be a multiple" in message:
        return "The values are read as wider numbers. Each is one unsigned byte."
    if not (found := re.search(r"array of size (\d+) into shape \(([\d,]+)\)", message)):
        return None
    size, asked = int(found[1]), tuple(int(n) for n in found[2].split(",") if n)
    surplus = size - int(np.prod(shape))
    if asked == shape and abs(surplus) < 100:
        offset = f"{abs(surplus)} bytes too {'early' if surplus > 0 else 'late'}"
        return f"The values are read from {offset}: the header has 4 bytes, and 4 more for each dimension."
    if asked == shape:
        return "Too few values are read: there is one unsigned byte for each, as many as the sizes' product."
    if asked[:1] in ((60000,), (10000,)):
        return "The number of images is fixed. Take it from the header."
    return "The sizes are misread: byte 3 has their number, and each takes 4 bytes, from byte 4 on."


@hints({r"Cannot cast ufunc": "The pixels are bytes, and `/=` or `+=` cannot put fractions into them."})
def downsampling(trial: Trial) -> Passed:
    shapes = {2: (3, 28, 28), 3: (5, 12, 18), 1: (2, 4, 6)}
    inputs = {factor: trial.rng().integers(0, 256, shape, dtype=np.uint8) for factor, shape in shapes.items()}
    right = {
        factor: trial.reference.ask(probes.call, "downsample", inputs[factor], factor) for factor in inputs
    }
    for factor, images in inputs.items():
        name = f"downsample of {images.shape} by {factor}"
        try:
            got = trial.student.ask(probes.call, "downsample", images, factor)
            expect_close(got, right[factor], name, _block_clues(trial, images, factor, right[factor]))
        except Failed as failure:
            if factor == 3:
                failure.diagnosis = _explain_assumption(trial, images, right[3]) or failure.diagnosis
            raise
    return Passed()


def _block_clues(trial: Trial, images: np.ndarray, factor: int, expected: np.ndarray) -> Clues:
    corners = [images[:, row::factor, column::factor] for row, column in np.ndindex(factor, factor)]
    count, rows, columns = expected.shape
    lookalikes = {
        "It keeps one pixel of each block, not the block's mean.": corners[0],
        "It takes each block's largest pixel, not its mean.": lambda: np.max(corners, axis=0),
        "It takes each block's median, not its mean.": lambda: np.median(corners, axis=0),
        "The means are cut down to whole numbers, as in an array of integers.": np.floor(expected),
        "It averages pixels that lie far apart: a reshape has its axes in the wrong order.": lambda: (
            images.reshape(count, factor, rows, factor, columns).mean(axis=(1, 3))
        ),
        "It averages runs of pixels along a row, not square blocks: a reshape has its axes in the wrong "
        "order.": lambda: images.reshape(count, rows, columns, -1).mean(axis=3),
        "It averages over the blocks, not within them: the mean has the wrong axes.": lambda: np.reshape(
            np.mean(corners, axis=(2, 3)).T, (count, factor, factor)
        ),
        "Each block is averaged over all images together.": expected.mean(axis=0) + 0 * expected,
        "The means are rounded.": np.round(expected),
        "The sums overflow, since the pixels are bytes.": np.round(expected * factor**2) % 256 / factor**2,
        "The images are flattened too.": expected.reshape(count, -1),
        "Rows and columns are swapped.": expected.swapaxes(1, 2),
        "Only the rows are averaged, not the columns.": lambda: images.reshape(count, rows, factor, -1).mean(
            2
        ),
        "Only the columns are averaged, not the rows.": lambda: images.reshape(
            count, -1, columns, factor
        ).mean(3),
        "The last row and column of blocks are never filled in.": lambda: np.pad(
            expected[:, :-1, :-1], [(0, 0), (0, 1), (0, 1)]
        ),
    }
    factors = {
        factor**2: "these are the blocks' sums, not their means",
        factor: "a block's sum is divided by factor, but it has factor² pixels",
        1 / factor**2: "it divides by the block's size twice",
        **dict.fromkeys((1 / 255, 1 / 256), "it rescales the pixels, which it must not"),
    }
    return Clues(factors=factors, lookalikes=lookalikes, experiments=lambda: _trace_block(trial, factor))


def _trace_block(trial: Trial, factor: int) -> str | None:
    """Images of one bright pixel each show which pixels a result is made of."""
    side = 4 * factor
    dots = 36 * np.eye(side**2, dtype=np.uint8).reshape(-1, side, side)
    got = as_array(trial.student.ask(probes.call, "downsample", dots, factor), "downsample")
    if got.shape != (side**2, 4, 4):
        return None
    used = np.argwhere(got[:, 1, 2].reshape(side, side)).tolist()
    if used == [[factor + row, 2 * factor + column] for row, column in np.ndindex(factor, factor)]:
        return None
    return (
        f"It takes the wrong pixels. In an image of {side}×{side}, the result's [1, 2] should come from rows "
        f"{factor} to {2 * factor - 1} and columns {2 * factor} to {3 * factor - 1}. "
        f"Yours comes from {used[:9]}."
    )


def _explain_assumption(trial: Trial, images: np.ndarray, expected: np.ndarray) -> str | None:
    """It is right for 28×28 images and a factor of 2."""

    def is_right(given: np.ndarray, factor: int, means: np.ndarray) -> bool:
        with contextlib.suppress(Failed):
            return matches(as_array(trial.student.ask(probes.call, "downsample", given, factor), ""), means)
        return False

    def enlarged(means: np.ndarray, factor: int) -> np.ndarray:
        return means.repeat(factor, axis=1).repeat(factor, axis=2)

    small = images[:, :7, :7]
    if is_right(images[:, :, :12], 3, expected[:, :, :4]):
        return "It is right only for square images: the height is used for the width, or the other way round."
    if is_right(enlarged(small, 4), 4, small):
        return "It is right only for images of 28×28. Take the sizes from `images.shape`."
    if is_right(enlarged(small, 2), 2, small):
        return "It is right only for a factor of 2: a 2 or a 4 is fixed, or factor² is written as 2 · factor."
    return "It is right for 28×28 images and a factor of 2, but has those sizes fixed."


@hints(
    {r"Generator' object has no attribute": "`rng` is a Generator: it has `normal`, `uniform` and `random`."}
)
def first_weights(trial: Trial) -> Passed:
    seed = int(trial.rng().integers(1 << 30))
    for sizes in ([196, 200, 10], [7, 4], [5, 8, 3, 9, 6]):
        answers = as_items(
            trial.student.ask(probes.first_weights, sizes, [seed, seed, seed + 1]), 3, "Weights"
        )
        if isinstance(answers[0], list) and len(answers[0]) != len(sizes) - 1:
            message = f"For the sizes {sizes}, expected {len(sizes) - 1} matrices, got {len(answers[0])}."
            raise Failed(
                message, "It needs one matrix for each layer after the input, however many there are."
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
                "The 1 for the biases is added to the rows. It is a column.": [
                    (r + 1, c - 1) for r, c in expected
                ],
                "Inputs and outputs are swapped: a matrix is (n_out, n_in + 1).": [
                    (c - 1, r + 1) for r, c in expected
                ],
                "The matrices are transposed, and have no biases.": [(c - 1, r) for r, c in expected],
                "Only the first matrix has a bias column.": expected[:1]
                + [(r, c - 1) for r, c in expected[1:]],
                "Hidden layers get a row for their constant neuron, which has no weights of its own.": [
                    *((r + 1, c) for r, c in expected[:-1]),
                    expected[-1],
                ],
                "Every matrix is sized for the network's inputs, not for the layer before it.": [
                    (r, sizes[0] + 1) for r, _ in expected
                ],
            }
            message = f"For the sizes {sizes}, expected the shapes {expected}, got {shapes}."
            raise Failed(message, next((text for text, wrong in causes.items() if shapes == wrong), None))
        for index, W in enumerate(first):
            _expect_trainable(W, f"For the sizes {sizes}, weights[{index}]")
        if not np.array_equal(joined(first), joined(again)) or np.array_equal(joined(first), joined(other)):
            raise Failed(
                "Generators with the same seed should give the same weights, and others different ones.",
                "The random numbers do not come from `rng`, but from np.random or a generator of its own.",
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
            + (
                "These weights all have one sign."
                if (W >= 0).all()
                else "They are too large: scale them down, more for a wide layer."
            ),
        )
