"""Batch normalisation and its relatives."""

from typing import Any

import numpy as np

from tfstyle.core import shapes
from tfstyle.core.coverage import UNSUPPORTED, also, require_default
from tfstyle.core.graph import Joint
from tfstyle.core.tensor import Tensor, fixed, floating, operation, same_type
from tfstyle.fast.kernels import elementwise, total
from tfstyle.ops.arithmetic import add, cast, maximum, multiply, rsqrt, square, squared_difference
from tfstyle.ops.arrays import identity, size, squeeze, stop_gradient
from tfstyle.ops.reductions import reduce_mean, reduce_sum


@also(keepdims="keep_dims")
def moments(
    x: Any, axes: Any, shift: Any = None, name: str | None = None, keep_dims: bool | None = None
) -> tuple[Tensor, Tensor]:
    """The mean and the (biased) variance over `axes`."""
    x, axes = floating("moments", x), fixed("moments", "axes", axes)
    mean = reduce_mean(x, axes, keepdims=True)
    # Deviations from the mean sum to zero, so no gradient is lost by holding the mean still.
    variance = reduce_mean(squared_difference(x, stop_gradient(mean)), axes, keep_dims)
    return mean if keep_dims else squeeze(mean, axes), variance


def batch_normalization(
    x: Any, mean: Any, variance: Any, offset: Any, scale: Any, variance_epsilon: Any, name: str | None = None
) -> Tensor:
    """scale · (x − mean) / √(variance + ε) + offset. Scale and offset may be None."""
    x, mean, variance = same_type("batch_normalization", x, mean, variance)
    factor = rsqrt(variance + variance_epsilon)
    factor = factor if scale is None else factor * scale
    return add(x * factor, -mean * factor if offset is None else offset - mean * factor, name)


@also(exponential_avg_factor=UNSUPPORTED)
def fused_batch_norm(
    x: Any,
    scale: Any,
    offset: Any,
    mean: Any = None,
    variance: Any = None,
    epsilon: float = 0.001,
    data_format: str = "NHWC",
    is_training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Normalise each channel of images, faster than `moments` and `batch_normalization` together.

    Returns the result, the mean and the variance. In training those are the batch's, and the variance
    that is returned (not the one that is used) is unbiased.
    """
    op_type = "FusedBatchNormV3"
    require_default("fused_batch_norm", "data_format", data_format, "NHWC")
    x, scale, offset = same_type(op_type, floating(op_type, x), scale, offset)
    channels = shapes.with_rank(op_type, 4, x.dims, scale.dims)[3:]
    for vector in (scale, offset):
        if not shapes.compatible(channels, vector.dims):
            raise shapes.mismatch(
                op_type, "scale and offset need a number for each channel", x.dims, vector.dims
            )
    if not is_training:
        if mean is None or variance is None:
            raise ValueError("fused_batch_norm needs a mean and a variance unless it is training")
        return (
            batch_normalization(x, mean, variance, offset, scale, epsilon, name),
            identity(mean),
            identity(variance),
        )

    # These three have no rules of their own: `backward` accounts for all that depends on x.
    mean = operation("Mean", [x], _channel_mean, dims=channels)
    centred = operation("Sub", [x, mean], lambda x, mean: elementwise(np.subtract, x, mean), dims=x.dims)
    variance = operation(
        "Variance", [centred], lambda c: _channel_mean(elementwise(np.multiply, c, c)), dims=channels
    )

    def forward(
        x: np.ndarray, scale: np.ndarray, offset: np.ndarray, centred: np.ndarray, variance: np.ndarray
    ) -> np.ndarray:
        scaled = elementwise(np.multiply, centred, scale / np.sqrt(variance + epsilon))
        return elementwise(np.add, scaled, offset, overwrite=True)

    def backward(wanted: list[bool], g: np.ndarray, out: np.ndarray, *inputs: np.ndarray) -> tuple[Any, ...]:
        _, scale, _, centred, variance = inputs
        inverse, count = 1 / np.sqrt(variance + epsilon), g.size // len(scale)
        mean_g, covariance = _channel_mean(g), _channel_mean(elementwise(np.multiply, g, centred))
        # Normalising undoes any shift or stretch of x, so those components of g are removed.
        dx = elementwise(np.multiply, centred, -covariance * inverse**2)
        for function, operand in (np.add, g), (np.subtract, mean_g), (np.multiply, scale * inverse):
            dx = elementwise(function, dx, operand, overwrite=True)
        return dx, count * covariance * inverse, count * mean_g, None, None

    inputs = [x, scale, offset, centred, variance]
    y = operation(op_type, inputs, forward, Joint(backward), dims=x.dims, name=name)
    count = cast(size(x) // size(mean), x.dtype)
    return y, mean, variance * count / maximum(count - 1, 1)


def _channel_mean(x: np.ndarray) -> np.ndarray:
    return total(x, (0, 1, 2)) * (x.shape[3] / x.size)


@also(dim="axis")
def l2_normalize(x: Any, axis: Any = None, epsilon: float = 1e-12, name: str | None = None) -> Tensor:
    """Divide x by its length along `axis`, so that the squares there sum to 1."""
    return multiply(x, rsqrt(maximum(reduce_sum(square(x), axis, keepdims=True), epsilon)), name)
