"""Parts 1 to 4: load CIFAR-10, then train and compare the two networks.

python run_nn_tf.py dataset                          one epoch of each
python run_nn_tf.py dataset --epochs 10 --figures    the figures for Part 4
"""

import argparse
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cnn
import fc_nn
import numpy as np

import tfstyle as tf

BATCH_SIZE = 64
LEARNING_RATE = 3e-3
SAVE_EVERY = 100  # steps between records of the loss and the validation accuracy
CLASSES = ["airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"]


class Dataset:
    """Examples X and labels y. A loop over it is one epoch of (X, y) batches; the last may be short."""

    def __init__(self, X: np.ndarray, y: np.ndarray, batch_size: int, shuffle: bool = False) -> None:
        if len(X) != len(y):
            raise ValueError(f"{len(X)} examples but {len(y)} labels")
        self.X, self.y, self.batch_size, self.shuffle = X, y, batch_size, shuffle

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        order = np.random.permutation(len(self.y)) if self.shuffle else np.arange(len(self.y))
        for start in range(0, len(order), self.batch_size):
            rows = order[start : start + self.batch_size]
            yield self.X[rows], self.y[rows]


@dataclass
class History:
    """What `train` found out: the curves, an entry for each record, and the labels it gave the test set."""

    steps: list[int] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)
    val_accuracies: list[float] = field(default_factory=list)
    test_predictions: np.ndarray = field(default_factory=lambda: np.zeros(0, int))


def combine_batches(path: str | Path) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """X_train, y_train, X_test, y_test, with images (n, 32, 32, 3) of bytes.

    `path` is the folder cifar-10-batches-py, or the folder that holds it.
    """
    folder = Path(path)
    if (folder / "cifar-10-batches-py").is_dir():
        folder /= "cifar-10-batches-py"

    def read(*names: str) -> tuple[np.ndarray, np.ndarray]:
        batches = [pickle.loads((folder / name).read_bytes(), encoding="latin1") for name in names]
        planes = np.concatenate([batch["data"] for batch in batches]).reshape(-1, 3, 32, 32)
        labels = np.concatenate([batch["labels"] for batch in batches])
        return np.ascontiguousarray(planes.transpose(0, 2, 3, 1)), labels.astype(np.int32)

    return *read(*(f"data_batch_{i}" for i in range(1, 6))), *read("test_batch")


def load_cifar10(
    path: str | Path, num_training: int = 49000, num_validation: int = 1000, num_test: int = 10000
) -> tuple[np.ndarray, ...]:
    """X_train, y_train, X_val, y_val, X_test, y_test. Images are floats (n, 32, 32, 3); labels are (n,).

    The training split is the first `num_training` training images, and the validation split the next
    `num_validation`. All three splits are normalised alike: from each colour channel subtract its mean over
    the training split, then divide by its standard deviation over the training split.
    """
    X, y, X_test, y_test = combine_batches(path)
    validation = slice(num_training, num_training + num_validation)
    X_train, y_train = X[:num_training], y[:num_training]
    X_val, y_val = X[validation], y[validation]
    X_test, y_test = X_test[:num_test], y_test[:num_test]

    # The images are still bytes. Replace X_train, X_val and X_test with normalised floats.
    raise NotImplementedError("write this part")
    return X_train, y_train, X_val, y_val, X_test, y_test


def training_step(
    scores: tf.Tensor, y: tf.Tensor, params: Sequence[tf.Variable], learning_rate: float
) -> tf.Tensor:
    """A batch's mean cross-entropy. Evaluating it also takes one step of gradient descent on `params`."""
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=y, logits=scores))
    gradients = tf.gradients(loss, params)
    updates = [tf.assign_sub(w, learning_rate * grad) for w, grad in zip(params, gradients, strict=True)]
    # A session runs only what the fetched tensor needs, so make the loss need the updates.
    with tf.control_dependencies(updates):
        return tf.identity(loss)


