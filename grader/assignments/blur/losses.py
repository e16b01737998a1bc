"""Judges the losses, and finds whether a mistake is in one example's loss or in how they are combined.

Students get this file with their self-check, so the right losses are not computed here: the reference is
asked, with inputs changed so that they have the effect of a mistake.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from grader.assignments.blur import probes
from grader.assignments.blur.halves import MODELS, NUMPY, Half
from grader.assignments.blur.models import ELEMENTWISE, HUGE, Case, fresh_cases
from grader.checks.answers import as_array, as_number
from grader.checks.diagnosis import Clues, common_factor, describe_factor, matches, resembles_up_to_a_factor
from grader.checks.hints import hints
from grader.solvers.base import Solver
from grader.trial import Trial
from grader.verdicts import Failed, Passed

Mistakes = Mapping[str, Callable[[], np.ndarray]]


def sigmoid(f: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-f))


def _losses(solver: Solver, half: Half, name: str, cases: list[Case]) -> np.ndarray:
    answers = [solver.ask(half.probes.loss, half.model(name), c.w, c.x, c.y, c.f) for c in cases]
    first, N = as_array(answers[0], "The loss"), len(cases[0].y)
    if first.size >= N:
        message = f"The loss should be one number; it has the shape {first.shape}."
        raise Failed(message, "The examples' losses are not averaged.")
    return np.array([as_number(answer, "The loss") for answer in answers])


def is_penalised(trial: Trial, half: Half, name: str) -> bool:
    case = trial.once(fresh_cases)[0]
    small, large = _losses(trial.student, half, name, [case.idle(0), case.idle(HUGE)])
    return bool(np.isfinite(small) and not matches(np.array(large), small))


def each_loss(trial: Trial, name: str, case: Case) -> Callable[[], np.ndarray]:
    """The right loss of each example by itself."""
    return trial.reference.later(probes.each_loss, NUMPY.model(name), case.w, case.x, case.y, case.f)


@hints(ELEMENTWISE)
def loss(trial: Trial, half: Half, name: str) -> Passed:
    cases = trial.once(fresh_cases)
    expected = _losses(trial.reference, NUMPY, name, cases)
    combinations, formulas = _combinations(trial, name, cases), _formulas(trial, name, cases[0])
    right_alone = each_loss(trial, name, cases[0])
    got = _losses(trial.student, half, name, cases)
    if is_penalised(trial, half, name):
        message = "With the same scores and labels, the loss changes with the weights."
        raise Failed(message, "It has a penalty on w. These losses have none.")
    if any(matches(got, scale * expected) for scale in ((1, 2) if name == "square" else (1,))):
        return Passed()
    diagnosis: str | None
    if factor := common_factor(got, expected):
        diagnosis = f"It is {describe_factor(factor, _factors(name, cases[0]))}."
    else:
        diagnosis = resembles_up_to_a_factor(got, combinations) or _explain_alone(
            trial, half, name, formulas, right_alone()
        )
    worst = np.nan_to_num(np.abs(got - expected), nan=np.inf).argmax()
    raise Failed(f"The {name} loss: expected {expected[worst]:.6g}, got {got[worst]:.6g}.", diagnosis)


def _factors(name: str, case: Case) -> Clues:
    N, ndims = case.x.shape
    meanings = {
        N: "the loss is a mean over the examples, not a sum",
        N**2: "the sum is multiplied by N, where it should be divided",
        1 / N: "it is divided by N twice",
        N / (N - 1): "it is divided by N − 1, not by N",
        **dict.fromkeys((N / ndims, N / (ndims + 1)), "it is divided by the number of features, not by N"),
        -1: "a minus sign does not belong, and a loss is never negative",
    }
    if name == "square":
        meanings |= {2 * factor: text for factor, text in meanings.items()}
        meanings |= {0.5: "the ½ is squared too, or applied twice", 4: "it multiplies by 2, not by ½"}
    else:
        meanings[0.5] = "only the square loss has a ½"
        meanings |= {1 / np.log(b): f"it takes logarithms to base {b}, not natural ones" for b in (2, 10)}
    return Clues(case.sizes, meanings)


def _combinations(trial: Trial, name: str, cases: list[Case]) -> Mistakes:
    """Wrong ways to make one number of a batch."""
    N = len(cases[0].y)

    def of(change: Callable[[Case], tuple[np.ndarray, np.ndarray]]) -> Callable[[], np.ndarray]:
        asked = [
            trial.reference.later(probes.loss, NUMPY.model(name), c.w, c.x, *change(c)[::-1]) for c in cases
        ]
        return lambda: np.array([question() for question in asked])

    alone = [each_loss(trial, name, case) for case in cases]

    def reduced(reduce: Callable[[np.ndarray], float]) -> Callable[[], np.ndarray]:
        return lambda: np.array([reduce(losses()) for losses in alone])

    mistakes = {
        "Every score is paired with every label: (N,) labels broadcast against (N, 1) scores.": of(
            lambda c: (np.repeat(c.f, N), np.tile(c.y, N))
        ),
        "Only the first example counts: does the loop return too early?": reduced(lambda each: each[0]),
        "Only the last example counts: the losses are not added up.": reduced(lambda each: each[-1]),
        "It is the largest of the examples' losses, not their mean: `max` reduces an array, and "
        "`maximum` compares entry by entry.": reduced(np.max),
        "It averages only the examples whose loss is not zero. The mean is over all.": reduced(
            lambda each: each[each > 0].mean()
        ),
        "It takes a square root that does not belong, as a norm does.": reduced(lambda e: e.mean() ** 0.5),
    }
    if name == "square":
        mistakes["The differences are added up before they are squared. Square each by itself."] = of(
            lambda c: (c.f.mean(keepdims=True), c.y.mean(keepdims=True))
        )
        return mistakes
    one = np.ones(1)
    early = "The margins are averaged first. Take each example's own loss, and then the mean."
    if name == "hinge":
        early = "Examples beyond the margin count below zero: each needs its own max(0, ·), before the mean."
    mistakes[early] = of(lambda c: (one * np.mean(c.y * c.f), one))
    mistakes[_ONE_MARGIN] = of(lambda c: (one * (c.y @ c.f), one))
    if name == "log":
        late = "The logarithm is taken after the examples are {}. Each example needs its own."
        mistakes[late.format("averaged")] = reduced(lambda each: np.log(np.exp(each).mean()))
        mistakes[late.format("summed")] = reduced(lambda each: np.log(np.exp(each).sum()))
        mistakes[late.format("added up")] = reduced(lambda each: np.log1p(np.expm1(each).sum()))
    return mistakes


_ONE_MARGIN = "A dot product or a sum makes one margin of the whole batch. Each example needs its own y * f."


def _formulas(trial: Trial, name: str, case: Case) -> Mistakes:
    """Wrong losses of one example."""
    f, y, m, right = case.f, case.y, case.f * case.y, each_loss(trial, name, case)

    def at(**changes: np.ndarray) -> Callable[[], np.ndarray]:
        return each_loss(trial, name, replace(case, **changes))

    squashed = "The scores go through {} first. The loss takes them as they are."
    common = {
        "It uses the predicted labels, where it needs the scores.": at(f=np.sign(f)),
        "The sign of f against y is the wrong way round.": at(y=-y),
        "It does not use the labels: every example is treated as +1.": at(y=y**2),
        "It does not use the labels: every example is treated as −1.": at(y=-(y**2)),
        "The labels are turned into 0 and 1, but this formula is for −1 and 1.": at(y=1 * (y > 0)),
        squashed.format("a sigmoid"): at(f=sigmoid(f)),
        squashed.format("tanh"): at(f=np.tanh(f)),
        "The scores go through a sigmoid, and the labels become 0 and 1.": at(f=sigmoid(f), y=1 * (y > 0)),
        "The labels are mapped by 2y − 1, as tf.losses.hinge_loss does to 0 and 1.": at(y=2 * y - 1),
        **{f"This is the {other} loss.": each_loss(trial, other, case) for other in MODELS if other != name},
        "Each example's loss is squared once too often.": lambda: right() ** 2,
        "Only the examples with the label +1 count: the term for −1 is missing.": lambda: right() * (y > 0),
        "Only wrong predictions count. Right ones have a loss too.": lambda: right() * (m < 0),
        "It counts the wrong predictions, which is not this loss.": lambda: m < 0,
    }
    own: dict[str, Mistakes] = {
        "square": {
            "The differences are not squared.": lambda: f - y,
            "It takes absolute differences, not squared ones.": lambda: np.abs(f - y),
            "It squares f and y apart, not their difference.": lambda: f**2 - 1,
            "Only y is squared, not the difference: brackets are missing.": lambda: f - 1,
            "Only f is squared, not the difference.": lambda: f**2 - y,
            "It does not use the labels.": lambda: f**2,
            "The ½ multiplies f alone, not the square.": at(f=f / 2),
        },
        "log": {
            "It is the cross-entropy for labels of 0 and 1, but is given −1 and 1.": lambda: (
                right() + f * (y < 0)
            ),
            "The labels become 0 and 2, not 0 and 1: y + 1 is not halved.": lambda: right() - f * (y > 0),
            "The labels and the logits are swapped.": lambda: np.logaddexp(0, y > 0) - f * (y > 0),
            "It is −y · ln σ(f): the label belongs inside, in the margin y·f.": lambda: (
                y * np.log(sigmoid(f))
            ),
            "The logarithm is missing.": lambda: 1 + np.exp(-m),
            "It is exp(−y·f) alone: the 1 and the logarithm around both are missing.": lambda: np.exp(-m),
            "The 1 inside the logarithm is missing, so that it undoes the exponential.": lambda: m,
            "The 1 is added outside the logarithm, or inside the exponential.": lambda: 1 - m,
            "The 1 is added twice: log1p and softplus add it themselves.": lambda: np.log(2 + np.exp(-m)),
            "`logaddexp` exponentiates both arguments, so the 1 must be a 0.": lambda: np.logaddexp(1, -m),
            "It is the sigmoid of the margin, without the logarithm.": lambda: sigmoid(m),
            "The exponential has f − y, where it needs the product −y·f.": at(f=y - f, y=y**2),
        },
        "hinge": {
            "The max(0, ·) is missing, so examples beyond the margin count below zero.": lambda: 1 - m,
            "It takes the minimum with 0, not the maximum.": lambda: np.minimum(0, 1 - m),
            "The margin of 1 is missing: this is the perceptron's max(0, −y·f).": at(f=f + y),
            "It takes the absolute value of 1 − y·f, not its maximum with 0.": lambda: np.abs(1 - m),
            "It takes the maximum with 1, not with 0.": lambda: np.maximum(1, 1 - m),
            "It is 1 − max(0, y·f): the 1 belongs inside the maximum.": lambda: 1 - np.maximum(0, m),
            "It is max(0, (1 − y)·f): the brackets are misplaced.": lambda: np.maximum(0, (1 - y) * f),
            "It counts the examples short of the margin, not by how much.": lambda: m < 1,
        },
    }
    return {**own[name], **common}


def _explain_alone(trial: Trial, half: Half, name: str, formulas: Mistakes, right: np.ndarray) -> str | None:
    case = trial.once(fresh_cases)[0]
    try:
        answer = trial.student.ask(half.probes.each_loss, half.model(name), case.w, case.x, case.y, case.f)
        got = as_array(answer, "The loss").ravel()
        whole = _losses(trial.student, half, name, [case])
    except Failed:
        return None
    if got.shape != right.shape:
        return None
    if common_factor(got, right):
        if name == "hinge" and not whole.any():
            return _ONE_MARGIN
        return "It is right for one example, so the mistake is in how a batch's losses are combined."
    if not np.isfinite(got).all():
        return "It takes the logarithm or the root of a negative number: scores are not probabilities."
    if name == "log" and not got.any():
        return "It is 0 for any score, as a softmax's cross-entropy over a single class is."
    return resembles_up_to_a_factor(got, formulas) or one_example(case, got, right, "loss")


def one_example(case: Case, got: np.ndarray, right: np.ndarray, what: str) -> str:
    """The last resort: for which examples the formula is right, and one for which it is not."""
    margins = case.y * case.f
    groups = {
        "the label is +1": case.y > 0,
        "the label is −1": case.y < 0,
        "y·f is under 1": margins < 1,
        "y·f is over 1": margins > 1,
    }
    fine = next(
        (f"It is right where {g}. " for g, rows in groups.items() if matches(got[rows], right[rows])), ""
    )
    row = np.abs(got - right).argmax()
    return (
        f"{fine}The formula for one example is wrong: at f = {case.f[row]:.4g} and y = {case.y[row]}, "
        f"the {what} is {right[row]:.4g}, and yours is {got[row]:.4g}."
    )
