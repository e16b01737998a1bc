"""Train the network with your best hyperparameters, and report how well it does.

    python redo.py dataset

`dataset` is the folder that holds cifar-10-batches-py. Compute with NumPy and the standard library only.
"""

import sys
from pathlib import Path

import numpy as np
from data_utils import load_CIFAR10
from neural_net import TwoLayerNet

VALIDATION_ROWS = 2000


def write_predictions(predictions: np.ndarray) -> None:
    """Write predictions.csv into the current folder: a class for each row of the test batch, in order."""
    lines = [f"{row},{label}\n" for row, label in enumerate(predictions)]
    Path("predictions.csv").write_text("Id,Prediction\n" + "".join(lines))


def main(dataset: str) -> None:
    # Images are (N, 32, 32, 3) bytes here: turn them into floats before you compute with them.
    images, labels, X_test, y_test = load_CIFAR10(dataset, dtype=np.uint8)
    X_train, y_train = images[:-VALIDATION_ROWS], labels[:-VALIDATION_ROWS]
    X_val, y_val = images[-VALIDATION_ROWS:], labels[-VALIDATION_ROWS:]

    # Train `net`, and replace X_train, X_val and X_test by the (N, D) rows that it takes.
    net: TwoLayerNet
    raise NotImplementedError("write this part")

    print(f"Training accuracy: {net.accuracy(X_train, y_train):.1%}")
    print(f"Validation accuracy: {net.accuracy(X_val, y_val):.1%}")
    print(f"Testing accuracy: {net.accuracy(X_test, y_test):.1%}")
    write_predictions(net.predict(X_test))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1])
