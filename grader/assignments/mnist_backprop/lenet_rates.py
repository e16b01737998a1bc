"""Works out which formula a schedule of learning rates follows."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

TOLERANCE = 1e-5  # a schedule that is one step ahead is off by 7.5e-5


class Schedule(NamedTuple):
    """start · (1 + gamma · (step + ahead)) ^ power"""

    start: float
    gamma: float
    power: float
    ahead: int


def agree(got: np.ndarray, expected: np.ndarray) -> bool:
    return bool(np.allclose(got, expected, rtol=TOLERANCE, atol=0))


def explain_rates(steps: np.ndarray, got: np.ndarray, expected: np.ndarray) -> str | None:
    """The steps are 0, 1, then some large ones, and 0 again."""
    if got[-1] != got[0]:
        return (
            "It depends on earlier calls: a stored rate or counter changes. It must depend on `step` alone."
        )
    if (got == got[0]).all():
        return "The rate does not change with the step: is `step` left out, or the product cut down by `//`?"
    if not (right := _fitted(steps, expected)):
        return None
    fits = (text for text, values in _misreadings(steps.astype(float), right) if agree(got, values))
    if diagnosis := next(fits, None):
        return diagnosis
    if own := _fitted(steps, got):
        return " ".join(_differences(own, right)) or None
    slope = np.log(got[-2] / got[0]) / steps[-2]
    if agree(got, got[0] * np.exp(slope * steps)):
        return "It changes by the same factor at every step, exponentially: `step` belongs in the bracket."
    if got[0] == got[1]:
        return "It falls in stairs: the step is rounded, or divided with `//`."
    return "It is right at step 0, but does not fall as it should." if agree(got[0], expected[0]) else None


def _fitted(steps: np.ndarray, rates: np.ndarray) -> Schedule | None:
    """With round numbers only."""
    for ahead, digit, exponent in product((0, 1, -1), (1, 5, -1), range(-7, 1)):
        base = 1 + digit * 10.0**exponent * (steps + ahead)
        power = float(f"{np.log(rates[-2] / rates[0]) / np.log(base[-2] / base[0]):.3g}")
        start = float(f"{rates[0] / base[0] ** power:.3g}")
        if agree(rates, start * base**power):
            return Schedule(start, digit * 10.0**exponent, power, ahead)
    return None


def _differences(own: Schedule, right: Schedule) -> Iterator[str]:
    if own.start != right.start:
        yield f"The factor in front is {own.start:g} instead of {right.start:g}."
    if own.gamma != right.gamma:
        yield f"The step is multiplied by {own.gamma:g} instead of {right.gamma:g}."
    if own.power == -right.power and own.gamma > 0:
        yield "The rate grows: the exponent has the wrong sign, or it divides by the negative power."
    elif own.power != right.power:
        yield f"The exponent is {own.power:g} instead of {right.power:g}."
    if own.ahead:
        yield f"It uses step {'+' if own.ahead > 0 else '−'} 1. Steps count from 0: use `step` as it is."


def _misreadings(t: np.ndarray, right: Schedule) -> Iterator[tuple[str, np.ndarray]]:
    a, g, p, _ = right
    base = 1 + g * t
    yield f"The power is taken of the {a:g} too.", (a * base) ** p
    yield "The bracket is multiplied by the exponent: a power is `**`, not `*`.", a * base * p
    yield "The bracket is divided by the exponent, not raised to it.", a / (base * -p)
    for rates in (a * base + p, a * (base + p)):
        yield f"{-p:g} is subtracted, but it is an exponent: `** {p:g}`.", rates
    yield "The bracket is the exponent, and the exponent the base.", a * (-p) ** base
    yield f"The {a:g} is added, not multiplied.", a + base**p
    yield f"The {a:g} is inside the bracket, where it multiplies only the 1.", (a + g * t) ** p
    yield f"The step is added to the {g:g}, not multiplied by it.", a * (1 + g + t) ** p
    for q in (p, -p):
        for rates in (a * (1 + (g * t) ** q), a * (1 + g * t**q), a / (1 + (g * t) ** q), a / (1 + g * t**q)):
            yield "The power is taken of a part of the bracket. It belongs outside the whole of it.", rates
