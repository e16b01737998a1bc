"""Hiding held-out rows: the steps that the views of all labelled data sets share."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from grader.data.source import HeldOut

NOISE_CHUNK = 250  # rows at a time, which keeps the wider integers in the processor's cache


class Rows(NamedTuple):
    images: np.ndarray
    labels: np.ndarray

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(self.images[rows], self.labels[rows])


def join(parts: list[Rows]) -> Rows:
    return Rows(
        np.concatenate([part.images for part in parts]), np.concatenate([part.labels for part in parts])
    )


def withhold(
    train: Rows,
    rows: np.ndarray,
    rng: np.random.Generator,
    vary: Callable[[np.ndarray], np.ndarray] = lambda images: images,
) -> Rows:
    """Take `rows` out of `train`, in place, and refill their places with varied copies of other rows."""
    withheld = train.take(rows)
    others = np.delete(np.arange(len(train.labels)), rows)
    copies = train.take(rng.choice(others, len(rows), replace=False))
    train.images[rows] = vary(copies.images)
    train.labels[rows] = copies.labels
    return withheld


def disguise(
    validation: Rows, test: Rows, class_names: tuple[str, ...], rng: np.random.Generator
) -> tuple[Rows, HeldOut]:
    """Make a view's test file, as long as the real one, and the truth about it.

    The validation rows take the places of as many test rows. All are shuffled, get faint noise,
    and carry decoy labels that owe nothing to the true ones.
    """
    size = len(test.labels)
    mixed = test.take(rng.permutation(size))
    places = rng.permutation(size)
    validation_places, test_places = np.split(places, [len(validation.labels)])
    mixed.images[validation_places] = validation.images
    mixed.labels[validation_places] = validation.labels
    add_faint_noise(mixed.images, rng)

    decoys = rng.permutation(size) % len(class_names)
    splits = {"validation": np.sort(validation_places), "test": np.sort(test_places)}
    return Rows(mixed.images, decoys), HeldOut(mixed.labels, splits, class_names)


def add_faint_noise(images: np.ndarray, rng: np.random.Generator) -> None:
    """Move uint8 pixels by at most one level, in place, so that a hash finds no public image.

    Black stays black: MNIST's border never varies, and code that divides by a pixel's deviation
    in training would blow any noise there up.
    """
    for start in range(0, len(images), NOISE_CHUNK):
        chunk = images[start : start + NOISE_CHUNK]
        noisy = rng.integers(-1, 2, chunk.shape, dtype=np.int16)
        noisy += chunk
        chunk[...] = noisy.clip(1, 255).astype(np.uint8) * (chunk > 0)
