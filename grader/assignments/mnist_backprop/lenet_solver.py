"""Judges Caffe's update. On a plane, each update is a sum of known terms, whose factors name a mistake."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from grader.assignments.mnist_backprop import lenet_probes
from grader.checks.answers import as_array, as_dict, as_items
from grader.checks.diagnosis import matches
from grader.checks.graph_diagnosis import errors_explained
from grader.checks.values import mismatch
from grader.solvers.base import Solver
from grader.trial import Trial
from grader.verdicts import Failed, Passed

# Weights and biases do not take turns, and the last variable is not trainable.
_SHAPES = ((3, 7), (7,), (2, 2, 1, 3), (4, 2), (8,), (2,))
_NAMES = ("the first matrix", "the first bias", "the filters", "the second matrix", "the second bias")
_GROUPS = {
    (0, 1, 2, 3, 4): "every variable",
    (1, 4): "the biases",
    (0, 2, 3): "the weights",
    (0, 3): "the matrices",
    (2,): "the filters, which have four dimensions",
}
# Large rates and a small gradient, so that the weight decay weighs as much as the gradient.
_STEADY, _CHANGING = [40.0, 40.0, 40.0], [10.0, 40.0, 25.0]
_RUNS = [(_STEADY, 0.0), (_CHANGING, 0.0), (_CHANGING, 2e-3)]
_MOMENTUM, _DECAY = 0.9, 0.0005
_ERRORS = {
    r"NoneType|got None": "A gradient is None. Are the velocities among the variables to update? "
    "Make them with trainable=False, and use tf.trainable_variables().",
    r"'list'|multiply sequence|shapes \(3, 7\) and \(1, 3, 7\)": "tf.gradients returns a list, even for one "
    "variable.",
    r"AssignVariableOp: shapes must be equal": "Each variable needs a velocity of its own, of its own shape.",
    r"dimensions must be equal or 1": "A variable is combined with another variable's gradient or velocity.",
}
_RATE_FACTORS = {
    -1: "it goes up the gradient, not down",
    1 - _MOMENTUM: "the new term is multiplied by 1 − MOMENTUM, as in a running average",
    _MOMENTUM: "MOMENTUM multiplies the new term too, not only the old velocity",
    1 + _MOMENTUM: "the new term and MOMENTUM times the new velocity are both subtracted, as by Nesterov",
}
_DECAY_FACTORS = {
    0: "it leaves out the weight decay, WEIGHT_DECAY · w",
    -1: "the weight decay has the wrong sign",
    2: "the weight decay is doubled: it is added twice, or comes from a penalty of w² without the ½",
    1 / _DECAY: "w is added without the factor WEIGHT_DECAY",
    _MOMENTUM / _DECAY: "w is multiplied by MOMENTUM, where WEIGHT_DECAY belongs",
}
_MULTIPLES_OF_W = {
    -1: "w is replaced by the velocity, where the velocity should be subtracted from it",
    1: "w is added to itself: assign_add and assign_sub take the change, not the new value",
    -_MOMENTUM: "MOMENTUM multiplies w: the velocity starts as a copy of w, or w stands in its place",
}
_MOMENTA = {
    0: "it leaves out the momentum: no assignment that the operation runs stores the velocity",
    1: "the old velocity is not multiplied by MOMENTUM",
    -_MOMENTUM: "the old velocity has the wrong sign",
    1 + _MOMENTUM: "the new velocity is added to the old one, where it should replace it",
    _MOMENTUM * _STEADY[0]: "the old velocity is multiplied by the rate too",
    _MOMENTUM * 2 * _STEADY[0]: "the old velocity is multiplied by the rate too",
    _MOMENTUM / _STEADY[0]: "the stored velocity lacks the rate",
    _MOMENTUM / 2 / _STEADY[0]: "the stored velocity lacks the rate",
}


@dataclass(frozen=True)
class _Variable:
    """One variable's updates, by run and step: the submission's and the reference's."""

    start: np.ndarray
    slope: np.ndarray
    got: np.ndarray
    right: np.ndarray

    def terms(self, move: np.ndarray) -> np.ndarray | None:
        """Its factors of the gradient, w, 1, sign(w) and w²; those of no account are 0."""
        w = self.start
        basis = np.stack([self.slope, w, np.ones_like(w), np.sign(w), w * w], axis=1)
        noise = 4e-7 + 2e-6 * np.abs(move).max()
        for count in (2, 5):
            factors = np.zeros(5)
            factors[:count] = np.linalg.lstsq(basis[:, :count], np.nan_to_num(move), rcond=None)[0]
            if np.abs(basis @ factors - move).max() < noise:
                return np.where(np.abs(basis * factors).max(axis=0) < (count - 1) ** 3 * noise, 0, factors)
        return None

    def right_terms(self, run: int, step: int = 0) -> np.ndarray:
        basis = np.stack([self.slope, self.start], axis=1)
        return np.linalg.lstsq(basis, self.right[run][step], rcond=None)[0]


