"""Judges `train`."""

from functools import partial
from typing import Any

import numpy as np

from grader.assignments.two_layer_net import probes
from grader.checks import training
from grader.checks.answers import as_array, as_dict, as_items, as_number
from grader.trial import Trial
from grader.verdicts import Failed, Passed

_HISTORIES = ("loss_history", "train_acc_history", "val_acc_history")
_STEPS, _EPOCHS = 24, 4


def trained(
    trial: Trial, params: dict[str, np.ndarray], X: np.ndarray, y: np.ndarray, **options: Any
) -> dict[str, Any]:
    broken = {"loss": ("forward", "loss", "gradient", "api.loss"), "predict": ("forward", "predict")}
    if "dropout" in options:  # it lives in the student's own loss
        del broken["loss"]
    replaced = [method for method, checks in broken.items() if trial.first_failed(*checks)]
    y_val, measure = options.pop("y_val", y[:2]), options.pop("measure", False)
    answer = trial.student.ask(probes.train, params, X, y, y_val, replaced, measure, **options)
    found = dict(as_dict(answer, ["params", "history"], "train"))
    if measure:
        (before, gradients), (after, _) = (as_items(found.get(key), 2, "loss") for key in ("before", "after"))
        found["before"], found["after"] = as_number(before, "The loss"), as_number(after, "The loss")
        gradients = as_dict(gradients, list(params), "The gradients")
        found["gradient"] = np.concatenate([as_array(gradients[name], f"d{name}").ravel() for name in params])
    after = as_dict(found["params"], list(params), "params after training")
    found["moves"] = {}
    for name, start in params.items():
        if (value := as_array(after[name], name)).shape != start.shape:
            raise Failed(
                f"Training changed the shape of {name} from {start.shape} to {value.shape}.", cause=name
            )
        found["moves"][name] = value - start
    return found


def even_start(inputs: int, hidden: int = 6) -> dict[str, np.ndarray]:
    """Every unit is on and every input has the same weights. All are exact in float32."""
    W2 = np.tile([1 / 8, -1 / 16, -1 / 8], (hidden, 1))
    return {
        "W1": np.full((inputs, hidden), 1 / 32),
        "b1": np.full(hidden, 1 / 16),
        "W2": W2,
        "b2": np.zeros(3),
    }


def _run(trial: Trial, settings: training.Settings) -> training.Run:
    alike = settings.rows == "alike"
    X = np.full((settings.count, 2), 0.5) if alike else np.eye(settings.count, settings.count + 1, dtype=bool)
    params = even_start(X.shape[1])
    found = trained(
        trial,
        params,
        X,
        np.zeros(settings.count, dtype=int),
        measure=settings == training.Settings(),
        learning_rate=settings.rate,
        learning_rate_decay=settings.decay,
        reg=settings.reg,
        num_iters=settings.steps,
        batch_size=settings.batch_size,
        **({} if settings.momentum is None else {"momentum": settings.momentum}),
    )
    losses = found["history"].get("loss_history") if isinstance(found["history"], dict) else None
    count = len(losses) if isinstance(losses, list | np.ndarray) else None
    return training.Run(found["moves"], found["moves"]["W1"], count, found.get("gradient"))


def trainer(trial: Trial) -> training.Train:
    return partial(_run, trial)


def _on_clusters(trial: Trial, rows: int = 63) -> dict[str, Any]:
    """An easy task. The validation labels are wrong, so that the two accuracies can be told apart."""
    rng = trial.rng("clusters")
    y = rng.permutation(rows) % 3
    X = 1.5 * np.eye(3, 5)[y] + rng.normal(0, 0.15, (rows, 5))
    W1 = np.tile(np.eye(5, 3), 3) / 2 + rng.normal(0, 0.05, (5, 9))
    params = {"W1": W1, "b1": np.full(9, 0.05), "W2": rng.normal(0, 0.05, (9, 3)), "b2": np.zeros(3)}
    options = {
        "learning_rate": 0.4,
        "learning_rate_decay": 1.0,
        "reg": 0.0,
        "num_iters": _STEPS,
        "batch_size": 10,
    }
    return trained(trial, params, X, y, y_val=(y[:15] + 1) % 3, measure=True, **options)


def loss_falls(trial: Trial) -> Passed:
    found = trial.once(_on_clusters)
    before, after = found["before"], found["after"]
    if after < 0.6 * before:
        return Passed(f"The loss fell from {before:.3g} to {after:.3g}.")
    step = training.expect_movement(trainer(trial))
    assert step.gradient is not None
    diagnosis = None
    if step.gradient.size == step.distance.size and np.vdot(step.distance, step.gradient) > 0:
        diagnosis = "The update goes up the gradient, not down."
    elif not trial.first_failed("train") and 0.85 * before < after < 1.5 * before:
        diagnosis = (
            "The steps are right when all labels are alike: a batch's labels do not belong to its rows."
        )
    raise Failed(
        f"On an easy task, the loss should fall well below {before:.3g}; it ended at {after:.3g}.",
        diagnosis,
        follows=None if diagnosis else trial.first_failed("train"),
    )


def histories(trial: Trial) -> Passed:
    found = trial.once(_on_clusters)
    history = as_dict(found["history"], _HISTORIES, "What train returns")
    losses, on_training, on_validation = (as_array(history[key], key).ravel() for key in _HISTORIES)
    if len(losses) != _STEPS:
        message = f"After {_STEPS} steps, loss_history has {len(losses)} entries."
        raise Failed(message, follows=trial.first_failed("train.steps"))
    before = found["before"]
    if not (0.7 * before < losses[0] < 1.4 * before and np.ptp(losses) != 0):
        raise Failed(
            f"loss_history starts with {losses[:3].round(4).tolist()}, but the loss was {before:.4g}."
        )
    for key, values in zip(_HISTORIES[1:], (on_training, on_validation), strict=True):
        if not _EPOCHS - 1 <= len(values) <= _EPOCHS + 2:  # the start and the end may be recorded too
            message = f"After {_EPOCHS} epochs, {key} has {len(values)} entries, not one for each epoch."
            follows = trial.first_failed("train.decay")
            raise Failed(message, None if follows else _needs_whole_batches(trial, key), follows=follows)
        if not ((values >= 0) & (values <= 1)).all():
            raise Failed(f"{key} goes up to {values.max():.4g}.", "Accuracies are fractions, from 0 to 1.")
    learned = found["after"] < 0.3 * before
    if learned and not on_training[-1] > 0.5 > on_validation[-1]:
        raise Failed(
            "With the training rows learned and the validation labels all wrong, the last accuracies "
            f"should be near 1 and 0. They are {on_training[-1]:.2f} and {on_validation[-1]:.2f}.",
            "One of the two is measured on the other's data.",
        )
    return Passed()


def _needs_whole_batches(trial: Trial, key: str) -> str | None:
    history = as_dict(_on_clusters(trial, rows=60)["history"], [key], "What train returns")
    if abs(as_array(history[key], key).size - _EPOCHS) <= 1:
        return "Epochs are counted only when batch_size divides N: an epoch is a whole number of steps."
    return None
