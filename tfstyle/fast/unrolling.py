"""Convolution as a matrix product: each image patch is unrolled into a vector, and multiplies the filters.

The unrolled patches are many times the size of the images. Making them for a few rows of the output at a time
keeps them in the processor's cache.
"""

import functools
import math
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tfstyle.fast.layout import as_images, by_pixel
from tfstyle.fast.parallel import blocks, share
from tfstyle.ops.windows import Sliding, inside, padded

PATCH_NUMBERS = 2**17  # unrolled at a time


def convolve(sliding: Sliding, x: np.ndarray, w: np.ndarray) -> np.ndarray:
    windows = _windows(_planes(sliding, x, w), sliding, w)
    out = np.empty((*windows.shape[3:], w.shape[3]), x.dtype)

    def multiply(part: slice) -> None:
        for rows, patches in _unrolled(windows, part):
            np.matmul(patches.T, _as_matrix(w), out=_as_matrix(out[rows]))

    share(multiply, len(out), windows.size * w.shape[3] // 16)
    return as_images(out)


def gradients(
    sliding: Sliding, g: np.ndarray, x: np.ndarray, w: np.ndarray, for_images: bool
) -> tuple[np.ndarray | None, np.ndarray]:
    """Return dx and dw. The patches' gradient is added back where the patches came from."""
    planes, g_pixels = _planes(sliding, x, w), by_pixel(g)
    windows = _windows(planes, sliding, w)

    def differentiate(part: slice) -> tuple[np.ndarray, np.ndarray]:
        # Windows overlap, so each thread adds to planes of its own.
        d_planes, dw = np.zeros(planes.shape, x.dtype), np.zeros(_as_matrix(w).shape, x.dtype)
        for rows, patches in _unrolled(windows, part):
            dw += patches @ _as_matrix(g_pixels[rows])
            if for_images:
                d_windows = _windows(d_planes, sliding, w)[:, :, :, rows]
                d_patches = (_as_matrix(w) @ _as_matrix(g_pixels[rows]).T).reshape(d_windows.shape)
                for offset in np.ndindex(w.shape[:2]):
                    d_windows[offset] += d_patches[offset]
        return d_planes, dw

    parts = share(differentiate, len(g_pixels), windows.size * w.shape[3] // 16)
    d_planes, dw = (functools.reduce(np.add, arrays) for arrays in zip(*parts, strict=True))
    dx = inside(d_planes.swapaxes(0, 3), sliding.margins(x.shape, w.shape))
    return dx if for_images else None, dw.reshape(w.shape)


def _as_matrix(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1, array.shape[-1])


def _planes(sliding: Sliding, x: np.ndarray, w: np.ndarray) -> np.ndarray:
    """Return the padded images as (C, H, W, N), from which patches are copied in long runs."""
    return np.ascontiguousarray(padded(x, sliding.margins(x.shape, w.shape)).swapaxes(0, 3))


def _windows(planes: np.ndarray, sliding: Sliding, w: np.ndarray) -> np.ndarray:
    """Return a view of all the patches: (h, w, C) for a patch, and then (H', W', N) for its place."""
    view = sliding_window_view(planes, w.shape[:2], axis=(1, 2), writeable=planes.flags.writeable)
    return view[:, :: sliding.strides[0], :: sliding.strides[1]].transpose(4, 5, 0, 1, 2, 3)


def _unrolled(windows: np.ndarray, part: slice) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield a few rows of `part` at a time, and a matrix of their patches, which the next overwrites."""
    patch_size, patches_in_a_row = math.prod(windows.shape[:3]), math.prod(windows.shape[4:])
    at_once = max(1, PATCH_NUMBERS // max(1, patch_size * patches_in_a_row))
    # Without the spare columns, rows are often a power of two apart, and compete for one place in the cache.
    room = np.empty((patch_size, at_once * patches_in_a_row + 16), windows.dtype)
    for rows in blocks(part, at_once):
        source = windows[:, :, :, rows]
        patches = room[:, : math.prod(source.shape[3:])]
        patches.reshape(source.shape)[...] = source
        yield rows, patches
