"""An example submission, half done: one slip in the backward pass, and no training yet."""

import numpy as np


class TwoLayerNet:
    def __init__(self, input_size, hidden_size, output_size, std=1e-4):
        self.params = {
            "W1": std * np.random.randn(input_size, hidden_size),
            "b1": np.zeros(hidden_size),
            "W2": std * np.random.randn(hidden_size, output_size),
            "b2": np.zeros(output_size),
        }

    def loss(self, X, y=None, reg=0.0):
        p = self.params
        hidden = np.maximum(X @ p["W1"] + p["b1"], 0)
        scores = hidden @ p["W2"] + p["b2"]
        if y is None:
            return scores
        targets = np.eye(scores.shape[1])[y]
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        chances = odds / odds.sum(axis=1, keepdims=True)
        squares = (p["W1"] ** 2).sum() + (p["W2"] ** 2).sum()
        top = chances - targets
        below = top @ p["W2"].T * (hidden > 0)
        return -(targets * np.log(chances)).sum() / len(X) + reg * squares / 2, {
            "W1": X.T @ below + reg * p["W1"],
            "b1": below.sum(0),
            "W2": hidden.T @ top + reg * p["W2"],
            "b2": top.sum(0),
        }

    def predict(self, X):
        return self.loss(X).argmax(axis=0)
