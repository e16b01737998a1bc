"""Judges `evaluate` and `error`.

Students get this file with their self-check, so what a mistake would give is not computed here: the
reference is asked, with inputs changed so that it has the same effect.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from grader.assignments.mnist_backprop import probes
from grader.assignments.mnist_backprop.inputs import DEPTHS, Case, fresh_cases
from grader.checks.diagnosis import Clues, common_factor, explain, matches
from grader.checks.values import expect_close
from grader.trial import Trial
from grader.verdicts import Failed, Passed


def outputs(trial: Trial) -> Passed:
    cases = trial.once(fresh_cases)
    asked = {depth: (case.outputs(trial.reference), _mistakes(trial, case)) for depth, case in cases.items()}
    failures = {}
    for depth, case in cases.items():
        expected, lookalikes = asked[depth]
        logits = np.log(expected / (1 - expected))
        lookalikes |= {
            "The output layer has no sigmoid.": logits,
            "It returns each row's most active neuron, not the activations.": expected.argmax(axis=1),
            "The output layer has a softmax, where it needs the sigmoid.": np.exp(logits)
            / np.exp(logits).sum(axis=1, keepdims=True),
            "The activation is tanh, not the sigmoid.": np.tanh(logits),
            "The sigmoid has exp(z), where it needs exp(−z).": 1 - expected,
        }
        try:
            got = case.outputs(trial.student)
            expect_close(
                got, expected, f"evaluate, with {DEPTHS[depth]}", Clues(case.sizes, lookalikes=lookalikes)
            )
        except Failed as failure:
            failures[depth] = failure
    if not failures:
        return Passed()
    first = next(iter(failures.values()))
    if not first.diagnosis and (right := [words for depth, words in DEPTHS.items() if depth not in failures]):
        first.diagnosis = f"It is right with {' or '.join(right)}, but not with {DEPTHS[min(failures)]}."
    if set(failures) == {0, 3}:
        first.diagnosis = (
            "It is right only with one hidden layer. Loop over `weights`, however many there are."
        )
    raise first


def _mistakes(trial: Trial, case: Case) -> dict[str, Callable[[], np.ndarray] | np.ndarray]:
    def with_weights(weights: list[np.ndarray]) -> Callable[[], np.ndarray]:
        return trial.reference.later(probes.call, "evaluate", weights, case.X)

    def biases_times(factor: float, weights: list[np.ndarray]) -> list[np.ndarray]:
        return [np.column_stack([W[:, :-1], factor * W[:, -1]]) for W in weights]

    first, rest = case.weights[:1], case.weights[1:]
    return {
        "The bias columns are left out, or the constant neuron is 0.": with_weights(
            biases_times(0, case.weights)
        ),
        "The biases are subtracted: the constant neuron is +1.": with_weights(biases_times(-1, case.weights)),
        "The constant neuron comes first. The bias column is the last.": with_weights(
            [np.roll(W, -1, axis=1) for W in case.weights]
        ),
        "Only the input gets a constant neuron. Every hidden layer needs one too.": with_weights(
            first + biases_times(0, rest)
        ),
    }


def error(trial: Trial) -> Passed:
    """On several inputs, so that a pattern in a single number can be told from chance."""
    cases = [
        replace(case, T=T)
        for case in trial.once(fresh_cases).values()
        for T in (case.T, np.roll(case.T, 1, axis=1))
    ]
    expected = np.array([case.error(trial.reference) for case in cases])
    gaps = [case.outputs(trial.reference) - case.T for case in cases]
    got, N = np.array([case.error(trial.student) for case in cases]), len(cases[0].X)
    if matches(got, expected):
        return Passed()
    if own := _own_gaps(trial, cases):  # a mistake in the outputs has been paid for
        gaps, expected = own, np.array([np.vdot(gap, gap) / (2 * N) for gap in own])
        if matches(got, expected):
            return Passed("It is the right error of your own outputs, which differ from those asked for.")

    width = cases[0].T.shape[1]
    factors = {
        2: "the ½ is missing",
        N: "it is summed over the examples, where it should be averaged",
        2 * N: "it is summed over the examples, and has no ½",
        1 / width: "it is averaged over the outputs, where it should be summed",
        2 / width: "it is averaged over the outputs, and has no ½",
        N / width: "it is averaged over the outputs and summed over the examples, not the other way round",
    }
    forms = {
        "The differences are not squared.": [gap.sum() for gap in gaps],
        "It sums absolute differences, not squared ones.": [np.abs(gap).sum() for gap in gaps],
        "It squares the sum of the differences, not each of them.": [gap.sum() ** 2 for gap in gaps],
        "It squares each example's sum of differences, not each of them.": [
            np.sum(gap.sum(axis=1) ** 2) for gap in gaps
        ],
        "It takes a square root that does not belong.": np.sqrt(expected),
    }
    named = next((text for text, values in forms.items() if common_factor(got, np.array(values))), None)
    worst = np.nan_to_num(np.abs(got - expected), nan=np.inf).argmax()
    raise Failed(
        f"error: expected {expected[worst]:.6g}, got {got[worst]:.6g}.",
        named or explain(got, expected, Clues(cases[0].sizes, factors)),
    )


def _own_gaps(trial: Trial, cases: list[Case]) -> list[np.ndarray] | None:
    """The student's outputs less the targets, where the outputs are wrong but a real attempt."""
    if not trial.first_failed("forward.outputs"):
        return None
    try:
        own = [case.outputs(trial.student) for case in cases]
    except Failed:
        return None
    pairs = list(zip(own, cases, strict=True))
    usable = all(found.shape == case.T.shape and np.ptp(found, axis=0).any() for found, case in pairs)
    return [found - case.T for found, case in pairs] if usable else None
