"""Turn images into feature vectors.

The functions that return a dict may return a new one or change the one they were given, so callers use
the returned value. Labels and the order of the examples never change. 'image' may hold floats, or pixels
as `read_dataset` returns them.
"""

import numpy as np

from utils.io_tools import Data

# BEGIN SOLUTION NO PROMPT
# isort: split
from skimage.filters import laplace

# END SOLUTION


def compute_image_mean(data: Data) -> np.ndarray:
    """Return the mean image: each pixel's mean over the examples, in the shape of one example."""
    # BEGIN SOLUTION
    return data["image"].mean(axis=0)
    # END SOLUTION


def remove_data_mean(data: Data) -> Data:
    """Return the data with its own mean image subtracted from every example."""
    # BEGIN SOLUTION
    return {**data, "image": data["image"] - compute_image_mean(data)}
    # END SOLUTION


def preprocess_data(data: Data, process_method: str = "default") -> Data:
    """Return the data with 'image' turned from (N, 28, 28) pixels of 0 to 255 into (N, ndims) features.

    `process_method` is one of:

    - 'raw': divide by 255, remove the mean image, and flatten each image row by row.
    - 'default': divide by 255, apply `skimage.filters.laplace` to each image by itself, remove the mean
      of the filtered images, and flatten.
    - 'custom': features of your own design, of any length, computed from the images alone. They must
      differ from both of the above.
    """
    # BEGIN SOLUTION
    images = data["image"] / 255
    if process_method == "default":
        images = laplacian(images)
    elif process_method == "custom":
        images = edge_strength(images)
    elif process_method != "raw":
        raise ValueError(f"process_method must be 'raw', 'default' or 'custom', not {process_method!r}")
    centred = remove_data_mean({**data, "image": images})
    return {**centred, "image": centred["image"].reshape(len(images), -1)}
    # END SOLUTION


# BEGIN SOLUTION NO PROMPT
def laplacian(images: np.ndarray) -> np.ndarray:
    """Filter one image at a time: given the stack, `laplace` would also mix neighbouring examples."""
    return np.array([laplace(image) for image in images])


def edge_strength(images: np.ndarray) -> np.ndarray:
    """How sharply the brightness bends at each pixel, whichever way.

    A sharp stroke gives a large Laplacian of both signs, in places that differ from digit to digit, and
    these cancel in a weighted sum. Without the sign they add up, and blur shows as a small total.
    """
    return np.abs(laplacian(images))


# END SOLUTION
