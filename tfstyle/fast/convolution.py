"""Chooses the fastest of three routes to the same convolution."""

from types import ModuleType
from typing import Any

import numpy as np

from tfstyle.fast import by_strips, unrolling, whole_images
from tfstyle.fast.parallel import blocks, in_batches
from tfstyle.ops.windows import Sliding

IMAGES_AT_ONCE = 256  # so that a route's working memory does not grow with the batch
LEAST_PRODUCTS = 2**23  # of the plain way, for Winograd's method to be worth setting up


def convolve(sliding: Sliding, x: np.ndarray, w: np.ndarray) -> np.ndarray:
    if len(x) > IMAGES_AT_ONCE:
        return in_batches(lambda few: convolve(sliding, few, w), x, IMAGES_AT_ONCE)
    return (_winograd_route(sliding, x, w) or unrolling).convolve(sliding, x, w)


def gradients(sliding: Sliding, wanted: list[bool], g: np.ndarray, x: np.ndarray, w: np.ndarray) -> Any:
    if len(x) > IMAGES_AT_ONCE:
        batches = blocks(slice(0, len(x)), IMAGES_AT_ONCE)
        dx, dw = zip(*(gradients(sliding, wanted, g[few], x[few], w) for few in batches), strict=True)
        return np.concatenate(dx) if wanted[0] else None, np.sum(dw, axis=0)
    if route := _winograd_route(sliding, x, w):
        return route.gradients(sliding, g, x, w)
    return unrolling.gradients(sliding, g, x, w, for_images=wanted[0])


def _winograd_route(sliding: Sliding, x: np.ndarray, w: np.ndarray) -> ModuleType | None:
    is_large = x[..., 0].size * w.size >= LEAST_PRODUCTS
    if not is_large or sliding.strides != (1, 1) or x.dtype == np.float16:
        return None
    return next((route for route in (whole_images, by_strips) if route.pays(sliding, x, w)), None)
