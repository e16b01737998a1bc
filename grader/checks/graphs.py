"""Judges a TensorFlow-style network, on either engine: its variables, its size and its scores.

network = Network("models.convnet", (28, 28, 1))
found = anatomy(trial.student, network, statistics=True)      # .parameters, .depth, .variables, .steps
expect_shapes(found.variables, SHAPES)                        # {"conv1's filters": (5, 5, 1, 20), …}
expect_spread(found.variables[0], "conv1's filters", 0.2)
expect_scores(trial, network, images, random_weights(trial.rng(), SHAPES))
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from grader.checks import graph_probes
from grader.checks.answers import as_array
from grader.checks.diagnosis import explain, matches
from grader.checks.graph_steps import Step, depth, explain_steps, read_shape, read_steps
from grader.checks.values import mismatch
from grader.solvers.base import Solver
from grader.verdicts import Failed, Passed

if TYPE_CHECKING:
    from grader.trial import Trial

Shape = tuple[int, ...]

# A sample statistic this many standard errors out happens to right code less than once in 10⁸ gradings.
_STANDARD_ERRORS = 6
_MALFORMED = (TypeError, ValueError, LookupError, AttributeError, OverflowError)


@dataclass(frozen=True)
class Network:
    """`function(images)` returns scores. `arguments` names its second argument, if it has one.

    With "params" it is handed its variables; otherwise it makes them. "is_training" is fed False.
    """

    function: str  # such as "cnn.three_layer_convnet"
    image: Shape  # of one example
    arguments: Literal["", "params", "is_training"] = ""

    @property
    def name(self) -> str:
        return self.function.rpartition(".")[2]


@dataclass(frozen=True)
class Variable:
    """The statistics are of its initial values, or of about 100,000 of them; NaN unless asked for."""

    shape: Shape
    is_variable: bool = True  # not a tensor in a variable's place
    mean: float = math.nan
    deviation: float = math.nan
    largest: float = math.nan  # in absolute value
    distinct: float = math.nan

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def fan_in(self) -> int:
        return math.prod(self.shape[:-1])


@dataclass(frozen=True)
class Anatomy:
    """What the scores depend on. Variables are the trainable ones, in the order in which they are used."""

    variables: tuple[Variable, ...]
    unused: tuple[Variable, ...]
    steps: tuple[Step, ...]
    depth: int  # convolutions and dense layers with trainable weights, on the longest way through
    output: tuple[int | None, ...] | None

    @property
    def parameters(self) -> int:
        return sum(variable.size for variable in self.variables)


def anatomy(solver: Solver, network: Network, statistics: bool = False) -> Anatomy:
    """Of a network that makes its own variables. Without `statistics`, nothing is computed."""
    answer = solver.ask(graph_probes.anatomy, network.function, network.image, network.arguments, statistics)
    variables = _read_variables(answer, network.name, "a tensor of scores")
    try:
        steps, output = read_steps(answer["steps"]), read_shape(answer["output"])
    except _MALFORMED:
        raise Failed(f"The graph of {network.name} cannot be read.") from None
    needed = tuple(step for step in steps if step.needed)
    count = len({index for step in needed for index in step.variables})
    return Anatomy(variables[:count], variables[count:], needed, depth(steps), output)


def made_variables(solver: Solver, function: str) -> tuple[Variable, ...]:
    """What `function()` returns, with statistics."""
    answer = solver.ask(graph_probes.made_variables, function)
    return _read_variables(answer, function.rpartition(".")[2], "a list of variables")


def expect_shapes(variables: Sequence[Variable], shapes: Mapping[str, Shape]) -> Passed:
    """A bias may have leading axes of length 1, since it broadcasts alike."""
    found, wanted = [_without_leading_ones(variable.shape) for variable in variables], list(shapes.values())
    message = f"Expected variables of the shapes {wanted}, got {[v.shape for v in variables[:12]]}."
    if len(found) != len(wanted):
        matrices_agree = [s for s in found if len(s) > 1] == [s for s in wanted if len(s) > 1]
        biases = "Biases are missing." if len(found) < len(wanted) else "It has biases that do not belong."
        raise Failed(message, biases if matrices_agree else None)
    if found != wanted and sorted(found) == sorted(wanted):
        raise Failed(message, f"The shapes are right, but the order must be {', '.join(shapes)}.")
    for variable, got, (name, shape) in zip(variables, found, shapes.items(), strict=True):
        if got != shape:
            raise Failed(
                f"{name}: expected the shape {shape}, got {variable.shape}.", _explain_shape(got, shape)
            )
        if not variable.is_variable:
            raise Failed(f"{name} is a tensor, which training cannot change.", "Wrap it in tf.Variable.")
    return Passed()


def expect_spread(
    variable: Variable, name: str, deviation: float, lookalikes: Mapping[str, float] | None = None
) -> Passed:
    """Random, about zero, with this deviation. `lookalikes` maps a diagnosis to the deviation it explains."""
    error = _STANDARD_ERRORS / math.sqrt(min(max(variable.size, 1), 50_000))
    allowed = error / math.sqrt(2) + 0.01
    if variable.distinct == 1 and variable.size > 1:
        raise Failed(
            f"Every entry of {name} starts at {variable.mean:.3g}.",
            "Units that start alike get the same gradients and stay alike: weights must start random.",
        )
    if not abs(variable.deviation / deviation - 1) < allowed:
        known = {"That is a standard normal, not scaled.": 1.0, **(lookalikes or {})}
        fits = [text for text, value in known.items() if abs(variable.deviation / value - 1) < allowed]
        raise Failed(
            f"{name}, of shape {variable.shape}, should start with a standard deviation of "
            f"{deviation:.3g}; it has {variable.deviation:.3g}.",
            fits[0] if len(fits) == 1 else None,
        )
    if not abs(variable.mean) < error * deviation:
        raise Failed(f"{name} should start with a mean of 0; it has {variable.mean:.3g}.")
    return Passed()


def expect_zeros(variable: Variable, name: str) -> Passed:
    if variable.largest != 0:
        how = f"at {variable.mean:.3g}" if variable.distinct == 1 else "with random values"
        raise Failed(f"{name} should start at zero; it starts {how}.")
    return Passed()


def random_weights(rng: np.random.Generator, shapes: Mapping[str, Shape]) -> dict[str, np.ndarray]:
    """Each layer keeps the size of its inputs, and the biases are large enough to matter.

    A layer's last unit is the negative of its first, so a ReLU always has something to cut off.
    """
    weights = {}
    for name, shape in shapes.items():
        variance = 2 / math.prod(shape[:-1]) if len(shape) > 1 else 0.3
        weights[name] = rng.standard_normal(shape, np.float32) * math.sqrt(variance)
        weights[name][..., -1] = -weights[name][..., 0]
    return weights


def expect_scores(
    trial: "Trial",
    network: Network,
    images: np.ndarray,
    weights: Mapping[str, np.ndarray],
    student: Solver | None = None,
) -> Passed:
    """The reference's scores on these weights. Only they decide; the graph is read to explain a failure.

    A network that makes its own variables gets the weights in the order of use, where their sizes fit.
    A recording holds every layer's values for these images, so use two or three.
    """
    ask = (student or trial.student).ask
    question = (graph_probes.scores, network.function, network.arguments, images, list(weights.values()))
    expected = as_array(trial.reference.ask(*question, False), network.name)
    right_steps = trial.reference.later(*question, True)

    def layer_at_fault() -> str | None:
        try:
            steps = read_steps(ask(*question, True))
            return explain_steps(steps, read_steps(right_steps()), list(weights))
        except (Failed, *_MALFORMED):
            return None

    try:
        answer = ask(*question, False)
    except Failed as failure:
        if failure.status == "failed" and re.search(
            "shape|dimension|size-incompatible", failure.message, re.IGNORECASE
        ):
            failure.diagnosis = " ".join(filter(None, (layer_at_fault(), failure.diagnosis))) or None
            if network.arguments == "params":
                failure.message += (
                    f"\nIt was handed variables of the shapes {[w.shape for w in weights.values()]}."
                )
        raise
    got = as_array(answer, network.name)
    if matches(got, expected):
        return Passed()
    raise Failed(mismatch(got, expected, network.name), layer_at_fault() or explain(got, expected))


def _read_variables(answer: Any, name: str, wanted: str) -> tuple[Variable, ...]:
    if isinstance(answer, dict) and "returned" in answer:
        nothing = "Nothing came back: is a return statement missing?" if answer["returned"] is None else None
        raise Failed(f"{name} must return {wanted}, not {str(answer['returned'])[:60]}.", nothing, cause=name)
    try:
        return tuple(
            Variable(
                tuple(map(int, v["shape"])), bool(v["is_variable"]), *map(float, v.get("statistics", ()))
            )
            for v in answer["variables"]
        )
    except _MALFORMED:
        raise Failed(f"The shapes of the variables of {name} must be known.", cause=name) from None


def _without_leading_ones(shape: Shape) -> Shape:
    return shape[-1:] if math.prod(shape[:-1]) == 1 else shape


def _explain_shape(got: Shape, shape: Shape) -> str | None:
    if len(got) != len(shape):
        return "A bias is a vector, with one entry for each filter or unit." if len(shape) == 1 else None
    if len(shape) == 4:
        if sorted(got) == sorted(shape):
            return "Filters are laid out as (height, width, input channels, number of filters)."
        if got[3] != shape[3]:
            return f"This layer has {got[3]} filters instead of {shape[3]}."
        if got[:2] != shape[:2]:
            return f"This layer's filters are {got[0]}×{got[1]} instead of {shape[0]}×{shape[1]}."
        return "The third size must be the number of channels that the layer is fed."
    if len(shape) == 2:
        if got == shape[::-1]:
            return "It is transposed: a dense layer's weights are (inputs, outputs)."
        if got[1] != shape[1]:
            return f"This layer has {got[1]} units instead of {shape[1]}."
        return f"This layer is fed {shape[0]:,} numbers for each example, not {got[0]:,}."
    return "A bias has one entry for each filter or unit of its layer."
