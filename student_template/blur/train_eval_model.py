"""Train and evaluate the NumPy models. `data` has been through `preprocess_data`."""

import numpy as np
from models.linear_model import LinearModel
from utils.io_tools import Data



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
    raise NotImplementedError("write this part")


def update_step(
    image_batch: np.ndarray, label_batch: np.ndarray, model: LinearModel, learning_rate: float
) -> None:
    """Change `model.w` by one step of plain gradient descent on this batch: one forward, one backward."""
    raise NotImplementedError("write this part")


def eval_model(data: Data, model: LinearModel) -> tuple[float, float]:
    """Return (loss, accuracy) over all of `data`, without changing `w`. Accuracy is a fraction, 0 to 1."""
    raise NotImplementedError("write this part")


