"""Ready-made checks for a function, for the function that gives its gradients, and for a layer's pair."""

import contextlib
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from grader.checks import ready_made_probes as probes
from grader.checks.answers import as_array, as_dict, as_items, wrong_kind
from grader.checks.equivalence import UpTo, expect_known
from grader.checks.gradients import Objective, Params, expect_gradient
from grader.checks.values import expect_close, expect_comparable, is_same, objects_in
from grader.closeness import TOLERANCE
from grader.clues import Clues
from grader.rubric import Check, as_ids
from grader.sandbox.tensors import Tensor, tensor
from grader.solvers.base import Solver
from grader.trial import Trial
from grader.verdicts import Failed, Passed, Pending, Raised

# A function's arguments, in order and by name; and what makes them from a generator.
Case = Mapping[str, Any]
Inputs = Callable[[np.random.Generator], Case]
# Asks a solver for the output and the gradients, given the gradient for the output and the arguments.
BothWays = Callable[[Solver, np.ndarray, Case], tuple[Any, Mapping[str, Any]]]

CASES, _VARIATIONS = 3, 5


def values(
    id: str,
    points: float,
    function: str,
    inputs: Inputs,
    needs: str | Iterable[str] = (),
    tolerance: float = TOLERANCE,
    up_to: UpTo = None,
) -> Check:
    """`function`, such as "layer.forward", returns what the reference's does."""
    name = short(function)
    expect_known(up_to)

    def judge(trial: Trial) -> Passed:
        rng = trial.rng()
        cases = [inputs(rng) for _ in range(CASES)]
        expected = [trial.reference.ask(function, *case.values()) for case in cases]
        expect_comparable(expected if any(each is not None for each in expected) else None, name)
        for case, right in zip(cases, expected, strict=True):
            got = trial.student.ask(function, *case.values())
            if right is not None:
                expect_close(got, right, name, clues_of(case), tolerance, up_to)
            elif got is not None:
                raise wrong_kind(got, name, "None")
        return Passed()

    return Check(id, f"The values of {name}", judge, points, as_ids(needs), has_one_answer=not up_to)


def gradients(
    points: Mapping[str, float], forward: str, backward: str, inputs: Inputs, needs: str | Iterable[str] = ()
) -> list[Check]:
    """One check, gradient.NAME, for each argument in `points`.

    `backward(d_output, *arguments)` returns their gradients, in a dict or in the arguments' order.
    """

    def both_ways(solver: Solver, d_out: np.ndarray, case: Case) -> tuple[Any, Mapping[str, Any]]:
        names = [name for name in case if name in points]
        found = _by_name(solver.ask(backward, d_out, *case.values()), names, backward)
        try:
            return solver.ask(forward, *case.values()), found
        except Failed:
            return None, found  # the reference's gradients still earn their points

    def objective(trial: Trial) -> tuple[Objective, Clues]:
        rng = trial.rng(backward)
        case = inputs(rng)
        output = trial.reference.ask(forward, *case.values())
        return _objective(both_ways, case, points, _upstream(output, rng)), clues_of(case)

    def judge(trial: Trial, name: str) -> Passed:
        point, clues = trial.once(objective)
        return expect_gradient(trial, point, name, clues)

    return [
        Check(f"gradient.{name}", f"Gradient of {name}", partial(judge, name=name), worth, as_ids(needs))
        for name, worth in points.items()
    ]


