"""Train and evaluate the TensorFlow-style models. Feed the graph that the model has; add nothing to it."""

import numpy as np
from models.linear_model_tf import LinearModelTf
from utils.io_tools import Data

# BEGIN SOLUTION NO PROMPT
# isort: split
from itertools import islice

from train_eval_model import batches

# END SOLUTION


def train_model(
    data: Data,
    model: LinearModelTf,
    learning_rate: float = 0.001,
    batch_size: int = 16,
    num_steps: int = 1000,
    shuffle: bool = True,
) -> LinearModelTf:
    """Train `model` and return it, by the same rules as `train_eval_model.train_model`."""
    # BEGIN SOLUTION
    for images, labels in islice(batches(data, batch_size, shuffle), num_steps):
        update_step(images, labels, model, learning_rate)
    return model
    # END SOLUTION


def update_step(
    image_batch: np.ndarray, label_batch: np.ndarray, model: LinearModelTf, learning_rate: float
) -> None:
    """Run `model.update_op_tensor` once on this batch, in `model.session`."""
    # BEGIN SOLUTION
    feed = {
        model.x_placeholder: image_batch,
        model.y_placeholder: label_batch,
        model.learning_rate_placeholder: learning_rate,
    }
    model.session.run(model.update_op_tensor, feed)
    # END SOLUTION


def eval_model(data: Data, model: LinearModelTf) -> tuple[float, float]:
    """Return (loss, accuracy) over all of `data`, without changing `w`. Accuracy is a fraction, 0 to 1."""
    # BEGIN SOLUTION
    feed = {model.x_placeholder: data["image"], model.y_placeholder: data["label"]}
    loss, predictions = model.session.run([model.loss_tensor, model.predict_tensor], feed)
    return float(loss), float(np.mean(predictions.ravel() == data["label"]))
    # END SOLUTION
