"""Winograd's method down the image only, for large images. Read winograd.py first.

For each column of the filter, a strip of four rows of output costs 6 matrix products instead of 12 if the
filter's height is 3, and 8 instead of 20 if it is 5.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tfstyle.fast import winograd
from tfstyle.fast.layout import as_images, by_pixel
from tfstyle.fast.parallel import blocks, share
from tfstyle.fast.winograd import times
from tfstyle.ops.windows import Margins, Sliding

ROWS = 4  # of output, from each strip
LEAST_CHANNELS = 16
PRODUCT_NUMBERS = 2**18  # made at a time, to stay in cache


def pays(sliding: Sliding, x: np.ndarray, w: np.ndarray) -> bool:
    return min(w.shape[2:]) >= LEAST_CHANNELS and len(w) in (3, 5) and x.shape[1] >= ROWS


def convolve(sliding: Sliding, x: np.ndarray, w: np.ndarray) -> np.ndarray:
    return _convolve(x, w, sliding.margins(x.shape, w.shape))[0]


def gradients(sliding: Sliding, g: np.ndarray, x: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return dx and dw. dx is a convolution of g with the flipped filters, and its patches also give dw."""
    (top, bottom), (left, right) = sliding.margins(x.shape, w.shape)
    rows, columns = w.shape[0] - 1, w.shape[1] - 1
    opposite = (rows - top, rows - bottom), (columns - left, columns - right)
    dx, d_flipped = _convolve(g, _flipped(w), opposite, d_out=x)
    return dx, _flipped(d_flipped)


def _flipped(w: np.ndarray) -> np.ndarray:
    """Return the filters turned by 180°, with inputs and outputs exchanged."""
    return w[::-1, ::-1].swapaxes(2, 3)


def _convolve(
    x: np.ndarray, w: np.ndarray, margins: Margins, d_out: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the convolution and dw, given the gradient of the output. Without that, dw is zeros."""
    A, G, B = winograd.matrices(ROWS, len(w), w.dtype)
    (top, bottom), (left, right) = margins
    pixels = by_pixel(x)
    d_out = None if d_out is None else by_pixel(d_out)
    height, width, count, channels = pixels.shape
    points, extent, filters = len(B), w.shape[1], w.shape[3]
    out_height, out_width = top + height + bottom - len(w) + 1, left + width + right - extent + 1
    out = np.empty((out_height, out_width, count, filters), w.dtype)
    w_values = times(G, w)
    summing_A = np.repeat(A, extent, axis=1)  # it also adds up the products of the filter's columns
    columns_at_once = PRODUCT_NUMBERS // (points * extent * count * filters)

    def convolve_strips(strips: slice) -> np.ndarray:
        x_values = np.zeros((points, left + width + right, count, channels), w.dtype)
        windows = np.moveaxis(sliding_window_view(x_values, extent, axis=1), 4, 1)
        dw_values = np.zeros_like(w_values)
        for first in range(strips.start * ROWS, strips.stop * ROWS, ROWS):
            # The first strip and the last reach into the margins, whose zeros need no columns of B.
            start = first - top
            strip, skipped = pixels[max(0, start) : start + points], max(0, -start)
            times(B[:, skipped : skipped + len(strip)], strip, out=x_values[:, left : left + width])
            for columns in blocks(slice(0, out_width), columns_at_once):
                tile = slice(first, first + ROWS), columns
                rows = len(out[tile])
                patches = windows[:, :, columns].reshape(points, extent, -1, channels)
                times(summing_A[:rows], (patches @ w_values).reshape(points * extent, -1), out=out[tile])
                if d_out is not None:
                    d_products = times(A[:rows].T, d_out[tile]).reshape(points, 1, -1, filters)
                    dw_values += patches.swapaxes(2, 3) @ d_products
        return dw_values

    dw_values = share(convolve_strips, math.ceil(out_height / ROWS), out.size * w[..., 0].size // 32)
    return as_images(out), times(G.T, np.sum(dw_values, axis=0))
