"""Part 2: the LeNet of Caffe's MNIST example, and its solver, as TensorFlow-style graphs."""

import tfstyle as tf


MOMENTUM = 0.9
WEIGHT_DECAY = 0.0005


def lenet(images: tf.Tensor) -> tf.Tensor:
    """Create LeNet's variables and return its scores, (None, 10), with no softmax.

    `images` is float32, (None, 28, 28, 1), with pixels of 0 to 255. In order:

    1. Divide by 256.
    2. Convolution with 20 filters of 5×5, then 2×2 max-pooling with stride 2.
    3. Convolution with 50 filters of 5×5, then the same pooling.
    4. A dense layer of 500, then ReLU.
    5. A dense layer of 10.

    The convolutions have stride 1, no padding (VALID), and NO activation. All four layers have biases, which
    start at zero. Weights start uniform within ±√(3 / fan_in), Caffe's "xavier", where fan_in is the number
    of inputs to one neuron. That makes 431,080 parameters. Try variations in functions of your own.
    """
    raise NotImplementedError("write this part")


def learning_rate(step: int) -> float:
    """Return 0.01 · (1 + 0.0001 · step)^−0.75, the weights' rate at a step counted from 0."""
    raise NotImplementedError("write this part")


def solver_step(loss: tf.Tensor, rate: tf.Tensor) -> tf.Operation:
    """Return an operation that makes one of Caffe's updates to every trainable variable.

    Each variable w has a velocity v, which starts at zero:

        v ← MOMENTUM · v + rate · (∂loss/∂w + WEIGHT_DECAY · w)
        w ← w − v

    Biases, the variables with one dimension, use twice the `rate`.
    """
    raise NotImplementedError("write this part")


