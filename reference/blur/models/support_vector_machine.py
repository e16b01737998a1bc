"""A linear classifier trained with the hinge loss."""

import numpy as np

from models.linear_model import LinearModel


class SupportVectorMachine(LinearModel):
    """Asks every example for a margin y·f of at least 1."""

    def loss(self, f: np.ndarray, y: np.ndarray) -> float:
        """Return the mean of max(0, 1 − y·f)."""
        # BEGIN SOLUTION
        return float(np.mean(np.maximum(0, 1 - y * f)))
        # END SOLUTION

    def backward(self, f: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the gradient of `loss`, (ndims + 1,). Where y·f is exactly 1, either slope is right."""
        # BEGIN SOLUTION
        short_of_margin = y * f < 1
        return (-y * short_of_margin) @ self.x / len(y)
        # END SOLUTION
