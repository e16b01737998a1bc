"""A linear classifier trained with the log loss."""

import numpy as np

from models.linear_model import LinearModel


class LogisticRegression(LinearModel):
    """Reads a score as the log-odds that the label is +1."""

    def loss(self, f: np.ndarray, y: np.ndarray) -> float:
        """Return the mean of ln(1 + exp(−y·f)), for labels of ±1."""
        raise NotImplementedError("write this part")

    def backward(self, f: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the gradient of `loss`, (ndims + 1,)."""
        raise NotImplementedError("write this part")
