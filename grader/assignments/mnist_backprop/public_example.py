"""Recognises a copy of Caffe's public MNIST example, which has the very settings that the handout asks for.

Right files all agree in those settings. So a copy shows only in what the handout leaves free.
"""

from contextlib import suppress

from grader.assignments.mnist_backprop.caffe.files import Setup
from grader.assignments.mnist_backprop.caffe.nets import params_of
from grader.assignments.mnist_backprop.caffe.prototxt import Field, Problem

# The layers that have weights, in the example's files and in its notebook.
_LAYER_NAMES = (["conv1", "conv2", "ip1", "ip2"], ["conv1", "conv2", "fc1", "score"])
_INTERVALS = {("test_interval", "500"), ("display", "100"), ("snapshot", "5000")}


def sign_of_a_copy(setup: Setup) -> str | None:
    """Return what the net or the solver shares with the example, beyond what the handout asks for."""
    with suppress(Problem):
        if [layer["name"] for layer in setup.net.train if params_of(layer)] in _LAYER_NAMES:
            return "The layers have the names"
    with suppress(Problem):
        fields = (field for field in setup.solver.field.value if isinstance(field, Field))
        if _INTERVALS.issubset((field.name, field.value) for field in fields):
            return "The solver has the test_interval, display and snapshot"
    return None
