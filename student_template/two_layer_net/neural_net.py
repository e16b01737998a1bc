"""A two-layer network: input, fully connected layer, ReLU, fully connected layer, softmax.

Sizes: N examples, D inputs, H hidden units, C classes. Compute with NumPy and the standard library only.
The keywords marked "extra credit" are optional work: with their defaults they change nothing.
"""

import numpy as np


class TwoLayerNet:
    """A classifier whose parameters are the dictionary `params`: W1 (D, H), b1 (H,), W2 (H, C), b2 (C,).

    A caller may replace the entries of `params` with float32 or float64 arrays. Every method uses
    the arrays that are there when it is called. Its results may have either precision.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        output_size: int,
        std: float = 1e-4,
        init: str = "normal",
        activation: str = "relu",
    ) -> None:
        """Draw the weights from a normal distribution with mean 0 and deviation `std`. Biases start at zero.

        Extra credit:
            init="he" ignores `std` and gives each weight matrix the deviation sqrt(2 / fan_in), where
                fan_in is the number of inputs of its layer.
            activation="leaky_relu" gives the hidden units the slope 0.01 below zero, in place of 0.
        """
        if init not in ("normal", "he"):
            raise ValueError(f'init must be "normal" or "he", not {init!r}')
        if activation not in ("relu", "leaky_relu"):
            raise ValueError(f'activation must be "relu" or "leaky_relu", not {activation!r}')

        std1 = std2 = std
        if init == "he":
            raise NotImplementedError("write this part")

        self.activation = activation
        self.params = {
            "W1": std1 * np.random.randn(input_size, hidden_size),
            "b1": np.zeros(hidden_size),
            "W2": std2 * np.random.randn(hidden_size, output_size),
            "b2": np.zeros(output_size),
        }

    def loss(
        self, X: np.ndarray, y: np.ndarray | None = None, reg: float = 0.0, dropout: float = 0.0
    ) -> np.ndarray | tuple[float, dict[str, np.ndarray]]:
        """Score the rows of X (N, D); given their labels y (N,), from 0 to C - 1, find loss and gradients.

        Without y, return the raw scores (N, C), before any softmax.

        With y, return (loss, grads). The loss is the mean cross-entropy over the N rows, plus
        0.5 * reg * (the sum of the squares of all entries of W1 and W2). Biases are not penalised.
        `grads` has the keys and shapes of `params`, and holds the loss's gradient for each.

        Neither X, y nor `params` changes. `dropout` is there for `train` to pass on; you may ignore it.
        """
        raise NotImplementedError("write this part")

    def train(
        self,
        X: np.ndarray,
        y: np.ndarray,
        X_val: np.ndarray,
        y_val: np.ndarray,
        learning_rate: float = 1e-3,
        learning_rate_decay: float = 0.95,
        reg: float = 1e-5,
        num_iters: int = 100,
        batch_size: int = 200,
        verbose: bool = False,
        momentum: float = 0.0,
        dropout: float = 0.0,
    ) -> dict[str, list[float]]:
        """Improve `params` by `num_iters` steps of stochastic gradient descent on X (N, D) and y (N,).

        A step is one update of every parameter, by -rate * gradient, on a random batch of `batch_size`
        rows; sample them in any way you like that can reach every row. Sampling without replacement is
        fine, though it fails if N < batch_size. The rate starts at `learning_rate`.

        An epoch is max(N // batch_size, 1) steps. Once an epoch, after its last step or after any other
        fixed one, the rate is multiplied by `learning_rate_decay`, and the training and validation
        accuracies are recorded. The training accuracy may be that of the last batch. X_val and y_val
        serve only to measure.
        `verbose` prints progress.

        Return a dictionary of three lists: "loss_history", with one entry a step, and
        "train_acc_history" and "val_acc_history", with one entry an epoch.

        Extra credit:
            momentum gives each parameter a velocity v, which starts at zero in each call. A step sets
                v = momentum * v - rate * gradient, and then adds v to the parameter. It is as good
                to leave the rate out of v, and to add rate * v.
            dropout is the probability that a hidden unit is dropped, for each row and step anew. The
                units that stay are divided by 1 - dropout (inverted dropout). It acts in training only.
        """
        raise NotImplementedError("write this part")

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the most probable class of each row of X (N, D), as integers (N,)."""
        raise NotImplementedError("write this part")

    def accuracy(self, X: np.ndarray, y: np.ndarray) -> float:
        """Return the fraction of the rows of X whose predicted class is their label in y."""
        return float(np.mean(self.predict(X) == y))
