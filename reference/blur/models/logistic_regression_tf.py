"""The log loss as a TensorFlow-style graph."""

import tfstyle as tf
from models.linear_model_tf import LinearModelTf


class LogisticRegressionTf(LinearModelTf):
    """Reads a score as the log-odds that the label is +1."""

    def loss(self, f: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        """Return the mean of ln(1 + exp(−y·f)), for labels of ±1.

        `f` is (None, 1) and `y` is (None,).
        """
        # BEGIN SOLUTION
        # The same loss for labels of 0 and 1, computed without overflow.
        is_clear = (tf.expand_dims(y, 1) + 1) / 2
        return tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels=is_clear, logits=f))
        # END SOLUTION
