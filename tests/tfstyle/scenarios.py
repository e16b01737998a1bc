"""Small programs with state, each with the result that TensorFlow gives. Both engines are held to it."""

import numpy as np


def started(tf):
    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
    return sess


def loss_is_from_before_its_own_update(tf):
    a, b = tf.Variable([[2.0]]), tf.Variable([[3.0]])
    loss = tf.reduce_sum(tf.constant([[1.0]]) @ a @ b)
    updates = [tf.assign_sub(w, 0.5 * g) for w, g in zip([a, b], tf.gradients(loss, [a, b]), strict=True)]
    with tf.control_dependencies(updates):
        step = tf.identity(loss)
    sess = started(tf)
    return [sess.run(step), *(w.item() for w in sess.run([a, b]))]


def a_read_after_an_update_sees_it(tf):
    v = tf.Variable(1.0)
    before = v * 1
    with tf.control_dependencies([before]):
        update = tf.assign_add(v, 10)
    with tf.control_dependencies([update]):
        after = v * 1
    return started(tf).run([before, after, after - before])


def an_earlier_read_keeps_its_value(tf):
    v = tf.Variable([1.0, 2.0])
    old = v.read_value()
    with tf.control_dependencies([old]):
        update = v.assign_add([10, 10])
    with tf.control_dependencies([update]):
        both = old + v
    return started(tf).run(both).tolist()


def an_update_runs_once_a_run(tf):
    v = tf.Variable(0)
    update = v.assign_add(1)
    sess = started(tf)
    sess.run([update, update + 1, tf.group(update)])
    return sess.run(v)


def only_the_branch_taken_updates(tf):
    v, flag = tf.Variable(0), tf.placeholder_with_default(False, [])
    result = tf.cond(flag, lambda: v.assign_add(1), lambda: v.assign_add(100))
    sess = started(tf)
    return [sess.run(result, {flag: True}), sess.run(result), sess.run(v)]


def an_operation_from_outside_a_branch_always_runs(tf):
    v = tf.Variable(0)
    update = v.assign_add(1)
    sess = started(tf)
    sess.run(tf.cond(tf.constant(False), lambda: update + 0, lambda: tf.constant(0)))
    return sess.run(v)


def a_variable_in_a_branch_not_taken_has_zero_gradient(tf):
    v = tf.Variable([1.0, 2.0])
    out = tf.cond(tf.placeholder_with_default(False, []), lambda: v * v, lambda: tf.zeros([2]))
    (grad,) = tf.gradients(out, v)
    return started(tf).run(grad).tolist()


def a_variable_starts_from_another(tf):
    v = tf.Variable(tf.random_normal([3]))
    twice = tf.Variable(2 * v.initial_value)
    return started(tf).run(twice / v).tolist()


def sessions_have_their_own_variables(tf):
    v = tf.Variable(1)
    first, second = started(tf), started(tf)
    first.run(v.assign(5))
    return [first.run(v), second.run(v)]


def any_tensor_can_be_fed(tf):
    middle = tf.placeholder(tf.float32) * 2
    return started(tf).run({"out": (middle + 1,), "op": tf.no_op()}, {middle: 4})


def randomness_is_drawn_once_a_run(tf):
    tf.set_random_seed(1)
    noise = tf.random_normal([])
    sess = started(tf)
    first, again, other = sess.run([noise, noise + 0, tf.random_normal([])])
    return [first == again, first == other, first == sess.run(noise), first == started(tf).run(noise)]


def scopes_name_and_share_variables(tf):
    with tf.variable_scope("layer", initializer=tf.constant_initializer(3)):
        w = tf.get_variable("w", [2])
    with tf.variable_scope("layer", reuse=True):
        same = tf.get_variable("w")
    for _ in range(2):
        with tf.variable_scope(None, "auto"):
            tf.get_variable("w", [], trainable=False)
        tf.Variable(0.0)
    return [
        same is w,
        started(tf).run(w).tolist(),
        *(v.name for v in tf.global_variables()),
        len(tf.trainable_variables()),
    ]


def the_step_is_counted_after_the_rate_is_read(tf):
    v, step = tf.Variable(0.0), tf.train.get_or_create_global_step()
    update = tf.train.GradientDescentOptimizer(tf.to_float(step)).minimize(-v, step)
    sess = started(tf)
    for _ in range(4):
        sess.run(update)
    return sess.run([v, step])


def layers_can_be_read_from_the_graph(tf):
    out = tf.nn.conv2d(tf.placeholder(tf.float32, [None, 4, 4, 1]), tf.ones([3, 3, 1, 2]), 1, "SAME")
    out = tf.nn.max_pool(tf.nn.relu(tf.nn.bias_add(out, tf.ones([2]))), 2, 2, "VALID")
    op, types = (tf.reshape(out, [-1, 8]) @ tf.ones([8, 1]) + 1).op, []
    while op.inputs:
        types.append(op.type)
        op = op.inputs[0].op
    return types


