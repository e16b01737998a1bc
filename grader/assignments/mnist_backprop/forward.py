"""Judges `evaluate` and `error`.

Students get this file with their self-check, so what a mistake would give is not computed here: the
reference is asked, with inputs changed so that it has the same effect.
"""

import contextlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from grader.assignments.mnist_backprop import probes, variants
from grader.assignments.mnist_backprop.inputs import (
    DEPTHS,
    HINTS,
    USUAL_SIZES,
    Case,
    fresh_cases,
    joined,
    misses_the_constant_neuron,
)
from grader.checks.answers import as_array, as_number
from grader.checks.diagnosis import Clues, common_factor, explain, matches, resembles
from grader.checks.exceptions import clashing_sizes, explaining_exceptions
from grader.checks.hints import hints
from grader.checks.values import expect_close
from grader.trial import Trial
from grader.verdicts import Failed, Passed


@hints(HINTS)
def outputs(trial: Trial) -> Passed:
    cases = trial.once(fresh_cases)
    expected = {depth: case.outputs(trial.reference) for depth, case in cases.items()}
    wrong = {depth: trial.reference.later(variants.outputs, c.weights, c.X) for depth, c in cases.items()}
    hidden = trial.reference.later(probes.call, "evaluate", cases[1].weights[:1], cases[1].X)
    failures = {}
    for depth, case in cases.items():
        try:
            _expect_outputs(trial, case, expected[depth], hidden)
        except Failed as failure:
            failures[depth] = failure
    if not failures:
        return Passed()
    depth, first = next(iter(failures.items()))
    # With a hidden layer, a mistake in every layer can be told from one in the last.
    fits = (
        _fit(trial, cases[each], wrong[each])
        for each in dict.fromkeys((max(depth, 1), depth))
        if each in failures
    )
    if found := next(filter(None, fits), None):
        first.diagnosis = found
    elif set(failures) == {0, 3}:
        first.diagnosis = (
            "It is right only with one hidden layer. Loop over `weights`, however many there are."
        )
    elif set(failures) == {0}:
        first.diagnosis = "It assumes a hidden layer. A list of one matrix has none."
    elif set(failures) == {3}:
        first.diagnosis = "It is right with up to one hidden layer. Loop over all of `weights`, in order."
    elif cases[depth].X.size + 1 in (clashing_sizes(first.message) or ()):
        first.diagnosis = "`np.append` without an axis flattens the examples. Join a column of ones."
    elif misses_the_constant_neuron(trial, "evaluate", depth):
        where = (
            "Each hidden layer needs a constant neuron too" if depth else "The input needs a constant neuron"
        )
        first.diagnosis = f"Two sizes differ by one. {where}, exactly one, for the matrix's bias column."
    elif depth and first.diagnosis not in _FORMS:
        first.diagnosis = (
            "One layer by itself is right, so the layers are chained wrongly: each takes the activations "
            "of the one before it, in the order of `weights`."
        )
    raise first


_FORMS = (
    "It returns each row's most active neuron, not the activations.",
    "The output has a constant neuron too. Only a layer that feeds another gets one.",
    "The last output is dropped. The output layer has no constant neuron to remove.",
    "It returns the inputs: the loop over the layers ends one early, or its result is not kept.",
    "It returns the hidden layer's activations: the last matrix is never applied.",
    "The outputs are divided by their sum.",
    "It returns the outputs of one example only.",
    "It marks each row's most active neuron with a 1. Return the activations as they are.",
)


def _expect_outputs(trial: Trial, case: Case, expected: np.ndarray, hidden: Callable[[], np.ndarray]) -> None:
    name = f"evaluate, with {DEPTHS[len(case.weights) - 1]}"
    with explaining_exceptions({"N": len(case.X)}, USUAL_SIZES):
        answer = trial.student.ask(probes.call, "evaluate", case.weights, case.X)
    if isinstance(answer, list) and answer and isinstance(answer[-1], np.ndarray) and answer[-1].ndim == 2:
        raise Failed(f"{name}: got a sequence of arrays.", "Return the output layer's activations alone.")
    got = as_array(answer, name)
    forms = (
        expected.argmax(axis=1),
        np.c_[expected, np.ones(len(expected))],
        expected[:, :-1],
        case.X,
        hidden,
        expected / expected.sum(axis=1, keepdims=True),
        expected[0] if matches(got, expected[0]) else expected[-1],
        expected == expected.max(axis=1, keepdims=True),
    )
    expect_close(got, expected, name, Clues(case.sizes, lookalikes=dict(zip(_FORMS, forms, strict=True))))


def _fit(trial: Trial, case: Case, wrong: Callable[[], dict[str, np.ndarray]]) -> str | None:
    with contextlib.suppress(Failed):
        got = case.outputs(trial.student)
        return resembles(got, wrong())
    return None


