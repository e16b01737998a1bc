"""Train your own network and predict the test digits: `python part1.py dataset`."""

import digits
import network
import numpy as np
from digits import Split
from network import Weights


def features(images: np.ndarray) -> np.ndarray:
    """Turn images (N, 28, 28) of 0 to 255 into the network's input, (N, inputs)."""
    raise NotImplementedError("write this part")


def fit(train: Split) -> Weights:
    """Choose an architecture and return its weights, trained on `train` with `network.train`."""
    raise NotImplementedError("write this part")


def predict(weights: Weights, images: np.ndarray) -> np.ndarray:
    """Return the digit whose output neuron is the most active, for each image."""
    return np.argmax(network.evaluate(weights, features(images)), axis=1)


def main() -> None:
    train, validation, test = digits.load_splits(digits.dataset_argument())
    weights = fit(train)
    predictions = predict(weights, test.images)
    digits.write_predictions(predictions)
    print(f"Validation accuracy: {digits.accuracy(predict(weights, validation.images), validation):.2%}")
    print(f"Test accuracy: {digits.accuracy(predictions, test):.2%}")


if __name__ == "__main__":
    main()
