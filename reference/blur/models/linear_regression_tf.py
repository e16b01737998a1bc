"""The square loss as a TensorFlow-style graph."""

import tfstyle as tf
from models.linear_model_tf import LinearModelTf


class LinearRegressionTf(LinearModelTf):
    """Fits the scores to the labels themselves."""

    def loss(self, f: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        """Return the mean of ½ · (f − y)². Without the ½ is also right.

        `f` is (None, 1) and `y` is (None,).
        """
        # BEGIN SOLUTION
        return 0.5 * tf.reduce_mean(tf.square(f - tf.expand_dims(y, 1)))
        # END SOLUTION
