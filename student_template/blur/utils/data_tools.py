"""Turn images into feature vectors.

The functions that return a dict may return a new one or change the one they were given, so callers use
the returned value. Labels and the order of the examples never change. 'image' may hold floats, or pixels
as `read_dataset` returns them.
"""

import numpy as np

from utils.io_tools import Data



def compute_image_mean(data: Data) -> np.ndarray:
    """Return the mean image: each pixel's mean over the examples, in the shape of one example."""
    raise NotImplementedError("write this part")


def remove_data_mean(data: Data) -> Data:
    """Return the data with its own mean image subtracted from every example."""
    raise NotImplementedError("write this part")


def preprocess_data(data: Data, process_method: str = "default") -> Data:
    """Return the data with 'image' turned from (N, 28, 28) pixels of 0 to 255 into (N, ndims) features.

    `process_method` is one of:

    - 'raw': divide by 255, remove the mean image, and flatten each image row by row.
    - 'default': divide by 255, apply `skimage.filters.laplace` to each image by itself, remove the mean
      of the filtered images, and flatten.
    - 'custom': features of your own design, of any length, computed from the images alone. They must
      differ from both of the above.
    """
    raise NotImplementedError("write this part")


