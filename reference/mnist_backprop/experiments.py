# BEGIN SOLUTION NO PROMPT
"""The write-up's experiments: `python experiments.py dataset depth descent lenet`.

All are short, and are judged on the validation split.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import digits
import matplotlib.pyplot as plt
import network
import part1
import plots
from digits import Split
from lenet import convnet
from part2 import Classifier

import tfstyle as tf

NO_SHIFT = [(0, 0)]


def compare_depths(train: Split, validation: Split) -> None:
    """Give networks of 0 to 3 hidden layers the same updates, each at three learning rates."""
    X, T = part1.examples(train, NO_SHIFT)
    for hidden in ([], [100], [300], [100, 100], [100, 100, 100]):
        for rate in (0.3, 1.0, 3.0):
            weights = part1.first_weights([X.shape[1], *hidden, 10])
            for own_rate, iterations in ((rate / 6, 500), (rate, 9500), (rate / 6, 2000)):
                weights, _ = network.train(weights, X, T, own_rate, iterations, part1.BATCH_SIZE)
            accuracy = digits.accuracy(part1.predict(weights, validation.images), validation)
            print(f"hidden {hidden}, rate {rate}: {accuracy:.2%}", flush=True)


def compare_descents(train: Split, validation: Split, count: int = 9600, passes: int = 40) -> None:
    """Plot the error against passes over the data, which cost both methods about the same arithmetic."""
    X, T = part1.examples(Split(train.images[:count], train.labels[:count]), NO_SHIFT)
    start = part1.first_weights([X.shape[1], 100, 10])
    figure, axis = plt.subplots(figsize=(6, 3.5), layout="constrained")
    for batch_size, rate in ((None, 1.0), (None, 3.0), (None, 10.0), (32, 1.0), (32, 3.0)):
        weights, errors = start, [network.error(start, X, T)]
        for _ in range(passes):
            weights, _history = network.train(weights, X, T, rate, count // (batch_size or count), batch_size)
            errors.append(network.error(weights, X, T))
        name = f"{f'batches of {batch_size}' if batch_size else 'full batch'}, rate {rate}"
        accuracy = digits.accuracy(part1.predict(weights, validation.images), validation)
        print(f"{name}: error {errors[1]:.4f} after one pass, {errors[-1]:.4f} at the end; {accuracy:.2%}")
        axis.semilogy(errors, "-" if batch_size else "--", label=name)
    axis.set(xlabel="passes over the data", ylabel="training error")
    axis.legend(fontsize="small")
    plots.save(figure, "descent.png")


def compare_lenets(train: Split, validation: Split, steps: int = 500) -> None:
    """Change one thing at a time. LeNet itself runs twice, to show how much is luck."""
    variations: dict[str, Callable[[], Classifier]] = {
        "LeNet": Classifier,
        "LeNet again": Classifier,
        "ReLU after the convolutions": lambda: Classifier(partial(convnet, conv_activation=tf.nn.relu)),
        "sigmoid for ReLU": lambda: Classifier(partial(convnet, dense_activation=tf.sigmoid)),
        "average pooling": lambda: Classifier(partial(convnet, pool=tf.nn.avg_pool)),
        "3×3 pooling": lambda: Classifier(partial(convnet, pool_size=3)),
        "3×3 kernels": lambda: Classifier(partial(convnet, kernel=3)),
        "7×7 kernels": lambda: Classifier(partial(convnet, kernel=7)),
        "plain SGD": lambda: Classifier(solver=plain_sgd),
        "Adam": lambda: Classifier(solver=adam),
    }
    for name, build in variations.items():
        classifier = build()
        classifier.train(train, range(steps))
        print(f"{name}: {classifier.accuracy(validation):.2%}", flush=True)


def plain_sgd(loss: tf.Tensor, rate: tf.Tensor) -> tf.Operation:
    return tf.train.GradientDescentOptimizer(rate).minimize(loss)


def adam(loss: tf.Tensor, rate: tf.Tensor) -> tf.Operation:
    """A tenth of the solver's rate starts Adam at its usual 0.001."""
    return tf.train.AdamOptimizer(rate / 10).minimize(loss)


def main() -> None:
    experiments: dict[str, Callable[[Split, Split], None]] = {
        "depth": compare_depths,
        "descent": compare_descents,
        "lenet": compare_lenets,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="the folder that holds mnist/")
    parser.add_argument("names", nargs="+", choices=list(experiments))
    arguments = parser.parse_args()
    train, validation, _ = digits.load_splits(arguments.dataset)
    for name in arguments.names:
        experiments[name](train, validation)


if __name__ == "__main__":
    main()
# END SOLUTION
