"""A linear classifier trained with the square loss."""

import numpy as np

from models.linear_model import LinearModel


class LinearRegression(LinearModel):
    """Fits the scores to the labels themselves."""

    def loss(self, f: np.ndarray, y: np.ndarray) -> float:
        """Return the mean of ½ · (f − y)². Without the ½ is also right, if `backward` agrees."""
        raise NotImplementedError("write this part")

    def backward(self, f: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the gradient of `loss`, (ndims + 1,)."""
        raise NotImplementedError("write this part")
