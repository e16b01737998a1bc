"""Train your own network and predict the test digits: `python part1.py dataset`."""

import digits
import network
import numpy as np
from digits import Split
from network import Weights


def features(images: np.ndarray) -> np.ndarray:
    """Turn images (N, 28, 28) of 0 to 255 into the network's input, (N, inputs)."""
    # BEGIN SOLUTION
    small = network.downsample(images, 2).reshape(len(images), -1)
    return ((small - PIXEL_MEAN) / PIXEL_DEVIATION).astype(np.float32)
    # END SOLUTION


def fit(train: Split) -> Weights:
    """Choose an architecture and return its weights, trained on `train` with `network.train`."""
    # BEGIN SOLUTION
    X, T = examples(train, SHIFTS)
    weights = first_weights([X.shape[1], HIDDEN_NEURONS, 10])
    for learning_rate, iterations in SCHEDULE:
        weights, history = network.train(weights, X, T, learning_rate, iterations, BATCH_SIZE)
        print(f"{iterations} iterations at rate {learning_rate}: error {np.mean(history[-500:]):.4f}")
    return weights
    # END SOLUTION


def predict(weights: Weights, images: np.ndarray) -> np.ndarray:
    """Return the digit whose output neuron is the most active, for each image."""
    return np.argmax(network.evaluate(weights, features(images)), axis=1)


# BEGIN SOLUTION NO PROMPT
PIXEL_MEAN, PIXEL_DEVIATION = 33, 79  # Of MNIST's training images.
HIDDEN_NEURONS = 300
BATCH_SIZE = 32
SHIFTS = [(0, 0), (0, 1), (1, 0), (0, -1), (-1, 0)]
# (rate, iterations). A large rate at the very start can saturate an output neuron for good.
SCHEDULE = [(0.5, 1000), (3.0, 30_000), (0.5, 10_000)]


def shifted(images: np.ndarray, down: int, right: int) -> np.ndarray:
    """Move the digits. MNIST's borders are nearly always blank, so a pixel or two may wrap around."""
    return np.roll(images, (down, right), axis=(1, 2))


def examples(split: Split, shifts: list[tuple[int, int]]) -> tuple[np.ndarray, np.ndarray]:
    """Return inputs and one-hot targets, with a copy of every digit for each shift."""
    X = np.concatenate([features(shifted(split.images, *shift)) for shift in shifts])
    return X, np.eye(10, dtype=np.float32)[np.tile(split.labels, len(shifts))]


def first_weights(sizes: list[int]) -> Weights:
    weights = network.init_weights(sizes, np.random.default_rng())
    # Nine targets in ten are 0. Outputs that start at 0.1 need no violent first step towards that.
    weights[-1][:, -1] = np.log(1 / 9)
    return [W.astype(np.float32) for W in weights]


# END SOLUTION
def main() -> None:
    train, validation, test = digits.load_splits(digits.dataset_argument())
    weights = fit(train)
    predictions = predict(weights, test.images)
    digits.write_predictions(predictions)
    print(f"Validation accuracy: {digits.accuracy(predict(weights, validation.images), validation):.2%}")
    print(f"Test accuracy: {digits.accuracy(predictions, test):.2%}")


if __name__ == "__main__":
    main()
