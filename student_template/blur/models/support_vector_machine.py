"""A linear classifier trained with the hinge loss."""

import numpy as np

from models.linear_model import LinearModel


class SupportVectorMachine(LinearModel):
    """Asks every example for a margin y·f of at least 1."""

    def loss(self, f: np.ndarray, y: np.ndarray) -> float:
        """Return the mean of max(0, 1 − y·f)."""
        raise NotImplementedError("write this part")

    def backward(self, f: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the gradient of `loss`, (ndims + 1,). Where y·f is exactly 1, either slope is right."""
        raise NotImplementedError("write this part")
