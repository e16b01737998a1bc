"""Max pooling in threads, on a few rows of windows at a time."""

from collections.abc import Callable

import numpy as np

from tfstyle.fast import parallel
from tfstyle.fast.layout import arranged_by_pixel
from tfstyle.ops.windows import Windows, inside, offsets, padded

Block = tuple[slice, slice]  # of images, and of their rows


def largest(windows: Windows, x: np.ndarray) -> np.ndarray:
    first, *others = windows.views(arranged_by_pixel(x), -np.inf)
    out = np.empty_like(first)

    def pool(block: Block) -> None:
        out[block] = first[block]
        for view in others:
            np.maximum(out[block], view[block], out=out[block])

    _for_blocks(pool, out, x.size)
    return out


def to_largest(windows: Windows, g: np.ndarray, out: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Return dx: the whole gradient goes to the first pixel that holds the maximum."""
    g, out, x = map(arranged_by_pixel, (g, out, x))
    are_tiles = windows.size == windows.strides
    writes_all = are_tiles and np.array_equal(np.multiply(out.shape[1:3], windows.size), x.shape[1:3])
    canvas = np.empty_like(x) if writes_all else padded(np.zeros_like(x), windows.margins)
    views, d_views = windows.views(x, -np.inf), offsets(canvas, windows.size, windows.strides)

    def spread(block: Block) -> None:
        is_found = np.zeros_like(out[block], bool)
        for view, d_view in zip(views, d_views, strict=True):
            is_largest = view[block] == out[block]
            is_first = is_largest & ~is_found
            is_found |= is_largest
            if are_tiles:
                np.multiply(g[block], is_first, out=d_view[block])
            else:  # they may overlap
                d_view[block] += g[block] * is_first

    _for_blocks(spread, out, x.size)
    return inside(canvas, windows.margins)


def _for_blocks(task: Callable[[Block], None], out: np.ndarray, work: int) -> None:
    """Call `task` on every block of `out`. Threads split the images, since rows of windows may overlap."""

    def by_rows(images: slice) -> None:
        at_once = parallel.CACHE_SIZED // max(1, out[images, 0].size)
        for rows in parallel.blocks(slice(0, out.shape[1]), at_once):
            task((images, rows))

    parallel.share(by_rows, len(out), work)
