"""What the three NumPy classifiers share: the score f = w·x + b, and the label that it stands for."""

from abc import ABC, abstractmethod

import numpy as np


class LinearModel(ABC):
    """A linear classifier for the labels +1 and −1. Subclasses choose the loss.

    Attributes:
        ndims: The number of features of an example. Any number must work.
        w: The parameters, (ndims + 1,). The LAST one is the bias.
        x: The batch that `forward` saw last, with or without a column of ones, for `backward` to use.
    """

    w: np.ndarray
    x: np.ndarray

    def __init__(self, ndims: int, w_init: str = "zeros") -> None:
        """Set all of `w`, the bias too, to 'zeros', to 'ones', or to 'uniform' random numbers in [0, 1)."""
        self.ndims = ndims
        self.w_init = w_init
        raise NotImplementedError("write this part")

    def forward(self, x: np.ndarray) -> np.ndarray:
        """Return the scores (N,) of the examples `x` (N, ndims), and keep the batch in `self.x`."""
        raise NotImplementedError("write this part")

    def predict(self, f: np.ndarray) -> np.ndarray:
        """Return the labels (N,) for the scores `f` (N,): +1 above zero, −1 below, and never 0."""
        raise NotImplementedError("write this part")

    @abstractmethod
    def loss(self, f: np.ndarray, y: np.ndarray) -> float:
        """Return the MEAN loss of the scores `f` (N,) against the labels `y` (N,), with no penalty on `w`."""

    @abstractmethod
    def backward(self, f: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the gradient of `loss(f, y)` with respect to `w`, (ndims + 1,), and leave `w` as it is.

        `f` is what the last call of `forward` returned.
        """
