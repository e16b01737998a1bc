import gzip
import struct

import numpy as np


def load_idx(path):
    with gzip.open(path, "rb") as file:
        ndim = file.read(4)[3]
        shape = struct.unpack(">" + "I" * ndim, file.read(4 * ndim))
        return np.frombuffer(file.read(), np.uint8).reshape(shape)


def downsample(images, factor):
    N, H, W = images.shape
    return images.reshape(N, H // factor, factor, W // factor, factor).mean(axis=(2, 4))


def init_weights(sizes, rng):
    return [0.1 * rng.standard_normal((sizes[i + 1], sizes[i] + 1)) for i in range(len(sizes) - 1)]


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def with_one(a):
    return np.hstack([a, np.ones((len(a), 1))])


def activations(weights, X):
    found = [X]
    for W in weights:
        found.append(sigmoid(with_one(found[-1]) @ W.T))
    return found


def evaluate(weights, X):
    return activations(weights, X)[-1]


def error(weights, X, T):
    return 0.5 * np.sum((evaluate(weights, X) - T) ** 2) / len(X)


def backpropagate(weights, X, T):
    a = activations(weights, X)
    delta = (a[-1] - T) * a[-1] * (1 - a[-1])
    gradients = []
    for i in range(len(weights) - 1, -1, -1):
        gradients.insert(0, delta.T @ with_one(a[i]) / len(X))
        delta = (delta @ weights[i][:, :-1]) * a[i] * (1 - a[i])
    return gradients


def gradient_descent(weights, gradients, learning_rate):
    return [W - learning_rate * G for W, G in zip(weights, gradients, strict=True)]


def train(weights, X, T, learning_rate, max_iterations, batch_size=None):
    history = []
    for _ in range(max_iterations):
        rows = np.arange(len(X)) if batch_size is None else np.random.choice(len(X), batch_size)
        x, t = X[rows], T[rows]
        history.append(error(weights, x, t))
        weights = gradient_descent(weights, backpropagate(weights, x, t), learning_rate)
    return weights, history
