"""Part (a): the objective. A wrong one is fitted as a weighted sum of some error and some penalty."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from grader.assignments.sparse_coding.problems import (
    SIZES,
    USUAL_LAM,
    Problem,
    draw,
    ignores_A,
    later,
    problem,
    value,
    with_helper,
)
from grader.checks.diagnosis import Clues, describe_factor, fit, matches, meaning_of
from grader.checks.values import mismatch
from grader.trial import Trial
from grader.verdicts import Failed, Passed

# Few numbers can resemble others by chance, so an explanation must fit six problems to the last digits.
_PROBLEMS, _EXACTLY = 6, 3e-6

d, L, b = SIZES.values()
# Each is a function of the residuals, in place of the sum of their squares.
_ERRORS: dict[str, Callable[[np.ndarray, Problem], Any]] = {
    "The error's norm is not squared.": lambda R, _: np.hypot.reduce(R).sum(),
    "The norm of all the errors is not squared.": lambda R, _: np.linalg.norm(R),
    "The errors' norms are taken along rows, and not squared.": lambda R, _: np.hypot.reduce(R.T).sum(),
    "For a matrix, ord=2 gives the spectral norm, not the root of the sum of squares.": lambda R, _: (
        np.linalg.norm(R, 2) ** 2
    ),
    "The error is a spectral norm (ord=2), and is not squared.": lambda R, _: np.linalg.norm(R, 2),
    "The residuals are summed and then squared; square them first.": lambda R, _: R.sum() ** 2,
    "Each patch's residuals are summed and then squared; square them first.": lambda R, _: np.sum(
        R.sum(0) ** 2
    ),
    "The patches' norms are summed and then squared; square them first.": lambda R, _: (
        np.hypot.reduce(R).sum() ** 2
    ),
    "The residuals are not squared.": lambda R, _: R.sum(),
    "The error adds up absolute values, not squares.": lambda R, _: np.abs(R).sum(),
    "The sum of squares is squared again.": lambda R, _: np.vdot(R, R) ** 2,
    "The error sums all of RᵀR, and so pairs different patches; only its diagonal belongs.": lambda R, _: (
        R.T @ R
    ).sum(),
    "The reconstruction is added to X, and should be subtracted.": lambda R, p: np.sum((2 * p.X - R) ** 2),
    "It subtracts the squares, and should square the difference.": lambda R, p: np.sum(
        p.X**2 - (p.X - R) ** 2
    ),
    "Only the reconstruction is squared: check the parentheses.": lambda R, p: np.sum(p.X - (p.X - R) ** 2),
    "The error leaves out X.": lambda R, p: np.sum((p.X - R) ** 2),
    "The error leaves out the reconstruction.": lambda _, p: np.sum(p.X**2),
    "Only the last patch's error counts: a loop assigns where it should add.": lambda R, _: np.sum(
        R[:, -1] ** 2
    ),
    "The last patch's error is left out.": lambda R, _: np.sum(R[:, :-1] ** 2),
    "The first patch's error is left out.": lambda R, _: np.sum(R[:, 1:] ** 2),
    "Only the first patch's error counts.": lambda R, _: np.sum(R[:, 0] ** 2),
}
# Each is in place of lam × the sum of the coefficients' sizes.
_PENALTIES: dict[str, Callable[[Problem], Any]] = {
    "The penalty is not multiplied by lam: lam is left out, or a constant stands for it.": lambda p: np.abs(
        p.A
    ).sum(),
    "lam is squared.": lambda p: p.lam**2 * np.abs(p.A).sum(),
    "The penalty lacks its absolute values.": lambda p: p.lam * p.A.sum(),
    "The absolute value is taken after the sum; take it first.": lambda p: p.lam * abs(p.A.sum()),
    "The absolute value is taken after each patch's sum; take it first.": lambda p: (
        p.lam * np.abs(p.A.sum(0)).sum()
    ),
    "The penalty squares the coefficients; it should be their L1 norm.": lambda p: p.lam * np.sum(p.A**2),
    "The penalty is the L2 norm of all of A: `norm` does not give the L1 norm.": lambda p: (
        p.lam * np.linalg.norm(p.A)
    ),
    "The penalty is each patch's L2 norm, not its L1 norm.": lambda p: p.lam * np.hypot.reduce(p.A).sum(),
    "The 1-norm of a matrix is its largest column's sum, not the sum of all its entries.": lambda p: (
        p.lam * np.linalg.norm(p.A, 1)
    ),
    "The L1 norm is squared.": lambda p: p.lam * np.abs(p.A).sum() ** 2,
    "Each patch's L1 norm is squared.": lambda p: p.lam * np.sum(np.abs(p.A).sum(0) ** 2),
    "The penalty counts the coefficients; it should add up their sizes.": lambda p: (
        p.lam * np.count_nonzero(p.A)
    ),
    "The penalty is on the codebook V, and belongs on the coefficients A.": lambda p: (
        p.lam * np.abs(p.V).sum()
    ),
    "The penalty is on the patches X, and belongs on the coefficients A.": lambda p: (
        p.lam * np.abs(p.X).sum()
    ),
    "Only the last patch's penalty counts.": lambda p: p.lam * np.abs(p.A[:, -1]).sum(),
    "The last patch's penalty is left out.": lambda p: p.lam * np.abs(p.A[:, :-1]).sum(),
    "The first patch's penalty is left out.": lambda p: p.lam * np.abs(p.A[:, 1:]).sum(),
    "Only the first patch's penalty counts.": lambda p: p.lam * np.abs(p.A[:, 0]).sum(),
}
_BOTH = {
    b: "the objective is a mean over the batch",
    1 / b: "it is divided by the batch size twice",
    b / d: "it divides by d, which is len(X), not by the batch size",
    b / L: "it divides by L, not by the batch size",
    1 / d: "it divides by all d × b entries of X, not by the batch size alone",
    b / 256: "it divides by BATCH_SIZE, not by the number of columns of X",
    b / (b - 1): "it divides by b − 1, not by b",
}
_ERROR_WEIGHTS = {
    2: "The squared error lacks its ½.",
    0.5: "The squared error is halved twice, or its ½ is squared with it.",
    b: "The squared error is summed over the batch; it should be averaged too.",
    1 / b: "The squared error is divided by the batch size twice.",
    1 / d: "The squared error is averaged over the pixels; it should be summed over them.",
    2 / d: "The squared error is averaged over the pixels, not summed, and lacks its ½.",
    b / d: "The squared error is divided by d, not by the batch size.",
    b * b: "The squared error is multiplied by the batch size: `/ 2 * b` needs parentheses.",
}
_PENALTY_WEIGHTS = {
    -1: "The penalty is subtracted; it should be added.",
    0.5: "The ½ belongs to the squared error alone, not to the penalty.",
    b: "The penalty is summed over the batch; it should be averaged too.",
    1 / b: "The penalty is divided by the batch size twice.",
    1 / L: "The penalty is averaged over the atoms; it should be summed over them.",
    b / L: "The penalty is divided by L, not by the batch size.",
    1 / d: "lam is divided by d; that is only for Lasso's alpha.",
}


def objective(trial: Trial) -> Passed:
    p, rng = problem(trial), trial.rng("objectives")
    problems = [replace(draw(rng, **SIZES), lam=rng.uniform(0.5, 3)) for _ in range(_PROBLEMS)]
    asked = [
        [
            later(trial, "reconstruct", q.V, q.A),
            *(later(trial, "objective", q.V, q.X, q.A, lam) for lam in (0.0, q.lam)),
        ]
        for q in problems
    ]
    expected = value(trial.reference, "objective", p.V, p.X, p.A, p.lam)

    def judge(**answers: Any) -> Passed:
        got = value(trial.student, "objective", p.V, p.X, p.A, p.lam, **answers)
        if got.size != 1:
            diagnosis = "A sum is missing, or runs over one axis where it should run over all."
            if got.size == b and matches(got.mean(), expected):
                diagnosis = "It holds each patch's objective: their mean is not taken."
            elif got.size == 2 and matches(got.sum(), expected):
                diagnosis = "It returns the two terms apart, not their sum."
            raise Failed(mismatch(got, expected, "objective", Clues(SIZES)), diagnosis)
        if not matches(got.reshape(()), expected):
            raise Failed(mismatch(got.reshape(()), expected, "objective"), _explain(trial, problems, asked))
        return Passed()

    return with_helper(trial, judge, "reconstruct", p.V, p.A)


def _explain(
    trial: Trial, problems: list[Problem], asked: list[list[Callable[[], np.ndarray]]]
) -> str | None:
    rebuilt, error, whole = (np.array([ask() for ask in column]) for column in zip(*asked, strict=True))
    mended = trial.first_failed("coding.reconstruct") and not trial.first_failed("api.reconstruct")
    helpers = [
        {"reconstruct": [(q.V, q.A), X]} if mended else {} for q, X in zip(problems, rebuilt, strict=True)
    ]
    got = np.array(
        [
            value(trial.student, "objective", q.V, q.X, q.A, q.lam, **h).sum()
            for q, h in zip(problems, helpers, strict=True)
        ]
    )
    errors = {"": error} | {
        text: np.array([form(q.X - X, q) for q, X in zip(problems, rebuilt, strict=True)]) / (2 * b)
        for text, form in _ERRORS.items()
    }
    penalties = {"": whole - error} | {
        text: np.array([form(q) for q in problems]) / b for text, form in _PENALTIES.items()
    }
    if matches(got, error * [q.lam for q in problems] + whole - error, _EXACTLY):
        return "lam multiplies the squared error too; it belongs to the penalty alone."
    pairs = sorted(((e, p) for e in errors for p in penalties), key=lambda pair: sum(map(bool, pair)))
    for first, second in pairs:
        if (weights := fit(got, errors[first], penalties[second], tolerance=_EXACTLY)) is None:
            continue
        if second == next(iter(_PENALTIES)) and matches(weights[1], USUAL_LAM):
            second = "The penalty uses the notebook's constant LAM, not the argument lam."
        return f"{first} {second}".strip() or _explain_weights(*weights)
    if ignored := ignores_A(trial, "objective", 0.0):
        return ignored
    zero = value(trial.student, "objective", problems[0].V, problems[0].X, problems[0].A, 0.0, **helpers[0])
    if matches(zero.sum(), error[0]):
        return "With lam = 0 it is right, so the mistake is in the penalty."
    return "It is wrong even with lam = 0, so there is a mistake in the squared error or in the mean."


def _explain_weights(error: float, penalty: float) -> str:
    if matches(np.array(error), penalty):
        return f"It is {describe_factor(error, Clues(SIZES, _BOTH))}."
    if matches(np.array([error, penalty]), [1 / d, 1 / L]):
        return "Both terms are averaged over all entries, not over the batch alone."
    said = []
    for name, weight, meanings in (
        ("squared error", error, _ERROR_WEIGHTS),
        ("penalty", penalty, _PENALTY_WEIGHTS),
    ):
        if abs(weight) < 1e-4:
            said.append(f"The {name} is left out.")
        elif abs(weight - 1) > 1e-4:
            said.append(
                meaning_of(weight, meanings) or f"The {name} is {describe_factor(weight, Clues(SIZES))}."
            )
    return " ".join(said)
