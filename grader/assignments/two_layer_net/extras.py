"""Judges the four extras by their behaviour."""

import contextlib
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from grader.assignments.two_layer_net import experiments, probes
from grader.assignments.two_layer_net.inputs import ALWAYS_OFF, even_start, fresh_cases
from grader.assignments.two_layer_net.runs import run, trained
from grader.authoring import (
    Failed,
    NotAttempted,
    Passed,
    Trial,
    as_array,
    as_dict,
    as_number,
    expect_close,
    expect_keyword,
    matches,
)

TRAIN = f"{probes.NET}.train"
_UNITS, _RATE = 1024, 0.25


def after_plain_training(judge: Callable[[Trial], Passed]) -> Callable[[Trial], Passed]:
    """Wrong batches, rates or penalties upset the experiments, whose diagnosis is then not to be trusted."""

    def check(trial: Trial) -> Passed:
        try:
            return judge(trial)
        except Failed as failure:
            earlier = trial.first_failed("train.batch_size", "train.decay", "train.reg")
            if earlier and not isinstance(failure, NotAttempted):
                failure.diagnosis, failure.follows = None, earlier
            raise

    return check


def momentum(trial: Trial) -> Passed:
    expect_keyword(trial, TRAIN, "momentum")
    return experiments.expect_momentum(partial(run, trial))


def _dropping(trial: Trial, rate: float, **changes: Any) -> dict[str, Any]:
    """One step on one row, through many units that are all alike: those dropped do not move."""
    params = {**even_start(1, _UNITS), "W2": np.tile([0, 64 / _UNITS, 0], (_UNITS, 1))}
    options = {"learning_rate": 1e-5, "reg": 0.0, "num_iters": 1, "batch_size": 1, "dropout": rate} | changes
    rows = int(options["batch_size"])
    X, y = np.ones((rows, 1)), np.zeros(rows, dtype=int)
    found = trained(trial, params, X, y, measure=True, **options)
    return found | {"dropped": ~found["moves"]["W2"].any(axis=1), "behind": found["moves"]["b1"] == 0}


def dropout(trial: Trial) -> Passed:
    expect_keyword(trial, TRAIN, "dropout")
    found = _dropping(trial, _RATE)
    _expect_dropped(trial, found)
    first, second = (as_array(scores, "loss(X)") for scores in found.get("scores") or (None, None))
    if not matches(first, second):
        raise Failed(
            "After training, the same row gets different scores each time.",
            "Units are still dropped after `train` has returned. Dropout should work only in training.",
        )
    _expect_scaled(trial, found, float(np.ptp(first)))
    for changes, when, meaning in (
        ({"batch_size": 2}, "both rows of a batch", "All rows share one mask; each row needs its own mask."),
        (
            {"num_iters": 2},
            "both of two steps",
            "Every step uses the same mask; draw a new mask in each step.",
        ),
    ):
        if abs((share := _dropping(trial, 0.6, **changes)["dropped"].mean()) - 0.36) > 0.09:
            alone = _dropping(trial, 0.6)["dropped"].mean()
            if abs(alone - 0.6) > 0.09:
                raise Failed(f"With dropout=0.6, {alone:.0%} of the units were dropped.")
            message = (
                f"With dropout=0.6, 36% of the units should be dropped in {when}, "
                f"but {share:.0%} were dropped."
            )
            raise Failed(message, meaning if abs(share - 0.6) < 0.09 else None)
    if not _steps_as_without_dropout(trial, 1e-9):
        raise Failed(
            "With a very small dropout, no unit is dropped. But the step differs from a step without dropout."
        )
    return Passed()


def _expect_dropped(trial: Trial, found: dict[str, Any]) -> None:
    dropped, behind = found["dropped"], found["behind"]
    if not dropped.any() and not behind.any():
        raise _no_unit_dropped(trial)
    if not dropped.any():
        raise Failed(
            "The outgoing weights of dropped units changed.",
            "dW2 is made from the hidden values before the mask, or only the backward pass has a mask.",
        )
    if abs(dropped.mean() - _RATE) > 0.09:
        raise Failed(f"With dropout={_RATE}, {dropped.mean():.0%} of the hidden units were dropped.")
    if not np.array_equal(dropped, behind):
        anew = "The backward pass draws a new mask. " if behind.any() else ""
        raise Failed(
            "The incoming weights of dropped units changed.",
            f"{anew}The backward pass must use the mask of the forward pass.",
        )


def _steps_as_without_dropout(trial: Trial, rate: float) -> bool:
    case = trial.once(fresh_cases)[0]
    step = partial(trained, trial, case.params, case.X[:1], case.y[:1], num_iters=1, batch_size=1, reg=0.0)
    moves, plain = step(dropout=rate)["moves"], step(dropout=0.0)["moves"]
    return all(matches(moves[name], move) for name, move in plain.items())


