"""An example submission with a wrong backward pass, and a line that raises."""

import numpy as np


def affine_backward(d_out, inputs, weights, reg):
    return d_out.dot(weights.T), inputs.T.dot(d_out) + 0.5 * reg * weights, np.sum(d_out, axis=0)


class TwoLayerNet:
    def __init__(self, input_size, hidden_size, output_size, std=1e-4):
        self.params = {"b1": np.zeros(hidden_size), "b2": np.zeros(output_size)}
        self.params["W1"] = np.random.normal(0, std, (input_size, hidden_size))
        self.params["W2"] = np.random.normal(0, std, (hidden_size, output_size))

    def loss(self, X, y=None, reg=0.0):
        W1, W2 = self.params["W1"], self.params["W2"]
        layer1 = np.clip(X.dot(W1) + self.params["b1"], 0, None)
        layer2 = layer1.dot(W2) + self.params["b2"]
        if y is None:
            return layer2
        n = X.shape[0]
        softmax = (np.exp(layer2).T / np.sum(np.exp(layer2), axis=1)).T
        cost = np.average(-np.log(softmax[np.arange(n), y]))
        cost += 0.5 * reg * (np.linalg.norm(W1) ** 2 + np.linalg.norm(W2) ** 2)
        softmax[np.arange(n), y] -= 1
        d_layer1, dW2, db2 = affine_backward(softmax / n, layer1, W2, reg)
        _, dW1, db1 = affine_backward(d_layer1, X, W1, reg)
        return cost, {"W1": dW1, "b1": db1, "W2": dW2, "b2": db2}

    def predict(self, X):
        layer1 = np.clip(self.params["W1"].dot(X) + self.params["b1"], 0, None)
        return np.argmax(layer1.dot(self.params["W2"]) + self.params["b2"], axis=1)