def solver(trial: Trial) -> Passed:
    rng = trial.rng()
    signs = [np.resize([1, -1], shape) for shape in _SHAPES]
    start = [sign * rng.uniform(0.5, 1.5, sign.shape).round(3) for sign in signs]
    slopes = [rng.normal(0, 1e-3, shape).round(6) for shape in _SHAPES]

    def moves(asked: Solver) -> tuple[list[np.ndarray], bool]:
        with errors_explained(_ERRORS):
            answer = asked.ask(lenet_probes.solve, start, slopes, _RUNS)
        if answer is None:
            raise Failed("solver_step returns None.", "Is a return statement missing?")
        found = as_dict(answer, ["moves", "stores"], "solver_step")
        arrays = [as_array(item, "solver_step") for item in as_items(found["moves"], 6, "solver_step")]
        if [array.shape for array in arrays] != [(3, 3, value.size) for value in start]:
            raise Failed("solver_step changed the shape of a variable.")
        return arrays, found["stores"] is True

    right, _ = moves(trial.reference)
    got, stores = moves(trial.student)
    if got[-1].any():
        message = "solver_step changed a variable that is not trainable."
        raise Failed(message, "Update tf.trainable_variables(), not all variables.")
    variables = [_Variable(start[i].ravel(), slopes[i].ravel(), got[i], right[i]) for i in range(len(_NAMES))]
    for run, step in np.ndindex(3, 3):
        wrong = [i for i, v in enumerate(variables) if not matches(v.got[run][step], v.right[run][step])]
        if wrong:
            first = variables[wrong[0]]
            name = f"Update {step + 1} of {_NAMES[wrong[0]]}, at the rates {_RUNS[run][0]}"
            message = mismatch(first.got[run][step], first.right[run][step], name)
            raise Failed(message, _explain(variables, wrong, run, step, stores))
    return Passed()


def _explain(
    variables: Sequence[_Variable], wrong: list[int], run: int, step: int, stores: bool
) -> str | None:
    if run == 2:
        return (
            "It is right while no gradient depends on another variable. Compute all the gradients before "
            "any variable changes."
        )
    if (run, step) == (0, 0) and (diagnosis := _explain_together(variables, stores)):
        return diagnosis
    finding = _first_update if step == 0 else partial(_later_update, run=run, step=step)
    groups: dict[str | None, list[int]] = {}
    for index in wrong:
        groups.setdefault(finding(variables[index]), []).append(index)
    return " ".join(f"For {_group(indices)}, {text}." for text, indices in groups.items() if text) or None


def _group(indices: list[int]) -> str:
    return _GROUPS.get(tuple(indices)) or " and ".join(_NAMES[index] for index in indices)


def _explain_together(variables: Sequence[_Variable], stores: bool) -> str | None:
    """What shows in the pattern across the variables."""
    moving = [index for index, v in enumerate(variables) if v.got[0].any()]
    if not moving and stores:
        return "The velocities change, but no variable does: the operation must also run an assign to each w."
    if not moving:
        return "Running it changes nothing. `w = w - v` only binds a name: return a group of assignments."
    if moving in ([0], [len(variables) - 1]):
        where = "first variable changes: is the return inside" if moving == [0] else None
        return (
            f"Only the {where or 'last variable changes: is an update made or collected outside'} the loop?"
        )
    if not any(v.got[0][0].any() for v in variables):
        return "The first run changes nothing: w subtracts the old velocity. Use what tf.assign returns."
    factors = [
        next((f for f in (0.5, 1, 2, 4) if matches(v.got[0][0], f * v.right[0][0])), 0) for v in variables
    ]
    patterns = {
        (
            1,
            1,
            2,
            2,
            2,
        ): "The doubled rate is kept for all the variables after a bias: the loop overwrites it.",
        (
            1,
            1,
            2,
            2,
            1,
        ): "The doubled rate is kept for all the variables after a bias: the loop overwrites it.",
        (1, 1, 1, 2, 0.5): "Biases are told by their place in the list. They are those with one dimension.",
        (1, 0.5, 1, 1, 0.5): "Biases move half as far as they should: biases use twice the rate.",
        (
            2,
            0.5,
            2,
            2,
            0.5,
        ): "The weights use twice the rate and the biases do not: it is the other way round.",
        (2, 1, 2, 2, 1): "Every variable uses twice the rate; only biases should.",
        (1, 1, 2, 1, 1): "Filters use twice the rate too. Only variables with one dimension are biases.",
    }
    return patterns.get(tuple(factors))  # type: ignore[arg-type]


def _meaning(value: float, meanings: dict[float, str]) -> str | None:
    return next((text for known, text in meanings.items() if _near(value, known)), None)


def _near(value: float, target: float) -> bool:
    return bool(abs(value - target) <= (0.02 * abs(target) if target else 1e-4))


