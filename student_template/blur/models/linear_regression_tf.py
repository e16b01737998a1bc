"""The square loss as a TensorFlow-style graph."""

import tfstyle as tf
from models.linear_model_tf import LinearModelTf


class LinearRegressionTf(LinearModelTf):
    """Fits the scores to the labels themselves."""

    def loss(self, f: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        """Return the mean of ½ · (f − y)². Without the ½ is also right.

        `f` is (None, 1) and `y` is (None,).
        """
        raise NotImplementedError("write this part")
