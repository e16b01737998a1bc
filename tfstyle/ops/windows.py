"""The geometry of a window that slides over NHWC images, for convolution and pooling."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from tfstyle.core import shapes
from tfstyle.core.shapes import Sizes
from tfstyle.errors import Unsupported

Pair = tuple[int, int]
Margins = tuple[Pair, Pair]  # (top, bottom), (left, right)


def height_and_width(op_type: str, option: str, value: Any) -> Pair:
    """Return a height and a width, given as n, [n], [h, w] or [1, h, w, 1]."""
    sizes = np.ravel(value).tolist()
    if len(sizes) not in (1, 2, 4) or not all(isinstance(n, int) and n > 0 for n in sizes):
        raise ValueError(f"{op_type}: {option} must be 1, 2 or 4 positive integers, not {value}")
    if len(sizes) == 4 and (sizes[0], sizes[3]) != (1, 1):
        if op_type == "Conv2D":  # TensorFlow refuses this too
            raise ValueError(f"Conv2D: {option} must be [1, height, width, 1], not {value}")
        raise Unsupported(f"{op_type} with {option}={value}, across images or channels,")
    return (sizes[1], sizes[2]) if len(sizes) == 4 else (sizes[0], sizes[-1])


@dataclass(frozen=True)
class Sliding:
    """How a window moves. VALID keeps it inside the image; SAME pads until there is a place every stride."""

    op_type: str
    strides: Pair
    padding: str

    def __post_init__(self) -> None:
        if isinstance(self.padding, list | tuple):
            raise Unsupported(f"{self.op_type} with a list for its padding")
        if self.padding not in ("SAME", "VALID"):
            raise ValueError(f"{self.op_type}: padding must be 'SAME' or 'VALID', not {self.padding!r}")

    def places(self, image: Sizes, window: Sizes) -> tuple[Any, ...]:
        """The height and width of the output."""
        counts = []
        for size, extent, stride in zip(image[1:3], window[:2], self.strides, strict=True):
            extent = 1 if self.padding == "SAME" else extent
            if size is not None and extent is not None and size < extent:
                raise shapes.mismatch(self.op_type, "the window must fit inside the image", image, window)
            counts.append(None if size is None or extent is None else (size - extent) // stride + 1)
        return tuple(counts)

    def margins(self, image: tuple[int, ...], window: tuple[int, ...]) -> Margins:
        """The padding on each side. An odd row or column goes at the end."""
        rows, columns = (
            max(0, (count - 1) * stride + extent - size)
            for count, stride, extent, size in zip(
                self.places(image, window), self.strides, window, image[1:], strict=False
            )
        )
        return (rows // 2, rows - rows // 2), (columns // 2, columns - columns // 2)

    def attributes(self) -> dict[str, Any]:
        """As TensorFlow's `op.get_attr` gives them."""
        return {"strides": [1, *self.strides, 1], "padding": self.padding.encode()}


def padded(images: np.ndarray, margins: Margins, value: float = 0) -> np.ndarray:
    """`np.pad`, without its overhead."""
    (top, bottom), (left, right) = margins
    if not (top or bottom or left or right):
        return images
    n, height, width, channels = images.shape
    canvas = np.full_like(images, value, shape=(n, top + height + bottom, left + width + right, channels))
    inside(canvas, margins)[...] = images
    return canvas


def inside(canvas: np.ndarray, margins: Margins) -> np.ndarray:
    """Return a view of the padded images without their margins."""
    (top, bottom), (left, right) = margins
    return canvas[:, top : -bottom or None, left : -right or None]


def offsets(canvas: np.ndarray, window: tuple[int, ...], strides: Pair) -> list[np.ndarray]:
    """For each pixel of the window, a view of what lies under it at every place."""
    rows, columns = canvas.shape[1] - window[0] + 1, canvas.shape[2] - window[1] + 1
    return [
        canvas[:, i : i + rows : strides[0], j : j + columns : strides[1]] for i, j in np.ndindex(window[:2])
    ]


class Windows:
    """The windows of one pooling operation over images of one size."""

    def __init__(self, size: Pair, sliding: Sliding, image: tuple[int, ...]) -> None:
        self.size, self.strides, self.image = size, sliding.strides, image
        self.margins: Margins = sliding.margins(image, size)

    def views(self, x: np.ndarray, outside: float) -> list[np.ndarray]:
        """Return the `offsets` of x, padded with the value `outside`."""
        return offsets(padded(x, self.margins, outside), self.size, self.strides)

    def spread(self, pieces: list[np.ndarray], x: np.ndarray) -> np.ndarray:
        """Add each piece to the pixels of x that it came from. This is the reverse of `views`."""
        canvas = padded(np.zeros_like(x), self.margins)
        for target, piece in zip(offsets(canvas, self.size, self.strides), pieces, strict=True):
            target += piece
        return inside(canvas, self.margins)

    @functools.cached_property
    def counts(self) -> np.ndarray:
        """How many real pixels each window holds: padding does not count towards a mean."""
        return np.sum(self.views(np.ones((1, *self.image[1:]), np.float32), 0), axis=0)
