"""Judges `train`, and the four extras."""

from functools import partial
from typing import Any

import numpy as np

from grader.assignments.two_layer_net import probes
from grader.assignments.two_layer_net.inputs import fresh_cases
from grader.checks import training
from grader.checks.answers import as_array, as_dict, as_items, as_number
from grader.checks.diagnosis import Clues, matches
from grader.checks.signatures import expect_keyword
from grader.checks.values import expect_close
from grader.trial import Trial
from grader.verdicts import Failed, Passed

TRAIN = f"{probes.NET}.train"
_HISTORIES = ("loss_history", "train_acc_history", "val_acc_history")
_STEPS, _EPOCHS = 24, 4


def _train(
    trial: Trial, params: dict[str, np.ndarray], X: np.ndarray, y: np.ndarray, **options: Any
) -> dict[str, Any]:
    broken = {"loss": ("forward", "loss", "gradient", "api.loss"), "predict": ("forward", "predict")}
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


def _even_start(inputs: int, hidden: int = 6) -> dict[str, np.ndarray]:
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
    params = _even_start(X.shape[1])
    found = _train(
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


def _on_clusters(trial: Trial) -> dict[str, Any]:
    """An easy task. The validation labels are wrong, so that the two accuracies can be told apart."""
    rng = trial.rng("clusters")
    y = rng.permutation(60) % 3
    X = 1.5 * np.eye(3, 5)[y] + rng.normal(0, 0.15, (60, 5))
    W1 = np.tile(np.eye(5, 3), 3) / 2 + rng.normal(0, 0.05, (5, 9))
    params = {"W1": W1, "b1": np.full(9, 0.05), "W2": rng.normal(0, 0.05, (9, 3)), "b2": np.zeros(3)}
    options = {
        "learning_rate": 0.4,
        "learning_rate_decay": 1.0,
        "reg": 0.0,
        "num_iters": _STEPS,
        "batch_size": 10,
    }
    return _train(trial, params, X, y, y_val=(y[:15] + 1) % 3, measure=True, **options)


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
            raise Failed(message, follows=trial.first_failed("train.decay"))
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


def momentum(trial: Trial) -> Passed:
    expect_keyword(trial, TRAIN, "momentum")
    return training.expect_momentum(trainer(trial))


def dropout(trial: Trial) -> Passed:
    """One step on one row, through many units that are all alike: those dropped do not move."""
    expect_keyword(trial, TRAIN, "dropout")
    hidden, rate = 1024, 0.25
    params = {**_even_start(1, hidden), "W2": np.tile([0, 64 / hidden, 0], (hidden, 1))}
    options = {"learning_rate": 1e-5, "reg": 0.0, "num_iters": 1, "batch_size": 1, "dropout": rate}
    found = _train(trial, params, np.ones((1, 1)), np.zeros(1, dtype=int), **options)
    dropped, dropped_behind = ~found["moves"]["W2"].any(axis=1), found["moves"]["b1"] == 0
    share = dropped.mean()
    if not share and not dropped_behind.any():
        raise Failed("Not attempted: `dropout` drops no unit.")
    if abs(share - rate) > 0.09:
        kept = "`dropout` is the probability of dropping a unit, not of keeping it." if share > 0.66 else None
        raise Failed(
            f"With dropout={rate}, {share:.0%} of the hidden units were dropped.",
            kept if share < 0.84 else None,
        )
    if not np.array_equal(dropped, dropped_behind):
        raise Failed(
            "Dropped units' incoming weights moved.", "The backward pass needs the forward pass's mask."
        )
    first, second = (as_array(scores, "loss(X)") for scores in found.get("scores") or (None, None))
    if not matches(first, second):
        raise Failed(
            "After training, the same row gets different scores each time.", "Dropout acts in training only."
        )
    # The wrong class leads by about 6, so the loss is that lead, and shows the units' scale.
    history = as_dict(found["history"], ["loss_history"], "What train returns")
    scale = (
        as_number(history["loss_history"], "The loss of one step") / np.ptp(first) / (1 - share) * (1 - rate)
    )
    if not abs(scale - 1) < 0.05:
        raise Failed(
            f"The hidden layer's output in training is on average {scale:.2f} times that in testing.",
            "The units that stay must be scaled up to make up for the dropped ones.",
        )
    return Passed()


def he_initialisation(trial: Trial) -> Passed:
    expect_keyword(trial, probes.NET, "init")
    sizes = [120, 50, 30]
    plain, spread = (
        as_dict(trial.student.ask(probes.initial_spread, sizes, **options), ["W1", "W2"], "params")
        for options in ({}, {"init": "he"})
    )
    for name, fan_in, fan_out in (("W1", 120, 50), ("W2", 50, 30)):
        got, expected = as_number(spread[name], name), np.sqrt(2 / fan_in)
        if not abs(got / expected - 1) < 0.1:
            if got < 2 * as_number(plain[name], name) < expected:
                raise Failed('Not attempted: init="he" changes nothing.')
            mistakes = {
                "That is the variance; the deviation is its square root.": expected**2,
                "The 2 is missing.": expected / np.sqrt(2),
                "It uses the layer's outputs, not its inputs.": np.sqrt(2 / fan_out),
            }
            raise Failed(
                f"With {fan_in} inputs, {name} should have a deviation of {expected:.3f}; it has {got:.3g}.",
                next((text for text, value in mistakes.items() if abs(got / value - 1) < 0.04), None),
            )
    return Passed()


def leaky_relu(trial: Trial) -> Passed:
    case = trial.once(fresh_cases)[0]
    leaky: dict[str, Any] = {"activation": "leaky_relu"}
    expected = case.scores(trial.reference, **leaky)
    expected_gradients = case.loss(trial.reference, **leaky)[1]
    expect_keyword(trial, probes.NET, "activation")
    plain = case.scores(trial.student)
    if matches(got := case.scores(trial.student, **leaky), plain):
        raise Failed('Not attempted: activation="leaky_relu" changes nothing.')
    expect_close(got, expected, "loss(X)", Clues(parts={"the slope below zero": expected - plain}))
    for name, gradient in expected_gradients.items():
        got = case.gradient(trial.student, name, **leaky)
        # An always-off unit's gradient is a hundredth of the others', so it is compared by itself.
        expect_close(got, gradient, f"d{name}", Clues(experiments=partial(_ignores_slope, got, name)))
        if name == "W1":
            expect_close(got[:, 0], gradient[:, 0], "dW1 of a unit that is off", tolerance=0.01)
    return Passed()


def _ignores_slope(got: np.ndarray, name: str) -> str | None:
    return (
        "The backward pass still treats the units as plain ReLUs."
        if name == "W1" and not got[:, 0].any()
        else None
    )
