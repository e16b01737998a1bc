"""What both programs need: the splits of MNIST and the predictions file."""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
from network import load_idx


class Split(NamedTuple):
    images: np.ndarray  # (N, 28, 28), 0 to 255
    labels: np.ndarray  # (N,)


def dataset_argument() -> Path:
    """Return the data folder named on the command line."""
    parser = argparse.ArgumentParser()
    parser.add_argument("dataset", type=Path, help="the folder that holds mnist/")
    return parser.parse_args().dataset


def load_splits(dataset: Path) -> tuple[Split, Split, Split]:
    """Return the training, validation and test splits. Validation is the training file's last twelfth."""

    def load(prefix: str) -> Split:
        images = load_idx(dataset / "mnist" / f"{prefix}-images-idx3-ubyte.gz")
        labels = load_idx(dataset / "mnist" / f"{prefix}-labels-idx1-ubyte.gz")
        return Split(images, labels.astype(int))

    images, labels = load("train")
    cut = len(labels) * 11 // 12
    return Split(images[:cut], labels[:cut]), Split(images[cut:], labels[cut:]), load("t10k")


def accuracy(predictions: np.ndarray, split: Split) -> float:
    return float(np.mean(predictions == split.labels))


def write_predictions(predictions: np.ndarray) -> None:
    """Write predictions.csv: the digit predicted for each test image, in the test file's order."""
    rows = "".join(f"{row},{digit}\n" for row, digit in enumerate(predictions))
    Path("predictions.csv").write_text("Id,Prediction\n" + rows)
