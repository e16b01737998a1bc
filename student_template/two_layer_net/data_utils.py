"""Reads CIFAR-10's Python version. This file is given: there is nothing to write here."""

import pickle
from pathlib import Path

import numpy as np


def load_CIFAR_batch(filename: str | Path, dtype: type = np.float64) -> tuple[np.ndarray, np.ndarray]:
    """Return one file's images (10000, 32, 32, 3), with values from 0 to 255, and labels (10000,)."""
    with open(filename, "rb") as file:
        batch = pickle.load(file, encoding="latin1")
    # A row of the file is a red, a green and a blue plane.
    images = batch["data"].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
    return images.astype(dtype, order="C"), np.array(batch["labels"])


def load_CIFAR10(
    ROOT: str | Path, dtype: type = np.float64
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return Xtr (50000, 32, 32, 3), Ytr (50000,), Xte (10000, 32, 32, 3) and Yte (10000,).

    ROOT is the folder cifar-10-batches-py, or the folder that holds it. Pixels run from 0 to 255.
    As float64 they take 1.5 GB; dtype=np.float32 halves that.
    """
    folder = Path(ROOT)
    if (folder / "cifar-10-batches-py").is_dir():
        folder /= "cifar-10-batches-py"
    batches = [load_CIFAR_batch(folder / f"data_batch_{number}", np.uint8) for number in range(1, 6)]
    Xtr: np.ndarray = np.concatenate([images for images, _ in batches], dtype=dtype)
    Ytr = np.concatenate([labels for _, labels in batches])
    Xte, Yte = load_CIFAR_batch(folder / "test_batch", dtype)
    return Xtr, Ytr, Xte, Yte