def _first_update(v: _Variable) -> str | None:
    """The velocity is still zero, so only the new term shows."""
    if not v.got[0].any():
        return "there is no update at all"
    high, low = v.terms(v.got[0][0]), v.terms(v.got[1][0])
    if high is None or low is None:
        if matches(np.abs(v.got[0][0]), np.full(v.start.shape, np.abs(v.got[0][0]).max()), 1e-2):
            return "every entry moves equally far, as under Adam or RMSProp, and not by its gradient"
        if matches(v.got[0][0] - v.got[1][0], v.right[0][0] - v.right[1][0]):
            return "the velocity does not start at zero"
        return "the first update is no sum of the gradient and the weight decay"
    gradient, decay = high[:2] / v.right_terms(0)
    if high[2:].any():
        if high[2] and _near(gradient, 1) and _near(decay, 1):
            return "the velocity does not start at zero"
        strays = ("one number for all entries", "sign(w)", "w²")
        stray = next(term for term, factor in zip(strays, high[2:], strict=True) if factor)
        if decay == 0:
            return f"WEIGHT_DECAY multiplies {stray}, where it should multiply w"
        return f"the update has a term that does not belong: {stray}"
    # How each term grows with the rate: 1 if it is in proportion.
    powers = np.log(high[:2] / low[:2]) / np.log(_STEADY[0] / _CHANGING[0])
    if np.allclose(powers, 1, atol=0.02) and _near(gradient, decay):
        return _meaning(gradient, _RATE_FACTORS) or f"the rate is {gradient:.3g} times what it should be"
    if np.allclose(powers, 2, atol=0.02):
        return "the rate is applied twice, so the update grows with its square"
    if np.allclose(v.got[0][0], v.got[1][0], rtol=0.01, atol=3e-7):
        return "the update does not depend on `rate`: it is left out, or another rate is used in its place"
    beyond = high[1] - v.right_terms(0)[1], low[1] - v.right_terms(1)[1]
    if _near(gradient, 1) and _near(*beyond) and (meaning := _meaning(beyond[0], _MULTIPLES_OF_W)):
        return meaning
    if _near(gradient, -1) and _near(high[1] + v.right_terms(0)[1], -1):
        return _MULTIPLES_OF_W[-1]
    said = []
    if not _near(gradient, 1):
        meanings = {0: "it leaves out the gradient", -1.0: "the gradient has the wrong sign"}
        said.append(_describe_term("the gradient", gradient, powers[0], meanings))
    if not _near(decay, 1):
        said.append(_describe_term("the weight decay", decay, powers[1], _DECAY_FACTORS))
    return ", and ".join(said) or None


def _describe_term(name: str, factor: float, power: float, meanings: dict[float, str]) -> str:
    if abs(power) < 0.05:
        return f"{name} is not multiplied by the rate: the bracket must hold both terms"
    if _near(factor, 0.5):
        return f"{name} is half of what it should be (biases use twice the rate, on both terms)"
    return _meaning(factor, meanings) or f"{name} is {factor:.3g} times what it should be"


def _later_update(v: _Variable, run: int, step: int) -> str | None:
    """The first update was right, so the fault is in what is kept of earlier ones."""
    rates, moves = (_STEADY, _CHANGING)[run], v.got[run]
    of_slope, of_w = v.right_terms(run) * rates[step] / rates[0]
    kept = moves[step] - of_slope * v.slope - of_w * (v.start + moves[:step].sum(axis=0))
    last = moves[step - 1]

    def is_kept(share: np.ndarray) -> bool:
        return matches(moves[step], moves[step] - kept + share)

    if run == 1 and is_kept(_MOMENTUM * last * rates[step] / rates[step - 1]):
        return (
            "it is right while the rate stays the same. In Caffe the rate multiplies each gradient as it "
            "enters the velocity; TensorFlow's MomentumOptimizer multiplies the whole velocity"
        )
    if step == 2 and is_kept(_MOMENTUM * (last - _MOMENTUM * moves[0])):
        return "only the last step's new term is stored. The velocity must be stored, momentum and all"
    if step == 1 and is_kept(_MOMENTUM * of_slope * v.slope):
        return "the weight decay goes straight to w. It belongs inside the velocity, and so gets momentum"
    if step == 1 and is_kept(_MOMENTUM * last - of_w * last):
        return "the weight decay uses w's first value, not its present one"
    if step == 1 and any(is_kept(-_MOMENTUM * (v.slope + decay * v.start)) for decay in (0, _DECAY)):
        return "the gradient is stored in place of the velocity, without the rate"
    if is_kept((momentum := kept @ last / (last @ last)) * last):
        meaning = _meaning(round(momentum, 4), _MOMENTA)
        return meaning or f"the old velocity is multiplied by {momentum:.3g} instead of {_MOMENTUM}"
    return "the first update is right, so the fault is in how the velocity is stored or used again"
