"""For each assignment, right work with no tuning and no tricks: what a threshold must let through."""

from grader import paths
from grader.submission.unpack import read_files
from tests.assignments.mnist_convnets import variants as convnets
from tests.assignments.notebook_work import as_cells, notebook
from tests.assignments.rewriting import rewritten
from tests.assignments.sparse_coding import variants as sparse
from tests.assignments.tf_lab import textbook as lab
from tests.support import edited, reference_files

SMALL_CONVNET = """
tf.reset_default_graph()
x, y = tf.placeholder(tf.float32, [None, 32, 32, 3]), tf.placeholder(tf.int32, [None])
h = x
for inputs, filters in (3, 32), (32, 64):
    h = tf.nn.conv2d(h, tf.Variable(util.kaiming_normal((3, 3, inputs, filters))), [1] * 4, "SAME")
    h = tf.nn.relu(tf.nn.max_pool(h, [1, 2, 2, 1], [1, 2, 2, 1], "VALID"))
scores = tf.matmul(tf.reshape(h, [-1, 4096]), tf.Variable(util.kaiming_normal((4096, 10))))
loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=y, logits=scores))
step = tf.train.AdamOptimizer(1e-3).minimize(loss)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(3):
        for images, labels in run_nn_tf.Dataset(X_train, y_train, 64, shuffle=True):
            sess.run(step, {x: images, y: labels})
    return np.concatenate([sess.run(scores, {x: X}).argmax(1) for X in np.array_split(X_test, 100)])
"""

ONE_HIDDEN_LAYER = {
    "part1.py:features": "return network.downsample(images, 2).reshape(len(images), -1) / 255",
    "part1.py:fit": """
        weights = network.init_weights([196, 200, 10], np.random.default_rng())
        return network.train(weights, features(train.images), np.eye(10)[train.labels], 1.0, 5000, 32)[0]
    """,
}

THREE_VIEWS = """from scipy.ndimage import rotate

    pixels = np.eye(784, dtype="f4").reshape(784, 28, 28)
    turned = [rotate(pixels, angle, (1, 2), reshape=False, order=1) for angle in (-30, 0, 30)]
    x = tf.matmul(tf.reshape(x, [-1, 784]), np.stack(turned, axis=1).reshape(784, -1))
    x = tf.reshape(x, [-1, 28, 28, 1])
    for filters in 16, 32:
        x = max_pool(tf.nn.relu(conv(x, filters, 5)))
    x = tf.reduce_max(tf.reshape(conv(x, 64, 3), [-1, 3 * 49, 64]), axis=1)"""


def two_layer_net():
    return read_files(paths.REFERENCE.parent / "examples" / "two_layer_net" / "textbook")


def tf_lab():
    files = rewritten(reference_files("tf_lab"), {"run_best.py:train_and_predict": SMALL_CONVNET})
    return files | lab.TEXTBOOK


def blur():
    return reference_files("blur")


def mnist_backprop():
    """LeNet stops at a fifth of its steps, which only narrows its lead over Part 1."""
    files = rewritten(reference_files("mnist_backprop"), ONE_HIDDEN_LAYER)
    unshifted = ("shifted(split.images[rows], *np.random.randint(-1, 2, size=2))", "split.images[rows]")
    return files | {"part2.py": edited(files["part2.py"], ("10_000", "2000"), unshifted)}


def sparse_coding():
    return {"sparse_coding.ipynb": notebook(*as_cells(sparse.TEXTBOOK))}


def mnist_convnets():
    edits = (convnets.BEST, "return original_model(x, training)"), (convnets.POOLED, THREE_VIEWS)
    return {"mnist_convnets.ipynb": notebook(*as_cells(convnets.TEXTBOOK, *edits))}


PLAIN = {f.__name__: f for f in (two_layer_net, tf_lab, blur, mnist_backprop, sparse_coding, mnist_convnets)}
