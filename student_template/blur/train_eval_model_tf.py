"""Train and evaluate the TensorFlow-style models. Feed the graph that the model has; add nothing to it."""

import numpy as np
from models.linear_model_tf import LinearModelTf
from utils.io_tools import Data



def train_model(
    data: Data,
    model: LinearModelTf,
    learning_rate: float = 0.001,
    batch_size: int = 16,
    num_steps: int = 1000,
    shuffle: bool = True,
) -> LinearModelTf:
    """Train `model` and return it, by the same rules as `train_eval_model.train_model`."""
    raise NotImplementedError("write this part")


def update_step(
    image_batch: np.ndarray, label_batch: np.ndarray, model: LinearModelTf, learning_rate: float
) -> None:
    """Run `model.update_op_tensor` once on this batch, in `model.session`."""
    raise NotImplementedError("write this part")


def eval_model(data: Data, model: LinearModelTf) -> tuple[float, float]:
    """Return (loss, accuracy) over all of `data`, without changing `w`. Accuracy is a fraction, 0 to 1."""
    raise NotImplementedError("write this part")
