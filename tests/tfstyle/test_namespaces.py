import operator
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import tfstyle as tf
from tfstyle.errors import Unsupported


def run_python(code, *args):
    environment = os.environ | {"OMP_NUM_THREADS": "2", "PYTHONPATH": str(Path(tf.__file__).parents[1])}
    done = subprocess.run(
        [sys.executable, "-c", code, *args], env=environment, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize(
    "name",
    [
        "keras",
        "layers",
        "contrib",
        "while_loop",
        "nn.conv3d",
        "train.FtrlOptimizer",
        "math.erf",
        "compat.v2",
        "random.set_seed",
        "errors.OutOfRangeError",
        "initializers.orthogonal",
        "flags.DEFINE_list",
    ],
)
def test_a_name_that_only_tensorflow_has_is_unsupported(name):
    with pytest.raises(Unsupported, match=f"tf.{name} ") as caught:
        operator.attrgetter(name)(tf)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize(
    "name", ["relu", "session", "nn.rleu", "train.Adam", "math.placeholder", "__wrapped__"]
)
def test_a_typo_is_a_plain_attribute_error(name):
    with pytest.raises(AttributeError) as caught:
        operator.attrgetter(name)(tf)
    assert not isinstance(caught.value, Unsupported)


@pytest.mark.parametrize(
    "use",
    [
        lambda x: tf.nn.conv2d(x, x, 1, "SAME", data_format="NCHW"),
        lambda x: tf.nn.conv2d(x, x, 1, "SAME", dilations=2),
        lambda x: tf.nn.max_pool(x, [1, 1, 1, 2], 1, "SAME"),
        lambda x: tf.pad(x, [[1, 1]] * 4, "REFLECT"),
        lambda x: tf.Variable(x, constraint=tf.abs),
        lambda x: tf.Variable(x).scatter_add,
        lambda x: tf.Session().partial_run,
        lambda x: tf.constant("text"),
        lambda x: tf.gradients(tf.gradients(x * x, x), x),
    ],
)
def test_an_option_or_method_that_only_tensorflow_has_is_unsupported(sess, use):
    with pytest.raises(Unsupported):
        use(tf.ones([2, 2, 2, 2]))


def test_a_program_written_for_tensorflow_runs_under_an_alias():
    code = """
import sys, tfstyle
sys.modules.update({"tensorflow": tfstyle, "tensorflow.compat.v1": tfstyle})
sys.modules["tensorflow.compat"] = tfstyle.compat
import tensorflow.compat.v1 as tf
tf.disable_v2_behavior()
tf.compat.v1.logging.set_verbosity(tf.logging.ERROR)
flags = tf.app.flags
flags.DEFINE_float("rate", 1, "in %")
flags.DEFINE_integer("steps", 7, "")
flags.DEFINE_boolean("fast", False, "")
flags.DEFINE_boolean("shuffle", True, "")
def main(argv):
    config = tf.ConfigProto(allow_soft_placement=True)
    config.gpu_options.allow_growth = True
    with tf.device("/gpu:0"), tf.Session(config=config):
        FLAGS = flags.FLAGS
        print(tf.math.square(FLAGS.rate).eval(), FLAGS.steps, FLAGS.fast, FLAGS.shuffle, argv[1:])
tf.app.run()
"""
    assert run_python(code, "--rate=0.5", "--fast", "data", "--noshuffle") == "0.25 7 True False ['data']"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_threads_start_on_first_use_and_again_after_a_fork():
    code = """
import os, sys, threading, tfstyle as tf
print(threading.active_count(), {"threadpoolctl", "concurrent.futures", "scipy"} & set(sys.modules))
def compute():
    print(tf.Session().run(tf.nn.relu(tf.ones([2**20]))).sum() / 2**20, threading.active_count(), flush=True)
compute()
if os.fork():
    os.wait()
else:
    compute()
"""
    assert run_python(code).splitlines() == ["1 set()", "1.0 2", "1.0 2"]
