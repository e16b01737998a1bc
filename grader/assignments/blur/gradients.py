"""Judges `backward`. It is right if it is the reference's, or the gradient of the student's own loss."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from grader.assignments.blur import probes
from grader.assignments.blur.halves import NUMPY
from grader.assignments.blur.models import HUGE, PIXELS, Case, fresh_cases, is_penalised, naming_784
from grader.checks.answers import as_array, as_dict, as_number
from grader.checks.diagnosis import Clues, common_factor, matches
from grader.checks.gradients import Evaluate, Objective, Params, expect_gradient
from grader.solvers.base import Solver
from grader.trial import Trial
from grader.verdicts import Failed, Passed


def gradient(trial: Trial, name: str) -> Passed:
    case = trial.once(fresh_cases)[0]
    _ask(trial.reference, name, case)
    mistakes = _mistakes(trial, name, case)
    if trial.first_failed("forward") and _forward_needs_784(trial, name, case):
        return _judge(trial, name, mistakes, PIXELS)
    return naming_784(lambda width: _judge(trial, name, mistakes, width))


def _forward_needs_784(trial: Trial, name: str, case: Case) -> bool:
    """That has been paid for."""
    try:
        trial.student.ask(probes.scores, NUMPY.model(name), case.w, case.x, 0)
    except Failed:
        return True
    return False


def _ask(solver: Solver, name: str, case: Case, width: int = 0) -> tuple[float, np.ndarray, bool]:
    """The loss, which is NaN if there is none; the gradient; and whether taking it changed w."""
    answer = solver.ask(probes.gradient, NUMPY.model(name), case.w, case.x, case.y, None, width)
    found = as_dict(answer, ["gradient", "moved"], "backward")
    try:
        loss = as_number(found.get("loss"), "The loss")
    except Failed:
        loss = np.nan
    return loss, as_array(found["gradient"], "backward"), found["moved"] is True


def _mistakes(trial: Trial, name: str, case: Case) -> dict[str, Callable[[], np.ndarray]]:
    def at(f: np.ndarray, loss: str = name) -> Callable[[], np.ndarray]:
        question = trial.reference.later(probes.gradient, NUMPY.model(loss), case.w, case.x, case.y, f, 0)
        return lambda: question()["gradient"]

    hard = "It uses the hard predictions, ±1, where it needs the scores."
    if name == "square":
        return {hard: at(np.sign(case.f))}
    if name == "log":
        right, of_labels = at(case.f), at(np.maximum(case.y, 0), "square")
        return {
            hard: at(np.sign(case.f)),
            "The sign inside the exponential is the wrong way round.": at(-case.f),
            "That formula is for labels of 0 and 1. These are −1 and 1.": lambda: right() + of_labels(),
        }
    return {
        "Every example counts, but those beyond the margin have no gradient.": at(0 * case.f),
        "The examples beyond the margin count, instead of those short of it.": at(2 * case.y - case.f),
        "Only wrong predictions count. So must right ones that are short of the margin.": (at(HUGE * case.f)),
    }


def _judge(trial: Trial, name: str, mistakes: Mapping[str, Callable[[], np.ndarray]], width: int) -> Passed:
    case, other = trial.once(fresh_cases)[:2]
    right_loss, expected, _ = _ask(trial.reference, name, case)
    own_loss, got, moved = _ask(trial.student, name, case, width)
    if moved:
        raise Failed("backward changed w.", "It only returns the gradient; update_step takes the step.")
    _expect_no_penalty(trial, name, case, width)

    # The square loss may go without its ½. Its gradient must then too; if the loss is wrong, either will do.
    doubled = name == "square" and not matches(np.array(own_loss), right_loss)
    scale = (
        2 if doubled and (matches(np.array(own_loss), 2 * right_loss) or matches(got, 2 * expected)) else 1
    )

    def at(inputs: Case) -> Evaluate:
        def evaluate(solver: Solver, params: Params) -> tuple[float, Mapping[str, Any]]:
            is_own = solver is trial.student
            loss, found, _ = _ask(solver, name, replace(inputs, w=params["w"]), width * is_own)
            return (loss, {"w": found}) if is_own else (scale * loss, {"w": scale * found})

        return evaluate

    def experiments() -> str | None:
        # Each of these is still that mistake if it is also off by a factor.
        if named := next((text for text, value in mistakes.items() if common_factor(got, value())), None):
            return named
        larger, opposite = (_ask(trial.student, name, replace(case, w=c * case.w), width)[1] for c in (3, -1))
        if matches(larger, got) and not matches(opposite, got):
            return "It depends only on the signs of the scores: it uses hard predictions in their place."
        return None

    N = len(case.y)
    factors = {
        **dict.fromkeys((N, 2 * N, N / 2), "the loss is a mean, so the gradient is one too"),
        1 / N: "it is divided by N twice",
        -1: "it points downhill, and the gradient points uphill",
    }
    if name == "hinge" and (short := np.count_nonzero(case.y * case.f < 1)) not in (0, N):
        factors[N / short] = "the mean is over all examples, not only those short of the margin"
    if name == "square":
        factors[2] = "your loss has the ½, and this is the gradient of the loss without it"
        factors[0.5] = "your loss has no ½, and this is the gradient of the loss with it"
    is_bias = np.arange(len(case.w)) == len(case.w) - 1
    lookalikes = {
        "There is no entry for the bias.": scale * expected[:-1],
        "The bias's entry is first. It belongs last.": scale * np.roll(expected, 1),
        **mistakes,
    }
    clues = Clues(case.sizes, factors, lookalikes, regions={"for the bias": is_bias}, experiments=experiments)
    variations = [at(replace(case, x=other.x)), at(replace(case, y=-case.y))]
    objective = Objective(at(case), {"w": case.w}, variations, step=5e-4, loss_check=f"loss.{name}")
    return expect_gradient(trial, objective, "w", clues)


def _expect_no_penalty(trial: Trial, name: str, case: Case, width: int) -> None:
    """One that the loss has too has been paid for."""
    small, large = (_ask(trial.student, name, case.idle(weight), width)[1] for weight in (0, HUGE))
    if not np.isfinite(small).all() or matches(large, small):
        return
    try:
        if is_penalised(trial, NUMPY, name):
            return
    except Failed:
        pass
    raise Failed(
        "With the same scores, features and labels, the gradient changes with the weights.",
        "It has a penalty term on w, which the loss does not have.",
    )
