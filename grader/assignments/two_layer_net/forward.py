"""Judges the scores and the predictions."""

from dataclasses import replace
from functools import partial

import numpy as np

from grader.assignments.two_layer_net import probes
from grader.assignments.two_layer_net.inputs import Case, fresh_cases, fresh_rows
from grader.authoring import Clues, Failed, Passed, Trial, as_array, expect_close, mismatch

_ROWS = 100


def scores(trial: Trial) -> Passed:
    case = trial.once(fresh_cases)[0]
    expected = case.scores(trial.reference)
    return expect_close(case.scores(trial.student), expected, "loss(X)", Clues(case.sizes))


def own_scores(trial: Trial, cases: list[Case]) -> list[np.ndarray] | None:
    """Return the student's scores, if they are wrong but a real attempt, and not already probabilities."""
    if not trial.first_failed("forward.scores"):
        return None
    try:
        own = [case.scores(trial.student) for case in cases]
    except Failed:
        return None
    usable = all(
        found.shape == (len(case.X), case.sizes["C"])
        and np.isfinite(found).all()
        and np.ptp(found - found[:, :1], axis=0).any()
        and not np.allclose(found.sum(axis=1), 1)
        for found, case in zip(own, cases, strict=True)
    )
    return own if usable else None


def predictions(trial: Trial) -> Passed:
    """The best of the right scores are right, and so are the best of the student's own."""
    cases = [
        replace(case, X=fresh_rows(trial.rng(f"rows {index}"), _ROWS, case.sizes["D"]))
        for index, case in enumerate(trial.once(fresh_cases))
    ]
    if trial.round:  # scores that are cut off all tie, and the first class of a tie could be the right one
        cases.append(cases[0].with_classes_rotated())
    one_row = replace(cases[0], X=cases[0].X[:1])
    own = own_scores(trial, cases)
    for index, case in enumerate((*cases, one_row)):
        right_scores = trial.reference.when_needed(partial(case.scores, trial.reference))
        expected = trial.reference.ask(probes.predict, case.params, case.X)
        got = as_array(trial.student.ask(probes.predict, case.params, case.X), "predict")
        if got.shape != expected.shape:
            raise mismatch(got, expected, "predict", Clues(case.sizes))
        if case is one_row or np.array_equal(got, expected):
            continue
        if not (_are_best(got, right_scores()) or (own and _are_best(got, own[index]))):
            wrong = np.count_nonzero(got != expected)
            raise Failed(f"predict: {wrong} of {len(got)} rows did not get the class with the highest score.")
    return Passed()


def _are_best(labels: np.ndarray, scores: np.ndarray) -> bool:
    """Either of two classes that all but tie is right."""
    chosen = labels[:, None] == np.arange(scores.shape[1])
    return bool((chosen & (scores >= scores.max(axis=1, keepdims=True) - 1e-4)).any(axis=1).all())
