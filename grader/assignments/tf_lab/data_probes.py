"""The questions put to the lab's data handling. They run in the worker."""

import contextlib
import itertools
import os
import pickle
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from grader.authoring.probing import Code, Enough, replaced

LAB = "run_nn_tf"
FOLDER = "cifar-10-batches-py"
_FILES = [*(f"data_batch_{number}" for number in range(1, 6)), "test_batch"]


def roughly_scaled(path: str) -> list[np.ndarray]:
    """Stand in for `load_cifar10`, with splits that can be learned from but are not normalised."""
    files = [pickle.loads(Path(path, name).read_bytes(), encoding="latin1") for name in _FILES]
    planes = np.concatenate([file["data"] for file in files]).reshape(-1, 3, 32, 32)
    X = planes.transpose(0, 2, 3, 1).astype(np.float32, order="C")
    X -= np.median(planes[:500])
    X /= 64
    y = np.concatenate([file["labels"] for file in files])
    splits = slice(49_000), slice(49_000, 50_000), slice(50_000, None)
    return [part[rows] for rows in splits for part in (X, y)]


@contextlib.contextmanager
def data_folder(files: dict[str, bytes | Path]) -> Iterator[str]:
    """Make a folder that has these files both in itself and in a subfolder, since loaders differ."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            if isinstance(content, Path):
                Path(folder, name).symlink_to(content.absolute())
            else:
                Path(folder, name).write_bytes(content)
        Path(folder, FOLDER).symlink_to(folder)
        yield folder + os.sep


def load_from_files(code: Code, images: np.ndarray, labels: np.ndarray, sizes: list[int]) -> Any:
    """Call `load_cifar10`. `images` and `labels` have one entry for each of CIFAR-10's six files."""
    files: dict[str, bytes | Path] = {}
    for name, rows, classes in zip(_FILES, images, labels, strict=True):
        batch = {"data": rows.transpose(0, 3, 1, 2).reshape(len(rows), -1), "labels": classes.tolist()}
        # The real files' keys are bytes or text, depending on how they are read.
        files[name] = pickle.dumps({**batch, **{key.encode(): value for key, value in batch.items()}})
    with data_folder(files) as folder:
        return code(f"{LAB}.load_cifar10")(folder, *sizes)


def load_from_arrays(code: Code, images: np.ndarray, labels: np.ndarray, sizes: list[int]) -> Any:
    """Do the same without the submission's reader of files."""
    combined = np.concatenate(images[:5]), labels[:5].ravel(), images[5], labels[5]
    with replaced(code(LAB), combine_batches=lambda *_, **__: combined):
        return code(f"{LAB}.load_cifar10")("", *sizes)


def bright_level(code: Code, count: int) -> Any:
    """Normalise copies of an image whose two colours a float32 sum rounds badly. Return their midpoint."""
    pixels = np.array([[245, 241, 249], [249, 245, 253]], np.uint8)
    X, y = np.tile(pixels, (count + 2, 32, 16, 1)), np.arange(count + 2) % 10
    with replaced(code(LAB), combine_batches=lambda *_, **__: (X, y, X[:2].copy(), y[:2])):
        image = code(f"{LAB}.load_cifar10")("", count, 2, 2)[0][0]
    return (image[0][0] + image[0][1]) / 2


def batches(code: Code, sizes: list[int]) -> list[Any]:
    """Describe each Dataset that `main` hands to `train`. An image and its label hold the row's number."""
    rows = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
    splits = [
        part for y in rows for part in (np.tile(y.astype(np.float32)[:, None, None, None], (32, 32, 3)), y)
    ]
    lab, main, found = code(LAB), code(f"{LAB}.main"), []

    def note(*arguments: Any, **keywords: Any) -> None:
        named = [keywords.pop(name) for name in ("train_dset", "val_dset") if name in keywords]
        for dset in (*arguments, *named, *keywords.values()):
            if isinstance(dset, lab.Dataset):
                epoch = [[np.reshape(part, (len(part), -1))[:, 0] for part in batch] for batch in dset]
                axes = [np.ndim(part) for batch in itertools.islice(dset, 1) for part in batch]
                shuffles = getattr(dset, "shuffle", None) is True
                found.append({"batches": epoch, "asked_to_shuffle": shuffles, "axes": axes})
        raise Enough

    with (
        replaced(lab, load_cifar10=lambda *_, **__: tuple(splits), train=note),
        replaced(sys, argv=[f"{LAB}.py", "dataset"]),
        open(os.devnull, "w") as nowhere,
        contextlib.redirect_stdout(nowhere),  # it would report the shapes of this made-up data
        contextlib.suppress(Enough, SystemExit),
    ):
        main()
    return found
