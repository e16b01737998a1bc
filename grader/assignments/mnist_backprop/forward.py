"""Judges `evaluate` and `error`."""

from dataclasses import replace

import numpy as np

from grader.assignments.mnist_backprop import probes
from grader.assignments.mnist_backprop.inputs import DEPTHS, Case, fresh_cases
from grader.authoring import Clues, Failed, Passed, Trial, as_array, expect_close, matches


def outputs(trial: Trial) -> Passed:
    for depth, case in trial.once(fresh_cases).items():
        expected = case.outputs(trial.reference)
        answer = trial.student.ask(probes.call, "evaluate", case.weights, case.X)
        name = f"evaluate, with {DEPTHS[depth]}"
        if isinstance(answer, list | tuple) and answer and np.ndim(answer[-1]) == 2:
            raise Failed(f"{name}: got a sequence of arrays.", "Return only the output layer's activations.")
        expect_close(as_array(answer, name), expected, name, Clues(case.sizes))
    return Passed()


def error(trial: Trial) -> Passed:
    """Judge `error`. Each network gets two sets of targets, since one number may be right by chance."""
    cases = [
        replace(case, T=T)
        for case in trial.once(fresh_cases).values()
        for T in (case.T, np.roll(case.T, 1, axis=1))
    ]
    for case in cases:
        trial.reference.later(probes.call, "evaluate", case.weights, case.X)
        expected, got = case.error(trial.reference), case.error(trial.student)
        if not matches(got, expected) and trial.first_failed("forward") and _is_of_own_outputs(trial, case):
            continue
        expect_close(got, expected, "error", Clues(case.sizes))
    return Passed()


def _is_of_own_outputs(trial: Trial, case: Case) -> bool:
    """Whether `error` shares a wrong forward pass with `evaluate`, and is otherwise right.

    Then targets that lie as far from the student's outputs as ours from the right ones give our error.
    """
    try:
        own = case.outputs(trial.student)
        if own.shape != case.T.shape or not np.ptp(own, axis=0).any():
            return False
        moved = replace(case, T=case.T + own - case.outputs(trial.reference))
        return matches(moved.error(trial.student), case.error(trial.reference))
    except Failed:
        return False
