"""Judges the first weights, the scores, the predictions and the descent operation."""

from typing import NamedTuple

import numpy as np

from grader.assignments.blur import graph_probes, probes
from grader.assignments.blur.inputs import PIXELS, Case, fresh_cases
from grader.assignments.blur.versions import GRAPHS, MODELS, NUMPY, Version
from grader.authoring import Failed, Passed, Trial, as_array, expect_close, matches

_HARD_CODED = "The number 784 is fixed in the code, so the model works only with 784 features. Use `ndims`."


class _Distribution(NamedTuple):
    mean: float
    deviation: float
    low: float
    high: float

    def fits(self, w: np.ndarray) -> bool:
        """Whether the weights fit the distribution.

        No right draw is six standard errors off. Of so many normal draws, some are far out.
        """
        error = np.abs([w.mean() - self.mean, w.std() - self.deviation]).max()
        is_narrow = self.high - self.low < 10 * self.deviation
        has_tails = np.abs(w - self.mean).max() >= 2.05 * self.deviation
        is_in_range = self.low <= w.min() and w.max() <= self.high
        return bool(error <= 6 * self.deviation / w.size**0.5 and is_in_range and (is_narrow or has_tails))


_STARTS = {
    "zeros": _Distribution(mean=0, deviation=0, low=0, high=0),
    "ones": _Distribution(mean=1, deviation=0, low=1, high=1),
    "uniform": _Distribution(mean=0.5, deviation=12**-0.5, low=0, high=1),
    "gaussian": _Distribution(mean=0, deviation=0.1, low=-1, high=1),
}


def first_weights(trial: Trial, version: Version) -> Passed:
    ndims = 1999
    shape = (ndims + 1, 1) if version is GRAPHS else (ndims + 1,)
    for start, wanted in _STARTS.items():
        if start == "gaussian" and version is NUMPY:
            continue
        w = as_array(trial.student.ask(version.probes.first_weights, version.model(), ndims, start), "w")
        if w.shape != shape:
            message = f"With ndims={ndims} and '{start}', w should have the shape {shape}; it has {w.shape}."
            diagnosis = _HARD_CODED if w.size == PIXELS + 1 else None
            raise Failed(message, diagnosis, cause=diagnosis)
        if not wanted.fits(w):
            raise Failed(
                f"'{start}' should give a mean of {wanted.mean} and a deviation of {wanted.deviation:.2g}. "
                f"It gave {w.mean():.3g} and {w.std():.3g}, from {w.min():.3g} to {w.max():.3g}.",
                _how_they_are_drawn(w, wanted),
            )
    return Passed()


def _how_they_are_drawn(w: np.ndarray, wanted: _Distribution) -> str | None:
    if wanted.fits(w[:-1]):
        return f"The bias starts at {w.flat[-1]:.3g}. It must start like every other weight."
    if _Distribution(mean=0, deviation=1, low=-10, high=10).fits(w):
        return "The weights are drawn from a normal distribution with a deviation of 1."
    if _Distribution(mean=0, deviation=0.088, low=-0.2001, high=0.2001).fits(w):
        return (
            "The weights come from a truncated normal. "
            "Its real deviation is smaller than the deviation that you give it."
        )
    return None


def scores(trial: Trial, version: Version) -> Passed:
    case = trial.once(fresh_cases)[0]
    for loss in MODELS:  # a subclass may have a `forward` of its own
        question = (version.probes.scores, version.model(loss), case.w, case.x)
        expected = trial.reference.ask(*question)
        try:
            expect_close(
                trial.student.ask(*question), expected, f"{version.class_name(loss)}.forward", case.clues
            )
        except Failed as failure:
            if _is_right_for_images(trial, version, loss, case):
                failure.diagnosis = failure.cause = _HARD_CODED
            raise
    if version is NUMPY:
        kept = trial.student.ask(probes.kept_batch, NUMPY.model(), case.w, case.x)
        if kept is None:
            raise Failed(
                "After forward, there is no `self.x`. forward should keep the batch there for backward."
            )
        if not set(case.x.flat) <= set(as_array(kept, "self.x").flat):
            raise Failed("After forward on a second batch, `self.x` does not hold that batch.")
    return Passed()


def _is_right_for_images(trial: Trial, version: Version, loss: str, case: Case) -> bool:
    wide = case.widened()
    try:
        got = trial.student.ask(version.probes.scores, version.model(loss), wide.w, wide.x)
        return matches(as_array(got, "forward"), case.f[:, None] if version is GRAPHS else case.f)
    except Failed:
        return False


def predictions(trial: Trial, version: Version) -> Passed:
    f = trial.rng("scores").permutation([-3, -0.7, -0.3, -0.001, 0.001, 0.3, 0.7, 2, 5, -1.5, 0])
    for loss in MODELS:
        question = (version.probes.predict, version.model(loss), f[f != 0])
        expected = trial.reference.ask(*question)
        expect_close(trial.student.ask(*question), expected, f"{version.class_name(loss)}.predict")
    for loss in MODELS:  # a score of 0 may get either label
        name = f"{version.class_name(loss)}.predict"
        got = as_array(trial.student.ask(version.probes.predict, version.model(loss), f), name)
        if got.shape != f.shape:
            raise Failed(f"{name}: expected the shape {f.shape}, got {got.shape}.")
        expect_close(got[f != 0], expected, name)
        if abs(at_zero := got[f == 0][0]) != 1:
            raise Failed(
                f"{name}: a score of 0 got the label {at_zero:g}.",
                "The sign of 0 is 0, or no case in your code handles a score of 0. "
                "The label must be +1 or −1.",
            )
    return Passed()


def descent(trial: Trial) -> Passed:
    """Run `update_op` twice, at different rates."""
    case = trial.once(fresh_cases)[0]
    question = (graph_probes.descend, GRAPHS.model(), case.w, case.x[: len(case.w), 0], [0.5, 0.125])
    expected = trial.reference.ask(*question)
    got = as_array(trial.student.ask(*question), "update_op")
    return expect_close(got, expected, "The changes of w in two runs")
