"""Part (a): the objective, and the two steps that lower it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from grader.assignments.sparse_coding import probes
from grader.checks import gradients
from grader.checks.answers import as_array, as_dict, as_number
from grader.checks.diagnosis import Clues, common_factor, explain, matches
from grader.checks.values import expect_close, mismatch
from grader.solvers.base import Solver
from grader.trial import Trial
from grader.verdicts import Failed, Passed

# Lasso stops short of the minimum, by how much depends on its settings. A wrong penalty is far further off.
_SOLVER_TOLERANCE = 0.04
_SIZES = {"d": 7, "L": 11, "b": 5}
_ENCODING_SIZES = {"d": 17, "L": 37, "b": 7}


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


def _problem(trial: Trial) -> Problem:
    return draw(trial.rng("algebra"), **_SIZES)


def _reply(solver: Solver, name: str, *arguments: Any, **answers: Any) -> dict[str, Any]:
    return as_dict(solver.ask(probes.call, name, list(arguments), answers), ["value", "changed"], name)


def _value(solver: Solver, name: str, *arguments: Any, **answers: Any) -> np.ndarray:
    return as_array(_reply(solver, name, *arguments, **answers)["value"], name)


def _forgiving(trial: Trial, judge: Callable[..., Passed], helper: str, *arguments: Any) -> Passed:
    """If `judge` fails, it is tried again with the right answer from a function that it may call."""
    right = _value(trial.reference, helper, *arguments)
    try:
        return judge()
    except Failed:
        if trial.first_failed(f"api.{helper}"):
            raise
        return judge(**{helper: [arguments, right]})


def reconstruction(trial: Trial) -> Passed:
    p = _problem(trial)
    got, expected = (_value(s, "reconstruct", p.V, p.A) for s in (trial.student, trial.reference))
    return expect_close(got, expected, "reconstruct", Clues(_SIZES))


def objective(trial: Trial) -> Passed:
    p, (d, L, b) = _problem(trial), _SIZES.values()
    right = partial(_value, trial.reference, "objective")
    expected, error = right(p.V, p.X, p.A, p.lam), right(p.V, p.X, p.A, 0.0)
    penalty, mean_size = expected - error, p.lam * np.abs(p.A).mean()
    residuals = p.X - _value(trial.reference, "reconstruct", p.V, p.A)
    lookalikes = {
        "The penalty is left out.": error,
        "The squared error is left out.": penalty,
        "The penalty is subtracted; it should be added.": error - penalty,
        "The squared error lacks its ½.": 2 * error + penalty,
        "The ½ belongs to the squared error alone, not to the penalty.": expected - penalty / 2,
        "The penalty is not multiplied by lam.": error + penalty / p.lam,
        "The penalty is summed over the batch; it should be averaged too.": error + b * penalty,
        "The squared error is summed over the batch; it should be averaged too.": b * error + penalty,
        "The squared error is averaged over the pixels; it should be summed over them.": error / d + penalty,
        "The penalty is averaged over the atoms; it should be summed over them.": error + mean_size,
        "Both terms are averaged over all entries, not over the batch alone.": error / d + penalty / L,
        "The penalty lacks its absolute values.": error + p.lam * p.A.sum() / b,
        "The penalty squares the coefficients; it should be their L1 norm.": error
        + p.lam * np.sum(p.A**2) / b,
        "The 1-norm of a matrix is its largest column's sum, not the sum of all its entries.": error
        + p.lam * np.linalg.norm(p.A, 1) / b,
        "The penalty counts the coefficients; it should add up their sizes.": error
        + p.lam * np.count_nonzero(p.A) / b,
        "For a matrix, ord=2 gives the spectral norm, not the root of the sum of squares.": penalty
        + np.linalg.norm(residuals, 2) ** 2 / (2 * b),
        "The error's norm is not squared.": np.hypot.reduce(residuals).mean() / 2 + penalty,
    }
    factors = {b: "the objective is a mean over the batch.", b / d: "it divides by d, not by the batch size."}

    def judge(**answers: Any) -> Passed:
        got = _value(trial.student, "objective", p.V, p.X, p.A, p.lam, **answers)
        # One number can resemble another by chance, so an explanation must fit to the last digits.
        if got.size == 1 and not matches(got.reshape(()), expected):
            fits = [text for text, value in lookalikes.items() if matches(got.reshape(()), value, 2e-6)]
            diagnosis = fits[0] if fits else explain(got.reshape(()), expected, Clues(_SIZES, factors))
            raise Failed(mismatch(got.reshape(()), expected, "objective"), diagnosis)
        return expect_close(got, expected, "objective", Clues(_SIZES))

    return _forgiving(trial, judge, "reconstruct", p.V, p.A)


def gradient(trial: Trial) -> Passed:
    p, (d, _, b) = _problem(trial), _SIZES.values()
    right = partial(_value, trial.reference, "codebook_gradient")
    clues = Clues(
        _SIZES,
        factors={
            b: "the objective is a mean over the batch.",
            2: "the ½ cancels the square's 2.",
            -1: "the gradient points uphill, and the update subtracts it.",
            b / d: "it divides by d, not by the batch size.",
            b / _SIZES["L"]: "it divides by L, not by the batch size.",
            b / 256: "it divides by BATCH_SIZE, not by the number of columns of X.",
        },
        parts={
            "the reconstruction's term": right(p.V, 0 * p.X, p.A),
            "the patches' term": right(0 * p.V, p.X, p.A),
        },
        lookalikes={"Only the last patch of the batch counts.": right(p.V, p.X[:, -1:], p.A[:, -1:]) / b},
    )

    def evaluate(X: np.ndarray, A: np.ndarray, solver: Solver, params: gradients.Params) -> Any:
        try:
            loss = as_number(_value(solver, "objective", params["V"], X, A, p.lam), "objective")
        except Failed:
            loss = np.nan
        return loss, {"V": _value(solver, "codebook_gradient", params["V"], X, A)}

    def judge(**answers: Any) -> Passed:
        got = _value(trial.student, "codebook_gradient", p.V, p.X, p.A, **answers)
        try:
            return expect_close(got, right(p.V, p.X, p.A), "codebook_gradient", clues)
        except Failed as failure:
            if not trial.first_failed("coding.objective", "coding.reconstruct") or answers:
                raise
            variations = [partial(evaluate, -p.X, p.A), partial(evaluate, p.X, p.A[::-1])]
            own = gradients.Objective(partial(evaluate, p.X, p.A), {"V": p.V}, variations)
            try:
                return gradients.expect_gradient(trial, own, "V")
            except Failed:
                raise failure from None

    return _forgiving(trial, judge, "reconstruct", p.V, p.A)


def gradient_factor(trial: Trial, **sizes: int) -> float:
    """The number by which the student's gradient is off, if that is all that is wrong with it, or 1."""
    p = draw(trial.rng("algebra"), **sizes)
    got, expected = (_value(s, "codebook_gradient", p.V, p.X, p.A) for s in (trial.student, trial.reference))
    return common_factor(got, expected) or 1.0


