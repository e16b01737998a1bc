"""Explains a wrong `backward`. On one example alone, its entry for the bias is the loss's slope at the score.

As in losses.py, right values come from the reference, asked with changed inputs.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from grader.assignments.blur import probes
from grader.assignments.blur.halves import MODELS, NUMPY
from grader.assignments.blur.losses import Mistakes, each_loss, one_example, sigmoid
from grader.assignments.blur.models import HUGE, Case
from grader.checks.answers import as_array
from grader.checks.diagnosis import Clues, common_factor, describe_factor, matches, resembles_up_to_a_factor
from grader.trial import Trial
from grader.verdicts import Failed


def explain_parts(got: np.ndarray, expected: np.ndarray, case: Case, clues: Clues) -> str | None:
    """Where only the bias's entry is wrong, or only the others are."""
    if matches(got[:-1], expected[:-1]):
        bias, N = got[-1:], len(case.y)
        forms = {
            "it is zero, but the bias learns like any weight": 0,
            "it is summed over the examples, where it should be averaged": N * expected[-1],
            "it is divided by N twice": expected[-1] / N,
            "it has the wrong sign": -expected[-1],
            "it is twice too large": 2 * expected[-1],
            "it is half of what it should be": expected[-1] / 2,
            "it is 1, the bias's feature, without the loss's slope": 1,
            "it counts every example, also those beyond the margin": -case.y.mean(),
        }
        otherwise = "treat the bias as a weight whose feature is always 1"
        how = next((text for text, value in forms.items() if matches(bias, [value])), otherwise)
        return f"Only the entry for the bias is wrong: {how}."
    if matches(got[-1:], expected[-1:]) and (factor := common_factor(got[:-1], expected[:-1])):
        return f"The entry for the bias is right. The others are {describe_factor(factor, clues)}."
    return None


