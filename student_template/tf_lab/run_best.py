"""Part 5: the best network you can train.

python run_best.py dataset              writes predictions.csv
python run_best.py dataset --figures    also draws confusion_best.png
"""

import argparse

import numpy as np
import run_nn_tf
import util

import tfstyle as tf

def train_and_predict(
    X_train: np.ndarray, y_train: np.ndarray, X_val: np.ndarray, y_val: np.ndarray, X_test: np.ndarray
) -> np.ndarray:
    """Train a network of your own design, and return a label from 0 to 9 for each row of X_test, in order.

    Stop after a fixed number of steps, not by the clock, so that a busy machine gives the same result.
    """
    raise NotImplementedError("write this part")


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the best network and write predictions.csv.")
    parser.add_argument("dataset", help="the folder that holds cifar-10-batches-py")
    parser.add_argument("--figures", action="store_true", help="draw the confusion matrix")
    args = parser.parse_args()

    X_train, y_train, X_val, y_val, X_test, y_test = run_nn_tf.load_cifar10(args.dataset)
    predictions = train_and_predict(X_train, y_train, X_val, y_val, X_test)
    np.savetxt(
        "predictions.csv", list(enumerate(predictions)), fmt="%d,%d", header="Id,Prediction", comments=""
    )
    print(f"Test accuracy: {np.mean(predictions == y_test):.2%}")
    if args.figures:
        run_nn_tf.plot_confusion(run_nn_tf.confusion_matrix(y_test, predictions), "Best")


if __name__ == "__main__":
    main()