def _no_unit_dropped(trial: Trial) -> Failed:
    case, message = trial.once(fresh_cases)[0], "`dropout` drops no hidden unit."
    if not _steps_as_without_dropout(trial, 0.9):
        return Failed(
            message, "`dropout` changes something else. Apply the mask to the hidden layer's outputs."
        )
    with contextlib.suppress(Failed):
        if trial.student.ask(probes.dropping_loss, case.params, case.X, case.y) != case.value(trial.student):
            return Failed(message, "`loss` can drop units, but `train` does not pass `dropout` on to it.")
    return NotAttempted(f"Not attempted: {message}")


def _expect_scaled(trial: Trial, found: dict[str, Any], lead: float) -> None:
    """The wrong class leads by about 6, so the loss is that lead, and shows the units' scale."""
    loss = found.get("first loss")
    if not trial.first_failed("train.history"):
        loss = as_dict(found["history"], ["loss_history"], "What train returns")["loss_history"]
    change, kept = as_number(loss, "The loss of one step") - found["before"], ~found["dropped"]
    scale = (1 + change / lead) / kept.mean() * (1 - _RATE)
    if not abs(scale - 1) < 0.05:
        raise Failed(
            f"The hidden layer's output in training is on average {scale:.2f} times its output in testing.",
            "The units that stay must be scaled up, by dividing by 1 − dropout.",
        )
    behind = _first_layers_pace(found) * (1 - _RATE)
    if not matches(behind, 1, 0.05) and matches(_first_layers_pace(_dropping(trial, 0.0)), 1, 0.05):
        raise Failed(
            f"With dropout, the first layer's gradient is {behind:.2f} times what it should be.",
            "The backward pass needs the same scaled mask as the forward pass.",
        )


def _first_layers_pace(found: dict[str, Any]) -> float:
    """Under plain descent, a unit's bias moves as the scores' biases do, times its weight and its scale."""
    moves = found["moves"]
    return float(moves["b1"][~found["dropped"]].mean() / moves["b2"][1] * _UNITS / 64)


def he_initialisation(trial: Trial) -> Passed:
    expect_keyword(trial, probes.NET, "init")
    sizes = [200, 70, 45]
    plain, spread = (
        as_dict(trial.student.ask(probes.initial_spread, sizes, **options), ["W1", "W2"], "params")
        for options in ({}, {"init": "he"})
    )
    for name, (fan_in, fan_out) in zip(("W1", "W2"), pairwise(sizes), strict=True):
        got, expected = as_number(spread[name], name), np.sqrt(2 / fan_in)
        if not abs(got / expected - 1) < 0.1:
            std = as_number(plain[name], name)
            if abs(got / std - 1) < 0.1:
                if name == "W1":
                    raise NotAttempted('Not attempted: init="he" changes nothing.')
                raise Failed(
                    'With init="he", W2 still has the deviation `std`.', "He's rule is used only for W1."
                )
            raise Failed(
                f"With {fan_in} inputs, {name} should have a deviation of {expected:.3f}; it has {got:.3g}.",
                "The code uses the number of the layer's outputs. It should use the number of inputs."
                if matches(got**2, 2 / fan_out, 0.1)
                else None,
            )
    return Passed()


def leaky_relu(trial: Trial) -> Passed:
    case = trial.once(fresh_cases)[0]
    leaky: dict[str, Any] = {"activation": "leaky_relu"}
    right_answers = trial.reference.when_needed(
        lambda: (case.scores(trial.reference, **leaky), case.gradients(trial.reference, **leaky))
    )
    expect_keyword(trial, probes.NET, "activation")
    expected, expected_gradients = right_answers()
    plain = case.scores(trial.student)
    if matches(got := case.scores(trial.student, **leaky), plain):
        if matches(case.gradient(trial.student, "b1", **leaky), case.gradient(trial.student, "b1")):
            raise NotAttempted('Not attempted: activation="leaky_relu" changes nothing.')
        raise Failed("The scores are those of a plain ReLU.", "Only the backward pass has the leak.")
    expect_close(got, expected, "loss(X)")
    for name, gradient in expected_gradients.items():
        got = case.gradient(trial.student, name, **leaky)
        expect_close(got, gradient, f"d{name}")
        # An always-off unit's gradient is a hundredth of the others', so it is compared by itself.
        if name == "W1":
            expect_close(
                got[:, ALWAYS_OFF], gradient[:, ALWAYS_OFF], "dW1 of a unit that is off", tolerance=0.01
            )
    if not trial.first_failed("predict"):
        # Here the leak of one unit decides every row's class.
        W2 = case.params["W2"]
        decisive = case.with_params(W2=np.vstack([-1e4 * np.eye(W2.shape[1])[case.y[0]], W2[1:]]))
        labels = trial.student.ask(probes.predict, decisive.params, case.X, **leaky)
        if not matches(as_array(labels, "predict"), decisive.scores(trial.student, **leaky).argmax(axis=1)):
            raise Failed(
                'With activation="leaky_relu", '
                "predict does not pick the class with the highest score from `loss`.",
                "predict has a forward pass of its own, which still uses the plain ReLU.",
            )
    return Passed()
