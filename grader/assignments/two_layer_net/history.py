"""Judges the lists that `train` returns."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from grader.assignments.two_layer_net.learning import BATCH, EPOCHS, STEPS, on_clusters
from grader.checks.answers import as_array, as_dict
from grader.checks.diagnosis import resembles
from grader.trial import Trial
from grader.verdicts import Failed, Passed

_KEYS = ("loss_history", "train_acc_history", "val_acc_history")


def histories(trial: Trial) -> Passed:
    found = trial.once(on_clusters)
    lists = _lists(found)
    if all(np.array_equal(values, lists[_KEYS[0]]) and len(values) > STEPS for values in lists.values()):
        raise Failed("The three histories are equal.", "They are one list under three names: make three.")
    if not all(np.isfinite(lists[key]).all() for key in _KEYS[1:]):
        raise Failed("The accuracies have NaN or infinite entries.", follows=trial.first_failed("train"))
    _expect_losses(trial, lists["loss_history"], found["before"], found["after"])
    for key in _KEYS[1:]:
        if not EPOCHS - 1 <= len(lists[key]) <= EPOCHS + 2:  # the start and the end may be recorded too
            message = f"After {EPOCHS} epochs, {key} has {len(lists[key])} entries, not one for each epoch."
            raise _miscounted(trial, key, message, "train.steps", "train.decay")
    _expect_accuracies(lists["train_acc_history"], lists["val_acc_history"], found)
    _expect_short_epochs(trial)
    if len(_lists(on_clusters(trial, num_iters=2, again=True))["loss_history"]) == 4:
        raise Failed(
            "After a second call with num_iters=2, loss_history has 4 entries.",
            "The lists are kept from one call of `train` to the next: make them anew in each.",
        )
    return Passed()


def _lists(found: dict[str, Any]) -> dict[str, np.ndarray]:
    history = as_dict(found["history"], _KEYS, "What train returns")
    for key in _KEYS:
        entries = history[key] if isinstance(history[key], list) else []
        if entries and isinstance(entries[0], list) and any(isinstance(item, dict) for item in entries[0]):
            raise Failed(f"{key} holds pairs.", "It records all that `loss` returns, not the loss alone.")
        if entries and isinstance(entries[0], np.ndarray) and entries[0].size > 1:
            message = f"{key} holds arrays of shape {entries[0].shape}, not numbers."
            raise Failed(message, "An entry has a value for each row: their mean is not taken.")
    return {key: as_array(history[key], key).ravel() for key in _KEYS}


def _expect_losses(trial: Trial, losses: np.ndarray, before: float, after: float) -> None:
    if len(losses) != STEPS:
        message = f"After {STEPS} steps, loss_history has {len(losses)} entries."
        raise _miscounted(trial, "loss_history", message, "train.steps")
    diagnosis = None
    if not np.ptp(losses):
        diagnosis = "It records the same number at every step."
    elif 0.7 * before < losses[0] < 1.4 * before:
        if not ((np.diff(losses) > 0).all() and after < before):
            return
        diagnosis = "It records a running total, not each step's own loss."
    elif 0.7 * before < losses[0] / BATCH < 1.4 * before:
        diagnosis = "The loss is multiplied by batch_size before it is recorded."
    elif 0.7 * before < losses[0] * BATCH < 1.4 * before:
        diagnosis = "The loss is a mean already, and is divided by batch_size again."
    raise Failed(
        f"loss_history starts with {losses[:3].round(4).tolist()}, but the loss was {before:.4g}.",
        diagnosis,
        follows=None if diagnosis else trial.first_failed("train"),
    )


def _length(trial: Trial, key: str, **changes: Any) -> int:
    return len(_lists(on_clusters(trial, **changes))[key])


def _when_recorded(trial: Trial, key: str) -> str | None:
    """Completes "It is recorded …"."""
    count, each_step = _length(trial, key), key == "loss_history"
    if _length(trial, key, verbose=True) > count:
        return "only when `verbose` is true: that is inside the test for printing"
    if count <= 1:
        if not each_step and abs(_length(trial, key, rows=60) - EPOCHS) <= 1:
            return "only when batch_size divides N: an epoch is a whole number of steps, by `//`"
        if _length(trial, key, num_iters=70) > count:
            return "every N steps, but an epoch is N // batch_size steps"
        if _length(trial, key, num_iters=110) > count:
            return "every 100 steps, as if for printing"
        if count:
            return "only once: outside the loop, behind a test that holds once, or in a list that is reset"
        return "at no step: the line is missing, or is behind a test that never holds"
    if each_step:
        return {
            EPOCHS: "once an epoch, and should be at every step",
            STEPS // EPOCHS: "for the last epoch only: the list is emptied",
            STEPS + 1: "once too often, before the first step or after the last",
            2 * STEPS: "twice a step",
            4 * STEPS: "once for each parameter: the line is inside their loop",
        }.get(count)
    return {
        STEPS: "after every step, not once an epoch: the test is missing, or an epoch's length is 1",
        STEPS - EPOCHS: "at every step but an epoch's last: does the test lack its `== 0`?",
        2 * EPOCHS: "twice an epoch: are both accuracies appended to this list?",
    }.get(count)


def with_epochs(judge: Callable[[Trial], Passed]) -> Callable[[Trial], Passed]:
    """If the accuracies are as rare or frequent as the decay, the mistake is in the test that they share."""

    def check(trial: Trial) -> Passed:
        try:
            return judge(trial)
        except Failed as failure:
            with contextlib.suppress(Failed):
                count, said = _length(trial, _KEYS[2]), failure.diagnosis or ""
                alike = count >= STEPS - EPOCHS if "every step" in said else count <= 1 and not failure.cause
                if alike and not failure.where and (when := _when_recorded(trial, _KEYS[2])):
                    failure.diagnosis = _sentence(f"The rate decays, and the accuracies are recorded, {when}")
            raise

    return check


def _sentence(text: str) -> str:
    return text if text.endswith("?") else f"{text}."


def _miscounted(trial: Trial, key: str, message: str, *earlier: str) -> Failed:
    if follows := trial.first_failed(*earlier):
        return Failed(message, follows=follows)
    when = _when_recorded(trial, key)
    return Failed(message, when and _sentence(f"It is recorded {when}"))


def _expect_accuracies(on_training: np.ndarray, on_validation: np.ndarray, found: dict[str, Any]) -> None:
    last = np.array([on_training[-1], on_validation[-1]])
    for key, values, rows in zip(_KEYS[1:], (on_training, on_validation), (BATCH, 15), strict=True):
        if not ((values >= 0) & (values <= 1)).all():
            kind = "losses or counts"
            if np.array_equal(values, values.round()) and (values.max() <= rows or values.max() == 63):
                kind = "counts of right answers"
            elif values.max() > 15:
                kind = "percentages"
            raise Failed(
                f"{key} goes up to {values.max():.4g}.", f"Accuracies are fractions, from 0 to 1, not {kind}."
            )
    if (np.abs(15 * on_validation - np.round(15 * on_validation)) > 0.1).any() and last[1] < 0.5:
        raise Failed(
            f"On 15 validation rows, the accuracies cannot be {on_validation.round(3).tolist()}.",
            "They are measured on only some of the validation rows, or are divided by another number.",
        )
    if found["after"] < 0.3 * found["before"] and not (last[0] > 0.5 and last[1] < 0.5):
        mistakes = {
            "The validation accuracy is measured on training rows, or with their labels.": [1, 1],
            "The training accuracy is measured on the validation rows.": [0.2, 0.2],
            "The two histories are swapped.": [0.2, 1],
            "These are error rates, not accuracies.": [0, 0.8],
        }
        diagnosis = resembles(last, mistakes)
        if not diagnosis and 0.1 < last[1] < 0.3:
            diagnosis = "The training accuracy compares predictions with labels that are not their rows'."
        if not diagnosis and last[0] > 0.5 and last[1] > 0.5:
            diagnosis = next(iter(mistakes))
        raise Failed(
            "With the training rows learned and four in five validation labels wrong, the last accuracies "
            f"should be near 1 and 0.2. They are {last[0]:.2f} and {last[1]:.2f}.",
            diagnosis,
        )


def _expect_short_epochs(trial: Trial) -> None:
    """Sampling without replacement may refuse such a run, so only the epoch's length is judged."""
    try:
        on_clusters(trial, rows=6, num_iters=2)
    except Failed as failure:
        if "ZeroDivisionError" in failure.message:
            failure.diagnosis = (
                "With fewer rows than batch_size, an epoch has 0 steps: max(..., 1) is missing."
            )
            raise
