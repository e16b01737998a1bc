"""Practice images in CIFAR-10's shape, cut from the photographs that scikit-image ships.

An image is a shifted, perhaps mirrored crop of its class's subject, under two crops from anywhere.
Half of the subjects are negatives. So every class has the same mean image, and a linear model
does badly, while a hidden layer can learn to match a subject in either sign.
"""

from collections.abc import Iterator

import numpy as np

from grader.data.hiding import Rows
from grader.data.originals import original

# The photograph, the subject's row and column in it, and how many times to shrink it.
SUBJECTS = {
    "face": ("astronaut", 120, 225, 5),
    "helmet": ("astronaut", 410, 350, 4),
    "shuttle": ("astronaut", 170, 410, 4),
    "badge": ("astronaut", 350, 170, 3),
    "eye": ("chelsea", 115, 172, 3),
    "nose": ("chelsea", 235, 262, 3),
    "cup": ("coffee", 170, 290, 8),
    "spoon": ("coffee", 280, 365, 4),
    "photographer": ("camera", 160, 240, 6),
    "tripod": ("camera", 350, 290, 4),
}
SIDE = 32
MAX_SHIFT = 4
CLUTTER_PER_SUBJECT = 400
SUBJECT_STRENGTH = (25, 50)  # deviations in grey levels; together they come near CIFAR-10's 63
CLUTTER_STRENGTH = (25, 50)
CHUNK = 100  # rows at a time, which stay in the processor's cache


def batches(class_names: tuple[str, ...], size: int) -> Iterator[Rows]:
    """Batches of (size, 3, 32, 32) with equally many of each class, without end, the same on every call."""
    random = np.random.RandomState(0)  # unlike a Generator's, its numbers are the same in every NumPy
    photographs = {name: _photograph(name) for name in {subject[0] for subject in SUBJECTS.values()}}
    poses, backgrounds = [], []
    for name in class_names:
        photograph, row, column, shrink = SUBJECTS[name]
        crops = _all_crops(photographs[photograph], shrink)
        poses.append(_poses(crops, row // shrink - SIDE // 2, column // shrink - SIDE // 2))
        rows, columns = random.randint(crops.shape[:2], size=(CLUTTER_PER_SUBJECT, 2)).T
        backgrounds.append(_standardised(crops[rows, columns]))
    subjects, clutter = np.stack(poses), np.concatenate(backgrounds)

    while True:
        labels = random.permutation(size) % len(class_names)
        images = np.empty((size, 3, SIDE, SIDE), np.uint8)
        for start in range(0, size, CHUNK):
            classes = labels[start : start + CHUNK]
            posed = subjects[classes, random.randint(subjects.shape[1], size=len(classes))]
            mix = _in_either_sign(posed, SUBJECT_STRENGTH, random)
            for drawn in random.randint(len(clutter), size=(2, len(classes))):
                mix += _in_either_sign(clutter[drawn], CLUTTER_STRENGTH, random)
            images[start : start + CHUNK] = (mix + 128).clip(0, 255)
        yield Rows(images, labels)


def _photograph(name: str) -> np.ndarray:
    image = np.atleast_3d(original(name))
    return np.broadcast_to(image, (*image.shape[:2], 3))


def _all_crops(photograph: np.ndarray, shrink: int) -> np.ndarray:
    """The shrunken photograph's crops, as (top, left, 3, 32, 32)."""
    height, width = photograph.shape[0] // shrink, photograph.shape[1] // shrink
    blocks = photograph[: height * shrink, : width * shrink].reshape(height, shrink, width, shrink, 3)
    return np.lib.stride_tricks.sliding_window_view(blocks.mean(axis=(1, 3)), (SIDE, SIDE), axis=(0, 1))


def _poses(crops: np.ndarray, top: int, left: int) -> np.ndarray:
    near = crops[top - MAX_SHIFT : top + MAX_SHIFT + 1, left - MAX_SHIFT : left + MAX_SHIFT + 1]
    shifted = _standardised(near.reshape(-1, 3, SIDE, SIDE))
    return np.concatenate([shifted, shifted[..., ::-1]])


def _standardised(crops: np.ndarray) -> np.ndarray:
    """Each crop without its mean colour, at a deviation near 1. A blank sky stays faint."""
    centred = crops - crops.mean(axis=(2, 3), keepdims=True)
    return (centred / (centred.std(axis=(1, 2, 3), keepdims=True) + 2)).astype(np.float32)


def _in_either_sign(
    crops: np.ndarray, strength: tuple[int, int], random: np.random.RandomState
) -> np.ndarray:
    shape = (len(crops), 1, 1, 1)
    return crops * (random.uniform(*strength, shape) * random.choice((-1, 1), shape)).astype(np.float32)
