"""Given: the digits, their transformation, and the training loop.

The grader trains your models with its own copy of this file, so changes made here have no effect there.
"""

import gzip
import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

import tfstyle as tf

# Takes float32 images (N, 28, 28, 1) and a boolean scalar, is_training. Returns scores (N, 10).
Model = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]

SIDE = 28
CLASSES = 10
BATCH_SIZE = 64
LEARNING_RATE = 0.001
COOLING_SHARE = 0.5  # over this last share of a run, the rate falls to 0
PREDICTION_BATCH_SIZE = 200


class Digits(NamedTuple):
    images: np.ndarray  # float32 (N, 28, 28, 1), from 0 to 1
    labels: np.ndarray  # (N,)

    def take(self, rows: slice | np.ndarray) -> "Digits":
        return Digits(self.images[rows], self.labels[rows])


class History(NamedTuple):
    """Error rates, as fractions, one for each epoch."""

    training: list[float]  # counted while the epoch ran: with dropout, and with weights still changing
    validation: list[float]  # after the epoch; empty if there was no validation set


def read_idx(path: Path) -> np.ndarray:
    """Read a gzipped IDX file of bytes: 0, 0, 8, the number of axes, their sizes, then the values."""
    content = gzip.decompress(path.read_bytes())
    if content[:3] != b"\0\0\x08":
        raise ValueError(f"{path} is not an IDX file of bytes")
    shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape)


def as_digits(pixels: np.ndarray, labels: np.ndarray) -> Digits:
    """Prepare (N, 28, 28) pixels from 0 to 255 for a model."""
    return Digits(pixels[..., None].astype(np.float32) / 255, labels.astype(np.int64))


def load_mnist(dataset: str | Path) -> tuple[Digits, Digits]:
    """Return the training and the test digits in the folder `dataset`/mnist."""

    def load(prefix: str) -> Digits:
        names = f"{prefix}-images-idx3-ubyte.gz", f"{prefix}-labels-idx1-ubyte.gz"
        return as_digits(*(read_idx(Path(dataset, "mnist", name)) for name in names))

    return load("train"), load("t10k")


def transform(digits: Digits, rng: np.random.Generator) -> Digits:
    """Turn each digit by 20° to 40° either way, scale it by 0.9 to 1.1, and shift it by up to 3 pixels."""
    from scipy.ndimage import affine_transform

    middle = np.full(2, (SIDE - 1) / 2)
    images = np.empty_like(digits.images)
    for source, target in zip(digits.images[..., 0], images[..., 0], strict=True):
        angle = math.radians(rng.uniform(20, 40) * rng.choice([-1, 1]))
        scale, shift = rng.uniform(0.9, 1.1), rng.uniform(-3, 3, size=2)
        # SciPy wants the inverse map: from a pixel of the result to its place in the source.
        inverse = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]]) / scale
        target[:] = affine_transform(source, inverse, middle - inverse @ (middle + shift), order=1)
    return Digits(images, digits.labels)


def build(model: Model) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Add the model to the default graph. Return its two placeholders and its scores."""
    images = tf.placeholder(tf.float32, [None, SIDE, SIDE, 1])
    is_training = tf.placeholder(tf.bool, [])
    scores = model(images, is_training)
    if not isinstance(scores, tf.Tensor) or not scores.shape.is_compatible_with([None, CLASSES]):
        raise ValueError(f"A model must return scores of shape (N, {CLASSES}), not {scores!r}")
    return images, is_training, scores


class Classifier:
    """A model with weights of its own, which Adam fits to the mean cross-entropy."""

    def __init__(self, model: Model, seed: int = 0) -> None:
        self._rng = np.random.default_rng(seed)
        with tf.Graph().as_default():
            tf.set_random_seed(seed)
            self._images, self._is_training, scores = build(model)
            self._labels = tf.placeholder(tf.int64, [None])
            self._rate = tf.placeholder(tf.float32, [])
            self._guesses = tf.argmax(scores, axis=1)
            self._weights = tf.trainable_variables()
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=self._labels, logits=scores)
            with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
                self._step = tf.train.AdamOptimizer(self._rate).minimize(tf.reduce_mean(losses))
            self._saver = tf.train.Saver()
            self._session = tf.Session()
            self._session.run(tf.global_variables_initializer())

    def train(self, digits: Digits, epochs: int, validation: Digits | None = None) -> History:
        """Train on from the present weights. Each call starts at the full rate, and ends near 0."""
        history, count = History([], []), len(digits.labels)
        for epoch in range(epochs):
            order, mistakes = self._rng.permutation(count), 0
            for start in range(0, count, BATCH_SIZE):
                remaining = 1 - (epoch + start / count) / epochs
                rate = LEARNING_RATE * min(1, remaining / COOLING_SHARE)
                mistakes += self._learn(digits.take(order[start : start + BATCH_SIZE]), rate)
            history.training.append(mistakes / count)
            if validation is not None:
                history.validation.append(self.error(validation))
        return history

    def predict(self, images: np.ndarray) -> np.ndarray:
        """Return the digit with the highest score for each image, (N,)."""
        batches = np.split(images, range(PREDICTION_BATCH_SIZE, len(images), PREDICTION_BATCH_SIZE))
        feeds = [{self._images: batch, self._is_training: False} for batch in batches]
        return np.concatenate([self._session.run(self._guesses, feed) for feed in feeds])

    def error(self, digits: Digits) -> float:
        """Return the fraction of the digits that are misread."""
        return float(np.mean(self.predict(digits.images) != digits.labels))

    def weights(self) -> list[np.ndarray]:
        """Return the trainable variables' values, in the order in which the model made them."""
        return self._session.run(self._weights)

    def save(self, path: str | Path) -> None:
        """Store the weights and Adam's state."""
        self._saver.save(self._session, str(path))

    def restore(self, path: str | Path) -> None:
        """Load what a classifier of the same model saved."""
        self._saver.restore(self._session, str(path))

    def _learn(self, batch: Digits, rate: float) -> int:
        """Take one step. Return how many of the batch were misread before it."""
        feed = {
            self._images: batch.images,
            self._labels: batch.labels,
            self._rate: rate,
            self._is_training: True,
        }
        guesses, _ = self._session.run([self._guesses, self._step], feed)
        return int(np.sum(guesses != batch.labels))
