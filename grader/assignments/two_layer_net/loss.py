"""Judges the loss's value: the cross-entropy and the penalty apart."""

import contextlib

import numpy as np

from grader.assignments.two_layer_net import probes
from grader.assignments.two_layer_net.forward import own_scores
from grader.assignments.two_layer_net.inputs import ALWAYS_ON, Case, fresh_cases, only_on
from grader.authoring import Failed, Passed, Raised, Trial, as_array, expect_close, matches


def _cases(trial: Trial) -> list[Case]:
    return trial.once(fresh_cases)[:2]


def _value(trial: Trial, case: Case, reg: float = 0.0) -> float:
    """Return the student's loss. If it was right before a later line raised, only the gradients pay."""
    expected = case.value(trial.reference, reg)
    try:
        return case.value(trial.student, reg)
    except Raised as failure:
        if failure.had_computed(expected):
            return expected
        raise


def data_loss(trial: Trial) -> Passed:
    cases = _cases(trial)
    own = own_scores(trial, cases)
    for index, case in enumerate(cases):
        expected, got = case.value(trial.reference), _value(trial, case)
        # A stray penalty is charged to the penalty, and a mistake in the forward pass has been paid for.
        if not (trial.once(_penalised_at_zero) or (own and _is_loss_of(trial, case, own[index]))):
            expect_close(got, expected, "The loss at reg=0")
    if not (own or trial.round or trial.once(_penalised_at_zero)):
        for meaning, batch in cases[0].unusual_batches().items():
            expected = batch.value(trial.reference)
            # The backward pass may have raised, and its check asks the same.
            with contextlib.suppress(Raised), only_on(meaning):
                expect_close(batch.value(trial.student), expected, "The loss")
    return Passed()


def _is_loss_of(trial: Trial, case: Case, scores: np.ndarray) -> bool:
    """Whether the student's loss has the three properties that define the cross-entropy of these scores."""
    try:
        losses = as_array(trial.student.ask(probes.row_losses, case.params, case.X), "The loss")
    except Failed:
        return False
    return (
        losses.shape == scores.shape
        and matches(np.diff(losses), -np.diff(scores))
        and matches(np.exp(-losses).sum(axis=1), np.ones(len(losses)))
        and matches(case.value(trial.student), np.choose(case.y, losses.T).mean())
    )


def penalty(trial: Trial) -> Passed:
    for case in _cases(trial):
        expected = case.value(trial.reference, case.reg) - case.value(trial.reference)
        got = _value(trial, case, case.reg) - _value(trial, case)
        if not np.isfinite(got) and (follows := trial.first_failed("loss.data")):
            raise Failed(
                "The grader cannot check the penalty, because the loss is not a finite number.",
                follows=follows,
            )
        if names := trial.once(_penalised_at_zero):
            raise Failed(
                f"At reg=0, the loss still has the squares of {names} in it.",
                "reg does not multiply the whole penalty: check the parentheses."
                if got
                else "The penalty is not multiplied by reg.",
            )
        expect_close(got, expected, f"What reg={case.reg} adds to the loss")
    return Passed()


def _penalised_at_zero(trial: Trial) -> str | None:
    """Return the weights whose penalty is in the loss even at reg=0, if the loss is right but for that."""
    cases = _cases(trial)

    def penalty_of(name: str) -> np.ndarray:
        alone = [
            case.with_params(**{other: 0 * case.params[other] for other in {"W1", "W2"} - {name}})
            for case in cases
        ]
        return np.array([case.value(trial.reference, 1.0) - case.value(trial.reference) for case in alone])

    penalties = trial.reference.when_needed(lambda: (penalty_of("W1"), penalty_of("W2")))
    expected = np.array([case.value(trial.reference) for case in cases])
    got = np.array([_value(trial, case) for case in cases])
    if matches(got, expected):
        return None
    first, second = penalties()
    for names, stray in {"W1": first, "W2": second, "W1 and W2": first + second}.items():
        if matches(got, expected + stray) or matches(got, expected + 2 * stray):
            return names
    return None


def large_scores(trial: Trial) -> Passed:
    _expect_no_overflow(trial)
    _expect_no_ceiling(trial)
    return Passed()


def _expect_no_overflow(trial: Trial) -> None:
    case = trial.once(fresh_cases)[0]
    W2 = case.params["W2"].copy()
    W2[ALWAYS_ON] += 1000
    shifted = case.with_params(W2=W2).value(trial.student)
    if matches(shifted, case.value(trial.student), 1e-2):
        return
    if np.isfinite(shifted) and trial.once(_penalised_at_zero):  # that penalty grows with W2
        return
    message = "The loss changes when a few thousand is added to all scores of a row. It should stay the same."
    if follows := trial.first_failed("forward"):
        raise Failed(message, follows=follows)
    raise Failed(
        message,
        "exp overflows or becomes 0. "
        "The softmax stays the same if you subtract each row's own largest score.",
    )


def _expect_no_ceiling(trial: Trial) -> None:
    """A row's loss is about as large as the gap by which its own class trails."""
    if trial.first_failed("forward"):
        return
    case = trial.once(fresh_cases)[0].with_other_labels()
    own_class = np.eye(case.sizes["C"])[case.y[0]]
    if (got := case.with_params(b2=case.params["b2"] - 70 * own_class).value(trial.student)) < 50:
        raise Failed(
            f"When the true class trails by about 70, the loss should be about 70. It is {got:.3g}.",
            "A small constant or a limit inside the logarithm caps the loss of a row that is very wrong.",
        )
