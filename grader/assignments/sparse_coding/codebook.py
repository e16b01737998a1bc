"""Part (c): the codebook that learn_codebook finds for the grader's patches of natural images."""

import contextlib
import math
from typing import Any

import numpy as np

from grader.assignments.sparse_coding import algebra, encoding, probes, receptive_fields
from grader.assignments.sparse_coding.runs import as_codebook
from grader.authoring import Failed, GraderError, NotRun, Passed, Solver, Trial, as_array

DATASET = "natural_images"
ATOMS, LAM, STEPS, BATCH, STEP_SIZE = 128, 0.4, 300, 128, 3.0
_TRAINING_PATCHES, _HELD_OUT_PATCHES = 30_000, 2_000
_SCORED_BATCHES = 20


def patches(trial: Trial, split: str, count: int) -> np.ndarray:
    from grader.authoring.images import whitened_patches  # the quick checks do not wait for this import

    return whitened_patches(trial.source(DATASET), split, count, trial.rng(f"{split} patches"))


def learned(trial: Trial) -> np.ndarray:
    """Return the student's codebook. The settings undo a wrong factor, which has cost its points already."""
    lam, step_size = LAM, STEP_SIZE
    training = patches(trial, "train", _TRAINING_PATCHES)
    sizes = {"d": len(training), "L": ATOMS, "b": BATCH}
    if trial.first_failed("coding", "gradient"):
        # The self-check has no recorded answers at these sizes, and goes on with the plain settings.
        with contextlib.suppress(Failed, GraderError):
            step_size /= algebra.gradient_factor(trial, sizes)
            lam /= encoding.penalty_factor(trial, sizes)
    with trial.trainer(trial.view(DATASET)) as student:
        answer = student.ask(f"{probes.MODULE}.learn_codebook", training, ATOMS, lam, STEPS, BATCH, step_size)
    return as_codebook(answer, (len(training), ATOMS))


def _scorer(trial: Trial) -> Solver:
    """Return the solver whose functions score codebooks. Students get this file, so it holds no formula."""
    if trial.environment.has_a_marker:
        return trial.reference
    # The self-check has no reference to run, and uses the student's functions once they are right.
    if failed := trial.first_failed("coding", "gradient"):
        raise NotRun(f"The self-check finds the objective with your own functions. Fix {failed} first.")
    return trial.student


def least_objective(scorer: Solver, V: np.ndarray, X: np.ndarray) -> float:
    """Return the objective that the best coefficients reach, with V's atoms scaled to length 1."""

    def ask(function: str, *arguments: Any) -> np.ndarray:
        return as_array(scorer.ask(f"{probes.MODULE}.{function}", *arguments), function)

    lengths = np.linalg.norm(V, axis=0)
    usable = V[:, np.isfinite(lengths) & (lengths > 0)]
    if not usable.size:
        return math.inf
    atoms = ask("update_codebook", usable, X, np.zeros((usable.shape[1], X.shape[1])), 0.0)
    batches = np.split(X, _SCORED_BATCHES, axis=1)  # so that each call is short
    return float(np.mean([ask("objective", atoms, x, ask("encode", atoms, x, LAM), LAM) for x in batches]))


def codes_well(trial: Trial) -> Passed:
    """Compare with unlearned codebooks of the same images, so that one threshold serves for any images."""
    scorer, held_out = _scorer(trial), patches(trial, "test", _HELD_OUT_PATCHES)
    own = least_objective(scorer, trial.once(learned), held_out)
    if math.isinf(own):
        raise _failure(trial, "Every atom of your codebook is zero, NaN or infinite.", None)
    sample = patches(trial, "train", _TRAINING_PATCHES)
    unlearned = sample[:, :ATOMS], np.linalg.eigh(sample @ sample.T)[1][:, -ATOMS:]
    best_unlearned = min(least_objective(scorer, other, held_out) for other in unlearned)
    ratio, limit = own / best_unlearned, trial.threshold()
    found = (
        f"Your codebook's objective on held-out patches is {own:.3f}: "
        f"{ratio:.1%} of the best objective that raw patches or principal components reach"
    )
    if not ratio <= limit:
        raise _failure(trial, f"{found}. It must be at most {limit:.0%}.", ratio)
    return Passed(f"{found}.", ratio)


def like_simple_cells(trial: Trial) -> Passed:
    fields, least = receptive_fields.judge(trial.once(learned)), trial.threshold()
    found = (
        f"{fields.share:.0%} of your codebook's atoms are localised, oriented and band-pass at the same time"
    )
    if fields.share < least:
        weakest = f"Only {fields.shares[fields.weakest]:.0%} are {fields.weakest}."
        raise _failure(trial, f"{found}; {least:.0%} are needed. {weakest}", fields.share)
    return Passed(f"{found}.", fields.share)


def _failure(trial: Trial, message: str, measured: float | None) -> Failed:
    earlier = trial.first_failed("coding.encode", "gradient", "sgd.steps", "sgd.batches", "codebook")
    return Failed(message, measured=measured, follows=earlier)
