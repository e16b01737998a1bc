"""Pooling. The loops run over the few pixels of the window; NumPy does all the places at once."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tfstyle.core import shapes
from tfstyle.core.coverage import also, require_default
from tfstyle.core.docstrings import document
from tfstyle.core.tensor import Tensor, floating, operation
from tfstyle.fast import pooling as fast
from tfstyle.fast import when_large
from tfstyle.ops.windows import Sliding, Windows, height_and_width


@when_large(fast.largest)
def _largest(windows: Windows, x: np.ndarray) -> np.ndarray:
    return functools.reduce(np.maximum, windows.views(x, -np.inf))


@when_large(fast.to_largest)
def _to_largest(windows: Windows, g: np.ndarray, out: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The whole gradient goes to the first pixel that holds the maximum."""
    pieces = []
    for view in windows.views(x, -np.inf):
        pieces.append(g * (view == out))
        g = g - pieces[-1]
    return windows.spread(pieces, x)


def _mean(windows: Windows, x: np.ndarray) -> np.ndarray:
    return functools.reduce(np.add, windows.views(x, 0)) / windows.counts


def _to_all(windows: Windows, g: np.ndarray, out: np.ndarray, x: np.ndarray) -> np.ndarray:
    return windows.spread([g / windows.counts] * (windows.size[0] * windows.size[1]), x)


def _pooling(
    op_type: str, pool: Callable[..., np.ndarray], rule: Callable[..., np.ndarray]
) -> Callable[..., Tensor]:
    @also(input="value")
    def build(
        value: Any, ksize: Any, strides: Any, padding: Any, data_format: str = "NHWC", name: str | None = None
    ) -> Tensor:
        require_default(op_type, "data_format", data_format, "NHWC")
        x, size = floating(op_type, value), height_and_width(op_type, "ksize", ksize)
        sliding = Sliding(op_type, height_and_width(op_type, "strides", strides), padding)

        def forward(x: np.ndarray) -> np.ndarray:
            return pool(Windows(size, sliding, x.shape), x)

        def backward(g: np.ndarray, out: np.ndarray, x: np.ndarray) -> np.ndarray:
            return rule(Windows(size, sliding, x.shape), g, out, x)

        image = shapes.with_rank(op_type, 4, x.dims)
        dims = (image[0], *sliding.places(image, size), image[3])
        attributes = {"ksize": [1, *size, 1], **sliding.attributes()}
        return operation(op_type, [x], forward, [backward], dims=dims, name=name, **attributes)

    return build


max_pool = _pooling("MaxPool", _largest, _to_largest)
avg_pool = _pooling("AvgPool", _mean, _to_all)

document(
    globals(),
    max_pool="""Return the largest value of each window of the images (N, H, W, C), in each channel.

    `ksize` is the window, [1, height, width, 1], and `strides` is how far it moves, [1, down, across, 1].
    `padding` is "VALID" or "SAME", as for `conv2d`.

    >>> tf.nn.max_pool(tf.ones([8, 12, 12, 3]), [1, 3, 3, 1], [1, 3, 3, 1], "VALID").shape.as_list()
    [8, 4, 4, 3]
    """,
    avg_pool="Return the mean of each window, not counting padding. The arguments are those of `max_pool`.",
)


def max_pool2d(
    input: Any, ksize: Any, strides: Any, padding: Any, data_format: str = "NHWC", name: str | None = None
) -> Tensor:
    """Do the same as `max_pool`. This is its newer name."""
    return max_pool(input, ksize, strides, padding, data_format, name)
