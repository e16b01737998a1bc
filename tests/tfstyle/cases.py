"""One table of operations, for central differences and for comparison with TensorFlow.

A case is a function of `tf` and some tensors, and their shapes. No value is near another or near zero.
"""

import numpy as np

LABELS = np.array([2, 0, 3])
SOFT_LABELS = np.array([[0.1, 0.2, 0.3, 0.4], [0, 1, 0, 0], [0.5, 0, 0.5, 0]])
SMOOTH, FLAT = {}, {}  # FLAT: the output is not a float, or its gradient is cut or only float32


def call(path, *args, **kwargs):
    def build(tf, *tensors):
        function = tf
        for name in path.split("."):
            function = getattr(function, name)
        return function(*tensors, *args, **kwargs)

    return build


for name in [
    "negative",
    "abs",
    "square",
    "reciprocal",
    "exp",
    "sin",
    "cos",
    "tanh",
    "sigmoid",
    "sign",
    "identity",
    "transpose",
    "math.exp",
]:
    SMOOTH[name] = call(name), (3, 4)
for name in ["sqrt", "rsqrt", "log", "log1p"]:
    SMOOTH[name] = lambda tf, x, name=name: getattr(tf, name)(tf.abs(x)), (3, 4)
for name in ["relu", "elu", "softplus", "softsign", "softmax", "log_softmax", "l2_loss", "l2_normalize"]:
    SMOOTH[name] = call(f"nn.{name}"), (3, 4)
for name in [
    "floor",
    "ceil",
    "round",
    "stop_gradient",
    "is_nan",
    "is_finite",
    "shape",
    "size",
    "rank",
    "zeros_like",
    "ones_like",
    "argmax",
    "argmin",
    "count_nonzero",
    "to_float",
    "to_int32",
]:
    FLAT[name] = call(name), (3, 4)
for pair in [((3, 4), (3, 4)), ((2, 3, 4), (4,)), ((3, 1), (1, 4)), ((), (3, 4)), ((3, 1), (3,))]:
    for name in ["add", "subtract", "multiply", "divide", "div", "maximum", "minimum", "squared_difference"]:
        SMOOTH[f"{name} {pair}"] = call(name), *pair
for name in ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal", "floordiv"]:
    FLAT[name] = call(name), (3, 1), (4,)
for name in ["sum", "mean", "max", "min", "prod", "logsumexp"]:
    for axis, keep in [(None, False), (None, True), (0, False), (-1, True), ([0, 2], False)]:
        SMOOTH[f"reduce_{name} {axis} {keep}"] = call(f"reduce_{name}", axis, keep), (2, 3, 4)
for padding in ["SAME", "VALID"]:
    for strides in [(1, 1), (2, 2), (3, 3)]:
        for window in [(3, 3, 2, 3), (2, 4, 2, 5), (4, 2, 2, 1), (1, 1, 2, 3)]:
            convolve = call("nn.conv2d", [1, *strides, 1], padding)
            SMOOTH[f"conv2d {padding} {strides} {window}"] = convolve, (3, 7, 6, 2), window
    SMOOTH[f"conv2d {padding} uneven strides"] = (
        call("nn.conv2d", [1, 1, 2, 1], padding),
        (2, 5, 7, 2),
        (3, 3, 2, 3),
    )
    for name in ["max_pool", "avg_pool"]:
        for size, strides in [
            ((2, 2), (2, 2)),
            ((3, 3), (2, 2)),
            ((2, 3), (1, 2)),
            ((2, 2), (3, 3)),
            ((7, 6), (7, 6)),
        ]:
            pool = call(f"nn.{name}", [1, *size, 1], [1, *strides, 1], padding)
            SMOOTH[f"{name} {padding} {size} {strides}"] = pool, (2, 7, 6, 3)


def batch_norm(tf, x, offset, scale):
    return tf.nn.batch_normalization(x, *tf.nn.moments(x, [0, 1, 2]), offset, scale, 1e-3)


def layers(tf, x, filters, b, w):
    hidden = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, filters, 1, "SAME"), b))
    return tf.nn.relu(tf.reshape(hidden, [-1, 64]) @ w / 50 + b) @ w[:4] + b


def branches(taken):
    def build(tf, x, y):
        def inner():
            return tf.cond(tf.reduce_sum(x * x) > 0, lambda: x * y, lambda: y) + x

        return tf.cond(tf.reduce_sum(x * x) * taken > 0, inner, lambda: tf.exp(x))

    return build


