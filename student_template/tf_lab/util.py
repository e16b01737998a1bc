"""Helpers for both networks."""

import math
from collections.abc import Sequence

import tfstyle as tf


def flatten(x: tf.Tensor) -> tf.Tensor:
    """Unravel each example into a row: shape (N, d1, ..., dk) becomes (N, d1·...·dk).

    Elements keep their row-major order. N may be unknown (None) while the graph is built.
    """
    raise NotImplementedError("write this part")


def kaiming_normal(shape: Sequence[int]) -> tf.Tensor:
    """Random weights with variance 2 / fan_in, which keeps activations at one scale from ReLU to ReLU.

    `shape` is (inputs, outputs) or (height, width, input channels, filters); fan_in counts the inputs
    of one unit. See He et al., "Delving Deep into Rectifiers", 2015.
    """
    fan_in = math.prod(shape[:-1])
    return tf.random_normal(shape) * math.sqrt(2 / fan_in)