def update(trial: Trial) -> Passed:
    p, size = _problem(trial), 0.7
    right = partial(_value, trial.reference, "update_codebook", p.V, p.X, p.A)
    moved = p.V - size * _value(trial.reference, "codebook_gradient", p.V, p.X, p.A)
    expected = right(size)
    lookalikes = {
        "The codebook comes back as it went in.": p.V,
        "The step goes up the gradient; it should go down.": right(-size),
        "step_size is ignored.": right(1.0),
        "The gradient is a mean already, and is divided by the batch size again.": right(size / _SIZES["b"]),
        "The columns are not scaled to length 1 after the step.": moved,
        "The rows are scaled to length 1; atoms are columns.": (moved.T / np.hypot.reduce(moved.T)).T,
        "The whole matrix is scaled to length 1, not each column.": moved / np.linalg.norm(moved),
        "The columns are divided by their squared lengths.": moved / np.sum(moved**2, axis=0),
        "Only columns longer than 1 are scaled.": np.where(np.hypot.reduce(moved) > 1, expected, moved),
    }

    def judge(**answers: Any) -> Passed:
        reply = _reply(trial.student, "update_codebook", p.V, p.X, p.A, size, **answers)
        expect_close(reply["value"], expected, "update_codebook", Clues(_SIZES, lookalikes=lookalikes))
        if reply["changed"]:
            raise Failed(
                "update_codebook must return a new codebook, but it changed the one that it was given.",
                "`-=` and `/=` work in place, so the old codebook is lost, and with it the step's change.",
            )
        return Passed()

    return _forgiving(trial, judge, "codebook_gradient", p.V, p.X, p.A)


@dataclass(frozen=True)
class Encoding:
    A: Any
    fits: list[dict[str, float]]  # the settings of each call of Lasso.fit


