"""Winograd's method down the image only, for large images. Read winograd.py and unrolling.py first.

A strip of four rows of output costs 6 matrix products instead of 12 for a filter of height 3, and 8 instead
of 20 for height 5. Across the image, patches are unrolled.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tfstyle.fast import winograd
from tfstyle.fast.layout import as_images
from tfstyle.fast.parallel import blocks, share
from tfstyle.ops.windows import Margins, Sliding

ROWS = 4  # of output, from each strip
LEAST_CHANNELS = 16
PATCH_NUMBERS = 2**19  # unrolled at a time


def pays(sliding: Sliding, x: np.ndarray, w: np.ndarray) -> bool:
    return min(w.shape[2:]) >= LEAST_CHANNELS and len(w) in (3, 5) and x.shape[1] >= ROWS


def convolve(sliding: Sliding, x: np.ndarray, w: np.ndarray) -> np.ndarray:
    return _convolve(x, w, sliding.margins(x.shape, w.shape))[0]


def gradients(sliding: Sliding, g: np.ndarray, x: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return dx and dw. dx is a convolution of g with the flipped filters, and its patches also give dw."""
    (top, bottom), (left, right) = sliding.margins(x.shape, w.shape)
    rows, columns = w.shape[0] - 1, w.shape[1] - 1
    opposite = (rows - top, rows - bottom), (columns - left, columns - right)
    dx, d_flipped = _convolve(g, _flipped(w), opposite, weights=x)
    return dx, _flipped(d_flipped)


def _flipped(w: np.ndarray) -> np.ndarray:
    """Return the filters turned by 180°, with inputs and outputs exchanged."""
    return w[::-1, ::-1].swapaxes(2, 3)


def _convolve(
    images: np.ndarray, w: np.ndarray, margins: Margins, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The convolution at stride 1; and the gradient of sum(out * weights) for w, or zeros without weights."""
    A, G, B = winograd.matrices(ROWS, len(w), w.dtype)
    (top, bottom), (left, right) = margins
    count, height, width, channels = images.shape
    out_height, out_width = top + height + bottom - len(w) + 1, left + width + right - w.shape[1] + 1
    points, strips, filters = len(B), -(-out_height // ROWS), w.shape[3]
    at_points = (G @ w.reshape(len(w), -1)).reshape(points, -1, filters)
    out = as_images(np.empty((out_height, out_width, count, filters), w.dtype))

    def by_strip(array: np.ndarray) -> np.ndarray:
        """From (points, ...) to a matrix for each strip of each image, with a row for each point."""
        return array.reshape(points, -1, out_width * filters).swapaxes(0, 1)

    def work(part: slice) -> np.ndarray:
        per_image = strips * out_width * at_points[..., 0].size
        at_once = max(1, min(part.stop - part.start, PATCH_NUMBERS // per_image))
        canvas = np.zeros((at_once, strips * ROWS + len(w) - 1, left + width + right, channels), w.dtype)
        rows = canvas.reshape(*canvas.shape[:2], -1)
        image_strips = sliding_window_view(rows, points, axis=1)[:, ::ROWS].swapaxes(2, 3)
        mixed = np.empty((points, at_once, strips, *canvas.shape[2:]), w.dtype)
        mixed_strips = np.moveaxis(mixed.reshape(points, at_once, strips, -1), 0, 2)
        windows = sliding_window_view(mixed, w.shape[1], axis=3).swapaxes(4, 5)
        unrolled = np.empty(windows.shape, w.dtype)
        source, target = _in_runs(windows), _in_runs(unrolled)
        whole_strips = np.zeros((at_once, strips * ROWS, out_width, filters), w.dtype)
        d_at_points = np.zeros_like(at_points)

        for block in blocks(part, at_once):
            n = block.stop - block.start
            canvas[:n, top : top + height, left : left + width] = images[block]
            np.matmul(B, image_strips[:n], out=mixed_strips[:n])
            target[:, :n] = source[:, :n]
            patches = unrolled[:, :n].reshape(points, -1, at_points.shape[1])
            products = patches @ at_points
            result = whole_strips[:n]  # the last strip may overhang the output
            np.matmul(A, by_strip(products), out=result.reshape(n * strips, ROWS, -1))
            out[block] = result[:, :out_height]
            if weights is not None:
                result[:, :out_height], result[:, out_height:] = weights[block], 0
                np.matmul(A.T, result.reshape(n * strips, ROWS, -1), out=by_strip(products))
                d_at_points += patches.swapaxes(1, 2) @ products
        return d_at_points

    d_at_points = np.sum(share(work, count, out.size * w[..., 0].size // 32), axis=0)
    return out, (G.T @ d_at_points.reshape(points, -1)).reshape(w.shape)


def _in_runs(patches: np.ndarray) -> np.ndarray:
    """Return a view in which each row of a window is one opaque element, which NumPy copies twice as fast."""
    runs = patches.reshape(*patches.shape[:-2], -1)
    return runs.view(np.dtype((np.void, runs.shape[-1] * runs.itemsize)))
