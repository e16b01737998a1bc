"""The hinge loss as a TensorFlow-style graph."""

import tfstyle as tf
from models.linear_model_tf import LinearModelTf


class SupportVectorMachineTf(LinearModelTf):
    """Asks every example for a margin y·f of at least 1."""

    def loss(self, f: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        """Return the mean of max(0, 1 − y·f).

        `f` is (None, 1) and `y` is (None,).
        """
        raise NotImplementedError("write this part")
