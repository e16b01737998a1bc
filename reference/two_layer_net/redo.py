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


# BEGIN SOLUTION NO PROMPT
# Chosen on validation rows; the report has the experiments. `python redo.py dataset --long` uses LONG.
DEFAULT: dict = {"components": 300, "hidden_size": 1024, "epochs": 8, "max_shift": 1}
LONG: dict = {
    "components": 400,
    "hidden_size": 2048,
    "epochs": 45,
    "max_shift": 2,
    "batch_size": 500,
    "learning_rate": 0.15,
    "reg": 3e-4,
}
CHUNK = 400  # images to preprocess at a time, few enough to stay in the processor's cache


def standardise(images: np.ndarray) -> np.ndarray:
    """Flatten each image, and take out its own brightness and contrast, which say little of its class."""
    rows = images.reshape(len(images), -1).astype(np.float32)
    rows -= rows.mean(axis=1, keepdims=True)
    variances = np.einsum("ij,ij->i", rows, rows) / rows.shape[1]
    rows /= np.sqrt(variances + 100)[:, None]  # the 100 keeps a nearly blank image faint
    return rows


class Whitener:
    """Projects images on their leading principal components, and evens out the components' variances.

    Neighbouring pixels are so alike that a few directions hold most of the variance. On raw pixels
    those few cap the learning rate, and the net hardly learns from the others.
    """

    def __init__(self, images: np.ndarray, components: int) -> None:
        rows = standardise(images[:10_000])
        mean = rows.mean(axis=0)
        rows -= mean
        covariance = rows.T @ rows / len(rows)

        # Multiplying by the covariance turns random directions towards the leading ones. The
        # eigenproblem within their span is far smaller than the whole 3072 × 3072 one.
        span = np.random.randn(len(mean), components + 50).astype(np.float32)
        for _ in range(3):
            span, _ = np.linalg.qr(covariance @ span)
        variances, directions = np.linalg.eigh(span.T @ covariance @ span)
        variances, directions = variances[-components:], span @ directions[:, -components:]

        # The power -0.5 would make all variances equal, and so amplify the faint, noisy components most.
        scales = variances**-0.35
        self.projection = directions * scales / np.sqrt(np.mean(variances * scales**2))
        self.offset = mean @ self.projection

    def __call__(self, images: np.ndarray) -> np.ndarray:
        chunks = (images[start : start + CHUNK] for start in range(0, len(images), CHUNK))
        return np.concatenate([standardise(chunk) @ self.projection - self.offset for chunk in chunks])


def augment(images: np.ndarray, max_shift: int) -> np.ndarray:
    """Shift the images by one random offset, and mirror them half of the time."""
    # Moving one image of pixel numbers tells where every pixel of every image comes from.
    pixels = np.arange(32 * 32 * 3).reshape(32, 32, 3)
    pixels = np.pad(pixels, [(max_shift, max_shift), (max_shift, max_shift), (0, 0)], mode="reflect")
    top, left = np.random.randint(2 * max_shift + 1, size=2)
    pixels = pixels[top : top + 32, left : left + 32]
    if np.random.rand() < 0.5:
        pixels = pixels[:, ::-1]
    return images.reshape(len(images), -1).take(pixels, axis=1)


def augmented_epoch(
    images: np.ndarray, labels: np.ndarray, whiten: Whitener, max_shift: int
) -> tuple[np.ndarray, np.ndarray]:
    """The features and labels of all images, each in a new pose."""
    order = np.random.permutation(len(images))
    chunks = np.array_split(order, max(len(order) // CHUNK, 1))
    return np.concatenate([whiten(augment(images[rows], max_shift)) for rows in chunks]), labels[order]


def single_precision(net: TwoLayerNet) -> TwoLayerNet:
    """float32 is twice as fast, and its rounding is far below the noise of SGD."""
    net.params = {name: value.astype(np.float32) for name, value in net.params.items()}
    return net


def fit(
    images: np.ndarray,
    labels: np.ndarray,
    val_images: np.ndarray,
    val_labels: np.ndarray,
    components: int,
    hidden_size: int,
    epochs: int,
    max_shift: int,
    batch_size: int = 250,
    learning_rate: float = 0.1,
    reg: float = 5e-4,
) -> tuple[TwoLayerNet, Whitener]:
    """Train on freshly augmented images in each epoch, at a rate that falls towards zero."""
    np.random.seed(0)
    whiten = Whitener(images, components)
    X_val = whiten(val_images)
    net = single_precision(TwoLayerNet(components, hidden_size, 10, std=0.01))
    for epoch in range(epochs):
        X, y = augmented_epoch(images, labels, whiten, max_shift)
        history = net.train(
            X,
            y,
            X_val,
            val_labels,
            learning_rate=learning_rate * (1 - epoch / epochs) ** 1.5,
            reg=reg,
            num_iters=len(X) // batch_size,
            batch_size=batch_size,
            momentum=0.9,
        )
        loss, held_out = np.mean(history["loss_history"]), history["val_acc_history"][-1]
        print(f"epoch {epoch + 1} of {epochs}: loss {loss:.3f}, held out {held_out:.1%}", flush=True)
    return net, whiten


# END SOLUTION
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
    # BEGIN SOLUTION
    net, whiten = fit(X_train, y_train, X_val, y_val, **(LONG if "--long" in sys.argv else DEFAULT))
    X_train, X_val, X_test = whiten(X_train), whiten(X_val), whiten(X_test)
    # END SOLUTION

    print(f"Training accuracy: {net.accuracy(X_train, y_train):.1%}")
    print(f"Validation accuracy: {net.accuracy(X_val, y_val):.1%}")
    print(f"Testing accuracy: {net.accuracy(X_test, y_test):.1%}")
    write_predictions(net.predict(X_test))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1])
