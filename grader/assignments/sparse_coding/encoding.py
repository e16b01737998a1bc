"""Part (a): encode is judged by its coefficients, and explained by what it asks of scikit-learn."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.assignments.sparse_coding import probes
from grader.assignments.sparse_coding.problems import USUAL_LAM, USUAL_SIZES, Problem, draw
from grader.checks.answers import as_array, as_dict, as_number
from grader.checks.diagnosis import Clues, common_factor, explain, matches, meaning_of, resembles
from grader.checks.exceptions import explaining_exceptions
from grader.checks.values import mismatch
from grader.solvers.base import Solver
from grader.trial import Trial
from grader.verdicts import Failed, Passed

# Lasso stops short of the minimum, by how much depends on its settings. A wrong penalty is far further off.
_SOLVER_TOLERANCE = 0.04
_SIZES = {"d": 17, "L": 37, "b": 7}


@dataclass(frozen=True)
class Encoding:
    A: Any
    fits: list[dict[str, float]]  # the settings of each call of Lasso.fit
    other_model: str | None


def _problem(trial: Trial, **sizes: int) -> Problem:
    return draw(trial.rng("encoding"), **_SIZES | sizes)


def _encoding(trial: Trial, solver: Solver, patches: slice = slice(None), **sizes: int) -> Encoding:
    p = _problem(trial, **sizes)
    with explaining_exceptions(_SIZES, USUAL_SIZES):
        answer = solver.ask(probes.encode, p.V, p.X[:, patches], p.lam)
    reply = as_dict(answer, ["value", "fits", "others"], "encode")
    keys = [*probes.LASSO_SETTINGS, *probes.SEEN_IN_A_FIT]
    fits = [as_dict(fit, keys, "A fit") for fit in reply["fits"]] if isinstance(reply["fits"], list) else []
    others = (
        [name for name in reply["others"] if isinstance(name, str)]
        if isinstance(reply["others"], list)
        else []
    )
    other = next((name for name in probes.OTHER_MODELS if name in others), None)
    return Encoding(reply["value"], [{key: as_number(fit[key], key) for key in keys} for fit in fits], other)


def penalty_factor(trial: Trial, **sizes: int) -> float:
    """The student's alpha as a multiple of the reference's, or 1 if they cannot be compared."""
    got, right = (
        _encoding(trial, solver, slice(None), **sizes).fits for solver in (trial.student, trial.reference)
    )
    return got[0]["alpha"] / right[0]["alpha"] if got and got[0]["plain"] else 1.0


def _as_good(trial: Trial, got: np.ndarray, right: np.ndarray, tolerance: float = _SOLVER_TOLERANCE) -> bool:
    """Where atoms can stand in for each other, other coefficients give the same patches at the same cost."""
    V = _problem(trial).V
    return (
        got.shape == right.shape
        and matches(V @ got, V @ right, tolerance)
        and matches(np.abs(got).sum(axis=0), np.abs(right).sum(axis=0), tolerance)
    )


def encoding(trial: Trial) -> Passed:
    right, right_one = (_encoding(trial, trial.reference, part).A for part in (slice(None), slice(1)))
    found, clues = _encoding(trial, trial.student), Clues(_SIZES)
    got = as_array(found.A, "encode")
    if not _as_good(trial, got, right):
        diagnosis = _explain_fit(trial, found) or _explain_result(trial, found, got, right)
        message = mismatch(got, right, "encode", clues, _SOLVER_TOLERANCE)
        raise Failed(message, diagnosis or explain(got, right, clues))
    flat = "For one patch, Lasso's coef_ is a vector: reshape it."
    try:
        one = as_array(_encoding(trial, trial.student, slice(1)).A, "encode")
    except Failed as failure:
        failure.diagnosis = f"It fails only on a batch of one. {flat}"
        raise
    if not _as_good(trial, one, right_one, 3 * _SOLVER_TOLERANCE):
        message = mismatch(one, right_one, "encode, for a batch of one")
        raise Failed(message, flat if one.size == right_one.size and one.shape != right_one.shape else None)
    return Passed()


def _explain_fit(trial: Trial, found: Encoding) -> str | None:
    if not found.fits:
        model = found.other_model
        return model and f"It fits {model}, not Lasso. That {probes.OTHER_MODELS[model]}."
    fit, said = found.fits[0], []
    if fit["swapped"]:
        return "The arguments of `fit` are swapped: the codebook V is the design matrix, and X the targets."
    if abs((factor := penalty_factor(trial)) - 1) > 1e-3:
        said.append(_explain_alpha(trial, factor))
    if fit["fit_intercept"]:
        said.append("Lasso fits an intercept unless it is told not to, and this model has none.")
    if fit["positive"]:
        said.append("Lasso is told to keep the coefficients positive, but they may have either sign.")
    if not said and fit["max_iter"] < 100:
        said.append(f"With max_iter={fit['max_iter']:g}, Lasso may stop before the minimum.")
    if not said and fit["tol"] > 5e-3:
        said.append(f"With tol={fit['tol']:g}, Lasso may stop before the minimum.")
    if not said and fit["plain"] and not fit["plain targets"] and len(found.fits) == 1:
        said.append("Lasso is not given X as it is: the patches are centred, scaled or selected first.")
    if not said and not fit["plain"] and fit["plain targets"]:
        said.append("Lasso is not given V as it is: the codebook is centred, scaled or replaced first.")
    return " ".join(said) or None


def _explain_alpha(trial: Trial, factor: float) -> str:
    (d, L, b), lam = _SIZES.values(), _problem(trial).lam
    divisors = {"": 1, " / d": d, " / b": b, " / L": L, " / (d × b)": d * b, " / (d × L)": d * L}
    divisors |= {" / 144": 144, " / 12": 12, " / 256": 256, " / 192": 192}
    why = "Lasso averages the squared error over its samples, which here are the d pixels."
    known = {d / value: f"lam{text or ' itself'}. {why}" for text, value in divisors.items()}
    for times, word in ((0.5, "½"), (2, "2")):
        known |= {
            times * d / value: f"{word} × lam{text}. {why}" for text, value in list(divisors.items())[:4]
        }
        known[times] = f"{times:g} times what it should be: Lasso's objective has the same ½ as ours."
    known |= {
        d * d: f"lam × d. {why}",
        d * b: f"lam × b. {why}",
        d**0.5: f"lam / √d. {why}",
        b: f"lam × b / d, but each patch is a problem of its own, so b plays no part. {why}",
        USUAL_LAM / lam: "made from the notebook's constant LAM, not from the argument lam.",
        USUAL_LAM / lam * d: f"the notebook's constant LAM, and not made from lam. {why}",
        d / lam: "its default, 1: lam is not passed on.",
        (d / lam) ** 2: f"d / lam, which is upside down. {why}",
    }
    if not factor:
        return "Lasso's alpha is 0: does `//` round it down?"
    return f"Lasso's alpha is {meaning_of(factor, known) or f'{factor:.3g} times what it should be. {why}'}"


def _explain_result(trial: Trial, found: Encoding, got: np.ndarray, right: np.ndarray) -> str | None:
    p = _problem(trial)
    if _as_good(trial, got.T, right):
        return "It is the transpose of the right answer: Lasso's coef_ has a row for each patch."
    lookalikes = {
        "coef_ is reshaped, which scrambles it: it has a row for each patch, so it needs transposing.": (
            right.T.reshape(right.shape)
        ),
        "These are the reconstructions, as `predict` gives them, not the coefficients in coef_.": p.V @ right,
        "These are only the first patch's coefficients.": right[:, 0],
        "These are only the last patch's coefficients.": right[:, -1],
        "Every column holds the last patch's coefficients.": right[:, -1:] + 0 * right,
        "The coefficients' signs are dropped; they may be negative.": np.abs(right),
        "Negative coefficients are set to zero; they may be negative.": right.clip(0),
        "The coefficients are cut down to whole numbers: is an array of integers used?": np.trunc(right),
        "It marks which coefficients are not zero, and should hold their values.": right != 0,
        "Each patch's coefficients are scaled to length 1; only atoms are.": right / np.hypot.reduce(right),
        "The coefficients are shrunk again after Lasso has shrunk them.": right - right.clip(-p.lam, p.lam),
        "These are the projections VᵀX: no Lasso problem is solved.": p.V.T @ p.X,
        "It is the least-squares solution, which has no penalty.": np.linalg.pinv(p.V) @ p.X,
    }
    if text := resembles(got, lookalikes, _SOLVER_TOLERANCE):
        return text
    if (
        got.shape == right.shape
        and found.fits
        and got.any()
        and matches(got, right * (got != 0), _SOLVER_TOLERANCE)
    ):
        return "Some of Lasso's coefficients, such as the small ones, are set to zero after the fit."
    if (factor := common_factor(got, right, _SOLVER_TOLERANCE)) and found.fits:
        return f"The coefficients are right, but are then multiplied by {factor:.3g}."
    if found.fits and found.fits[0]["plain"] and found.fits[0]["plain targets"]:
        return "The fit is right; what is returned is not its coef_, with a column for each patch."
    return None


def one_fit(trial: Trial) -> Passed:
    found, (d, L, b) = _encoding(trial, trial.student), _SIZES.values()
    if len(found.fits) != 1 or not (found.fits[0]["targets"] == d * b or found.fits[0]["swapped"]):
        diagnoses = {
            0: "The task asks for sklearn.linear_model.Lasso here. Give another solver another name.",
            1: "The fit gets only a part of the batch.",
            2: "It fits twice; one fit gives all the coefficients.",
            b: "It fits one patch at a time. `fit` takes a matrix of targets, with one in each column.",
        }
        raise Failed(
            f"Expected one call of Lasso.fit with all {b} patches; encode made {len(found.fits)}.",
            diagnoses.get(len(found.fits)),
            follows=trial.first_failed("coding.encode") if len(found.fits) < 2 else None,
        )
    if as_array(found.A, "encode").size != L * b:
        raise Failed("encode does not return the fit's coefficients.", follows=trial.first_failed("coding"))
    return Passed()
