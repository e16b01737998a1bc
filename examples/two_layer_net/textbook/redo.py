"""A redo.py as most students write it: plain SGD in float64, and no main guard."""

import sys

from data_utils import load_CIFAR10
from neural_net import TwoLayerNet

X, y, X_test, y_test = load_CIFAR10(sys.argv[1] + "/cifar-10-batches-py")
X, X_test = X.reshape(len(X), -1), X_test.reshape(len(X_test), -1)
X_train, y_train, X_val, y_val = X[:49000], y[:49000], X[49000:], y[49000:]

mean_image = X_train.mean(axis=0)
X_train -= mean_image
X_val -= mean_image
X_test -= mean_image

net = TwoLayerNet(3072, 64, 10)
net.train(
    X_train, y_train, X_val, y_val, learning_rate=2e-3, learning_rate_decay=0.6, reg=0.1, num_iters=1200
)

print(f"Training accuracy: {net.accuracy(X_train, y_train):.1%}")
print(f"Validation accuracy: {net.accuracy(X_val, y_val):.1%}")
print(f"Testing accuracy: {net.accuracy(X_test, y_test):.1%}")

with open("predictions.csv", "w") as file:
    file.write("Id,Prediction\n")
    for row, label in enumerate(net.predict(X_test)):
        file.write(f"{row},{label}\n")
