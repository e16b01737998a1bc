"""Judges Caffe's update, and its schedule of learning rates."""

import numpy as np

from grader.assignments.mnist_backprop import lenet_probes
from grader.authoring import Failed, Passed, Solver, Trial, as_array, as_items, as_number, expect_close

# Weights and biases do not take turns. A last variable is not trainable.
_VARIABLES = {
    "the first matrix": (3, 7),
    "the first bias": (7,),
    "the filters": (2, 2, 1, 3),
    "the second matrix": (4, 2),
    "the second bias": (8,),
}
# Each run's rates, and how much each gradient depends on another variable. The rates are large and the
# gradients small, so that the weight decay weighs as much as the gradient.
_RUNS = [([40.0, 40.0, 40.0], 0.0), ([10.0, 40.0, 25.0], 0.0), ([10.0, 40.0, 25.0], 2e-3)]
_RATE_TOLERANCE = 1e-5  # a schedule that is one step ahead is off by 7.5e-5


def schedule(trial: Trial) -> Passed:
    """Judge `learning_rate`. Step 0 comes again at the end, since a rate may depend on earlier calls."""
    steps = [0, 1, *(trial.rng().integers(500, 2500, 4) + np.arange(4) * 2500).tolist(), 0]
    expected = trial.reference.ask(lenet_probes.rates, steps)
    answers = as_items(trial.student.ask(lenet_probes.rates, steps), len(steps), "learning_rate")
    for step, answer, right in zip(steps, answers, expected, strict=True):
        got = as_number(answer, "learning_rate")
        if not abs(got - right) <= _RATE_TOLERANCE * right:
            raise Failed(f"learning_rate({step}): expected {right:.6g}, got {got:.6g}.")
    return Passed()


def solver(trial: Trial) -> Passed:
    rng, shapes = trial.rng(), [*_VARIABLES.values(), (2,)]
    start = [np.resize([1, -1], shape) * rng.uniform(0.5, 1.5, shape).round(3) for shape in shapes]
    slopes = [rng.normal(0, 1e-3, shape).round(6) for shape in shapes]

    def moves(asked: Solver) -> list[np.ndarray]:
        answer = as_items(asked.ask(lenet_probes.solve, start, slopes, _RUNS), len(shapes), "solver_step")
        arrays = [as_array(item, "solver_step") for item in answer]
        if [array.shape for array in arrays] != [(3, 3, value.size) for value in start]:
            raise Failed("solver_step changed the shape of a variable.")
        return arrays

    expected, got = moves(trial.reference), moves(trial.student)
    if got[-1].any():
        message = "solver_step changed a variable that is not trainable."
        raise Failed(message, "Update tf.trainable_variables(), not all variables.")
    for run, step in np.ndindex(3, 3):
        for index, name in enumerate(_VARIABLES):
            label = f"Update {step + 1} of {name}, at the rates {_RUNS[run][0]}"
            expect_close(got[index][run, step], expected[index][run, step], label)
    return Passed()