def layer(
    group: str,
    points: Mapping[str, float],
    forward: str,
    backward: str,
    inputs: Inputs,
    needs: str | Iterable[str] = (),
) -> list[Check]:
    """`out, cache = forward(*arguments)`, and `backward(d_out, cache)` returns the arguments' gradients.

    `points` are for "forward", and for each argument's gradient. The cache may hold anything.
    """
    differentiated = [name for name in points if name != "forward"]

    def outputs(trial: Trial) -> Passed:
        rng, name = trial.rng(), short(forward)
        cases = [inputs(rng) for _ in range(CASES)]
        expected = [trial.reference.ask(probes.forward, forward, [*case.values()]) for case in cases]
        for case, (right, right_after) in zip(cases, expected, strict=True):
            got, after = as_items(trial.student.ask(probes.forward, forward, [*case.values()]), 2, name)
            expect_close(as_items(got, 2, f"What {name} returns")[0], right[0], name, clues_of(case))
            _expect_same_state(case, as_items(after, len(case), name), right_after, name)
        return Passed()

    def both_ways(solver: Solver, d_out: np.ndarray, case: Case) -> tuple[Any, Mapping[str, Any]]:
        answer = solver.ask(probes.both_ways, forward, backward, [*case.values()], d_out)
        output, found = as_items(answer, 2, backward)
        return output, _by_name(found, [name for name in case if name in differentiated], backward)

    def gradient(trial: Trial, name: str) -> Passed:
        rng, verdict, tries = trial.rng(backward), Passed(), []
        for case in [inputs(rng) for _ in range(CASES)]:
            output = trial.reference.ask(probes.forward, forward, [*case.values()])[0][0]
            upstream = _upstream(output, rng)
            objective = _objective(both_ways, case, differentiated, upstream)
            objective.record(trial.reference)
            tries.append((case, objective, upstream[0], trial.reference.later(forward, *case.values())))
        for case, objective, d_out, with_cache in tries:
            try:
                passed = expect_gradient(trial, objective, name, clues_of(case))
                verdict = passed if passed.message else verdict
            except Failed as failure:
                # A mistake in the forward pass can spoil the cache, and has cost its own points.
                if not trial.first_failed(f"{group}.forward"):
                    raise
                if not serves(trial, objective, name, d_out, with_cache()[1], failure):
                    raise
        return verdict

    def serves(
        trial: Trial, objective: Objective, name: str, d_out: np.ndarray, cache: Any, failure: Failed
    ) -> bool:
        """Whether the backward pass is right with the reference's cache. Raises Pending if it never ran."""
        with contextlib.suppress(Failed):
            with contextlib.suppress(Raised):  # it may expect another kind of cache
                if not any(objects_in(cache)):
                    answer = trial.student.ask(backward, d_out, cache)
                    found = _by_name(answer, list(objective.params), backward)
                    return is_same(found[name], objective.gradient(trial.reference, name))
            if isinstance(failure, Raised) and any(short(forward) in frame for frame in failure.stack):
                raise Pending(f"{short(forward)} raises, so there is no cache to try {short(backward)} with.")
        return False

    def check(name: str) -> Check:
        if name == "forward":
            return Check(
                f"{group}.forward", f"The output of {short(forward)}", outputs, points[name], as_ids(needs)
            )
        title = f"The gradient for {name} in {short(backward)}"
        return Check(f"{group}.d{name}", title, partial(gradient, name=name), points[name], as_ids(needs))

    return [check(name) for name in sorted(points, key=lambda name: name != "forward")]


def _expect_same_state(case: Case, own: list[Any], right: list[Any], function: str) -> None:
    """A dict among the arguments may carry state, such as running averages."""
    for (argument, before), own_after, right_after in zip(case.items(), own, right, strict=True):
        for key in before if isinstance(before, dict) else ():
            if key in right_after and not is_same(right_after[key], before[key]):
                name = f"{argument}[{key!r}] after {function}"
                expect_close(as_dict(own_after, [key], name)[key], right_after[key], name)


def _upstream(output: Any, rng: np.random.Generator) -> list[np.ndarray]:
    """Several gradients for the output."""
    drawn = [np.asarray(rng.normal(size=np.shape(output))) for _ in range(1 + _VARIATIONS)]
    return [tensor(each) for each in drawn] if isinstance(output, Tensor) else drawn


def _objective(
    both_ways: BothWays, case: Case, names: Iterable[str], upstream: list[np.ndarray]
) -> Objective:
    """The output is reduced to one number, whose gradient for the output is `d_out`."""

    def evaluate(solver: Solver, params: Params, d_out: np.ndarray) -> tuple[float, Mapping[str, Any]]:
        moved = {name: tensor(p) if isinstance(case[name], Tensor) else p for name, p in params.items()}
        output, found = both_ways(solver, d_out, {**case, **moved})
        with contextlib.suppress(Failed):
            if (numbers := as_array(output, "The output")).shape == d_out.shape:
                return float(np.vdot(numbers, d_out)), found
        return np.nan, found

    first, *others = (partial(evaluate, d_out=d_out) for d_out in upstream)
    return Objective(first, {name: value for name, value in case.items() if name in names}, others)


def _by_name(found: Any, names: list[str], function: str) -> Mapping[str, Any]:
    if isinstance(found, dict):
        return as_dict(
            {name: found[f"d{name}"] for name in names if f"d{name}" in found} | found, names, function
        )
    if len(names) == 1 and not isinstance(found, tuple):
        return {names[0]: found}
    return dict(zip(names, as_items(found, len(names), function), strict=True))


def short(dotted_name: str) -> str:
    return dotted_name.rpartition(".")[2]


def clues_of(case: Case) -> Clues:
    name, first = next(iter(case.items()), ("", None))
    return Clues({f"{name}.shape[{axis}]": size for axis, size in enumerate(getattr(first, "shape", ()))})
