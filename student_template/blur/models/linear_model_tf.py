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
        raise NotImplementedError("write this part")

    def forward(self, x: tf.Tensor) -> tf.Tensor:
        """Return the scores (None, 1) of the examples `x` (None, ndims)."""
        raise NotImplementedError("write this part")

    def predict(self, f: tf.Tensor) -> tf.Tensor:
        """Return the labels, (None,) or (None, 1): +1 for `f` above zero, −1 below, and never 0."""
        raise NotImplementedError("write this part")

    def update_op(self, loss: tf.Tensor, learning_rate: tf.Tensor) -> tf.Operation:
        """Return an operation that, each time it is run, makes one step of plain gradient descent on `w`."""
        raise NotImplementedError("write this part")

    @abstractmethod
    def loss(self, f: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        """Return the MEAN loss, a scalar, with no penalty on `w`.

        Mind the shapes: `f` is (None, 1), `y` is (None,), and each score goes with its own label only.
        """
