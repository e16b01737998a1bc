"""Right work in plain TensorFlow 1, written without the template: only the lab's contract is kept."""

UTIL = """\
import numpy as np
import tensorflow as tf


def flatten(x):
    N = tf.shape(x)[0]
    return tf.reshape(x, (N, -1))


def kaiming_normal(shape):
    return tf.random_normal(shape) * np.sqrt(2.0 / np.prod(shape[:-1]))
"""

FC_NN = """\
import tensorflow as tf
import util


def two_layer_fc(x, params):
    w1, w2 = params
    x = util.flatten(x)
    z = tf.matmul(x, w1)
    h = tf.nn.relu(z)
    scores = tf.matmul(h, w2)
    return scores


def two_layer_fc_init():
    w1 = tf.Variable(util.kaiming_normal((3072, 4000)))
    w2 = tf.Variable(util.kaiming_normal((4000, 10)))
    return [w1, w2]
"""

CNN = """\
import tensorflow as tf
from util import flatten, kaiming_normal


def three_layer_convnet(x, params):
    w1, b1, w2, b2, w3, b3 = params
    z1 = tf.nn.conv2d(x, w1, strides=[1, 1, 1, 1], padding="SAME") + b1
    h1 = tf.nn.relu(z1)
    z2 = tf.nn.conv2d(h1, w2, strides=[1, 1, 1, 1], padding="SAME") + b2
    h2 = tf.nn.relu(z2)
    scores = tf.matmul(flatten(h2), w3) + b3
    return scores


def three_layer_convnet_init():
    w1 = tf.Variable(kaiming_normal((5, 5, 3, 32)))
    b1 = tf.Variable(tf.zeros(32))
    w2 = tf.Variable(kaiming_normal((3, 3, 32, 16)))
    b2 = tf.Variable(tf.zeros(16))
    w3 = tf.Variable(kaiming_normal((32 * 32 * 16, 10)))
    b3 = tf.Variable(tf.zeros(10))
    return [w1, b1, w2, b2, w3, b3]
"""

RUN_NN_TF = """\
import os
import pickle
import sys

import cnn
import fc_nn
import numpy as np
import tensorflow as tf


class Dataset:
    def __init__(self, X, y, batch_size, shuffle=False):
        self.X, self.y, self.size, self.mix = X, y, batch_size, shuffle

    def __iter__(self):
        order = np.arange(len(self.y))
        if self.mix:
            np.random.shuffle(order)
        groups = np.split(order, range(self.size, len(order), self.size))
        return iter((self.X[rows], self.y[rows]) for rows in groups)


def combine_batches(path):
    images, labels = [], []
    for name in ["data_batch_%d" % i for i in range(1, 6)] + ["test_batch"]:
        with open(os.path.join(path, "cifar-10-batches-py", name), "rb") as file:
            batch = pickle.load(file, encoding="bytes")
        images.append(batch[b"data"].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1))
        labels.append(np.array(batch[b"labels"]))
    return np.concatenate(images[:5]), np.concatenate(labels[:5]), images[5], labels[5]


def load_cifar10(path, num_training=49000, num_validation=1000, num_test=10000):
    X, y, X_test, y_test = combine_batches(path)
    X_train, y_train = X[:num_training], y[:num_training]
    X_val, y_val = X[num_training:][:num_validation], y[num_training:][:num_validation]
    X_test, y_test = X_test[:num_test], y_test[:num_test]
    mean = X_train.mean(axis=(0, 1, 2), keepdims=True)
    std = X_train.std(axis=(0, 1, 2), keepdims=True)
    X_train = (X_train - mean) / std
    X_val = (X_val - mean) / std
    X_test = (X_test - mean) / std
    return X_train, y_train, X_val, y_val, X_test, y_test


def training_step(scores, y, params, learning_rate):
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=y, logits=scores))
    updates = [tf.assign_sub(w, learning_rate * g) for w, g in zip(params, tf.gradients(loss, params))]
    with tf.control_dependencies(updates):
        return tf.identity(loss)


def check_accuracy(sess, dset, x, scores, is_training=None):
    right = np.concatenate([sess.run(scores, {x: X}).argmax(1) == y for X, y in dset])
    print("Validation:", right.mean())


def train(train_dset, val_dset, model_fn, init_fn, learning_rate):
    tf.reset_default_graph()
    with tf.device("/cpu:0"):
        x = tf.placeholder(tf.float32, [None, 32, 32, 3])
        y = tf.placeholder(tf.int32, [None])
        params = init_fn()
        scores = model_fn(x, params)
        loss = training_step(scores, y, params, learning_rate)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for t, (images, labels) in enumerate(train_dset):
            sess.run(loss, feed_dict={x: images, y: labels})
            if t % 100 == 0:
                check_accuracy(sess, val_dset, x, scores)


def main():
    X_train, y_train, X_val, y_val, X_test, y_test = load_cifar10(sys.argv[1])
    train_dset = Dataset(X_train, y_train, 64, shuffle=True)
    val_dset = Dataset(X_val, y_val, 64)
    train(train_dset, val_dset, fc_nn.two_layer_fc, fc_nn.two_layer_fc_init, 3e-3)
    train(train_dset, val_dset, cnn.three_layer_convnet, cnn.three_layer_convnet_init, 3e-3)


if __name__ == "__main__":
    main()
"""

TEXTBOOK = {"util.py": UTIL, "fc_nn.py": FC_NN, "cnn.py": CNN, "run_nn_tf.py": RUN_NN_TF}
