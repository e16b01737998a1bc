"""Small inputs for part (a), and how its functions are asked."""

import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.assignments.sparse_coding import probes
from grader.checks.answers import as_array, as_dict, as_items
from grader.checks.exceptions import explaining_exceptions
from grader.solvers.base import Solver
from grader.trial import Trial
from grader.verdicts import Failed, Passed

SIZES = {"d": 7, "L": 11, "b": 5}
USUAL_SIZES = dict.fromkeys((12, 144, 192, 256), "the notebook's size")
USUAL_LAM = 0.3


@dataclass(frozen=True)
class Problem:
    V: np.ndarray
    X: np.ndarray
    A: np.ndarray
    lam: float


def draw(rng: np.random.Generator, d: int, L: int, b: int) -> Problem:
    """The patches are off centre, so that an intercept shows."""
    V = rng.normal(size=(d, L))
    A = rng.normal(size=(L, b)) * (rng.random((L, b)) < 0.7)
    return Problem(V / np.hypot.reduce(V), rng.normal(0.8, 1.2, (d, b)), A, rng.uniform(0.7, 0.9))


def problem(trial: Trial) -> Problem:
    return draw(trial.rng("algebra"), **SIZES)


@contextlib.contextmanager
def explaining_calls(
    solver: Solver, name: str, arguments: list[Any], sizes: dict[str, int]
) -> Iterator[None]:
    """An exception deep in a function that is right comes from what that function was given."""
    try:
        with explaining_exceptions(sizes, USUAL_SIZES):
            yield
    except Failed as failure:
        if re.search(r"loadmat|sample_patches\(", failure.where or ""):
            failure.diagnosis = "It uses the notebook's own images or results, and should use its arguments."
        elif "ValueError" in failure.message and "take sizes" not in (failure.diagnosis or ""):
            with contextlib.suppress(Failed):
                passed = solver.ask(probes.shapes_passed, name, arguments)
                failure.diagnosis = _wrong_argument(passed, sizes) or failure.diagnosis
        raise


def _wrong_argument(passed: Any, sizes: dict[str, int]) -> str | None:
    d, L, b = (sizes[letter] for letter in "dLb")
    wanted = {"V": str((d, L)), "X": str((d, b)), "A": str((L, b))}
    known = {shape: f"that of {key}: the arguments are mixed up" for key, shape in wanted.items()}
    known |= {str(shape): "its transpose" for shape in ((L, d), (b, d), (b, L))}
    if N := sizes.get("N"):
        known[str((d, N))] = "that of all the patches"
        known[str((b, N))] = "that of b rows of `patches`, but patches are columns"
        known[str((N, L))] = "with a row for each patch, but d is patches.shape[0]"
    for call in passed if isinstance(passed, list) else []:
        function, key, shape = (str(item)[:40] for item in as_items(call, 3, "A call"))
        if shape != wanted.get(key, shape):
            meaning = f", {known[shape]}" if shape in known else ""
            return f"{function}'s {key} should have the shape {wanted[key]}; it is given {shape}{meaning}."
    return None


def reply(solver: Solver, name: str, *arguments: Any, **answers: Any) -> dict[str, Any]:
    with explaining_calls(solver, name, list(arguments), SIZES):
        return as_dict(solver.ask(probes.call, name, list(arguments), answers), ["value", "changed"], name)


def value(solver: Solver, name: str, *arguments: Any, **answers: Any) -> np.ndarray:
    return as_array(reply(solver, name, *arguments, **answers)["value"], name)


def with_helper(trial: Trial, judge: Callable[..., Passed], helper: str, *arguments: Any) -> Passed:
    """If `judge` fails, it is tried again with the right answer from a function that it may call."""
    right = value(trial.reference, helper, *arguments)
    try:
        return judge()
    except Failed:
        if trial.first_failed(f"api.{helper}"):
            raise
        return judge(**{helper: [arguments, right]})


def ignores_A(trial: Trial, name: str, *rest: Any) -> str | None:
    p = problem(trial)
    once, doubled = (value(trial.student, name, p.V, p.X, A, *rest) for A in (p.A, 2 * p.A))
    if once.any() and np.array_equal(once, doubled):
        return "Its residual does not depend on the A that it is given: use that, and do not encode again."
    return None


def later(trial: Trial, name: str, *arguments: Any) -> Callable[[], np.ndarray]:
    """The reference's value, if a diagnosis needs it."""
    ask = trial.reference.later(probes.call, name, list(arguments), {})
    return lambda: np.asarray(ask()["value"])