def predict(
    sess: tf.Session, dset: Dataset, x: tf.Tensor, scores: tf.Tensor, is_training: tf.Tensor | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The predicted and the true labels of `dset`. The placeholder `is_training`, if any, is fed False."""
    mode = {} if is_training is None else {is_training: False}
    pairs = [(sess.run(scores, {x: images, **mode}).argmax(axis=1), labels) for images, labels in dset]
    predicted, true = map(np.concatenate, zip(*pairs, strict=True))
    return predicted, true


def check_accuracy(
    sess: tf.Session, dset: Dataset, x: tf.Tensor, scores: tf.Tensor, is_training: tf.Tensor | None = None
) -> float:
    """Print and return the fraction of `dset` that gets its highest score for the right class."""
    predicted, true = predict(sess, dset, x, scores, is_training)
    correct = int(np.sum(predicted == true))
    print(f"Got {correct} / {len(true)} correct ({correct / len(true):.2%})")
    return correct / len(true)


def train(
    train_dset: Dataset,
    val_dset: Dataset,
    model_fn: Callable[[tf.Tensor, Sequence[tf.Variable]], tf.Tensor],
    init_fn: Callable[[], list[tf.Variable]],
    learning_rate: float,
    epochs: int = 1,
    test_dset: Dataset | None = None,
) -> History:
    """Train `model_fn(x, params)` from `params = init_fn()`, with one step for each mini-batch.

    Every SAVE_EVERY steps, and after the last, it records the mean loss since the record before and calls
    `check_accuracy` on `val_dset`. At the end it predicts `test_dset`, if there is one.
    """
    tf.reset_default_graph()

    # Define the placeholders `x` (float32 images) and `y` (int32 labels), for batches of any size;
    # the model's `scores`; and `loss`, from `training_step`.
    raise NotImplementedError("write this part")

    history = History()
    recent_losses: list[float] = []

    def record(step: int) -> None:
        history.steps.append(step)
        history.losses.append(float(np.mean(recent_losses)))
        recent_losses.clear()
        print(f"Step {step}, loss {history.losses[-1]:.4f}. Validation: ", end="")
        history.val_accuracies.append(check_accuracy(sess, val_dset, x, scores))

    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        batches = (batch for _ in range(epochs) for batch in train_dset)
        for step, (images, labels) in enumerate(batches, start=1):
            recent_losses.append(sess.run(loss, feed_dict={x: images, y: labels}))
            if step % SAVE_EVERY == 0:
                record(step)
        if recent_losses:
            record(step)
        if test_dset is not None:
            history.test_predictions, _ = predict(sess, test_dset, x, scores)
    return history


def confusion_matrix(true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """A (10, 10) array whose entry [i, j] counts the images of class i that were predicted to be j."""
    raise NotImplementedError("write this part")


def plot_confusion(counts: np.ndarray, name: str) -> None:
    """Draw a confusion matrix into confusion_<name>.png."""
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(6, 5.5), layout="constrained")
    axes.imshow(counts, cmap="Blues")
    for (i, j), count in np.ndenumerate(counts):
        axes.text(
            j, i, str(count), ha="center", va="center", color="white" if count > counts.max() / 2 else "black"
        )
    axes.set_xticks(range(len(CLASSES)), CLASSES, rotation=45, ha="right")
    axes.set_yticks(range(len(CLASSES)), CLASSES)
    axes.set(
        xlabel="predicted class",
        ylabel="true class",
        title=f"{name}: {counts.trace() / counts.sum():.1%} on test",
    )
    figure.savefig(f"confusion_{name.lower()}.png")
    plt.close(figure)


def plot_curves(histories: dict[str, History]) -> None:
    """Draw accuracy.png (validation) and loss.png against the step, a labelled line for each network."""
    raise NotImplementedError("write this part")


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the fully connected network and the CNN.")
    parser.add_argument("dataset", help="the folder that holds cifar-10-batches-py")
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--figures", action="store_true", help="draw the curves and the confusion matrices")
    args = parser.parse_args()

    X_train, y_train, X_val, y_val, X_test, y_test = load_cifar10(args.dataset)
    print("Train", X_train.shape, "validation", X_val.shape, "test", X_test.shape)

    # Make `train_dset`, `val_dset` and `test_dset`, in batches of BATCH_SIZE. Shuffle only the first.
    raise NotImplementedError("write this part")
    print("A mini-batch has shape", next(iter(train_dset))[0].shape)

    networks = {
        "FC": (fc_nn.two_layer_fc, fc_nn.two_layer_fc_init),
        "CNN": (cnn.three_layer_convnet, cnn.three_layer_convnet_init),
    }
    histories = {}
    for name, (model_fn, init_fn) in networks.items():
        print(f"Training the {name} network")
        histories[name] = train(
            train_dset, val_dset, model_fn, init_fn, LEARNING_RATE, args.epochs, test_dset
        )
        print(f"{name} test accuracy: {np.mean(histories[name].test_predictions == y_test):.2%}")
    if args.figures:
        plot_curves(histories)
        for name, history in histories.items():
            plot_confusion(confusion_matrix(y_test, history.test_predictions), name)


if __name__ == "__main__":
    main()
