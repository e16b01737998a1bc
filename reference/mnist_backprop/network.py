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

# BEGIN SOLUTION NO PROMPT
# isort: split
import gzip
from collections.abc import Iterator
from itertools import islice, pairwise

# END SOLUTION

Weights = list[np.ndarray]


def load_idx(path: str | Path) -> np.ndarray:
    """Return the array in a gzip-compressed IDX file, with its shape and its values (0 to 255) unchanged.

    Once unpacked, the file is: two zero bytes; the byte 0x08, meaning unsigned bytes; one byte with the
    number of dimensions; each dimension as a big-endian 32-bit integer; the values, last index fastest.
    So an image file gives (N, rows, columns) and a label file gives (N,).
    """
    # BEGIN SOLUTION
    with gzip.open(path) as file:
        content = file.read()
    if content[:3] != b"\x00\x00\x08":
        raise ValueError(f"{path} is not an IDX file of unsigned bytes")
    ndim = content[3]
    shape = np.frombuffer(content, dtype=">u4", count=ndim, offset=4)
    return np.frombuffer(content, dtype=np.uint8, offset=4 + 4 * ndim).reshape(shape)
    # END SOLUTION


def downsample(images: np.ndarray, factor: int) -> np.ndarray:
    """Replace each `factor` × `factor` block of pixels by its mean, not rounded and not rescaled.

    `images` is (N, H, W), and `factor` divides H and W. The result is (N, H / factor, W / factor).
    """
    # BEGIN SOLUTION
    count, height, width = images.shape
    blocks = images.reshape(count, height // factor, factor, width // factor, factor)
    return blocks.mean(axis=(2, 4))
    # END SOLUTION


def init_weights(sizes: Sequence[int], rng: np.random.Generator) -> Weights:
    """Return a random network whose layers have `sizes` neurons, input first, constant neurons not counted.

    For example, sizes [196, 200, 10] give matrices of shapes (200, 197) and (10, 201).
    Draw from `rng` alone. The distribution is your choice, but the neurons of a layer must start out
    different from each other, and small enough not to saturate the sigmoid: for inputs spread evenly
    between 0 and 1, a neuron's summed input should typically be under 6 in size. Biases may start at zero.
    """
    # BEGIN SOLUTION
    # A deviation of 1/√n_in keeps each neuron's summed input near 1 in size, however wide the layer.
    return [rng.normal(0, n_in**-0.5, (n_out, n_in + 1)) for n_in, n_out in pairwise(sizes)]
    # END SOLUTION


def evaluate(weights: Weights, X: np.ndarray) -> np.ndarray:
    """Return the output layer's activations, (N, outputs). `X` comes without the constant neuron."""
    # BEGIN SOLUTION
    _, outputs = forward(weights, X)
    return outputs
    # END SOLUTION


def error(weights: Weights, X: np.ndarray, T: np.ndarray) -> float:
    """Return ½ · Σ (output − target)², summed over the outputs and AVERAGED over the N examples."""
    # BEGIN SOLUTION
    return float(0.5 * np.sum((evaluate(weights, X) - T) ** 2) / len(X))
    # END SOLUTION


def backpropagate(weights: Weights, X: np.ndarray, T: np.ndarray) -> Weights:
    """Return the gradient of `error(weights, X, T)`: a list shaped like `weights`, bias columns included.

    Leave `weights` as it is.
    """
    # BEGIN SOLUTION
    layer_inputs, outputs = forward(weights, X)
    # delta is ∂error/∂z for the layer in hand, where z is its summed input. σ'(z) = σ(z) · (1 − σ(z)).
    delta = (outputs - T) * outputs * (1 - outputs) / len(X)
    gradients = []
    for layer in reversed(range(len(weights))):
        gradients.append(delta.T @ layer_inputs[layer])
        if layer > 0:
            # Nothing feeds the constant neuron, so no error flows back through the bias column.
            hidden = layer_inputs[layer][:, :-1]
            delta = (delta @ weights[layer][:, :-1]) * hidden * (1 - hidden)
    return gradients[::-1]
    # END SOLUTION


def gradient_descent(weights: Weights, gradients: Weights, learning_rate: float) -> Weights:
    """Return the list of matrices after one plain step against the gradient: no momentum, no decay."""
    # BEGIN SOLUTION
    return [W - learning_rate * gradient for W, gradient in zip(weights, gradients, strict=True)]
    # END SOLUTION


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
    # BEGIN SOLUTION
    history = []
    for rows in islice(batches(len(X), batch_size), max_iterations):
        inputs, targets = X[rows], T[rows]
        history.append(error(weights, inputs, targets))
        weights = gradient_descent(weights, backpropagate(weights, inputs, targets), learning_rate)
    return weights, history
    # END SOLUTION


# BEGIN SOLUTION NO PROMPT
def sigmoid(z: np.ndarray) -> np.ndarray:
    """1 / (1 + exp(−z)), in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * z)


def forward(weights: Weights, X: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """Return what each layer receives, constant neuron included, and the network's outputs."""
    layer_inputs = []
    activations = X
    for W in weights:
        constant = np.ones((len(X), 1), dtype=activations.dtype)
        layer_inputs.append(np.hstack([activations, constant]))
        activations = sigmoid(layer_inputs[-1] @ W.T)
    return layer_inputs, activations


def batches(count: int, batch_size: int | None) -> Iterator[slice | np.ndarray]:
    """Yield the rows of one batch after another, without end, in a new order on every pass."""
    while True:
        if batch_size is None or batch_size >= count:
            yield slice(None)
        else:
            order = np.random.permutation(count)
            yield from order[: count - count % batch_size].reshape(-1, batch_size)


# END SOLUTION
