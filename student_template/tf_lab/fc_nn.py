"""Part 2: a fully connected network with one hidden layer."""

from collections.abc import Sequence

import numpy as np
import util

import tfstyle as tf


def two_layer_fc(x: tf.Tensor, params: Sequence[tf.Variable]) -> tf.Tensor:
    """Scores (N, 10) for images x (N, 32, 32, 3).

    `params` is [w1 (3072, H), w2 (H, 10)]. It must work for any N and H.
    The layers: flatten, multiply by w1, ReLU, multiply by w2.
    No biases, and no ReLU or softmax on the scores.
    """
    raise NotImplementedError("write this part")


def two_layer_fc_init() -> list[tf.Variable]:
    """The variables [w1, w2] for CIFAR-10, with 4,000 hidden units; both start from `util.kaiming_normal`."""
    raise NotImplementedError("write this part")


def flatten_test() -> None:
    # First build a graph. This computes nothing: x and flat stand for values to come.
    tf.reset_default_graph()
    x = tf.placeholder(tf.float32, [None, 3, 4])
    flat = util.flatten(x)

    # Then run it, as often as you like, feeding an array for each placeholder.
    with tf.Session() as sess:
        print("Expect the rows 0..11 and 12..23:")
        print(sess.run(flat, feed_dict={x: np.arange(24).reshape(2, 3, 4)}))


def two_layer_fc_test() -> None:
    tf.reset_default_graph()
    x = tf.placeholder(tf.float32, [None, 32, 32, 3])
    scores = two_layer_fc(x, [tf.Variable(tf.zeros(shape)) for shape in [(3072, 42), (42, 10)]])
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())  # variables have no values until this runs
        print("Expect (64, 10):", sess.run(scores, feed_dict={x: np.zeros((64, 32, 32, 3))}).shape)


if __name__ == "__main__":
    flatten_test()
    two_layer_fc_test()