EXPECTED = {
    loss_is_from_before_its_own_update: [6, 0.5, 2],
    a_read_after_an_update_sees_it: [1, 11, 10],
    an_earlier_read_keeps_its_value: [12, 14],
    an_update_runs_once_a_run: 1,
    only_the_branch_taken_updates: [1, 101, 101],
    an_operation_from_outside_a_branch_always_runs: 1,
    a_variable_in_a_branch_not_taken_has_zero_gradient: [0, 0],
    a_variable_starts_from_another: [2, 2, 2],
    sessions_have_their_own_variables: [5, 1],
    any_tensor_can_be_fed: {"out": (5,), "op": None},
    randomness_is_drawn_once_a_run: [True, False, False, True],
    scopes_name_and_share_variables: [
        True,
        [3, 3],
        "layer/w:0",
        "auto/w:0",
        "Variable:0",
        "auto_1/w:0",
        "Variable_1:0",
        3,
    ],
    the_step_is_counted_after_the_rate_is_read: [6, 4],
    layers_can_be_read_from_the_graph: ["AddV2", "MatMul", "Reshape", "MaxPool", "Relu", "BiasAdd", "Conv2D"],
}

OPTIMIZERS = {
    "descent": lambda tf: tf.train.GradientDescentOptimizer(0.1),
    "momentum": lambda tf: tf.train.MomentumOptimizer(0.1, 0.8),
    "nesterov": lambda tf: tf.train.MomentumOptimizer(0.1, 0.8, use_nesterov=True),
    "adagrad": lambda tf: tf.train.AdagradOptimizer(0.5),
    "rmsprop": lambda tf: tf.train.RMSPropOptimizer(0.01, momentum=0.5, epsilon=0.01),
    "adam": lambda tf: tf.train.AdamOptimizer(0.1, epsilon=0.01),
}


def descend(tf, optimizer, steps):
    """Where an optimiser gets to in a bowl whose lowest point is (1, -2)."""
    w = tf.Variable([0.0, 0.0])
    update = OPTIMIZERS[optimizer](tf).minimize(tf.reduce_sum(np.array([1, 3]) * (w - [1, -2]) ** 2))
    sess = started(tf)
    for _ in range(steps):
        sess.run(update)
    return sess.run(w)


def zeros(tf, *shape):
    return tf.placeholder(tf.float32, shape)


# Graphs that cannot be built, and what tfstyle's message must name.
MISTAKES = {
    "add": (lambda tf: zeros(tf, None, 3) + zeros(tf, 4), ValueError, "(None, 3) and (4,)"),
    "matmul": (lambda tf: zeros(tf, None, 3) @ zeros(tf, 4, 5), ValueError, "(None, 3) and (4, 5)"),
    "matmul by a vector": (lambda tf: zeros(tf, 2, 3) @ zeros(tf, 3), ValueError, "(2, 3) and (3,)"),
    "channels": (
        lambda tf: tf.nn.conv2d(zeros(tf, None, 8, 8, 3), zeros(tf, 3, 3, 4, 5), 1, "SAME"),
        ValueError,
        "(None, 8, 8, 3) and (3, 3, 4, 5)",
    ),
    "large filter": (
        lambda tf: tf.nn.conv2d(zeros(tf, 1, 2, 2, 1), zeros(tf, 5, 5, 1, 1), 1, "VALID"),
        ValueError,
        "(1, 2, 2, 1) and (5, 5, 1, 1)",
    ),
    "flat images": (
        lambda tf: tf.nn.conv2d(zeros(tf, 1, 9), zeros(tf, 3, 3, 1, 1), 1, "SAME"),
        ValueError,
        "(1, 9) and (3, 3, 1, 1)",
    ),
    "padding": (lambda tf: tf.nn.max_pool(zeros(tf, 1, 4, 4, 1), 2, 2, "same"), ValueError, "'same'"),
    "bias": (lambda tf: tf.nn.bias_add(zeros(tf, 2, 3), zeros(tf, 1)), ValueError, "(2, 3) and (1,)"),
    "reshape": (lambda tf: tf.reshape(zeros(tf, 2, 3), [-1, 4]), ValueError, "(2, 3) and (-1, 4)"),
    "reshape to None": (lambda tf: tf.reshape(zeros(tf, None, 3), [None, 3]), TypeError, "use -1"),
    "concat": (lambda tf: tf.concat([zeros(tf, 2, 3), zeros(tf, 2, 4)], 0), ValueError, "(2, 3) and (2, 4)"),
    "assign": (lambda tf: tf.Variable([1.0]).assign([1.0, 2.0]), ValueError, "(1,) and (2,)"),
    "one-hot labels": (
        lambda tf: tf.nn.sparse_softmax_cross_entropy_with_logits(labels=[[0, 1]], logits=zeros(tf, 1, 2)),
        ValueError,
        "(1, 2) and (1, 2)",
    ),
    "column of logits": (
        lambda tf: tf.nn.sigmoid_cross_entropy_with_logits(labels=zeros(tf, None), logits=zeros(tf, None, 1)),
        ValueError,
        "(None, 1)",
    ),
    "axis": (lambda tf: tf.reduce_sum(zeros(tf, 2, 3), 2), ValueError, "axis 2"),
    "types": (lambda tf: zeros(tf, 2) * tf.constant([1, 2]), TypeError, "float32 and int32"),
    "fraction of an int": (lambda tf: tf.constant(1) * 0.5, TypeError, "0.5"),
    "truth": (lambda tf: bool(zeros(tf) > 0), TypeError, "tf.cond"),
    "second variable": (
        lambda tf: [tf.get_variable("w", []) for _ in range(2)],
        ValueError,
        "already exists",
    ),
    "no gradient": (
        lambda tf: tf.train.AdamOptimizer().minimize(tf.floor(tf.Variable(1.0))),
        ValueError,
        "No gradients",
    ),
}
