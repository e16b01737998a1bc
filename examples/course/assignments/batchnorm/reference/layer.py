"""Batch normalisation, for a batch x of N rows and D features."""

import numpy as np


def forward(x: np.ndarray, gamma: np.ndarray, beta: np.ndarray, eps: float = 1e-5) -> np.ndarray:
    """Centre each feature, divide it by sqrt(variance + eps), scale it by gamma (D,) and add beta (D,).

    The mean and variance are those of this batch, and the variance divides by N.
    """
    # BEGIN SOLUTION
    normalised = (x - x.mean(axis=0)) / np.sqrt(x.var(axis=0) + eps)
    return gamma * normalised + beta
    # END SOLUTION


def backward(
    d_out: np.ndarray, x: np.ndarray, gamma: np.ndarray, beta: np.ndarray, eps: float = 1e-5
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Given a loss's gradient for the output (N, D), return its gradients for x, gamma and beta."""
    # BEGIN SOLUTION
    deviation = np.sqrt(x.var(axis=0) + eps)
    normalised = (x - x.mean(axis=0)) / deviation
    d_centred = d_out - d_out.mean(axis=0) - normalised * (d_out * normalised).mean(axis=0)
    return gamma * d_centred / deviation, (d_out * normalised).sum(axis=0), d_out.sum(axis=0)
    # END SOLUTION
