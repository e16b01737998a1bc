"""Part 3: a network with two convolutional layers and one fully connected layer."""

from collections.abc import Sequence

import numpy as np
import util

import tfstyle as tf


def three_layer_convnet(x: tf.Tensor, params: Sequence[tf.Variable]) -> tf.Tensor:
    """Scores (N, 10) for images x (N, 32, 32, 3). It must work for any N and any numbers of filters.

    `params` is [conv_w1, conv_b1, conv_w2, conv_b2, fc_w, fc_b]. Filters have the shape
    (height, width, input channels, number of filters), and each filter has one bias.

    The layers: convolution plus bias, ReLU, convolution plus bias, ReLU, flatten, multiply by fc_w and add
    fc_b. Convolutions have stride 1 and SAME padding. No pooling, and no ReLU or softmax on the scores.
    """
    raise NotImplementedError("write this part")


def three_layer_convnet_init() -> list[tf.Variable]:
    """The variables [conv_w1, conv_b1, conv_w2, conv_b2, fc_w, fc_b] for CIFAR-10.

    The first layer has 32 filters of 5×5, the second 16 filters of 3×3, and the last gives 10 scores.
    Weights start from `util.kaiming_normal`; biases are vectors of zeros.
    """
    raise NotImplementedError("write this part")


def three_layer_convnet_test() -> None:
    tf.reset_default_graph()
    x = tf.placeholder(tf.float32, [None, 32, 32, 3])
    shapes = [(5, 5, 3, 6), (6,), (3, 3, 6, 9), (9,), (32 * 32 * 9, 10), (10,)]
    scores = three_layer_convnet(x, [tf.Variable(tf.zeros(shape)) for shape in shapes])
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        print("Expect (64, 10):", sess.run(scores, feed_dict={x: np.zeros((64, 32, 32, 3))}).shape)


if __name__ == "__main__":
    three_layer_convnet_test()
