"""Judges the first weights, the scores, the predictions, the losses and their gradients.

Students get this file with their self-check, so what a mistake would give is not computed here: the
reference is asked, with inputs changed so that it has the same effect.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from grader.assignments.blur import graph_probes, probes
from grader.assignments.blur.halves import GRAPHS, MODELS, NUMPY, Half
from grader.checks.answers import as_array, as_number
from grader.checks.diagnosis import Clues, common_factor, explain, matches
from grader.checks.values import expect_close
from grader.solvers.base import Solver
from grader.trial import Trial
from grader.verdicts import Failed, Passed

PIXELS = 784
_HARD_CODED = "784 is hard-coded: it works with that many features only. Use `ndims`."
HUGE = 1024.0  # weights this large show a penalty however small its coefficient
# The mean, the deviation and the range of each kind of first weights.
_STARTS = {
    "zeros": (0, 0, 0, 0),
    "ones": (1, 0, 1, 1),
    "uniform": (0.5, 12**-0.5, 0, 1),
    "gaussian": (0, 0.1, -1, 1),
}


@dataclass(frozen=True)
class Case:
    w: np.ndarray
    x: np.ndarray
    y: np.ndarray
    f: np.ndarray  # the right scores

    @property
    def sizes(self) -> dict[str, int]:
        return {"N": len(self.x), "ndims": self.x.shape[1]}

    def idle(self, weight: float) -> "Case":
        """No feature is on, so only a penalty can notice the weights between the first and the last."""
        w = np.concatenate([self.w[:1], np.full(len(self.w) - 2, weight), self.w[-1:]])
        return replace(self, w=w, x=0 * self.x)


def fresh_cases(trial: Trial) -> list[Case]:
    """Several, so that a pattern in a single number, the loss, can be told from chance."""
    rng = trial.rng("cases")
    N, ndims = int(rng.choice((17, 19, 23))), int(rng.choice((5, 7)))
    cases = []
    for _ in range(5):
        # Each score is an odd number of 64ths, and so never within 1/64 of zero or of the hinge's kink.
        w, x = (2 * rng.integers(6, size=ndims + 1) - 5) / 8, (2 * rng.integers(16, size=(N, ndims)) - 15) / 8
        f = np.asarray(trial.reference.ask(probes.scores, NUMPY.model(), w, x))
        # Of the scores in order of size, every third is on the wrong side.
        y = np.where((f > 0) == (np.abs(f).argsort().argsort() % 3 != 1), 1, -1)
        cases.append(Case(w, x, y, f))
    return cases


def first_weights(trial: Trial, half: Half) -> Passed:
    ndims = 1999
    shape = (ndims + 1, 1) if half is GRAPHS else (ndims + 1,)
    for start, (mean, deviation, low, high) in list(_STARTS.items())[: 4 if half is GRAPHS else 3]:
        w = as_array(trial.student.ask(half.probes.first_weights, half.model(), ndims, start), "w")
        if w.shape != shape:
            causes = {ndims: "There is no entry for the bias.", PIXELS + 1: _HARD_CODED}
            message = f"With ndims={ndims} and '{start}', w should have the shape {shape}; it has {w.shape}."
            raise Failed(message, causes.get(w.size), cause=causes.get(w.size))
        # Six standard errors: no right draw is further off.
        errors = np.abs([w.mean() - mean, w.std() - deviation])
        if not (errors.max() <= 6 * deviation / ndims**0.5 and low <= w.min() and w.max() <= high):
            causes_of_values = {
                "The bias starts like every other weight.": not deviation and (w[:-1] == mean).all(),
                "That is a standard normal.": abs(w.mean()) < 0.1 and abs(w.std() - 1) < 0.1,
            }
            raise Failed(
                f"'{start}' should give a mean of {mean} and a deviation of {deviation:.2g}. It gave "
                f"{w.mean():.3g} and {w.std():.3g}, from {w.min():.3g} to {w.max():.3g}.",
                next((text for text, fits in causes_of_values.items() if fits), None),
            )
    return Passed()


def naming_784(judge: Callable[[int], Passed]) -> Passed:
    """`judge` takes the number of features to widen the problem to."""
    try:
        return judge(0)
    except Failed as failure:
        try:
            judge(PIXELS)
        except Failed:
            raise failure from None
        raise replace(failure, diagnosis=_HARD_CODED, cause=_HARD_CODED) from None


def scores(trial: Trial, half: Half) -> Passed:
    case = trial.once(fresh_cases)[0]
    bias_first = trial.reference.later(probes.scores, NUMPY.model(), np.roll(case.w, -1), case.x)
    shape = (-1, 1) if half is GRAPHS else (-1,)
    lookalikes = {
        "It takes the first weight for the bias. The bias is the last.": lambda: bias_first().reshape(shape),
        "These are predicted labels, not scores.": np.sign(case.f).reshape(shape),
    }
    clues = Clues(case.sizes, lookalikes=lookalikes, parts={"the bias": case.w[-1]})

    def judge(width: int) -> Passed:
        # A subclass may have a `forward` of its own.
        for loss in MODELS:
            got = trial.student.ask(half.probes.scores, half.model(loss), case.w, case.x, width)
            name = f"{half.model(loss).rpartition('.')[2]}.forward"
            expect_close(got, case.f.reshape(shape), name, clues)
        return Passed()

    return naming_784(judge)


def predictions(trial: Trial, half: Half) -> Passed:
    f = trial.rng("scores").permutation([-3, -0.7, -0.3, -0.001, 0.001, 0.3, 0.7, 2, 5, -1.5, 0])
    right = np.sign(f[f != 0])
    lookalikes = {
        "The labels are 0 and 1, where they should be −1 and 1.": right > 0,
        "The boundary is at 0.5, as for a probability. For a score it is at 0.": np.sign(f[f != 0] - 0.5),
        "These are the scores, not labels.": f[f != 0],
    }
    for loss in MODELS:
        name = f"{half.model(loss).rpartition('.')[2]}.predict"
        got = as_array(trial.student.ask(half.probes.predict, half.model(loss), f), name)
        if got.shape != f.shape and not (half is GRAPHS and got.shape == (len(f), 1)):
            raise Failed(f"{name}: expected the shape {f.shape}, got {got.shape}.")
        got = got.ravel()
        expect_close(got[f != 0], right, name, Clues(lookalikes=lookalikes))
        if abs(at_zero := got[f == 0][0]) != 1:
            raise Failed(
                f"{name}: a score of 0 got the label {at_zero:g}.",
                "The sign of 0 is 0, which is no label: choose +1 or −1." if at_zero == 0 else None,
            )
    return Passed()


def _losses(solver: Solver, half: Half, name: str, cases: list[Case]) -> np.ndarray:
    answers = [solver.ask(half.probes.loss, half.model(name), c.w, c.x, c.y, c.f) for c in cases]
    if np.size(as_array(answers[0], "The loss")) >= len(cases[0].y):
        message = f"The loss should be one number; it has the shape {np.shape(answers[0])}."
        raise Failed(message, "The examples' losses are not averaged.")
    return np.array([as_number(answer, "The loss") for answer in answers])


def is_penalised(trial: Trial, half: Half, name: str) -> bool:
    case = trial.once(fresh_cases)[0]
    small, large = _losses(trial.student, half, name, [case.idle(0), case.idle(HUGE)])
    return bool(np.isfinite(small) and not matches(np.array(large), small))


def loss(trial: Trial, half: Half, name: str) -> Passed:
    cases = trial.once(fresh_cases)
    N = len(cases[0].y)

    def right(change: Callable[[Case], Case], loss: str = name) -> Callable[[], np.ndarray]:
        questions = [
            trial.reference.later(probes.loss, NUMPY.model(loss), c.w, c.x, c.y, c.f)
            for c in map(change, cases)
        ]
        return lambda: np.array([question() for question in questions])

    expected = right(lambda c: c)()
    mistakes = {
        "Every score is paired with every label: (N,) labels broadcast against (N, 1) scores.": right(
            lambda c: replace(c, f=np.repeat(c.f, N), y=np.tile(c.y, N))
        ),
        "It uses the predicted labels, where it needs the scores.": right(
            lambda c: replace(c, f=np.sign(c.f))
        ),
        "The sign of f against y is the wrong way round.": right(lambda c: replace(c, y=-c.y)),
        "It does not use the labels.": right(lambda c: replace(c, y=c.y**2)),
        **{f"This is the {other} loss.": right(lambda c: c, other) for other in MODELS if other != name},
    }
    got = _losses(trial.student, half, name, cases)
    if is_penalised(trial, half, name):
        message = "With the same scores and labels, the loss changes with the weights."
        raise Failed(message, "It has a penalty on w. These losses have none.")
    scales = (1, 2) if name == "square" else (1,)
    if any(matches(got, scale * expected) for scale in scales):
        return Passed()
    factors = {
        **{scale * N: "the loss is a mean over the examples, not a sum" for scale in scales},
        1 / np.log(2): "it takes logarithms to base 2, not natural ones",
        1 / np.log(10): "it takes logarithms to base 10, not natural ones",
    }
    strays = {}
    if name == "log":
        strays["the mean of f over the blurry examples: that formula is for labels of 0 and 1"] = np.array(
            [np.mean(c.f * (c.y < 0)) for c in cases]
        )
    if name == "hinge" and matches(got, [1 - np.mean(c.y * c.f) for c in cases]):
        mistakes = {"Examples beyond the margin count below zero: each needs its own max(0, ·).": lambda: got}
    if name == "square":
        mistakes["It takes a square root that does not belong."] = lambda: np.sqrt(expected)
    # Each of these is still that mistake if it is summed, or has no ½.
    named = next((text for text, value in mistakes.items() if common_factor(got, value())), None)
    worst = np.nan_to_num(np.abs(got - expected), nan=np.inf).argmax()
    raise Failed(
        f"The {name} loss: expected {expected[worst]:.6g}, got {got[worst]:.6g}.",
        named or explain(got, expected, Clues(cases[0].sizes, factors, strays=strays)),
    )


def descent(trial: Trial) -> Passed:
    """`update_op`, run twice at different rates."""
    case, rates = trial.once(fresh_cases)[0], [0.5, 0.125]
    question = (graph_probes.descend, GRAPHS.model(), case.w, case.x[: len(case.w), 0], rates)
    expected = trial.reference.ask(*question)
    got = as_array(trial.student.ask(*question), "update_op")

    def pattern() -> str | None:
        if matches(got[1], got[0]):
            return "The step does not depend on the learning rate that is fed."
        if matches(got[0], expected[0]) or matches(got[0], rates[0] * np.sign(expected[0]), 0.01):
            return "The optimiser is not plain gradient descent: it has momentum, or scales its steps."
        return None

    clues = Clues(factors={-1: "it goes up the gradient, not down"}, experiments=pattern)
    return expect_close(got, expected, "The changes of w in two runs", clues)
