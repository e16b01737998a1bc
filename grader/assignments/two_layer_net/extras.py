"""Judges the four extras by their behaviour."""

from functools import partial
from typing import Any

import numpy as np

from grader.assignments.two_layer_net import probes
from grader.assignments.two_layer_net.inputs import fresh_cases
from grader.assignments.two_layer_net.learning import even_start, trained, trainer
from grader.checks import training
from grader.checks.answers import as_array, as_dict, as_number
from grader.checks.diagnosis import Clues, matches
from grader.checks.signatures import expect_keyword
from grader.checks.values import expect_close
from grader.trial import Trial
from grader.verdicts import Failed, Passed

TRAIN = f"{probes.NET}.train"


def momentum(trial: Trial) -> Passed:
    expect_keyword(trial, TRAIN, "momentum")
    return training.expect_momentum(trainer(trial))


def dropout(trial: Trial) -> Passed:
    """One step on one row, through many units that are all alike: those dropped do not move."""
    expect_keyword(trial, TRAIN, "dropout")
    hidden, rate = 1024, 0.25
    params = {**even_start(1, hidden), "W2": np.tile([0, 64 / hidden, 0], (hidden, 1))}
    options = {"learning_rate": 1e-5, "reg": 0.0, "num_iters": 1, "batch_size": 1, "dropout": rate}
    found = trained(trial, params, np.ones((1, 1)), np.zeros(1, dtype=int), measure=True, **options)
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
    change = as_number(history["loss_history"], "The loss of one step") - found["before"]
    scale = (1 + change / np.ptp(first)) / (1 - share) * (1 - rate)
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
