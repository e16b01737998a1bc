import numpy as np
import pytest

import tfstyle as tf
from tests.tfstyle.cases import FLAT, SMOOTH, call, instantiate
from tfstyle.fast import by_strips, whole_images

# TensorFlow has this one in float32 only, so it is not in the shared table.
CASES = SMOOTH | {
    "fused_batch_norm": (lambda *args: call("nn.fused_batch_norm")(*args)[0], (3, 2, 4, 5), (5,), (5,))
}


@pytest.mark.parametrize("name", CASES)
def test_gradient_matches_central_differences(sess, name):
    out, feed = instantiate(tf, *CASES[name])
    rng = np.random.default_rng(1)
    loss = tf.reduce_sum(out * rng.normal(size=np.shape(sess.run(out, feed))))
    for x, grad in zip(feed, sess.run(tf.gradients(loss, list(feed)), feed), strict=True):
        assert grad.shape == feed[x].shape
        for _ in range(3):
            direction = rng.normal(size=grad.shape)
            above, below = (sess.run(loss, feed | {x: feed[x] + h * direction}) for h in (1e-6, -1e-6))
            assert np.sum(grad * direction) == pytest.approx((above - below) / 2e-6, rel=1e-6, abs=1e-7)


@pytest.mark.parametrize("name", CASES | FLAT)
def test_static_shape_and_type_are_true(sess, name):
    out, feed = instantiate(tf, *(CASES | FLAT)[name])
    value = sess.run(out, feed)
    assert out.shape.is_compatible_with(value.shape)
    assert out.dtype == value.dtype


@pytest.mark.parametrize("name", CASES)
def test_blocks_and_threads_change_nothing(sess, request, name):
    out, feed = instantiate(tf, *CASES[name])
    fetches = [out, *tf.gradients(tf.sin(out), list(feed))]
    whole = sess.run(fetches, feed)
    request.getfixturevalue("small_blocks")
    for actual, expected in zip(sess.run(fetches, feed), whole, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-12)


def test_convolution_is_the_sum_over_each_window(sess):
    rng = np.random.default_rng(0)
    x, w = rng.normal(size=(2, 6, 5, 3)), rng.normal(size=(3, 2, 3, 4))
    canvas = np.pad(x, [(0, 0), (0, 1), (0, 1), (0, 0)])  # SAME puts the odd row and column last
    actual = sess.run(tf.nn.conv2d(x, w, [1, 2, 2, 1], "SAME"))
    assert actual.shape == (2, 3, 3, 4)
    for i, j in np.ndindex(3, 3):
        np.testing.assert_allclose(
            actual[:, i, j], np.tensordot(canvas[:, 2 * i : 2 * i + 3, 2 * j : 2 * j + 2], w, 3)
        )


def test_no_gradient_where_there_is_no_smooth_path(sess):
    x, unused = tf.constant([1.0, 2.0]), tf.Variable(1.0)
    loss = tf.stop_gradient(x) + tf.to_float(tf.argmax(x)) + tf.floor(x)
    assert tf.gradients(loss, [x, unused]) == [None, None]


def test_dropout_uses_one_mask_forwards_and_backwards(sess):
    tf.set_random_seed(0)
    x = tf.ones([4000])
    out = tf.nn.dropout(x, rate=0.75)
    value, (grad,) = sess.run([out, tf.gradients(out, x)])
    np.testing.assert_array_equal(value, grad)
    assert set(value) == {0, 4}
    assert value.mean() == pytest.approx(1, abs=0.1)


def test_losses_survive_huge_logits(sess):
    logits = tf.constant([[1000.0, -1000.0]])
    softmax = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=[1], logits=logits)
    sigmoid = tf.nn.sigmoid_cross_entropy_with_logits(labels=[[0.0, 0.0]], logits=logits)
    assert [each.tolist() for each in sess.run([softmax, sigmoid])] == [[2000], [[1000, 0]]]
    assert sess.run(tf.gradients([softmax, sigmoid], logits))[0].tolist() == [[2, -1]]


WINOGRAD_CASES = [
    *((by_strips, height, window) for height in (7, 8, 10) for window in [(3, 3), (5, 5), (3, 2), (5, 1)]),
    *((whole_images, height, window) for height in (7, 8, 13, 16) for window in [(3, 3), (5, 5), (4, 3)]),
]


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
@pytest.mark.parametrize(("route", "height", "window"), WINOGRAD_CASES)
def test_winograd_agrees_with_the_plain_convolution(sess, monkeypatch, padding, route, height, window):
    rng = np.random.default_rng(0)
    x, w = (
        tf.constant(rng.normal(size=shape), tf.float32) for shape in [(5, height, 8, 16), (*window, 16, 17)]
    )
    out = tf.nn.conv2d(x, w, 1, padding)
    fetches = [out, *tf.gradients(out, [x, w], rng.normal(size=out.shape))]
    monkeypatch.setattr("tfstyle.fast.LARGE", np.inf)
    plain = sess.run(fetches)
    monkeypatch.setattr("tfstyle.fast.LARGE", 0)
    monkeypatch.setattr("tfstyle.fast.convolution._winograd_route", lambda *_: route)
    monkeypatch.setattr(by_strips, "PRODUCT_NUMBERS", 8_000)  # so that the last block is short
    for actual, expected in zip(sess.run(fetches), plain, strict=True):
        assert 0 < np.abs(actual - expected).max() < 1e-5 * np.abs(expected).max()


def test_large_layers_give_the_plain_values_in_c_order(sess, request, monkeypatch):
    """Convolutions leave their images in another layout, which the later layers and the caller meet."""
    rng = np.random.default_rng(0)
    shapes = [(10, 21, 20, 2), (3, 3, 2, 16), (3, 3, 16, 16), (3, 3, 16, 6), (16,), (20, 16), (10, 1, 1, 6)]
    inputs = x, first, second, third, bias, by_column, by_image = [
        tf.constant(rng.normal(size=shape)) for shape in shapes
    ]
    hidden = tf.nn.relu(tf.nn.conv2d(x, first, 1, "SAME") + bias) * by_column
    pooled = tf.nn.max_pool(tf.nn.conv2d(hidden, second, 1, "SAME"), 2, 2, "VALID")
    normalised = tf.nn.fused_batch_norm(pooled, bias, bias)[0]
    out = tf.nn.max_pool(tf.nn.conv2d(normalised, third, 1, "VALID") * by_image, 3, 2, "SAME")
    fetches = [hidden, out, tf.reduce_sum(hidden, [0, 1]), *tf.gradients(tf.sin(out), inputs)]
    monkeypatch.setattr("tfstyle.fast.LARGE", np.inf)
    plain = sess.run(fetches)
    request.getfixturevalue("small_blocks")
    monkeypatch.setattr("tfstyle.fast.convolution.LEAST_PRODUCTS", 0)
    monkeypatch.setattr("tfstyle.fast.convolution.IMAGES_AT_ONCE", 8)
    for actual, expected in zip(sess.run(fetches), plain, strict=True):
        assert actual.flags.c_contiguous
        np.testing.assert_allclose(actual, expected, rtol=1e-8, atol=1e-8)


def test_an_empty_batch_goes_through_large_layers(sess, small_blocks):
    x, w = tf.zeros([0, 8, 8, 2]), tf.ones([3, 3, 2, 4])
    out = tf.nn.max_pool(tf.nn.conv2d(x, w, 1, "SAME"), 2, 2, "SAME")
    shapes = [each.shape for each in sess.run([out, *tf.gradients(out, [x, w])])]
    assert shapes == [(0, 4, 4, 4), (0, 8, 8, 2), (3, 3, 2, 4)]
