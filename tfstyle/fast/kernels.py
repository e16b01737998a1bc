"""Everyday NumPy calls, arranged to be fast on large arrays."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tfstyle.fast.layout import by_pixel, in_either_layout, lies_by_pixel
from tfstyle.fast.parallel import WORTH_A_THREAD, for_blocks, share


def _streamed(x: np.ndarray) -> int:
    """Return the work of one plain pass over x, for `share`. Vector instructions make it light."""
    return x.size // 4


@in_either_layout
def elementwise(
    function: Callable[..., Any], x: np.ndarray, y: np.ndarray, overwrite: bool = False
) -> np.ndarray:
    """`function(x, y)` for a ufunc whose result has its operands' type. If allowed, it may overwrite x."""
    if x.size < WORTH_A_THREAD or not x.flags.c_contiguous or x.shape[x.ndim - y.ndim :] != y.shape:
        return function(x, y)
    out = x if overwrite else np.empty_like(x)
    if y.ndim == x.ndim:
        share(lambda part: function(x[part], y[part], out=out[part]), len(x), _streamed(x))
        return out
    # NumPy loops over the last axis at full speed only if it is long, so repeat y along a longer one.
    repeats = math.gcd(x.size // y.size, 2 ** max(0, 15 - y.size.bit_length()))
    row = np.tile(y.ravel(), repeats)
    x_rows, out_rows = x.reshape(-1, repeats * y.size), out.reshape(-1, repeats * y.size)
    share(lambda part: function(x_rows[part], row, out=out_rows[part]), len(x_rows), _streamed(x))
    return out


def total(x: np.ndarray, axis: tuple[int, ...] | None, keepdims: bool = False) -> np.ndarray:
    """`np.sum`. Over leading axes it is a product with ones, which is faster and rounds less."""
    is_large_float = x.size >= WORTH_A_THREAD and x.dtype in (np.float32, np.float64)
    if not (is_large_float and axis and axis == tuple(range(len(axis))) and len(axis) < x.ndim):
        return np.sum(x, axis, keepdims=keepdims)
    kept = x.shape[len(axis) :]
    if lies_by_pixel(x) and len(axis) == 3:
        x = by_pixel(x)  # the order of the terms does not matter
    rows = x.reshape(-1, math.prod(kept))
    sums = share(lambda part: np.ones(part.stop - part.start, x.dtype) @ rows[part], len(rows), _streamed(x))
    summed = np.sum(sums, axis=0).reshape(kept)
    return np.expand_dims(summed, axis) if keepdims else summed


def unbroadcast(grad: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Sum a gradient back into the shape of an operand that broadcasting repeated."""
    if grad.shape == shape:
        return grad
    padded = (1,) * (grad.ndim - len(shape)) + shape
    return total(grad, tuple(axis for axis, size in enumerate(padded) if size == 1)).reshape(shape)


def product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`a @ b`. Threads split the larger operand, so that it is read only once."""
    if a.ndim != 2 or b.ndim != 2 or a.shape[1] != b.shape[0]:
        return a @ b
    out = np.empty((a.shape[0], b.shape[1]), a.dtype)
    work = out.size * a.shape[1] // 32
    if a.size >= b.size:
        share(lambda part: np.matmul(a[part], b, out=out[part]), a.shape[0], work)
    else:
        share(lambda part: np.matmul(a, b[:, part], out=out[:, part]), b.shape[1], work)
    return out


def rectify(x: np.ndarray, overwrite: bool = False) -> np.ndarray:
    return elementwise(np.maximum, x, np.zeros((), x.dtype), overwrite)


@in_either_layout
def where_positive(g: np.ndarray, out: np.ndarray, x: np.ndarray) -> np.ndarray:
    """g * (out > 0), a block at a time."""
    grad = np.empty(out.shape, g.dtype)
    flat, g, out = grad.reshape(-1), g.reshape(-1), out.reshape(-1)
    for_blocks(lambda part: np.multiply(g[part], out[part] > 0, out=flat[part]), flat.shape)
    return grad


def leak(values: np.ndarray, x: np.ndarray, alpha: float) -> np.ndarray:
    """Return `np.where(x > 0, values, alpha * values)`, several times as fast."""
    return values * ((x > 0) + (x <= 0) * x.dtype.type(alpha))
