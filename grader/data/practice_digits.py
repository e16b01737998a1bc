"""Practice digits: scikit-learn's 1,797 handwritten ones, enlarged from 8×8 to 28×28 and distorted."""

import numpy as np

from grader.data.hiding import Rows, join
from grader.data.originals import original

POOL_ENDS = (1200, 1450)  # originals before these serve training, then validation; the rest, test
DIGITS_PER_DISTORTION = 50


def pools(count: int) -> list[np.ndarray]:
    """The numbers of the originals behind training, validation and test. None is in two."""
    return np.split(np.random.RandomState(0).permutation(count), POOL_ENDS)


def distorted_splits(train: int, validation: int, test: int) -> list[Rows]:
    """So many rows for each split, the same on every call."""
    digits = original("digits")
    originals = Rows(digits[:, :-1] / 16, digits[:, -1].astype(np.int64))
    random = np.random.RandomState(1)  # unlike a Generator's, its numbers are the same in every NumPy
    return [
        _distorted(originals.take(pool), count, random)
        for pool, count in zip(pools(len(digits)), (train, validation, test), strict=True)
    ]


def _distorted(originals: Rows, count: int, random: np.random.RandomState) -> Rows:
    parts = []
    for _ in range(0, count, DIGITS_PER_DISTORTION):
        chosen = originals.take(random.choice(len(originals.labels), DIGITS_PER_DISTORTION, replace=False))
        ink = chosen.images @ _enlargement(random).T
        # Enlarging blurs; a steep ramp brings back a pen's sharp edge, at a width that varies.
        edge = random.uniform(0.3, 0.45, (len(ink), 1))
        pixels = (255 * (ink - edge) / 0.25).clip(0, 255).astype(np.uint8)
        parts.append(Rows(pixels.reshape(-1, 28, 28), chosen.labels))
    return join(parts).take(random.permutation(count))


def _enlargement(random: np.random.RandomState) -> np.ndarray:
    """The (784, 64) matrix that draws an 8×8 digit about 20 pixels high, bent and shifted a little."""
    offsets = np.indices((28, 28)).reshape(2, -1) - 13.5 + random.uniform(-1.5, 1.5, (2, 1))
    bend = np.eye(2) + random.uniform(-0.15, 0.15, (2, 2))
    places = bend @ offsets / 2.5 + 3.5
    down, across = np.maximum(1 - np.abs(places[..., None] - np.arange(8)), 0)  # bilinear weights
    return (down[:, :, None] * across[:, None, :]).reshape(784, 64)
