"""Judges the scores and the predictions.

Students get this file with their self-check, so what a mistake would give is not computed here: the
reference is asked, with inputs changed so that it has the same effect.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from grader.assignments.two_layer_net import probes
from grader.assignments.two_layer_net.inputs import ALWAYS_OFF, Case, fresh_cases, fresh_rows
from grader.checks.answers import as_array
from grader.checks.diagnosis import Clues, matches
from grader.checks.values import expect_close, legend
from grader.trial import Trial
from grader.verdicts import Failed, Passed

_ROWS = 100
_ALL_UNITS_ON = 16.0  # a bias that no input outweighs


def scores(trial: Trial) -> Passed:
    case = trial.once(fresh_cases)[0]

    def experiments() -> str | None:
        W2 = case.params["W2"].copy()
        W2[ALWAYS_OFF] += 1
        if not matches(case.with_params(W2=W2).scores(trial.student), case.scores(trial.student)):
            return (
                "A hidden unit whose input is negative still reaches the scores: the activation is no ReLU."
            )
        return None

    clues = Clues(
        case.sizes,
        lookalikes=_forward_mistakes(trial, case),
        parts={"the bias b2": case.params["b2"]},
        experiments=experiments,
    )
    return expect_close(case.scores(trial.student), case.scores(trial.reference), "loss(X)", clues)


def _forward_mistakes(trial: Trial, case: Case) -> dict[str, Callable[[], np.ndarray]]:
    b1, W2, b2 = (case.params[name] for name in ("b1", "W2", "b2"))

    def with_biases(first: np.ndarray, second: np.ndarray) -> Callable[[], np.ndarray]:
        return trial.reference.later(probes.scores, case.with_params(b1=first, b2=second).params, case.X)

    return {
        "The bias b1 is left out of the forward pass.": with_biases(0 * b1, b2),
        "The bias b2 is left out of the forward pass.": with_biases(b1, 0 * b2),
        "Both biases are left out of the forward pass.": with_biases(0 * b1, 0 * b2),
        "The bias b1 is subtracted instead of added.": with_biases(-b1, b2),
        "The bias b1 is added after the ReLU instead of before it.": with_biases(0 * b1, b2 + b1 @ W2),
        "The ReLU is missing: the hidden layer is linear.": with_biases(
            b1 + _ALL_UNITS_ON, b2 - _ALL_UNITS_ON * W2.sum(axis=0)
        ),
    }


def own_scores(trial: Trial, cases: list[Case]) -> list[np.ndarray] | None:
    """The student's scores, where they are wrong but a real attempt, and are not already probabilities."""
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
    cases = [
        replace(case, X=fresh_rows(trial.rng(f"rows {index}"), _ROWS, case.sizes["D"]))
        for index, case in enumerate(trial.once(fresh_cases)[:3])
    ]
    mistakes = [_forward_mistakes(trial, case) for case in cases]
    expected = np.concatenate([case.scores(trial.reference) for case in cases])
    answers = [as_array(trial.student.ask(probes.predict, case.params, case.X), "predict") for case in cases]
    for answer in answers:
        if answer.shape != (_ROWS,):
            message = (
                f"predict: expected the shape ({_ROWS},), got {answer.shape}.{legend(Clues(cases[0].sizes))}"
            )
            raise Failed(message, _explain_prediction_shape(answer.shape, expected.shape[1]))
    got, own = np.concatenate(answers), own_scores(trial, cases)
    if _are_best(got, expected) or (own and _are_best(got, np.concatenate(own))):
        return Passed()

    def diagnosis() -> str | None:
        if _are_best(got, -expected):
            return "It picks the class with the lowest score."
        if _are_best(got - 1, expected):
            return "The classes count from 0, not from 1."
        if (got != got.round()).any():
            return "These are scores or probabilities, not the numbers of the classes."
        for mistake in mistakes[0]:
            if _are_best(got, np.concatenate([each[mistake]() for each in mistakes])):
                return f"predict has a forward pass of its own. {mistake}"
        return None

    wrong = np.count_nonzero(got != expected.argmax(axis=1))
    raise Failed(
        f"predict: {wrong} of {len(got)} rows did not get the class with the highest score.", diagnosis()
    )


def _are_best(labels: np.ndarray, scores: np.ndarray) -> bool:
    """Either of two classes that all but tie is right."""
    chosen = labels[:, None] == np.arange(scores.shape[1])
    return bool((chosen & (scores >= scores.max(axis=1, keepdims=True) - 1e-4)).any(axis=1).all())


def _explain_prediction_shape(shape: tuple[int, ...], classes: int) -> str | None:
    return {
        (_ROWS, classes): "It returns every class's score or probability, not the best class of each row.",
        (classes,): "It picks the best row for each class: the argmax is over the wrong axis.",
        (): "It picks one entry of the whole matrix: the argmax has no axis.",
        (_ROWS, 1): "It has an extra axis of length 1, which would broadcast against the labels.",
    }.get(shape)
