"""What the three TensorFlow-style classifiers share. The graph works out the gradients for you."""

from abc import ABC, abstractmethod

import tfstyle as tf


class LinearModelTf(ABC):
    """A linear classifier for the labels +1 and −1. Subclasses choose the loss.

    The constructor calls each method once, to build the graph. After that, all work is `session.run`.

    Attributes:
        w: A float32 variable, (ndims + 1, 1). The LAST row is the bias.
        x_placeholder, y_placeholder: Features (None, ndims) and labels (None,).
        learning_rate_placeholder: A scalar.
        outputs, loss_tensor, predict_tensor, update_op_tensor: What the four methods built.
        session: Holds the value of `w`.
    """

    def __init__(self, ndims: int, w_init: str = "zeros") -> None:
        self.ndims = ndims
        self.w_init = w_init
        self.w = tf.Variable(self.initial_weights())

        self.x_placeholder = tf.placeholder(tf.float32, [None, ndims])
        self.y_placeholder = tf.placeholder(tf.float32, [None])
        self.learning_rate_placeholder = tf.placeholder(tf.float32, [])

        self.outputs = self.forward(self.x_placeholder)
        self.loss_tensor = self.loss(self.outputs, self.y_placeholder)
        self.predict_tensor = self.predict(self.outputs)
        self.update_op_tensor = self.update_op(self.loss_tensor, self.learning_rate_placeholder)

        self.session = tf.Session()
        self.session.run(tf.global_variables_initializer())

    def initial_weights(self) -> tf.Tensor:
        """Return the first value of `w`, (ndims + 1, 1), as `self.w_init` asks.

        That is 'zeros', 'ones', 'uniform' in [0, 1), or 'gaussian' with mean 0 and deviation 0.1.
        """
        # BEGIN SOLUTION
        shape = [self.ndims + 1, 1]
        if self.w_init == "zeros":
            return tf.zeros(shape)
        if self.w_init == "ones":
            return tf.ones(shape)
        if self.w_init == "uniform":
            return tf.random_uniform(shape)
        if self.w_init == "gaussian":
            return tf.random_normal(shape, stddev=0.1)
        raise ValueError(f"w_init must be 'zeros', 'ones', 'uniform' or 'gaussian', not {self.w_init!r}")
        # END SOLUTION

    def forward(self, x: tf.Tensor) -> tf.Tensor:
        """Return the scores (None, 1) of the examples `x` (None, ndims)."""
        # BEGIN SOLUTION
        with_ones = tf.pad(x, [[0, 0], [0, 1]], constant_values=1)
        return tf.matmul(with_ones, self.w)
        # END SOLUTION

    def predict(self, f: tf.Tensor) -> tf.Tensor:
        """Return the labels, (None,) or (None, 1): +1 for `f` above zero, −1 below, and never 0."""
        # BEGIN SOLUTION
        is_clear = tf.greater_equal(tf.reshape(f, [-1]), 0.0)
        return 2 * tf.cast(is_clear, tf.float32) - 1
        # END SOLUTION

    def update_op(self, loss: tf.Tensor, learning_rate: tf.Tensor) -> tf.Operation:
        """Return an operation that, each time it is run, makes one step of plain gradient descent on `w`."""
        # BEGIN SOLUTION
        return tf.train.GradientDescentOptimizer(learning_rate).minimize(loss, var_list=[self.w])
        # END SOLUTION

    @abstractmethod
    def loss(self, f: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        """Return the MEAN loss, a scalar, with no penalty on `w`.

        Mind the shapes: `f` is (None, 1), `y` is (None,), and each score goes with its own label only.
        """
