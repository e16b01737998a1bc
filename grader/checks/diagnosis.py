"""Works out the likely mistake from the structure of an error. Each finding is an exact fit, or unsaid."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

from grader.verdicts import Failed

# An array, or a function that makes one, so that work which passes pays nothing for diagnosis.
Lazy = Any

# Loose enough for float32 and for a small constant inside a logarithm; no formula is this nearly right.
TOLERANCE = 3e-4

_SIMPLE_FACTORS = (0.5, 2.0, 0.25, 4.0, 0.1, 10.0, 0.01, 100.0)


@dataclass(frozen=True)
class Clues:
    """What a check knows about its inputs. All of it is optional."""

    sizes: Mapping[str, int] = field(default_factory=dict)  # such as {"N": 7}; make them all differ
    factors: Mapping[float, str] = field(default_factory=dict)  # what being off by this factor means
    lookalikes: Mapping[str, Lazy] = field(default_factory=dict)  # a diagnosis, and the value it explains
    parts: Mapping[str, Lazy] = field(default_factory=dict)  # named terms of the expected value
    strays: Mapping[str, Lazy] = field(default_factory=dict)  # named terms that do not belong in it
    regions: Mapping[str, Lazy] = field(default_factory=dict)  # "for hidden units that are off": a mask
    experiments: Callable[[], str | None] | None = None  # asks the student's code more; tried late


NO_CLUES = Clues()


def wrong_entries(got: np.ndarray, expected: np.ndarray, tolerance: float = TOLERANCE) -> np.ndarray:
    """Errors are measured against the largest expected entry, as rounding errors are. NaN is wrong."""
    scale = np.abs(expected).max(initial=0.0)
    return np.asarray(~(np.abs(got - expected) <= tolerance * scale + 1e-9))


def matches(got: np.ndarray, expected: Any, tolerance: float = TOLERANCE) -> bool:
    expected = np.asarray(expected, dtype=np.float64)
    return got.shape == expected.shape and not wrong_entries(got, expected, tolerance).any()


def common_factor(got: np.ndarray, expected: np.ndarray, tolerance: float = TOLERANCE) -> float | None:
    """The c for which got = c × expected, if there is one."""
    if got.shape != expected.shape or not expected.any() or not got.any():
        return None
    factor = float(np.vdot(got, expected) / np.vdot(expected, expected))
    return factor if matches(got, factor * expected, tolerance) else None


def resembles(got: np.ndarray, lookalikes: Mapping[str, Lazy], tolerance: float = TOLERANCE) -> str | None:
    """The first diagnosis whose value is the one that came back."""
    return next((text for text, value in lookalikes.items() if matches(got, _value(value), tolerance)), None)


def resembles_up_to_a_factor(got: np.ndarray, lookalikes: Mapping[str, Lazy]) -> str | None:
    """Each is still that mistake if it is also off by a factor: summed, say, or without a ½."""
    return next((text for text, value in lookalikes.items() if common_factor(got, _value(value))), None)


def fit(got: np.ndarray, *terms: Any, tolerance: float = TOLERANCE) -> np.ndarray | None:
    """The weights for which `got` is a weighted sum of the terms, if there are any."""
    basis = np.stack([np.broadcast_to(term, got.shape).ravel() for term in terms], axis=1).astype(float)
    if not (np.isfinite(basis).all() and np.isfinite(got).all()):
        return None
    weights = np.linalg.lstsq(basis, got.ravel(), rcond=None)[0]
    return weights if matches(got.ravel(), basis @ weights, tolerance) else None


def meaning_of(number: float, meanings: Mapping[float, str]) -> str | None:
    return next((text for known, text in meanings.items() if _near(number, known)), None)


def describe_factor(factor: float, clues: Clues = NO_CLUES) -> str:
    """Completes "It is …"."""
    size = abs(factor)
    amount = size if size > 1 else 1 / size
    named = next(
        (f"{n} = {v}" for n, v in clues.sizes.items() if v > 2 and _near(amount, v)), f"{amount:.4g}"
    )
    scaled = f"{named} times too {'large' if size > 1 else 'small'}"
    if factor < 0:
        scaled = "right but for its sign" if _near(size, 1) else f"{scaled}, and has the wrong sign"
    meaning = meaning_of(factor, clues.factors)
    return f"{scaled}: {meaning}" if meaning else scaled


def explain(
    got: np.ndarray, expected: np.ndarray, clues: Clues = NO_CLUES, tolerance: float = TOLERANCE
) -> str | None:
    return next(filter(None, _findings(got, expected, clues, tolerance)), None)


def _findings(got: np.ndarray, expected: np.ndarray, clues: Clues, tolerance: float) -> Iterator[str | None]:
    """From the most specific to the least."""
    yield resembles(got, clues.lookalikes, tolerance)
    if got.shape != expected.shape:
        yield _explain_shape(got, expected, tolerance)
        return
    if not np.isfinite(got).all():
        yield "It has NaN or infinite entries, on ordinary inputs: look for a log or a division of zero."
        return
    if not got.any():
        yield "It is zero everywhere."
    yield _explain_factor(got, expected, clues, tolerance)
    yield _explain_terms(got, expected, clues, tolerance)
    if _distinct(expected) > 3:
        for diagnosis, value in _transformations(expected):
            yield diagnosis if matches(got, value, tolerance) else None
    yield _explain_regions(wrong_entries(got, expected, tolerance), clues)
    yield _experiment(clues)
    yield _explain_residual(got, expected, tolerance)


def _explain_shape(got: np.ndarray, expected: np.ndarray, tolerance: float) -> str | None:
    if matches(got.T, expected, tolerance):
        return "It is the transpose of the right answer."
    if got.size == expected.size and matches(got.ravel(), expected.ravel(), tolerance):
        extra_axis = got.ndim > expected.ndim and 1 in got.shape
        return "The values are right; " + (
            "it has an extra axis of length 1." if extra_axis else "the shape is not."
        )
    for axis in range(got.ndim) if got.ndim == expected.ndim + 1 else ():
        for word, reduce in (("sum", np.sum), ("mean", np.mean)):
            if got.size and matches(reduce(got, axis=axis), expected, tolerance):
                return f"Its {word} over axis {axis} is the right answer."
    if got.ndim < expected.ndim and got.size == 1 and matches(got.ravel(), [expected.sum()], tolerance):
        return "It is the sum of all the right entries: a sum lacks its axis."
    return None


def _explain_factor(got: np.ndarray, expected: np.ndarray, clues: Clues, tolerance: float) -> str | None:
    factor = common_factor(got, expected, tolerance)
    if factor is None:
        return None
    # Any one number is some multiple of another, so there the factor itself must be telling.
    sizes = [float(size) for size in clues.sizes.values()]
    telling = (1.0, *_SIMPLE_FACTORS, *map(abs, clues.factors), *sizes, *(1 / size for size in sizes))
    if _distinct(expected[expected != 0]) < 2 and not any(_near(abs(factor), known) for known in telling):
        return None
    return f"It is {describe_factor(factor, clues)}."


def _explain_terms(got: np.ndarray, expected: np.ndarray, clues: Clues, tolerance: float) -> str | None:
    """Fits the error with as few of the known terms as will do."""
    named = {**clues.parts, **clues.strays}
    terms = {name: np.broadcast_to(_value(term), expected.shape).ravel() for name, term in named.items()}
    error = (got - expected).ravel()
    for count in range(1, min(len(terms), error.size - 2, 3) + 1):
        for chosen in combinations(terms, count):
            basis = np.stack([terms[name] for name in chosen], axis=1)
            weights = np.linalg.lstsq(basis, error, rcond=None)[0]
            if matches(got.ravel(), expected.ravel() + basis @ weights, tolerance):
                said = [_describe_term(*pair, clues) for pair in zip(chosen, weights, strict=True)]
                return f"It is right, except that it {' and '.join(said)}."
    return None


def _describe_term(name: str, weight: float, clues: Clues) -> str:
    if name in clues.parts:
        return f"leaves out {name}" if _near(weight, -1) else f"has {1 + weight:.3g} × {name}"
    amount = "" if _near(abs(weight), 1) else f"{abs(weight):.3g} × "
    return f"{'adds' if weight > 0 else 'subtracts'} {amount}{name}"


def _transformations(expected: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    yield "Its negative entries have become zero, as after a ReLU.", np.maximum(expected, 0)
    yield "It is the absolute value of the right answer.", np.abs(expected)
    yield (
        "It is the right answer cut down to whole numbers: is an array of integers used?",
        np.trunc(expected),
    )
    yield "It is the exponential of the right answer.", np.exp(expected)
    yield "It is the square of the right answer.", expected**2
    yield "It is the sigmoid of the right answer.", 1 / (1 + np.exp(-expected))
    if expected.ndim == 2:
        logs = expected - np.logaddexp.reduce(expected, axis=1, keepdims=True)
        yield "These are probabilities: the softmax of the right answer.", np.exp(logs)
        yield "These are log-probabilities: the log-softmax of the right answer.", logs
        yield "It is the transpose of the right answer.", expected.T
        yield (
            "The right values are there, in the wrong order: a reshape stands where a transpose is needed.",
            expected.T.reshape(expected.shape),
        )


def _explain_regions(wrong: np.ndarray, clues: Clues) -> str | None:
    for name, region in clues.regions.items():
        mask = np.broadcast_to(_value(region).astype(bool), wrong.shape)
        if not mask.all() and not wrong[~mask].any():
            return f"It is wrong only {name}."
    return None


def _experiment(clues: Clues) -> str | None:
    try:
        return clues.experiments() if clues.experiments else None
    except Failed:
        return None


def _explain_residual(got: np.ndarray, expected: np.ndarray, tolerance: float) -> str | None:
    error, wrong = got - expected, wrong_entries(got, expected, tolerance)
    if _distinct(expected) < 4:
        return None
    if matches(got, expected + error.mean(), tolerance):
        return f"Every entry is off by the same amount, {error.mean():+.4g}."
    if matches(np.sort(got, axis=None), np.sort(expected, axis=None), tolerance):
        return "The right values are there, in the wrong order."
    for axis, line in ((1, "row"), (0, "column")) if expected.ndim == 2 and min(expected.shape) > 2 else ():
        if len(lines := np.flatnonzero(wrong.any(axis=axis))) == 1:
            return f"Only {line} {lines[0]} is wrong."
        if matches(got, expected + error.mean(axis=axis, keepdims=True), tolerance):
            return f"Each {line} is off by a constant of its own."
        factors = (got * expected).sum(axis, keepdims=True) / (
            (expected**2).sum(axis, keepdims=True) + 1e-300
        )
        if matches(got, expected * factors, tolerance):
            return f"Each {line} is off by a factor of its own."
    return None


def _distinct(values: np.ndarray) -> int:
    """np.unique would first import numpy.ma, which takes longer than a grading."""
    return int(np.count_nonzero(np.diff(np.sort(values, axis=None)))) + 1


def _value(lazy: Lazy) -> np.ndarray:
    return np.asarray(lazy() if callable(lazy) else lazy, dtype=np.float64)


def _near(value: float, target: float) -> bool:
    return abs(value - target) <= 2e-3 * abs(target)
