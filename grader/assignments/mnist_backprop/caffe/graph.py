"""Builds one phase of a net as a tfstyle graph. Its weights are fed, so that both phases can share them."""

import math
from dataclasses import dataclass

import numpy as np

import tfstyle as tf
from grader.assignments.mnist_backprop.caffe.blocks import Block
from grader.assignments.mnist_backprop.caffe.nets import params_of, settings_of
from grader.assignments.mnist_backprop.caffe.prototxt import Invalid, Lacking

SIDE, CLASSES = 28, 10


@dataclass(frozen=True)
class Blob:
    """A layer's weights or its biases. The last axis counts the layer's outputs."""

    tensor: tf.Tensor
    shape: tuple[int, ...]
    filler: Block
    param: Block


class Graph:
    def __init__(self, layers: list[Block], is_training: bool) -> None:
        self.blobs: dict[tuple[str, int], Blob] = {}  # by the layer's name, and 0 for weights or 1 for biases
        self._is_training = is_training
        x = self.images = tf.placeholder(tf.float32, [None, SIDE, SIDE, 1])
        for layer in layers:
            x = self._output(layer, x)
        if math.prod(_sizes(x)[:-1]) > 1 or _sizes(x)[-1] < CLASSES:
            raise Invalid(layers[-1].field, f"Expected {CLASSES} scores for a digit, found {_sizes(x)}.")
        self.scores = _flattened(x)

    def _output(self, layer: Block, x: tf.Tensor) -> tf.Tensor:
        match layer["type"]:
            case "Data":
                if len(means := settings_of(layer)["mean_value"]) > 1:
                    raise Invalid(layer.field, "A grey image has only one `mean_value`.")
                return (x - sum(means)) * settings_of(layer)["scale"]
            case "Convolution" | "InnerProduct":
                return self._weighted(layer, x)
            case "Pooling":
                return _pooled(settings_of(layer), x)
            case "Flatten":
                return _flattened(x)
            case "Dropout":
                if not 0 <= (ratio := settings_of(layer)["dropout_ratio"]) < 1:
                    raise Invalid(layer.field, "`dropout_ratio` must be at least 0, and below 1.")
                return tf.nn.dropout(x, rate=ratio) if self._is_training else x
            case "ReLU":
                slope = settings_of(layer)["negative_slope"]
                return tf.nn.leaky_relu(x, slope) if slope else tf.nn.relu(x)
            case "ELU":
                return tf.where(x > 0, x, settings_of(layer)["alpha"] * tf.nn.elu(x))
            case "Sigmoid":
                return tf.sigmoid(x)
            case "TanH":
                return tf.tanh(x)
            case "Softmax":
                return tf.nn.softmax(x)
        raise Lacking(layer.field, f"The grader cannot use the top of a {layer['type']} layer as an input.")

    def _weighted(self, layer: Block, x: tf.Tensor) -> tf.Tensor:
        settings = settings_of(layer)
        outputs = settings.count("num_output")
        if layer["type"] == "Convolution":
            kernel, stride, pad = _window(settings, x)
            if any(kernel > np.add(_sizes(x)[:2], 2 * pad)):
                raise Invalid(settings.field, f"The kernel is larger than its input, {_sizes(x)[:2]}.")
            filters = self._blob(layer, 0, (*kernel.tolist(), _sizes(x)[-1], outputs))
            x = tf.nn.conv2d(_padded(x, pad, pad, 0), filters, stride.tolist(), "VALID")
        else:
            x = _flattened(x) @ self._blob(layer, 0, (math.prod(_sizes(x)), outputs))
        return tf.nn.bias_add(x, self._blob(layer, 1, (outputs,))) if settings["bias_term"] else x

    def _blob(self, layer: Block, index: int, shape: tuple[int, ...]) -> tf.Tensor:
        tensor = tf.placeholder(tf.float32, shape)
        filler = settings_of(layer)["bias_filler" if index else "weight_filler"]
        self.blobs[layer["name"], index] = Blob(tensor, shape, filler, params_of(layer)[index])
        return tensor


def _pooled(settings: Block, x: tf.Tensor) -> tf.Tensor:
    """Pool as Caffe does: it rounds the number of windows up, so the last may hang over the edge."""
    kernel, stride, pad = _window(settings, x, settings["global_pooling"])
    size = np.array(_sizes(x)[:2])
    counts = np.ceil((size + 2 * pad - kernel) / stride).astype(int) + 1
    if pad.any():
        counts -= (counts - 1) * stride >= size + pad  # no window starts in the padding at the end
    if any(counts < 1) or any(pad >= kernel):
        raise Invalid(
            settings.field,
            f"The kernel must be larger than the pad, and must fit its input, {_sizes(x)[:2]}.",
        )
    overhang = np.maximum(0, (counts - 1) * stride + kernel - size - pad)
    window = kernel.tolist(), stride.tolist(), "VALID"
    if settings["pool"] == "MAX":
        return tf.nn.max_pool(_padded(x, pad, overhang, float(np.finfo(np.float32).min)), *window)
    # A mean counts the padding, but not what hangs over beyond it.
    rows, columns = (
        np.clip(size[axis] + 2 * pad[axis] - stride[axis] * np.arange(counts[axis]), 1, kernel[axis])
        for axis in (0, 1)
    )
    correction = (kernel.prod() / np.outer(rows, columns)).astype(np.float32)
    return tf.nn.avg_pool(_padded(x, pad, overhang, 0), *window) * correction[..., None]


def _window(
    settings: Block, x: tf.Tensor, is_global: bool = False
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the kernel, the stride and the padding, each as a height and a width."""
    if len(_sizes(x)) != 3:
        raise Invalid(settings.field, "This layer needs images, but its bottom is a vector.")
    kernel, stride, pad = (np.array(settings.pair(name)) for name in ("kernel_size", "stride", "pad"))
    if is_global:
        kernel = np.array(_sizes(x)[:2])
    if min(*kernel, *stride) < 1 or min(pad) < 0:
        raise Invalid(settings.field, "`kernel_size` and `stride` must be 1 or more, and `pad` 0 or more.")
    return kernel, stride, pad


def _padded(x: tf.Tensor, before: np.ndarray, after: np.ndarray, value: float) -> tf.Tensor:
    widths = np.transpose([[0, *before, 0], [0, *after, 0]])
    return tf.pad(x, widths.tolist(), constant_values=value) if widths.any() else x


def _flattened(x: tf.Tensor) -> tf.Tensor:
    """Flatten in Caffe's order, which is channel by channel."""
    if len(_sizes(x)) == 1:
        return x
    return tf.reshape(tf.transpose(x, [0, 3, 1, 2]), [-1, math.prod(_sizes(x))])


def _sizes(x: tf.Tensor) -> tuple[int, ...]:
    """Return one example's height, width and channels, or its length."""
    return tuple(int(size) for size in x.shape[1:])
