"""Run this with TensorFlow installed to bring tfstyle's stored list of TensorFlow's names up to date."""

import functools

from tfstyle.core.coverage import NAMES_FILE

MODULES = [
    "",
    "app",
    "compat",
    "errors",
    "flags",
    "initializers",
    "logging",
    "losses",
    "math",
    "nn",
    "random",
    "train",
]
CLASSES = [
    "DType",
    "Graph",
    "GraphKeys",
    "Operation",
    "Session",
    "Tensor",
    "TensorShape",
    "Variable",
    "VariableScope",
    "train.Optimizer",
    "train.Saver",
]
# TensorFlow 1.15 had the first ones; the last belongs to eager tensors.
NOT_LISTED = {"contrib", "estimator", "examples", "keras", "layers", "python", "Tensor.numpy"}


def installed_names():
    """The public names of TensorFlow 1 and 2, in the namespaces that tfstyle has."""
    import tensorflow as tf

    names = set(NOT_LISTED)
    for root in (tf, tf.compat.v1):
        for path in MODULES + CLASSES:
            space = functools.reduce(
                lambda at, name: getattr(at, name, None), filter(None, path.split(".")), root
            )
            names |= {f"{path}.{name}".lstrip(".") for name in dir(space) if not name.startswith("_")}
    return names


if __name__ == "__main__":
    NAMES_FILE.write_text("\n".join(sorted(installed_names())) + "\n", encoding="utf-8")
