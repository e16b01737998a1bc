"""Part 2: the LeNet of Caffe's MNIST example, and its solver, as TensorFlow-style graphs."""

import tfstyle as tf

# BEGIN SOLUTION NO PROMPT
# isort: split
import math
from collections.abc import Callable

# END SOLUTION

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
    # BEGIN SOLUTION
    return convnet(images)
    # END SOLUTION


def learning_rate(step: int) -> float:
    """Return 0.01 · (1 + 0.0001 · step)^−0.75, the weights' rate at a step counted from 0."""
    # BEGIN SOLUTION
    return 0.01 * (1 + 0.0001 * step) ** -0.75
    # END SOLUTION


def solver_step(loss: tf.Tensor, rate: tf.Tensor) -> tf.Operation:
    """Return an operation that makes one of Caffe's updates to every trainable variable.

    Each variable w has a velocity v, which starts at zero:

        v ← MOMENTUM · v + rate · (∂loss/∂w + WEIGHT_DECAY · w)
        w ← w − v

    Biases, the variables with one dimension, use twice the `rate`.
    """
    # BEGIN SOLUTION
    variables = tf.trainable_variables()
    gradients = tf.gradients(loss, variables)
    velocities = [tf.Variable(tf.zeros(w.shape), trainable=False) for w in variables]
    updates = []
    # No variable may change until every gradient has been computed from the old values.
    with tf.control_dependencies(gradients):
        for w, gradient, velocity in zip(variables, gradients, velocities, strict=True):
            own_rate = 2 * rate if len(w.shape) == 1 else rate
            step = MOMENTUM * velocity + own_rate * (gradient + WEIGHT_DECAY * w)
            updates.append(tf.assign_sub(w, tf.assign(velocity, step)))
    return tf.group(*updates)
    # END SOLUTION


# BEGIN SOLUTION NO PROMPT
def convnet(
    images: tf.Tensor,
    kernel: int = 5,
    pool_size: int = 2,
    pool: Callable[..., tf.Tensor] = tf.nn.max_pool,
    conv_activation: Callable[[tf.Tensor], tf.Tensor] = tf.identity,
    dense_activation: Callable[[tf.Tensor], tf.Tensor] = tf.nn.relu,
) -> tf.Tensor:
    """LeNet by default; the arguments are what the experiments vary."""
    x = images / 256
    window = [1, pool_size, pool_size, 1]
    for filters in (20, 50):
        w, b = layer_variables([kernel, kernel, int(x.shape[-1]), filters])
        x = tf.nn.bias_add(tf.nn.conv2d(x, w, [1, 1, 1, 1], "VALID"), b)
        x = conv_activation(pool(x, window, window, "VALID"))
    x = tf.reshape(x, [-1, math.prod(int(size) for size in x.shape[1:])])
    return dense(dense_activation(dense(x, 500)), 10)


def dense(x: tf.Tensor, outputs: int) -> tf.Tensor:
    w, b = layer_variables([int(x.shape[-1]), outputs])
    return tf.matmul(x, w) + b


def layer_variables(shape: list[int]) -> tuple[tf.Variable, tf.Variable]:
    """Xavier weights, whose last axis counts the layer's outputs, and zero biases."""
    limit = math.sqrt(3 / math.prod(shape[:-1]))
    return tf.Variable(tf.random_uniform(shape, -limit, limit)), tf.Variable(tf.zeros(shape[-1:]))


# END SOLUTION
