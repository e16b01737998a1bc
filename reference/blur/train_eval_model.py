"""Train and evaluate the NumPy models. `data` has been through `preprocess_data`."""

import numpy as np
from models.linear_model import LinearModel
from utils.io_tools import Data

# BEGIN SOLUTION NO PROMPT
# isort: split
from collections.abc import Iterator
from itertools import islice

# END SOLUTION


def train_model(
    data: Data,
    model: LinearModel,
    learning_rate: float = 0.001,
    batch_size: int = 16,
    num_steps: int = 1000,
    shuffle: bool = True,
) -> LinearModel:
    """Train `model` by mini-batch gradient descent, from the weights it has now, and return it.

    - A step is ONE update on one batch, not an epoch. Make exactly `num_steps`, even if that ends mid-epoch.
    - An epoch uses every example once. If `batch_size` does not divide N, its last batch is shorter.
    - With `shuffle`, every epoch has a new random order, and each image stays with its label.
      Without it, every epoch follows the order of `data`.
    """
    # BEGIN SOLUTION
    for images, labels in islice(batches(data, batch_size, shuffle), num_steps):
        update_step(images, labels, model, learning_rate)
    return model
    # END SOLUTION


def update_step(
    image_batch: np.ndarray, label_batch: np.ndarray, model: LinearModel, learning_rate: float
) -> None:
    """Change `model.w` by one step of plain gradient descent on this batch: one forward, one backward."""
    # BEGIN SOLUTION
    scores = model.forward(image_batch)
    model.w = model.w - learning_rate * model.backward(scores, label_batch)
    # END SOLUTION


def eval_model(data: Data, model: LinearModel) -> tuple[float, float]:
    """Return (loss, accuracy) over all of `data`, without changing `w`. Accuracy is a fraction, 0 to 1."""
    # BEGIN SOLUTION
    scores = model.forward(data["image"])
    return model.loss(scores, data["label"]), float(np.mean(model.predict(scores) == data["label"]))
    # END SOLUTION


# BEGIN SOLUTION NO PROMPT
def batches(data: Data, batch_size: int, shuffle: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield (images, labels), epoch after epoch, without end."""
    count = len(data["label"])
    if count == 0:
        raise ValueError("there are no examples to train on")
    while True:
        # Ordering row numbers, not the arrays, keeps each image with its label.
        order = np.random.permutation(count) if shuffle else np.arange(count)
        for start in range(0, count, batch_size):
            rows = order[start : start + batch_size]
            yield data["image"][rows], data["label"][rows]


# END SOLUTION
