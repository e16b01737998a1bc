"""Judges LeNet, its first weights and Caffe's solver."""

import math

import numpy as np

from grader.assignments.mnist_backprop import probes
from grader.checks import graph_probes, graphs
from grader.checks.answers import as_array, as_items, as_number
from grader.checks.diagnosis import Clues, matches
from grader.checks.values import expect_close
from grader.solvers.base import Solver
from grader.trial import Trial
from grader.verdicts import Failed, Passed

LENET = graphs.Network("lenet.lenet", (28, 28, 1))
_FIRST_DENSE = "the first dense layer's weights"
_SHAPES: dict[str, graphs.Shape] = {
    "the first convolution's filters": (5, 5, 1, 20),
    "the first convolution's biases": (20,),
    "the second convolution's filters": (5, 5, 20, 50),
    "the second convolution's biases": (50,),
    _FIRST_DENSE: (800, 500),
    "the first dense layer's biases": (500,),
    "the last layer's weights": (500, 10),
    "the last layer's biases": (10,),
}


def _anatomy(trial: Trial) -> graphs.Anatomy:
    return graphs.anatomy(trial.student, LENET, statistics=True)


def layers(trial: Trial) -> Passed:
    rng = trial.rng()
    images = rng.integers(0, 256, (2, *LENET.image)).astype(np.float32)
    weights = graphs.random_weights(rng, _SHAPES)
    try:
        graphs.expect_scores(trial, LENET, images, weights)
    except Failed as failure:
        if not _is_right_with_channels_first(trial, images, weights):
            # Other sizes of variables cannot take our weights, so there the shapes say more.
            if not any(word in (failure.diagnosis or "") for word in ("padding", "strides", "window")):
                _expect_shapes_if_built(trial)
            raise
    return graphs.expect_shapes(trial.once(_anatomy).variables, _SHAPES)


def _expect_shapes_if_built(trial: Trial) -> None:
    try:
        variables = trial.once(_anatomy).variables
    except Failed:
        return
    graphs.expect_shapes(variables, _SHAPES)


def _is_right_with_channels_first(trial: Trial, images: np.ndarray, weights: dict[str, np.ndarray]) -> bool:
    """Caffe flattens channel by channel. That is the same network, with a dense layer's rows reordered."""
    reordered = weights[_FIRST_DENSE].reshape(16, 50, 500).swapaxes(0, 1).reshape(800, 500)

    def scores(solver: Solver, given: dict[str, np.ndarray]) -> np.ndarray:
        answer = solver.ask(graph_probes.scores, LENET.function, "", images, list(given.values()), False)
        return as_array(answer, LENET.name)

    try:
        return matches(
            scores(trial.student, {**weights, _FIRST_DENSE: reordered}), scores(trial.reference, weights)
        )
    except Failed:
        return False


def first_weights(trial: Trial) -> Passed:
    """Of the variables that it has: their shapes have a check of their own."""
    found = trial.once(_anatomy)
    if found.depth < 3:
        raise Failed(
            f"lenet has {found.depth} layers with weights.", follows=trial.first_failed("lenet.layers")
        )
    layer = 0
    for variable in found.variables:
        if variable.fan_in == 1:
            graphs.expect_zeros(variable, f"Layer {layer}'s bias")
            continue
        layer += 1
        name, fan_in = f"Layer {layer}'s weight", variable.fan_in
        fan_out = variable.shape[-1] * math.prod(variable.shape[:-2])
        lookalikes = {
            "That is Glorot's rule, which counts the outputs too. Caffe's counts only the inputs.": math.sqrt(
                2 / (fan_in + fan_out)
            ),
            "That is He's rule, which has twice the variance.": math.sqrt(2 / fan_in),
            "The limit is √(3 / fan_in), and the 3 is missing.": math.sqrt(1 / 3 / fan_in),
        }
        graphs.expect_spread(variable, name, fan_in**-0.5, lookalikes)
        if variable.largest > 1.001 * (limit := math.sqrt(3 / fan_in)):
            message = f"{name} should start within ±{limit:.3g}; it reaches {variable.largest:.3g}."
            raise Failed(message, "The deviation is right, but the distribution is not uniform.")
    return Passed()


def schedule(trial: Trial) -> Passed:
    steps = [0, 1, *sorted(trial.rng().integers(500, 10_000, 4).tolist())]
    expected = np.array(trial.reference.ask(probes.rates, steps))
    answers = as_items(trial.student.ask(probes.rates, steps), len(steps), "learning_rate")
    first = expected[0]
    lookalikes = {
        "The rate does not change with the step.": np.full(len(steps), first),
        "The rate grows: the exponent is negative.": first**2 / expected,
        "The power is taken of the 0.01 too.": expected / first * first**-0.75,
    }
    got = [as_number(answer, "learning_rate") for answer in answers]
    return expect_close(got, expected, f"learning_rate at the steps {steps}", Clues(lookalikes=lookalikes))


def solver(trial: Trial) -> Passed:
    """A small gradient and large rates, so that the weight decay weighs as much as the gradient."""
    rng = trial.rng()
    start = [rng.uniform(0.5, 1.5, shape).round(3) * rng.choice((-1, 1), shape) for shape in ((3, 7), 7, 2)]
    slopes = [rng.normal(0, 1e-3, value.shape).round(6) for value in start]

    def moves(
        asked: Solver, rates: list[float], coupling: float = 0.0, tilt: float = 1.0
    ) -> list[np.ndarray]:
        answer = asked.ask(probes.solve, start, [tilt * slope for slope in slopes], coupling, rates)
        return [as_array(item, "solver_step") for item in as_items(answer, 3, "solver_step")]

    steady, changing = [40.0, 40.0], [40.0, 10.0, 25.0]
    right, decay = moves(trial.reference, steady), moves(trial.reference, steady, tilt=0)
    right_changing, right_coupled = (moves(trial.reference, changing, coupling) for coupling in (0.0, 2e-3))

    got = moves(trial.student, steady)
    if [move.shape for move in got] != [move.shape for move in right]:
        raise Failed("solver_step changed the shape of a variable.")
    if got[2].any():
        raise Failed("solver_step changed a variable that is not trainable.")
    factors: tuple[dict[float, str], ...] = (
        {2: "only biases use twice the rate", -1: "it goes up the gradient, not down"},
        {0.5: "biases use twice the rate"},
    )
    for index, name in enumerate(("a matrix", "a bias")):
        clues = Clues(factors=factors[index], parts={"the weight decay": decay[index][0]})
        expect_close(got[index][0], right[index][0], f"The first update of {name}", clues)
    for index, name in enumerate(("a matrix", "a bias")):
        momentum = 0.9 * right[index][0]
        lookalikes = {"It leaves out the momentum: is the velocity stored?": right[index][1] - momentum}
        clues = Clues(lookalikes=lookalikes, parts={"the momentum": momentum})
        expect_close(got[index][1], right[index][1], f"The second update of {name}", clues)
    for coupling, expected, diagnosis in (
        (
            0.0,
            right_changing,
            "It is right while the rate stays the same. In Caffe the rate multiplies each gradient as it "
            "enters the velocity; TensorFlow's MomentumOptimizer multiplies the whole velocity.",
        ),
        (
            2e-3,
            right_coupled,
            "It is right while no gradient depends on another variable. Compute all the gradients before "
            "any variable changes.",
        ),
    ):
        for move, wanted in zip(moves(trial.student, changing, coupling)[:2], expected, strict=False):
            try:
                expect_close(move, wanted, f"The updates at the rates {changing}")
            except Failed as failure:
                raise Failed(failure.message, diagnosis) from None
    return Passed()