def _encoding(trial: Trial, solver: Solver, patches: slice = slice(None), **sizes: int) -> Encoding:
    p = draw(trial.rng("encoding"), **_ENCODING_SIZES | sizes)
    reply = as_dict(solver.ask(probes.encode, p.V, p.X[:, patches], p.lam), ["value", "fits"], "encode")
    keys = [*probes.LASSO_SETTINGS, "plain", "targets"]
    fits = [as_dict(fit, keys, "A fit") for fit in reply["fits"]] if isinstance(reply["fits"], list) else []
    return Encoding(reply["value"], [{key: as_number(fit[key], key) for key in keys} for fit in fits])


def penalty_factor(trial: Trial, **sizes: int) -> float:
    """The student's alpha as a multiple of the reference's, or 1 if they cannot be compared."""
    got, right = (
        _encoding(trial, solver, slice(None), **sizes).fits for solver in (trial.student, trial.reference)
    )
    return got[0]["alpha"] / right[0]["alpha"] if got and got[0]["plain"] else 1.0


def _as_good(trial: Trial, got: np.ndarray, right: np.ndarray, tolerance: float = _SOLVER_TOLERANCE) -> bool:
    """Where atoms can stand in for each other, other coefficients give the same patches at the same cost."""
    V = draw(trial.rng("encoding"), **_ENCODING_SIZES).V
    return (
        got.shape == right.shape
        and matches(V @ got, V @ right, tolerance)
        and matches(np.abs(got).sum(axis=0), np.abs(right).sum(axis=0), tolerance)
    )


def encoding(trial: Trial) -> Passed:
    right, right_one = (_encoding(trial, trial.reference, part).A for part in (slice(None), slice(1)))
    found, clues = _encoding(trial, trial.student), Clues(_ENCODING_SIZES)
    got = as_array(found.A, "encode")
    if not _as_good(trial, got, right):
        diagnosis = _explain_settings(trial, found)
        if not diagnosis and _as_good(trial, got.T, right):
            diagnosis = "It is the transpose of the right answer: Lasso's coef_ has a row for each patch."
        message = mismatch(got, right, "encode", clues, _SOLVER_TOLERANCE)
        raise Failed(message, diagnosis or explain(got, right, clues))
    one = as_array(_encoding(trial, trial.student, slice(1)).A, "encode")
    if not _as_good(trial, one, right_one, 3 * _SOLVER_TOLERANCE):
        flat = "For one patch, Lasso's coef_ is a vector: reshape it." if one.ndim == 1 else None
        raise Failed(mismatch(one, right_one, "encode, for a batch of one"), flat)
    return Passed()


def _explain_settings(trial: Trial, found: Encoding) -> str | None:
    if not found.fits:
        return None
    (d, L, b), factor, said = _ENCODING_SIZES.values(), penalty_factor(trial), []
    if abs(factor - 1) > 1e-3:
        known = {d: "lam itself", d / b: "lam / b", d / L: "lam / L", d / 144: "lam / 144", d * d: "lam × d"}
        alpha = next((text for value, text in known.items() if np.isclose(factor, value)), None)
        said.append(
            f"Lasso's alpha is {alpha or f'{factor:.3g} times what it should be'}. "
            "Lasso averages the squared error over its samples, which here are the d pixels."
        )
    if found.fits[0]["fit_intercept"]:
        said.append("Lasso fits an intercept unless it is told not to, and this model has none.")
    if found.fits[0]["positive"]:
        said.append("Lasso is told to keep the coefficients positive, but they may have either sign.")
    if not said and found.fits[0]["max_iter"] < 100:
        said.append(f"With max_iter={found.fits[0]['max_iter']:g}, Lasso may stop before the minimum.")
    return " ".join(said) or None


def one_fit(trial: Trial) -> Passed:
    found, (d, L, b) = _encoding(trial, trial.student), _ENCODING_SIZES.values()
    if len(found.fits) != 1 or found.fits[0]["targets"] != d * b:
        diagnoses = {
            0: "The task asks for sklearn.linear_model.Lasso here. Give another solver another name.",
            b: "It fits one patch at a time. `fit` takes a matrix of targets, with one in each column.",
        }
        raise Failed(
            f"Expected one call of Lasso.fit with all {b} patches; encode made {len(found.fits)}.",
            diagnoses.get(len(found.fits)),
        )
    if as_array(found.A, "encode").size != L * b:
        raise Failed("encode does not return the fit's coefficients.", follows=trial.first_failed("coding"))
    return Passed()
