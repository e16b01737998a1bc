"""Part 5: the best network you can train.

python run_best.py dataset              writes predictions.csv
python run_best.py dataset --figures    also draws confusion_best.png
"""

import argparse

import numpy as np
import run_nn_tf
import util

import tfstyle as tf

# BEGIN SOLUTION NO PROMPT
EPOCHS = 5
BATCH_SIZE = 64
PEAK_RATE = 0.1
WEIGHT_DECAY = 5e-4
LABEL_SMOOTHING = 0.1
MAX_SHIFT = 2  # pixels
# Each layer's number of filters, and whether it pools. Pooling early is what makes depth affordable.
LAYERS = [(32, True), (64, True), (128, False), (128, True), (128, False)]


def batch_norm(x: tf.Tensor, is_training: tf.Tensor) -> tf.Tensor:
    """Normalise each channel: by the batch's statistics in training, by their running means afterwards."""
    channels = x.shape.as_list()[3:]
    scale, offset = tf.Variable(tf.ones(channels)), tf.Variable(tf.zeros(channels))
    running = [tf.Variable(start(channels), trainable=False) for start in (tf.zeros, tf.ones)]

    def by_batch() -> tf.Tensor:
        normalised, *statistics = tf.nn.fused_batch_norm(x, scale, offset)
        updates = [
            tf.assign_add(old, 0.05 * (new - old)) for old, new in zip(running, statistics, strict=True)
        ]
        with tf.control_dependencies(updates):
            return tf.identity(normalised)

    def by_running_means() -> tf.Tensor:
        return tf.nn.fused_batch_norm(x, scale, offset, running[0], running[1], is_training=False)[0]

    return tf.cond(is_training, by_batch, by_running_means)


def network(x: tf.Tensor, is_training: tf.Tensor) -> tf.Tensor:
    for filters, pools in LAYERS:
        w = tf.Variable(util.kaiming_normal((3, 3, x.shape.as_list()[3], filters)) / 2)
        x = tf.nn.conv2d(x, w, [1, 1, 1, 1], "SAME")
        if pools:  # before the next two steps, which then have a quarter of the work
            x = tf.nn.max_pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "VALID")
        x = tf.nn.relu(batch_norm(x, is_training))
    features = tf.reduce_mean(x, axis=[1, 2])
    return tf.matmul(features, tf.Variable(util.kaiming_normal((LAYERS[-1][0], 10))))


def augment(images: np.ndarray) -> np.ndarray:
    """Shift each image a little, and mirror half of them."""
    margin = (MAX_SHIFT, MAX_SHIFT)
    canvas = np.pad(images, [(0, 0), margin, margin, (0, 0)], mode="reflect")
    corners = np.random.randint(2 * MAX_SHIFT + 1, size=(len(images), 2))
    shifted = np.stack([image[i : i + 32, j : j + 32] for image, (i, j) in zip(canvas, corners, strict=True)])
    mirrored = np.random.rand(len(images)) < 0.5
    shifted[mirrored] = shifted[mirrored, :, ::-1]
    return shifted


# END SOLUTION
def train_and_predict(
    X_train: np.ndarray, y_train: np.ndarray, X_val: np.ndarray, y_val: np.ndarray, X_test: np.ndarray
) -> np.ndarray:
    """Train a network of your own design, and return a label from 0 to 9 for each row of X_test, in order.

    Stop after a fixed number of steps, not by the clock, so that a busy machine gives the same result.
    """
    # BEGIN SOLUTION
    tf.reset_default_graph()
    x, y = tf.placeholder(tf.float32, [None, 32, 32, 3]), tf.placeholder(tf.int32, [None])
    is_training, rate = tf.placeholder(tf.bool, []), tf.placeholder(tf.float32, [])
    scores = network(x, is_training)
    targets = tf.one_hot(y, 10) * (1 - LABEL_SMOOTHING) + LABEL_SMOOTHING / 10
    loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits_v2(labels=targets, logits=scores))
    penalty = WEIGHT_DECAY * tf.add_n([tf.nn.l2_loss(w) for w in tf.trainable_variables()])
    update = tf.train.MomentumOptimizer(rate, 0.9, use_nesterov=True).minimize(loss + penalty)

    train_dset = run_nn_tf.Dataset(X_train, y_train, BATCH_SIZE, shuffle=True)
    val_dset = run_nn_tf.Dataset(X_val, y_val, BATCH_SIZE)
    # One cycle: the rate climbs for the first fifth of the steps, then falls to zero.
    progress = np.linspace(0, 1, EPOCHS * len(range(0, len(y_train), BATCH_SIZE)))
    rates = np.interp(progress, [0, 0.2, 1], [0, PEAK_RATE, 0]).reshape(EPOCHS, -1)

    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for epoch in range(EPOCHS):
            for step_rate, (images, labels) in zip(rates[epoch], train_dset, strict=True):
                sess.run(update, {x: augment(images), y: labels, rate: step_rate, is_training: True})
            print(f"Epoch {epoch + 1}. Validation: ", end="")
            run_nn_tf.check_accuracy(sess, val_dset, x, scores, is_training)

        # An image and its mirror image vote together.
        batches = np.split(X_test, range(BATCH_SIZE, len(X_test), BATCH_SIZE))
        votes = [
            sum(sess.run(scores, {x: view, is_training: False}) for view in (X, X[:, :, ::-1]))
            for X in batches
        ]
    return np.concatenate(votes).argmax(axis=1)
    # END SOLUTION


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the best network and write predictions.csv.")
    parser.add_argument("dataset", help="the folder that holds cifar-10-batches-py")
    parser.add_argument("--figures", action="store_true", help="draw the confusion matrix")
    args = parser.parse_args()

    X_train, y_train, X_val, y_val, X_test, y_test = run_nn_tf.load_cifar10(args.dataset)
    predictions = train_and_predict(X_train, y_train, X_val, y_val, X_test)
    np.savetxt(
        "predictions.csv", list(enumerate(predictions)), fmt="%d,%d", header="Id,Prediction", comments=""
    )
    print(f"Test accuracy: {np.mean(predictions == y_test):.2%}")
    if args.figures:
        run_nn_tf.plot_confusion(run_nn_tf.confusion_matrix(y_test, predictions), "Best")


if __name__ == "__main__":
    main()
