"""Judges `train`, by its trace and by experiments."""

from functools import partial

import numpy as np

from grader.assignments.two_layer_net import experiments, trace
from grader.assignments.two_layer_net.runs import Settings, on_clusters, run
from grader.authoring import Failed, Passed, Trial


def _is_textbook(trial: Trial) -> bool:
    """The trace of plain descent shows its steps and their rates. Only other loops need experiments."""
    followed = trial.once(trace.followed)
    return followed is not None and followed.is_textbook


def steps(trial: Trial) -> Passed:
    trace.expect_in_order(trial, "steps")
    return Passed() if trial.once(_is_textbook) else experiments.expect_steps_honoured(partial(run, trial))


def rate(trial: Trial) -> Passed:
    trace.expect_in_order(trial, "rate")
    return Passed() if trial.once(_is_textbook) else experiments.expect_rate_honoured(partial(run, trial))


def decay(trial: Trial) -> Passed:
    trace.expect_in_order(trial, "decay")
    return Passed() if trial.once(_is_textbook) else experiments.expect_decay_honoured(partial(run, trial))


def batch_size(trial: Trial) -> Passed:
    trace.expect_in_order(trial, "batches")
    followed = trial.once(trace.followed)
    if followed and trial.once(_is_textbook) and followed.shows_right_batches:
        return experiments.expect_batch_of(3, partial(run, trial))  # the trace had only one size
    return experiments.expect_batch_size_honoured(partial(run, trial))


def regularisation(trial: Trial) -> Passed:
    trace.expect_in_order(trial, "reg")
    return Passed() if trial.once(_is_textbook) else experiments.expect_reg_honoured(partial(run, trial))


def loss_falls(trial: Trial) -> Passed:
    trace.expect_in_order(trial, "direction")
    found = trial.once(on_clusters)
    before, after = found["before"], found["after"]
    if after < 0.6 * before:
        return Passed(f"The loss fell from {before:.3g} to {after:.3g}.")
    message = f"On an easy task, the loss should fall far below {before:.3g}; it ended at {after:.3g}."
    step = experiments.expect_movement(partial(run, trial), Settings())
    assert step.gradient is not None
    if step.gradient.size == step.distance.size and np.vdot(step.distance, step.gradient) > 0:
        raise Failed(
            message,
            "The update goes in the direction of the gradient. It should go in the opposite direction.",
        )
    raise Failed(message, follows=trial.first_failed("train"))
