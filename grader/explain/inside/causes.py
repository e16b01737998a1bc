"""Says how a step's value differs from the one that it should have, in the names of its function."""

from collections.abc import Iterable, Iterator

import numpy as np

from grader.closeness import common_factor, is_near, matches
from grader.clues import Clues
from grader.explain.inside.runs import small_copy
from grader.explain.inside.steps import Step
from grader.explain.patterns import pattern


def describe(step: Step, got: np.ndarray | None, wanted: np.ndarray) -> str | None:
    if got is None:
        return None
    if _is_a_count(got) and _is_a_count(wanted):  # any pattern in two small whole numbers may be chance
        return f"{step.name} is {got} on this check's inputs, but should be {wanted}."
    got, wanted = got.astype(float), wanted.astype(float)
    variables = {
        name: array
        for name, value in step.function.variables.items()
        if (array := small_copy(value)) is not None and (name,) not in step.writes
    }
    sizes = {f"`{name}`": int(array) for name, array in variables.items() if _is_a_count(array)}
    sizes |= {f"`len({name})`": len(array) for name, array in variables.items() if array.ndim}
    general = pattern(got, wanted, Clues(sizes))
    if got.shape != wanted.shape:
        found = general or f"has the shape {got.shape}, but should have the shape {wanted.shape}"
    elif common_factor(got, wanted) or not got.any():
        found = general or ""
    else:
        found = next(_with_a_variable(step, got, wanted, variables), general or "")
    return f"{step.name} {found}." if found else None


def is_nearly(got: np.ndarray, wanted: np.ndarray, sizes: Iterable[int]) -> bool:
    """Whether it has the right numbers, but in another order or shape, or times or over a size."""
    if not got.size == wanted.size > 1:
        return False
    factors = {size**power for size in sizes for power in (1, -1)}
    return any(matches(np.sort(got, axis=None) * factor, np.sort(wanted, axis=None)) for factor in factors)


def _is_a_count(array: np.ndarray) -> bool:
    return array.ndim == 0 and array.dtype.kind in "iu"


def _with_a_variable(
    step: Step, got: np.ndarray, wanted: np.ndarray, variables: dict[str, np.ndarray]
) -> Iterator[str]:
    """The ways in which one other variable accounts for the whole difference."""
    error = got - wanted
    for name, array in variables.items() if got.size > 2 and np.isfinite(got).all() else ():
        try:
            other = np.broadcast_to(array.astype(float), got.shape)
        except ValueError:
            continue
        if not np.ptp(other) or matches(other, got) or matches(other, wanted):
            continue
        if matches(got * (other > 0), wanted):
            yield f"is not zero where `{name}` is zero or negative"
        if matches(got * other, wanted) or matches(got, wanted * other):
            yield f"has {'a missing' if matches(got * other, wanted) else 'an extra'} factor of `{name}`"
        factor = common_factor(error, other)
        if factor and matches(got, wanted + factor * other):
            if (name,) in step.reads:
                yield f"has the wrong amount of `{name}` in it"
            elif factor < 0:
                yield (
                    f"leaves out `{name}`"
                    if is_near(factor, -1)
                    else f"is missing a term that grows with `{name}`"
                )