SMOOTH |= {
    "operators": (
        lambda tf, x, y: (2 - x) * y / (1 + y**2) - abs(-x) + np.arange(4.0) * x + 2 / y,
        (3, 4),
        (4,),
    ),
    "pow": (lambda tf, x, y: tf.pow(tf.abs(x), y), (3, 4), (4,)),
    "mod": (lambda tf, x, y: x % (y * 0.377), (3, 4), (4,)),
    "relu6": (lambda tf, x: tf.nn.relu6(7 * x), (3, 4)),
    "leaky_relu": (call("nn.leaky_relu", 0.25), (3, 4)),
    "softmax along 0": (call("nn.softmax", axis=0), (3, 4)),
    "scalar_mul": (call("scalar_mul"), (), (3, 4)),
    "clip_by_value": (call("clip_by_value", -0.5, 0.7), (3, 4)),
    "clip_by_global_norm": (lambda tf, x, y: tf.clip_by_global_norm([x, y], 0.5)[0][1], (3, 4), (2,)),
    "norm": (call("norm", axis=1), (3, 4)),
    "1-norm": (call("norm", 1), (3, 4)),
    "add_n": (lambda tf, x, y: tf.add_n([x, y, x]), (3, 4), (3, 4)),
    "old keywords": (call("reduce_sum", reduction_indices=[1], keep_dims=True), (3, 4)),
    "prod with a zero": (lambda tf, x: tf.reduce_prod(x * (1 - np.eye(3, 4)), 1), (3, 4)),
    "matmul": (lambda tf, a, b: a @ b, (3, 4), (4, 5)),
    "matmul transposed": (call("matmul", True, True), (4, 3), (5, 4)),
    "matmul batched": (call("matmul"), (2, 3, 4), (4, 5)),
    "bias_add": (call("nn.bias_add"), (2, 3, 3, 4), (4,)),
    "xw_plus_b": (call("nn.xw_plus_b"), (2, 3), (3, 4), (4,)),
    "reshape": (call("reshape", [-1, 6]), (2, 3, 4)),
    "reshape by shape": (lambda tf, x: tf.reshape(x, (tf.shape(x)[0], -1)), (2, 3, 4)),
    "reshape keeps known sizes": (lambda tf, x: tf.reshape(x, [tf.shape(x)[0], 12]), (2, 3, 4)),
    "expand_dims": (call("expand_dims", -1), (3, 4)),
    "squeeze": (call("squeeze", [1]), (3, 1, 4)),
    "permute": (call("transpose", [1, 2, 0]), (2, 3, 4)),
    "reverse": (call("reverse", [1]), (3, 4)),
    "concat": (lambda tf, x, y: tf.concat([x, y, x], -1), (3, 4), (3, 2)),
    "bias column": (lambda tf, x: tf.concat([x, tf.ones([tf.shape(x)[0], 1], x.dtype)], 1), (3, 4)),
    "stack": (lambda tf, x, y: tf.stack([x, y], 1), (3, 4), (3, 4)),
    "unstack": (lambda tf, x: tf.unstack(x, axis=1)[2], (3, 4)),
    "split": (lambda tf, x: tf.split(x, [1, -1], 1)[1], (3, 4)),
    "split the batch": (lambda tf, x: tf.split(x, 3)[1], (6, 4)),
    "tile": (call("tile", [2, 3]), (3, 4)),
    "pad": (call("pad", [[0, 0], [2, 1], [0, 3]]), (2, 3, 4)),
    "fill": (lambda tf, x: tf.fill([2, 3], x), ()),
    "subscript": (lambda tf, x: x[1:, None, ..., ::-2], (3, 4, 5)),
    "subscript by tensor": (lambda tf, x: x[tf.shape(x)[0] - 1, :2], (3, 4)),
    "slice": (call("slice", [1, 1], [-1, 2]), (3, 4)),
    "slice by tensors": (lambda tf, x: tf.slice(x, tf.constant([1, 1]), tf.constant([-1, 2])), (3, 4)),
    "slice by computed sizes": (lambda tf, x: tf.slice(x, [1, 1], 2 - tf.shape(x) // [1, 4]), (3, 4)),
    "gather": (call("gather", [[2, 0], [2, 1]], axis=1), (3, 4, 2)),
    "where": (lambda tf, x, y: tf.where(x > y, x, y * y), (3, 4), (3, 4)),
    "where by rows": (lambda tf, x, y: tf.where([True, False, True], x, y), (3, 3), (3, 3)),
    "where_v2": (lambda tf, x, y: tf.where_v2(x > 0, x, y), (3, 4), (4,)),
    "sparse cross-entropy": (
        lambda tf, x: tf.nn.sparse_softmax_cross_entropy_with_logits(labels=LABELS, logits=x),
        (3, 4),
    ),
    "cross-entropy": (
        lambda tf, x: tf.nn.softmax_cross_entropy_with_logits(labels=SOFT_LABELS, logits=x),
        (3, 4),
    ),
    "cross-entropy v2": (
        lambda tf, x, y: tf.nn.softmax_cross_entropy_with_logits_v2(tf.nn.softmax(y), x),
        (3, 4),
        (3, 4),
    ),
    "sigmoid cross-entropy": (
        lambda tf, x, z: tf.nn.sigmoid_cross_entropy_with_logits(labels=z, logits=9 * x),
        (3, 4),
        (3, 4),
    ),
    "batch_normalization": (batch_norm, (3, 2, 4, 5), (5,), (5,)),
    "cond taken": (branches(1), (3, 4), (4,)),
    "cond not taken": (branches(-1), (3, 4), (4,)),
    "layers that work in place": (layers, (3, 4, 4, 2), (3, 3, 2, 4), (4,), (64, 4)),
    "layer whose output is used again": (lambda tf, x, w: tf.nn.relu(h := x @ w + 1) * h, (3, 4), (4, 5)),
    "dropout that keeps all": (call("nn.dropout", 1.0), (3, 4)),
}

FLAT |= {
    "ties in max_pool": (
        lambda tf, x: tf.nn.max_pool(tf.nn.relu(x - 1) + x - tf.stop_gradient(x), 2, 2, "SAME"),
        (2, 5, 4, 2),
    ),
    "ties in reduce_max": (lambda tf, x: tf.reduce_max(x - tf.stop_gradient(x), 1), (3, 4)),
    "ties in maximum": (lambda tf, x: tf.maximum(x - tf.stop_gradient(x), 0), (3, 4)),
    "logic": (lambda tf, x: (x > 0) & ~(x >= 1) | (x < -1), (3, 4)),
    "any and all": (lambda tf, x: tf.stack([tf.reduce_any(x > 1, 1), tf.reduce_all(x > -1, 1)]), (3, 4)),
    "argmax along 1": (call("argmax", 1, output_type=np.int32), (3, 4)),
    "positions": (lambda tf, x: tf.where(x > 0), (3, 4)),
    "one_hot": (lambda tf, x: tf.one_hot(tf.argmax(x, 1) - 1, 4), (5, 4)),
    "one_hot with values": (lambda tf, x: tf.one_hot(tf.argmax(x, 1), 4, 3, -1, axis=0), (5, 4)),
    "confusion_matrix": (lambda tf, x: tf.confusion_matrix(LABELS, tf.argmax(x, 1), 5), (3, 4)),
    "in_top_k": (lambda tf, x: tf.nn.in_top_k(tf.to_float(x), LABELS, 2), (3, 4)),
    "range": (lambda tf, x: tf.range(1, tf.size(x), 5), (3, 4)),
    "integer mean": (lambda tf, x: tf.reduce_mean(tf.to_int32(5 * x), 1), (3, 4)),
    "integer division": (lambda tf, x: tf.to_int32(5 * x) / 2, (3, 4)),
    "list of NumPy's floats": (lambda tf, x: tf.constant(list(np.ones(2))), ()),
    "padded constant": (lambda tf, x: tf.constant([1.0, 2], shape=[2, 3]), ()),
    "mean_squared_error": (call("losses.mean_squared_error", [[1.0], [0], [2]]), (3, 4), (3, 4)),
    "hinge_loss": (lambda tf, x: tf.losses.hinge_loss(np.eye(3, 4), x), (3, 4)),
    "mean cross-entropy": (
        lambda tf, x: tf.losses.softmax_cross_entropy(SOFT_LABELS, tf.to_float(x)),
        (3, 4),
    ),
    "mean sparse cross-entropy": (
        lambda tf, x: tf.losses.sparse_softmax_cross_entropy(LABELS, tf.to_float(x)),
        (3, 4),
    ),
    "mean sigmoid cross-entropy": (
        lambda tf, x: tf.losses.sigmoid_cross_entropy(SOFT_LABELS, tf.to_float(x)),
        (3, 4),
    ),
}
for part in range(3):
    FLAT[f"fused_batch_norm {part}"] = (
        lambda tf, *xs, part=part: (tf.stop_gradient if part else tf.identity)(
            tf.nn.fused_batch_norm(*map(tf.to_float, xs))[part]
        ),
        *[(3, 2, 4, 5), (5,), (5,)],
    )
for name, settings in {
    "exponential_decay": (3, 0.5, True),
    "inverse_time_decay": (3, 0.5),
    "cosine_decay": (9, 0.1),
}.items():
    FLAT[name] = (
        lambda tf, x, name=name, settings=settings: getattr(tf.train, name)(0.1, tf.size(x), *settings),
        (7,),
    )
FLAT["piecewise_constant"] = (
    lambda tf, x: tf.train.piecewise_constant(tf.size(x), [3, 7], [1.0, 0.5, 0.1]),
    (7,),
)


def instantiate(tf, build, *shapes):
    """The case's output, and its feed. The first size of every input is left unknown."""
    sizes = [int(np.prod(shape)) for shape in shapes]
    rng = np.random.default_rng(0)
    values = rng.permutation(np.linspace(0.113, 1.87, sum(sizes))) * rng.choice([-1, 1], sum(sizes))
    feed = {}
    for shape, part in zip(shapes, np.split(values, np.cumsum(sizes)[:-1]), strict=True):
        feed[tf.placeholder(tf.float64, shape and (None, *shape[1:]))] = part.reshape(shape)
    return build(tf, *feed), feed
