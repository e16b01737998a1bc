"""Gives `import tensorflow` and `import tfstyle` the same library, whichever was chosen.

Only the imports of submissions and probes are redirected. TensorFlow and Keras still find themselves.
"""

import builtins
import importlib
import importlib.util
import os
import random
import re
import sys
import warnings
from collections.abc import Callable, Sequence
from functools import cache, reduce
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from grader.sandbox.confinement import policy

_NAMES = ("tfstyle", "tensorflow", "keras")
_TRAINS_EAGERLY = re.compile(rb"\.(fit|train_on_batch)\(|GradientTape")
_STACK_TEXT = re.compile(r"\s|$|Graph execution error|Detected at node|Original stack trace")

# What an import statement yields, given the dotted name, the names after `from … import`, and its file.
Provider = Callable[[str, Sequence[str], str | None], Any]


class _Finder:
    """In a checkout, tfstyle lies in a folder that workers may not list."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name == "tfstyle":
            return importlib.util.spec_from_file_location(name, policy.TFSTYLE / "__init__.py")
        return None


sys.meta_path.insert(0, _Finder())


def install(engine: str, allowed: Sequence[str]) -> list[str]:
    """Returns the allowed libraries, with the engine's other names among them.

    It runs in the work folder, after the fork, which TensorFlow would not survive, and before any clock.
    """
    if "tfstyle" not in allowed:
        return list(allowed)
    if engine == "tensorflow":
        _start_tensorflow()
    _redirect(_from_tensorflow if engine == "tensorflow" else _from_tfstyle, os.getcwd() + os.sep)
    return [*allowed, *_NAMES]


def _redirect(provide: Provider, folder: str) -> None:
    ordinary = builtins.__import__

    def redirected(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        if level == 0 and globals and name.partition(".")[0] in _NAMES:
            file = globals.get("__file__")  # a probe has none
            if file is None or os.path.realpath(file).startswith(folder):
                return provide(name, fromlist or (), file)
        return ordinary(name, globals, locals, fromlist, level)

    builtins.__import__ = redirected


def _from_tfstyle(name: str, wanted: Sequence[str], _: str | None) -> Any:
    """Raises Unsupported for what only TensorFlow has, which Python would turn into an ImportError."""
    tfstyle = importlib.import_module("tfstyle")
    path = name.split(".")[0 if name.startswith("keras") else 1 :]
    try:
        module = reduce(getattr, path, tfstyle)
        for member in set(wanted) - {"*"}:
            getattr(module, member)
    except tfstyle.errors.Unsupported:
        raise
    except AttributeError as error:
        raise ImportError(str(error), name=name) from None
    return module if wanted else tfstyle


def _from_tensorflow(name: str, wanted: Sequence[str], file: str | None) -> Any:
    """`tf.compat.v1`, unless the file trains with Keras, which works only as TensorFlow 2 does."""
    tensorflow = sys.modules["tensorflow"]
    text = Path(file).read_bytes() if file else b""
    eager = b"keras" in text and _TRAINS_EAGERLY.search(text)
    if eager:
        _run_eagerly()
    top, *path = name.split(".")
    if top == "keras" or (top == "tensorflow" and (eager or path[:1] == ["python"])):
        return importlib.__import__(name, fromlist=wanted)
    if path[:1] == ["keras"]:
        found = importlib.import_module(".".join(["tensorflow", *path]))
    else:
        found = reduce(getattr, path, tensorflow.compat.v1)
    return found if wanted else tensorflow.compat.v1


def _start_tensorflow() -> None:
    # One operation at a time, so that reads and updates come in the same order on every run.
    threads = {"TF_NUM_INTRAOP_THREADS": os.environ["OMP_NUM_THREADS"], "TF_NUM_INTEROP_THREADS": "1"}
    os.environ.update(threads, TF_CPP_MIN_LOG_LEVEL="3")
    with warnings.catch_warnings():  # they would be shown as what the submission printed
        warnings.simplefilter("ignore")
        tf = importlib.import_module("tensorflow").compat.v1
    tf.get_logger().setLevel("ERROR")
    tf.disable_v2_behavior()
    # With the older kind, an update can land before the backward pass has read the weights. The lab's
    # CNN then diverges.
    tf.enable_resource_variables()
    create = tf.Graph.__init__

    def create_seeded(graph: Any) -> None:
        create(graph)
        graph.seed = _new_seed()

    tf.Graph.__init__ = create_seeded
    tf.errors.OpError.__str__ = _without_frames
    tf.reset_default_graph()


def _without_frames(error: Any) -> str:
    """TensorFlow writes whole stacks into its errors. Reports show the student's own lines instead."""
    return " ".join(line for line in str(error.message).splitlines() if not _STACK_TEXT.match(line))


@cache
def _run_eagerly() -> None:
    tensorflow = sys.modules["tensorflow"]
    tensorflow.compat.v1.reset_default_graph()
    tensorflow.compat.v1.enable_v2_behavior()
    tensorflow.random.set_seed(_new_seed())


def _new_seed() -> int:
    return random.Random().getrandbits(31)  # `seeding` decides what a generator without a seed gives
