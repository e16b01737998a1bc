"""Clear and blurry digits, rendered from MNIST in the course's layout."""

from pathlib import Path

import numpy as np

from grader.data import mnist
from grader.data.hiding import Rows
from grader.data.source import HeldOut, Source, manifest

BLURRY, CLEAR = -1, 1
CLASS_NAMES = ("blurry", "clear")  # in the order of their labels
DECOY_LABEL = CLEAR
SIGMA = 1.85
PUBLIC_SEEDS = {"train": 0, "val": 1, "test": 2}


def blur(images: np.ndarray) -> np.ndarray:
    """The course's blur, for a stack of uint8 images."""
    from scipy.ndimage import gaussian_filter

    smooth = gaussian_filter(images.astype(np.float64), SIGMA, mode="nearest", axes=(1, 2))
    return np.floor(smooth).astype(np.uint8)


def image_name(split: str, row: int) -> str:
    return f"{split}_{row:05d}.png"


def load(source: Source, split: str) -> Rows:
    """The "train" or "val" split that students get, or a "test" split that says nothing about a view's."""
    # Unlike a Generator's, these numbers are the same in every NumPy.
    return _render(source, split, np.random.RandomState(PUBLIC_SEEDS[split]))


def write_view(source: Source, folder: Path, rng: np.random.Generator, layout: str) -> HeldOut:
    """There is one layout. `rng` picks the test digits, their order and the blurry ones.

    Validation labels are given to students, so every held-out row is a test row.
    """
    test = _render(source, "test", rng)
    _write(folder, "train", load(source, "train"))
    _write(folder, "val", load(source, "val"))
    _write(folder, "test", Rows(test.images, np.full_like(test.labels, DECOY_LABEL)))
    return HeldOut(test.labels, {"test": np.arange(len(test.labels))}, CLASS_NAMES)


def _render(source: Source, split: str, rng: np.random.Generator | np.random.RandomState) -> Rows:
    """Draw the split's digits from its pool, and blur a random half."""
    count = manifest("blur")["splits"][split]
    pool = _pool(source, split)
    images = pool[rng.permutation(len(pool))[:count]]
    labels = np.where(rng.permutation(count) % 2, CLEAR, BLURRY)
    images[labels == BLURRY] = blur(images[labels == BLURRY])
    return Rows(images, labels)


def _pool(source: Source, split: str) -> np.ndarray:
    """The MNIST images that a split may use. No two pools share one, nor an original of practice digits."""
    if split == "test":
        return mnist.load(source, "test").images
    images = mnist.load(source, "train").images
    cut = len(images) - manifest("mnist")["splits"]["view_validation"]
    return images[:cut] if split == "train" else images[cut:]


def _write(folder: Path, split: str, rows: Rows) -> None:
    from PIL import Image

    image_folder = folder / "blur" / "image_data"
    image_folder.mkdir(parents=True, exist_ok=True)
    lines = []
    for row, (image, label) in enumerate(zip(rows.images, rows.labels, strict=True)):
        name = image_name(split, row)
        Image.fromarray(image).save(image_folder / name, compress_level=1)
        lines.append(f"{name}\t{label}\n")
    (folder / "blur" / f"{split}_lab.txt").write_text("".join(lines), encoding="ascii", newline="\n")