@hints(HINTS)
def error(trial: Trial) -> Passed:
    """On several inputs, so that a pattern in a single number can be told from chance."""
    cases = [
        replace(case, T=T)
        for case in trial.once(fresh_cases).values()
        for T in (case.T, np.roll(case.T, 1, axis=1))
    ]
    expected = np.array([case.error(trial.reference) for case in cases])
    gaps, N = [case.outputs(trial.reference) - case.T for case in cases], len(cases[0].X)
    with contextlib.suppress(Failed):  # a mistake in `evaluate` has been paid for
        if trial.first_failed("forward.outputs"):
            questions = [(gap + c.T, c.weights, c.X, c.T) for gap, c in zip(gaps, cases, strict=True)]
            found = [as_number(trial.student.ask(probes.error_of, *each), "error") for each in questions]
            if matches(np.array(found), expected):
                return Passed("It is right once `evaluate` is.")
    _expect_one_number(trial, cases[0])
    got = np.array([case.error(trial.student) for case in cases])
    if matches(got, expected):
        return Passed()
    if own := _own_gaps(trial, cases):  # so has one in a forward pass that the two share
        gaps, expected = own, np.array([np.vdot(gap, gap) / (2 * N) for gap in own])
        if matches(got, expected):
            return Passed("It is the right error of your own outputs, which differ from those asked for.")

    width, inputs = cases[0].T.shape[1], cases[0].X.shape[1]
    factors = {
        2: "the ½ is missing",
        0.5: "the ½ is squared too, or applied twice",
        4: "it multiplies by 2, not by ½",
        -1: "an error is never negative",
        N: "it is summed over the examples, where it should be averaged",
        2 * N: "it is summed over the examples, and has no ½",
        N**2: "it is multiplied by N, where it should be divided: 1 / 2 * N lacks brackets",
        1 / N: "it is divided by N twice",
        N / (N - 1): "it is divided by N − 1, not by N",
        N / inputs: "it is divided by the number of inputs, not of examples",
        1 / width: "it is averaged over the outputs, where it should be summed",
        2 / width: "it is averaged over the outputs, and has no ½",
        1 / (N * width): "it is averaged over the examples and the outputs, and then divided by N again",
        N / width: "it is averaged over the outputs and summed over the examples, not the other way round",
    }
    each = [_forms(gap + case.T, case) for gap, case in zip(gaps, cases, strict=True)]
    fits = (text for text in each[0] if common_factor(got, np.array([forms[text] for forms in each])))
    worst = np.nan_to_num(np.abs(got - expected), nan=np.inf).argmax()
    penalty = {"a penalty on the weights": [np.sum(joined(case.weights) ** 2) for case in cases]}
    raise Failed(
        f"error: expected {expected[worst]:.6g}, got {got[worst]:.6g}.",
        next(fits, None) or explain(got, expected, Clues(cases[0].sizes, factors, strays=penalty)),
    )


def _expect_one_number(trial: Trial, case: Case) -> None:
    shape = as_array(trial.student.ask(probes.call, "error", case.weights, case.X, case.T), "error").shape
    missing = {case.T.shape[:1]: "averaged over the examples", case.T.shape[1:]: "summed over the outputs"}
    if np.prod(shape) > 1:
        how = missing.get(shape, "summed and averaged")
        raise Failed(f"error: expected one number, got the shape {shape}.", f"It is not {how}.")


def _forms(outputs: np.ndarray, case: Case) -> dict[str, float]:
    """Wrong errors, each up to a factor."""
    T, gap = case.T, outputs - case.T
    squares, digits, guesses = gap**2, T.argmax(axis=1), outputs.argmax(axis=1)
    return {
        "The differences are not squared: the square is missing, or is on the targets alone.": gap.sum(),
        "It sums absolute differences, not squared ones.": np.abs(gap).sum(),
        "It squares the sum of the differences, not each of them.": gap.sum() ** 2,
        "It squares each example's sum of differences, not each of them.": np.sum(gap.sum(axis=1) ** 2),
        "It adds the examples' differences up before it squares them.": np.sum(gap.sum(axis=0) ** 2),
        "It takes a square root that does not belong, as a norm does.": squares.sum() ** 0.5,
        "It takes each example's norm, and does not square it.": np.sum(squares.sum(axis=1) ** 0.5),
        "It squares outputs and targets apart, not their difference.": np.sum(outputs**2 - T**2),
        "Only the outputs are squared, not their difference from the targets.": np.sum(outputs**2 - T),
        "It adds the targets, where it should subtract them.": np.sum((outputs + T) ** 2),
        "Only the last example counts: the examples' errors are not added up.": squares[-1].sum(),
        "Only the first example counts: does the loop return early?": squares[0].sum(),
        "It is divided by the number of matrices, not of examples.": squares.sum() / len(case.weights),
        "The last example is left out.": squares[:-1].sum(),
        "Only the target's own output counts. The others have an error too.": np.sum(squares * T),
        "The outputs are rounded first.": np.sum((outputs.round() - T) ** 2),
        "It counts wrong predictions. The error compares the activations.": np.sum(guesses != digits),
        "It compares predicted digits. The error compares the activations.": np.sum((guesses - digits) ** 2),
        "It takes the sigmoid of the outputs once more.": np.sum((1 / (1 + np.exp(-outputs)) - T) ** 2),
        "It uses the summed inputs of the last layer, without its sigmoid.": np.sum(
            (variants.logit(outputs) - T) ** 2
        ),
        "This is the cross-entropy, not the squared error.": np.sum(T * np.log(outputs)),
        "This is the binary cross-entropy, not the squared error.": np.log(1 - np.abs(gap)).sum(),
    }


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
