"""Part 1: a fully connected sigmoid network and its training, in NumPy alone.

Conventions for the whole file:

- Examples are rows. `X` is (N, inputs); `T` is (N, outputs) and holds the targets.
- A network is a list of weight matrices, one for each layer after the input. A list of one matrix has
  no hidden layer. Nothing here may assume a number of layers, inputs or outputs.
- A matrix is (n_out, n_in + 1). Its LAST column holds the biases: the weights that leave an extra
  neuron whose output is always 1.
- Every layer, the output layer too, applies the sigmoid 1 / (1 + exp(−z)).
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np


Weights = list[np.ndarray]


def load_idx(path: str | Path) -> np.ndarray:
    """Return the array in a gzip-compressed IDX file, with its shape and its values (0 to 255) unchanged.

    Once unpacked, the file is: two zero bytes; the byte 0x08, meaning unsigned bytes; one byte with the
    number of dimensions; each dimension as a big-endian 32-bit integer; the values, last index fastest.
    So an image file gives (N, rows, columns) and a label file gives (N,).
    """
    raise NotImplementedError("write this part")


def downsample(images: np.ndarray, factor: int) -> np.ndarray:
    """Replace each `factor` × `factor` block of pixels by its mean, not rounded and not rescaled.

    `images` is (N, H, W), and `factor` divides H and W. The result is (N, H / factor, W / factor).
    """
    raise NotImplementedError("write this part")


def init_weights(sizes: Sequence[int], rng: np.random.Generator) -> Weights:
    """Return a random network whose layers have `sizes` neurons, input first, constant neurons not counted.

    For example, sizes [196, 200, 10] give matrices of shapes (200, 197) and (10, 201).
    Draw from `rng` alone. The distribution is your choice, but the neurons of a layer must start out
    different from each other, and small enough not to saturate the sigmoid: for inputs spread evenly
    between 0 and 1, a neuron's summed input should typically be under 6 in size. Biases may start at zero.
    """
    raise NotImplementedError("write this part")


def evaluate(weights: Weights, X: np.ndarray) -> np.ndarray:
    """Return the output layer's activations, (N, outputs). `X` comes without the constant neuron."""
    raise NotImplementedError("write this part")


def error(weights: Weights, X: np.ndarray, T: np.ndarray) -> float:
    """Return ½ · Σ (output − target)², summed over the outputs and AVERAGED over the N examples."""
    raise NotImplementedError("write this part")


def backpropagate(weights: Weights, X: np.ndarray, T: np.ndarray) -> Weights:
    """Return the gradient of `error(weights, X, T)`: a list shaped like `weights`, bias columns included.

    Leave `weights` as it is.
    """
    raise NotImplementedError("write this part")


def gradient_descent(weights: Weights, gradients: Weights, learning_rate: float) -> Weights:
    """Return the list of matrices after one plain step against the gradient: no momentum, no decay."""
    raise NotImplementedError("write this part")


def train(
    weights: Weights,
    X: np.ndarray,
    T: np.ndarray,
    learning_rate: float,
    max_iterations: int,
    batch_size: int | None = None,
) -> tuple[Weights, list[float]]:
    """Make `max_iterations` updates at a constant learning rate; return the weights and the error history.

    An iteration is one update, not one pass over the data. With `batch_size=None`, every update uses all
    of `X`. With a number (extra credit), each uses that many rows, picked at random together with their
    targets. The history has one entry for each iteration: the error on its rows, before its update.
    """
    raise NotImplementedError("write this part")


