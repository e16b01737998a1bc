"""MNIST: reading it, and its view."""

from pathlib import Path

import numpy as np

from grader.data import hiding
from grader.data.files import require_size, unusable
from grader.data.hiding import Rows
from grader.data.idx import MAX_VALUES, read_idx, write_idx
from grader.data.source import HeldOut, Source, manifest

CLASS_NAMES = tuple("0123456789")
FILES = {
    "train": ("train-images-idx3-ubyte", "train-labels-idx1-ubyte"),
    "test": ("t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"),
}


def check(folder: Path) -> None:
    for name in (*FILES["train"], *FILES["test"]):
        require_size(_find(folder, name), least=8, most=MAX_VALUES)


def load(source: Source, split: str) -> Rows:
    count = manifest("mnist")["splits"][split]
    image_file, label_file = (_find(source.folder, name) for name in FILES[split])
    images, labels = read_idx(image_file, (count, 28, 28)), read_idx(label_file, (count,))
    if labels.max() >= len(CLASS_NAMES):
        raise unusable(label_file, f"does not hold {count:,} labels from 0 to 9")
    return Rows(images, labels.astype(np.int64))


def validation_rows(source: Source, rng: np.random.Generator) -> np.ndarray:
    """The training rows to withhold.

    Practice digits are distortions of a few originals. Only the last rows have originals of their
    own, so any other choice would validate on digits that training has seen.
    """
    splits = manifest("mnist")["splits"]
    if source.kind == "practice":
        return np.arange(splits["train"] - splits["view_validation"], splits["train"])
    return rng.choice(splits["train"], splits["view_validation"], replace=False)


def write_view(source: Source, folder: Path, rng: np.random.Generator, layout: str) -> HeldOut:
    """MNIST has one layout. Withheld rows are refilled with plain copies: a mirrored 2 is no digit."""
    train = load(source, "train")
    validation = hiding.withhold(train, validation_rows(source, rng), rng)
    shown, held_out = hiding.disguise(validation, load(source, "test"), CLASS_NAMES, rng)
    _write(folder, train=train, test=shown)
    return held_out


def write_copy(source: Source, folder: Path, layout: str) -> None:
    _write(folder, train=load(source, "train"), test=load(source, "test"))


def write_practice(folder: Path) -> None:
    from grader.data.practice_digits import distorted_splits

    splits = manifest("mnist")["splits"]
    withheld = splits["view_validation"]
    train, validation, test = distorted_splits(splits["train"] - withheld, withheld, splits["test"])
    _write(folder, train=hiding.join([train, validation]), test=test)


def _find(folder: Path, name: str) -> Path:
    """The official file, or one that was unpacked; some unpackers spell it train-images.idx3-ubyte."""
    spellings = (name, name.replace("-idx", ".idx"))
    candidates = [folder / "mnist" / f"{stem}{suffix}" for suffix in (".gz", "") for stem in spellings]
    return next((path for path in candidates if path.is_file()), candidates[0])


def _write(folder: Path, **splits: Rows) -> None:
    (folder / "mnist").mkdir(parents=True, exist_ok=True)
    for split, rows in splits.items():
        for name, array in zip(FILES[split], rows, strict=True):
            write_idx(folder / "mnist" / f"{name}.gz", array)
