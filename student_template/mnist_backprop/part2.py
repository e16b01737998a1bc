"""Train LeNet, predict the test digits and draw the figures: `python part2.py dataset`."""

from collections.abc import Callable

import digits
import lenet
import numpy as np
import plots
from digits import Split

import tfstyle as tf


BATCH_SIZE = 64
STEPS = 10_000
CHECK_EVERY = 500  # steps between two points of the accuracy curves
CHECK_SIZE = 2000  # digits behind each of those points; more would take longer than the training


class Classifier:
    """A network with its loss, its update and a session. Other arguments give you other experiments."""

    def __init__(
        self,
        model: Callable[[tf.Tensor], tf.Tensor] = lenet.lenet,
        solver: Callable[[tf.Tensor, tf.Tensor], tf.Operation] = lenet.solver_step,
    ) -> None:
        tf.reset_default_graph()
        self.images = tf.placeholder(tf.float32, [None, 28, 28, 1])
        self.labels = tf.placeholder(tf.int32, [None])
        self.rate = tf.placeholder(tf.float32, [])
        self.scores = model(self.images)
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=self.labels, logits=self.scores)
        self.loss = tf.reduce_mean(losses)
        self.update = solver(self.loss, self.rate)
        self.session = tf.Session()
        self.session.run(tf.global_variables_initializer())

    def train(self, split: Split, steps: range) -> list[float]:
        """Make one update for each step number, on BATCH_SIZE random digits; return the batches' losses."""
        raise NotImplementedError("write this part")

    def predict(self, images: np.ndarray) -> np.ndarray:
        """Return the digit with the highest score for each of the images (N, 28, 28)."""
        chunks = np.split(images[..., None], range(100, len(images), 100))  # to keep memory small
        scores = [self.session.run(self.scores, {self.images: chunk}) for chunk in chunks]
        return np.concatenate(scores).argmax(axis=1)

    def accuracy(self, split: Split, count: int | None = None) -> float:
        """Return the accuracy on the split, or on `count` digits spread evenly through it."""
        stride = max(1, len(split.labels) // count) if count else 1
        sample = Split(split.images[::stride], split.labels[::stride])
        return digits.accuracy(self.predict(sample.images), sample)


def main() -> None:
    train, validation, test = digits.load_splits(digits.dataset_argument())
    classifier = Classifier()
    losses: list[float] = []
    curves: dict[str, dict[int, float]] = {"validation": {}, "test": {}}
    for start in range(0, STEPS, CHECK_EVERY):
        end = min(start + CHECK_EVERY, STEPS)
        losses += classifier.train(train, range(start, end))
        curves["validation"][end] = classifier.accuracy(validation, CHECK_SIZE)
        curves["test"][end] = classifier.accuracy(test, CHECK_SIZE)
        print(f"Step {end}: loss {np.mean(losses[start:]):.4f}", flush=True)

    predictions = classifier.predict(test.images)
    digits.write_predictions(predictions)
    print(f"Validation accuracy: {classifier.accuracy(validation):.2%}")
    print(f"Test accuracy: {digits.accuracy(predictions, test):.2%}")
    plots.plot_training(losses, curves)
    plots.plot_predictions(test, predictions)


if __name__ == "__main__":
    main()
