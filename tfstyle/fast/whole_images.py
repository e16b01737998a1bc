"""Winograd's method along both axes at once, for small images. Read winograd.py first.

With filters of 5 × 5, an output of 8 × 8 costs 14 · 14 matrix products instead of 40 · 40.
"""

import numpy as np

from tfstyle.fast import winograd
from tfstyle.fast.kernels import product
from tfstyle.fast.layout import as_images, by_pixel
from tfstyle.fast.parallel import share
from tfstyle.fast.winograd import times
from tfstyle.ops.windows import Sliding

SIDES = range(4, 21)  # of the padded image. On a larger one, A and B cost more than they save
LEAST_IMAGES = 8  # to share the cost of G
LEAST_CHANNELS = 6


def pays(sliding: Sliding, x: np.ndarray, w: np.ndarray) -> bool:
    places = sliding.places(x.shape, w.shape)
    return (
        len(x) >= LEAST_IMAGES
        and min(w.shape[2:]) >= LEAST_CHANNELS
        and min(*places, *w.shape[:2]) >= 3
        and all(count + extent - 1 in SIDES for count, extent in zip(places, w.shape[:2], strict=True))
    )


def convolve(sliding: Sliding, x: np.ndarray, w: np.ndarray) -> np.ndarray:
    down, across = _matrices(sliding, x, w)
    pixels = by_pixel(x)
    out_rows = np.empty((len(down.B), len(across.A), len(x), w.shape[3]), x.dtype)

    def multiply(points: slice) -> None:
        # One point down the image at a time, so that all the points across it stay in cache.
        x_rows, w_rows = times(down.B[points], pixels), times(down.G[points], w)
        for x_row, w_row, out_row in zip(x_rows, w_rows, out_rows[points], strict=True):
            x_values, w_values = times(across.B, x_row), times(across.G, w_row)
            times(across.A, x_values @ w_values, out=out_row)

    share(multiply, len(out_rows), out_rows.size * w.shape[2] // 8)
    return as_images(_times_in_threads(down.A, out_rows))


def gradients(sliding: Sliding, g: np.ndarray, x: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return dx and dw. Each step of `convolve` is a matrix product, whose transpose takes g back."""
    down, across = _matrices(sliding, x, w)
    pixels, g_pixels = by_pixel(x), by_pixel(g)
    dx_rows, dw_rows = (np.empty((len(down.B), *each.shape[1:]), x.dtype) for each in (pixels, w))

    def differentiate(points: slice) -> None:
        x_rows, w_rows = times(down.B[points], pixels), times(down.G[points], w)
        rows = times(down.A.T[points], g_pixels), x_rows, w_rows, dx_rows[points], dw_rows[points]
        for g_row, x_row, w_row, dx_row, dw_row in zip(*rows, strict=True):
            g_values = times(across.A.T, g_row)
            times(across.B.T, g_values @ times(across.G, w_row).swapaxes(1, 2), out=dx_row)
            times(across.G.T, times(across.B, x_row).swapaxes(1, 2) @ g_values, out=dw_row)

    share(differentiate, len(dx_rows), dx_rows.size * w.shape[3] // 8)
    return as_images(_times_in_threads(down.B.T, dx_rows)), times(down.G.T, dw_rows)


def _matrices(sliding: Sliding, x: np.ndarray, w: np.ndarray) -> list[winograd.Matrices]:
    """Return the matrices down the image, and those across it."""
    places, margins = sliding.places(x.shape, w.shape), sliding.margins(x.shape, w.shape)
    found = []
    for count, extent, (before, after) in zip(places, w.shape[:2], margins, strict=True):
        # The two axes' rounding errors multiply. A complex pair keeps them as small as those of one axis.
        A, G, B = winograd.matrices(count, extent, x.dtype, least_complex_pairs=1)
        found.append(winograd.Matrices(A, G, B[:, before : B.shape[1] - after]))  # the margins are zeros
    return found


def _times_in_threads(matrix: np.ndarray, array: np.ndarray) -> np.ndarray:
    return product(matrix, array.reshape(len(array), -1)).reshape(-1, *array.shape[1:])