class Slopes:
    def __init__(self, trial: Trial, name: str, case: Case) -> None:
        self._trial, self._name, self._case = trial, name, case
        self._right = self._at(name)
        self._mistakes = self._formulas()

    def _at(self, name: str, **changes: np.ndarray) -> Callable[[], np.ndarray]:
        c = replace(self._case, **changes)
        rows = self._trial.reference.later(probes.each_gradient, NUMPY.model(name), c.w, c.x, c.y, c.f)
        return lambda: np.asarray(rows())[:, -1]

    def explain(self, on_all: np.ndarray) -> str | None:
        case = self._case
        try:
            question = (probes.each_gradient, NUMPY.model(self._name), case.w, case.x, case.y, None)
            rows = as_array(self._trial.student.ask(*question), "backward")
        except Failed:
            return None
        if rows.shape != (len(case.y), len(case.w)) or not np.isfinite(rows).all() or not rows.any():
            return None
        slopes = rows[:, 0] / case.x[:, 0]
        if not matches(rows[:, :-1], slopes[:, None] * case.x):
            if matches(rows, rows[:, :1] + 0 * rows):
                return "Every entry is the same: each weight's needs the factor of its own feature."
            return "For one example it should be a multiple of that example's features, and it is not."
        if common_factor(slopes, self._right()):
            return self._explain_combining(rows, on_all)
        if named := resembles_up_to_a_factor(slopes, self._mistakes):
            return named
        if named := resembles_up_to_a_factor(slopes * case.y, self._mistakes):
            return f"{named} It is also off by a factor y."
        return one_example(case, slopes, self._right(), "loss's slope")

    def _explain_combining(self, rows: np.ndarray, on_all: np.ndarray) -> str:
        x, counted = self._case.with_ones, rows[rows.any(axis=1)]
        one_margin = (
            "One margin decides for the whole batch, as after a dot product, a mean, `any` or `all`. "
            "Each example needs its own y * f."
        )
        mistakes = {
            "Only the last example counts: the gradients are not added up.": lambda: counted[-1],
            "Only the first example counts: does the loop end too early?": lambda: counted[0],
            "The last example is left out.": lambda: rows[:-1].sum(axis=0),
            "The first example is left out.": lambda: rows[1:].sum(axis=0),
            "The slopes and the features are summed apart, or broadcast against each other. Each example's "
            "slope multiplies its own features.": lambda: x.sum(axis=0),
            one_margin: lambda: self._case.y @ x,
            "Every entry is the same: the mean or sum lacks its axis.": lambda: np.ones(len(on_all)),
        }
        named = resembles_up_to_a_factor(on_all, mistakes) if on_all.any() else one_margin
        return named or "It is right for one example, so the mistake is in how the examples are combined."

    def _formulas(self) -> Mistakes:
        name, right, f, y = self._name, self._right, self._case.f, self._case.y
        m, losses = y * f, each_loss(self._trial, name, self._case)

        def at(**changes: np.ndarray) -> Callable[[], np.ndarray]:
            return self._at(name, **changes)

        as_clear, as_blurry = at(y=y**2), at(y=-(y**2))
        no_y = "The chain rule's factor y is missing: the margin y·f has the derivative y·x, not x."
        common = {
            "It has a factor y that does not belong." if name == "square" else no_y: lambda: y * right(),
            "It uses the hard predictions, ±1, where it needs the scores.": at(f=np.sign(f)),
            "It has a factor f that does not belong.": lambda: f * right(),
            "It multiplies by f, where the chain rule gives y.": lambda: m * right(),
            "It does not use the labels: every example is treated as +1.": as_clear,
            "It does not use the labels: every example is treated as −1.": as_blurry,
            "It looks at the score f, where it needs the margin y·f.": lambda: y * as_clear(),
            "It looks at −f, where it needs the margin y·f.": lambda: y * as_blurry(),
            "The scores go through a sigmoid first. The loss takes them as they are.": at(f=sigmoid(f)),
            "The labels are turned into 0 and 1, but this formula is for −1 and 1.": at(y=1 * (y > 0)),
            **{f"This is the gradient of the {n} loss.": self._at(n) for n in MODELS if n != name},
            "It uses the loss's value, where it needs its derivative.": losses,
            "It multiplies by the loss's value, where it needs only its derivative.": lambda: y * losses(),
            "It is the gradient of the square of this loss.": lambda: right() * losses(),
        }
        own: Mistakes
        if name == "square":
            own = {
                "It uses f alone, where it needs its difference from y.": lambda: f,
                "It uses y alone, where it needs its difference from f.": lambda: y,
                "It adds f and y, where it needs their difference.": at(y=-y),
                "It takes the absolute difference, and so loses its sign.": lambda: np.abs(right()),
                "It keeps only the sign of the difference.": lambda: np.sign(right()),
            }
        elif name == "log":
            bell = sigmoid(f) * sigmoid(-f)
            own = {
                "The sign inside the exponential is the wrong way round, or the derivative of the "
                "logarithm's argument lacks its exponential.": at(f=-f),
                "That formula is for labels of 0 and 1. These are −1 and 1.": lambda: right() + (y < 0),
                "The logarithm's derivative, a division by its argument, is missing.": lambda: y * np.exp(-m),
                "It uses the sigmoid's derivative: the denominator is squared.": lambda: y * bell,
                "It has the sigmoid's derivative as a factor too many.": lambda: right() * bell,
                "The two exponentials have opposite signs.": lambda: right() * np.exp(-m),
                "The numerator's exponential has the wrong sign.": lambda: right() * np.exp(2 * m),
                "It multiplies by 1 + exp(·), where it should divide.": lambda: y * (1 + np.exp(m)),
                "The denominator lacks its brackets: it divides by 1 only.": lambda: np.exp(m) - y,
                "The denominator lacks its brackets, or its 1.": lambda: (1 - y) * np.exp(-m),
                "The slope −y is not weighted by how wrong each score is.": lambda: y,
            }
        else:
            own = {
                "Every example counts, but those beyond the margin have no gradient.": at(f=0 * f),
                "The examples beyond the margin count, instead of those short of it.": at(f=2 * y - f),
                "Only wrong predictions count. So must right ones that are short of the margin.": at(
                    f=HUGE * f
                ),
                "The right predictions count, instead of those short of the margin.": at(f=-HUGE * f),
                "The margin in the condition has the wrong sign.": at(f=-f),
                "Only examples with y·f under −1 count. The margin is at +1.": at(f=f + 2 * y),
                "The condition looks at |f|, where it needs the margin y·f.": at(f=y * np.abs(f)),
                "The condition looks at f > 1, where it needs the margin y·f.": lambda: y * (f > 1),
            }
        return {**own, **common}
