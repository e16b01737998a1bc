"""The log loss as a TensorFlow-style graph."""

import tfstyle as tf
from models.linear_model_tf import LinearModelTf


class LogisticRegressionTf(LinearModelTf):
    """Reads a score as the log-odds that the label is +1."""

    def loss(self, f: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        """Return the mean of ln(1 + exp(−y·f)), for labels of ±1.

        `f` is (None, 1) and `y` is (None,).
        """
        raise NotImplementedError("write this part")
