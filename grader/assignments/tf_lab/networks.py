"""Judges Parts 2 and 3: flattening, the two networks and their initial weights."""

import contextlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from grader.assignments.tf_lab import probes
from grader.checks import graphs
from grader.checks.diagnosis import Clues
from grader.checks.values import expect_close
from grader.sandbox.worker import Job
from grader.solvers.live import LiveSolver
from grader.trial import Trial
from grader.verdicts import Failed, Passed

IMAGE = (32, 32, 3)

# Takes the place of a wrong `flatten`, so that the networks do not pay for it. It is for images only.
_STAND_IN = b"""

def flatten(x):
    import tfstyle as tf
    return tf.concat(tf.unstack(tf.concat(tf.unstack(x, axis=2), 2), axis=1), 1)
"""


def with_working_flatten(trial: Trial, job: Job) -> Job:
    if not trial.first_failed("forward.flatten", "api.flatten"):
        return job
    return replace(job, files={**job.files, "util.py": job.files.get("util.py", b"") + _STAND_IN})


def asked(trial: Trial) -> contextlib.AbstractContextManager[LiveSolver]:
    """The submission, with a stand-in for `flatten` if it needs one."""
    if (job := with_working_flatten(trial, trial.job)) is trial.job:
        return contextlib.nullcontext(trial.student)
    return contextlib.closing(LiveSolver(trial.grader.sandbox, job, trial.observations))


def flatten(trial: Trial) -> Passed:
    rng = trial.rng()
    cases = [rng.normal(size=shape) for shape in ((7, 2, 5, 3), (4, 3, 6))]
    expected = [trial.reference.ask(probes.flatten, x, False) for x in cases]
    for x, rows in zip(cases, expected, strict=True):
        lookalikes = {
            "All the examples are unravelled together. Each needs a row of its own.": x.ravel(),
            "All the examples are in one row. Each needs a row of its own.": x.ravel()[None],
            "Examples should be rows; this has one column for each.": x.ravel().reshape(-1, len(x)),
            "Only the last axis is kept apart; it is the first that must be.": x.reshape(-1, x.shape[-1]),
        }
        try:
            got = trial.student.ask(probes.flatten, x, False)
        except Failed as failure:
            failure.diagnosis = _why_flatten_raises(trial, x) or failure.diagnosis
            if failure.message.startswith("It raised"):
                failure.message += f"\nThe input had the shape {(None, *x.shape[1:])}."
            raise
        expect_close(got, rows, f"flatten of the shape {x.shape}", Clues(lookalikes=lookalikes))
    return Passed()


def _why_flatten_raises(trial: Trial, x: np.ndarray) -> str | None:
    for values, batch_is_known, diagnosis in (
        (x, True, "It works only if N is known. While the graph is built, x.shape[0] is None."),
        (np.zeros((2, *IMAGE)), False, "It works for CIFAR-10's images, but must work for any shape."),
    ):
        with contextlib.suppress(Failed):
            trial.student.ask(probes.flatten, values, batch_is_known)
            return diagnosis
    return None


@dataclass(frozen=True, eq=False)
class Architecture:
    function: str
    shapes: Mapping[str, graphs.Shape]
    small_shapes: Mapping[str, graphs.Shape]  # for checking the scores quickly

    def scores(self, trial: Trial) -> Passed:
        rng, network = trial.rng(), graphs.Network(self.function, IMAGE, "params")
        images, weights = (
            8 * rng.standard_normal((2, *IMAGE), np.float32),
            graphs.random_weights(rng, self.small_shapes),
        )
        with asked(trial) as student:
            return graphs.expect_scores(trial, network, images, weights, student)

    def variables(self, trial: Trial) -> tuple[graphs.Variable, ...]:
        return graphs.made_variables(trial.student, f"{self.function}_init")

    def initial_shapes(self, trial: Trial) -> Passed:
        return graphs.expect_shapes(trial.once(self.variables), self.shapes)

    def initial_weights(self, trial: Trial) -> Passed:
        """Against their own shapes, so that a wrong shape is not paid for again."""
        for name, weights in self._named(trial, biases=False):
            fan_out = weights.size // weights.shape[-2]
            lookalikes = {
                "That is the variance, 2 / fan_in; the deviation is its square root.": 2 / weights.fan_in,
                "That is √(1 / fan_in): the 2 is missing.": math.sqrt(1 / weights.fan_in),
                "It is scaled by the layer's outputs, not by its inputs.": math.sqrt(2 / fan_out),
                "That is a truncated normal, which is narrower.": 0.8796 * math.sqrt(2 / weights.fan_in),
            }
            graphs.expect_spread(weights, name, math.sqrt(2 / weights.fan_in), lookalikes)
        return Passed()

    def initial_biases(self, trial: Trial) -> Passed:
        for name, bias in self._named(trial, biases=True):
            graphs.expect_zeros(bias, name)
        return Passed()

    def _named(self, trial: Trial, biases: bool) -> list[tuple[str, graphs.Variable]]:
        found = [v for v in trial.once(self.variables) if v.size > 0 and (v.fan_in == 1) == biases]
        names = [name for name, shape in self.shapes.items() if (len(shape) == 1) == biases]
        if not found:
            message = f"It returns no {'biases' if biases else 'weights'}."
            raise Failed(message, follows=trial.check.id.rpartition("_")[0] + "_shapes", status="blocked")
        if len(found) != len(names):
            names = [f"the variable of shape {variable.shape}" for variable in found]
        return list(zip(names, found, strict=True))


def _fc_shapes(hidden: int) -> dict[str, graphs.Shape]:
    return {"w1": (math.prod(IMAGE), hidden), "w2": (hidden, 10)}


def _cnn_shapes(first: int, second: int) -> dict[str, graphs.Shape]:
    return {
        "conv_w1": (5, 5, 3, first),
        "conv_b1": (first,),
        "conv_w2": (3, 3, first, second),
        "conv_b2": (second,),
        "fc_w": (32 * 32 * second, 10),
        "fc_b": (10,),
    }


FC = Architecture("fc_nn.two_layer_fc", _fc_shapes(4000), _fc_shapes(23))
CNN = Architecture("cnn.three_layer_convnet", _cnn_shapes(32, 16), _cnn_shapes(6, 4))
