"""How large batches of images lie in memory: pixel by pixel, as (H, W, N, C).

NumPy is fast only along long unbroken runs. In a slice of (N, H, W, C), a run may be just the channels of one
pixel. With the batch inside, it has that pixel of all the images. Operations still see (N, H, W, C), as a
transposed view, and each of them accepts either layout.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np


def by_pixel(images: np.ndarray) -> np.ndarray:
    """Return images as a contiguous (H, W, N, C). They are copied only if they do not lie so already."""
    return np.ascontiguousarray(images.transpose(1, 2, 0, 3))


def as_images(pixels: np.ndarray) -> np.ndarray:
    """Return a view of (H, W, N, C) as (N, H, W, C)."""
    return pixels.transpose(2, 0, 1, 3)


def arranged_by_pixel(images: np.ndarray) -> np.ndarray:
    """Return the same (N, H, W, C), lying pixel by pixel."""
    return as_images(by_pixel(images))


def lies_by_pixel(x: np.ndarray) -> bool:
    return x.ndim == 4 and not x.flags.c_contiguous and x.transpose(1, 2, 0, 3).flags.c_contiguous


def in_either_layout(kernel: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    """Let a kernel that works entry by entry on contiguous arrays also take images that lie by pixel."""

    @functools.wraps(kernel)
    def adapted(*arguments: Any, **hints: Any) -> np.ndarray:
        arrays = [each for each in arguments if isinstance(each, np.ndarray) and each.ndim > 1]
        if not (any(map(lies_by_pixel, arrays)) and all(array.ndim == 4 for array in arrays)):
            return kernel(*arguments, **hints)
        transposed = [by_pixel(each) if getattr(each, "ndim", 0) == 4 else each for each in arguments]
        return as_images(kernel(*transposed, **hints))

    return adapted
