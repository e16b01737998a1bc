"""The same programs on tfstyle and on `tf.compat.v1`."""

import inspect
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import tfstyle
from tests.tfstyle import scenarios
from tests.tfstyle.cases import FLAT, SMOOTH, instantiate
from tests.tfstyle.list_tensorflow_names import MODULES, installed_names
from tfstyle.core.coverage import tensorflow_names

pytestmark = pytest.mark.tensorflow
LAB = Path(__file__).parents[2] / "reference" / "tf_lab"


@pytest.fixture(scope="module")
def real():
    import tensorflow.compat.v1 as tf

    tf.disable_eager_execution()

    return tf


def on_both(real, program):
    results = []
    for tf in (tfstyle, real):
        with tf.Graph().as_default():
            results.append(program(tf))
    return results


@pytest.mark.parametrize("name", SMOOTH | FLAT)
def test_value_gradient_type_and_static_shape(real, name):
    def program(tf):
        out, feed = instantiate(tf, *(SMOOTH | FLAT)[name])
        grads = tf.gradients(tf.sin(out + 0.3), list(feed)) if out.dtype.is_floating else []
        with tf.Session() as sess:
            values = sess.run([out, *(tf.convert_to_tensor(g) for g in grads if g is not None)], feed)
        return out.shape, [g is None for g in grads], values

    (shape, cut, values), (real_shape, real_cut, real_values) = on_both(real, program)
    assert cut == real_cut
    if real_shape.rank is not None:  # tfstyle may know more sizes, but never fewer
        assert all(n in (None, m) for m, n in zip(shape.as_list(), real_shape.as_list(), strict=True))
    tolerance = 1e-9 if values[0].dtype == np.float64 else 1e-4
    for actual, expected in zip(values, real_values, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, strict=True)


@pytest.mark.parametrize("scenario", scenarios.EXPECTED)
def test_expected_results_are_tensorflows(real, scenario):
    with real.Graph().as_default():
        assert scenario(real) == scenarios.EXPECTED[scenario]


@pytest.mark.parametrize("name", scenarios.MISTAKES)
def test_tensorflow_refuses_the_same_graphs(real, name):
    build, error, _ = scenarios.MISTAKES[name]
    with real.Graph().as_default(), pytest.raises(error):
        build(real)


@pytest.mark.parametrize("name", scenarios.OPTIMIZERS)
def test_optimizers_take_the_same_steps(real, name):
    np.testing.assert_allclose(*on_both(real, lambda tf: scenarios.descend(tf, name, 7)), rtol=1e-4)


@pytest.mark.parametrize(
    "name",
    [
        "zeros",
        "ones",
        "random_normal",
        "truncated_normal",
        "random_uniform",
        "variance_scaling",
        "glorot_uniform",
        "glorot_normal",
        "he_normal",
        "he_uniform",
    ],
)
def test_initializers_have_the_same_distribution(real, name):
    def program(tf):
        tf.set_random_seed(0)
        w = tf.get_variable("w", [5, 5, 40, 100], initializer=getattr(tf.initializers, name)())
        return np.quantile(scenarios.started(tf).run(w), [0.01, 0.25, 0.5, 0.75, 0.99])

    actual, expected = on_both(real, program)
    np.testing.assert_allclose(actual, expected, atol=0.02 * np.ptp(expected))


def test_stored_names_are_up_to_date():
    assert installed_names() <= tensorflow_names(), "run tests/tfstyle/list_tensorflow_names.py"


def public_callables():
    for path in MODULES:
        for name in sorted(tensorflow_names()):
            namespace, _, last = name.rpartition(".")
            if namespace == path and path not in ("logging", "errors", "flags"):
                ours = getattr(getattr(tfstyle, path) if path else tfstyle, last, None)
                if callable(ours):
                    yield path, last, ours


# Programs get these from the library, and do not construct them with arguments.
NOT_CONSTRUCTED = {"DType", "Tensor", "Operation", "ConfigProto", "GPUOptions", "GraphKeys", "Graph"}


def test_every_argument_of_tensorflows_is_accepted_in_its_place(real):
    wrong = {}
    for path, name, ours in public_callables():
        theirs = getattr(getattr(real, path) if path else real, name, None)
        if theirs is None or name in NOT_CONSTRUCTED:
            continue
        mine, expected = inspect.signature(ours).parameters, inspect.signature(theirs).parameters
        expected = [p.name for p in expected.values() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        positional = [p.name for p in mine.values() if p.kind is p.POSITIONAL_OR_KEYWORD]
        unknown = (
            set(expected)
            - set(mine)
            - set(getattr(ours.__init__ if inspect.isclass(ours) else ours, "options", ()))
        )
        if unknown or positional[: len(expected)] != expected[: len(positional)]:
            wrong[f"{path}.{name}"] = ", ".join(expected)
    assert not wrong


@pytest.mark.parametrize("model", ["fc_nn.two_layer_fc", "cnn.three_layer_convnet"])
def test_the_lab_trains_alike(real, monkeypatch, model):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 32, 32, 3)), rng.integers(10, size=40)

    def history(tf):
        lab = load_lab(monkeypatch, tf, "run_nn_tf.py")
        weights = np.random.default_rng(1)
        monkeypatch.setattr(tf, "random_normal", lambda shape: weights.standard_normal(shape, np.float32))
        module, function = model.split(".")
        model_fn, init_fn = getattr(lab[module], function), getattr(lab[module], f"{function}_init")
        data = lab["Dataset"](X, y, 16)
        return lab["train"](data, data, model_fn, init_fn, 3e-3, 2, data)

    actual, expected = history(tfstyle), history(real)
    np.testing.assert_allclose(actual.losses, expected.losses, rtol=1e-3)
    np.testing.assert_array_equal(actual.test_predictions, expected.test_predictions)


def test_the_best_network_learns_on_tensorflow(real, monkeypatch):
    y = np.arange(320) % 2
    X = np.random.default_rng(0).normal(y[:, None, None, None], size=(320, 32, 32, 3)).astype(np.float32)
    train_and_predict = load_lab(monkeypatch, real, "run_best.py")["train_and_predict"]
    np.random.seed(0)
    monkeypatch.setitem(train_and_predict.__globals__, "BATCH_SIZE", 16)
    np.testing.assert_array_equal(train_and_predict(X, y, X[:8], y[:8], X[:20]), y[:20])


def load_lab(monkeypatch, tf, program):
    """The lab's program, with `import tfstyle` giving `tf`."""
    with monkeypatch.context() as patch:
        patch.syspath_prepend(LAB)
        patch.setitem(sys.modules, "tfstyle", tf)
        try:
            return runpy.run_path(str(LAB / program))
        finally:
            for file in LAB.glob("*.py"):
                sys.modules.pop(file.stem, None)
