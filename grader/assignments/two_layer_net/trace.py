"""Follows one short training run call by call, and names what is wrong at each stage of a step.

It sees only loops that call `loss`, and judges only plain descent. Every finding is an exact fit to a
mistake, so other loops and optimisers have none.
"""

from dataclasses import dataclass
from itertools import pairwise, takewhile

import numpy as np

from grader.assignments.two_layer_net import probes
from grader.assignments.two_layer_net.schedules import (
    BATCH,
    DECAY,
    EPOCH,
    RATE,
    REG,
    ROWS,
    STEPS,
    VALIDATION_ROWS,
    schedules,
)
from grader.checks.answers import as_array, as_dict
from grader.checks.diagnosis import common_factor, fit, matches, meaning_of, resembles
from grader.trial import Trial
from grader.verdicts import Failed

SETTINGS = f"{STEPS} steps on batches of {BATCH} from {ROWS} rows"
_LABELS = np.arange(ROWS) % 3
_CLOSELY = 2e-3


@dataclass(frozen=True)
class Trace:
    """A line for each call of `loss` after which the parameters moved."""

    calls: int
    ran_out: bool  # some batch had no rows
    batches: list[np.ndarray]  # the rows' numbers, which are negative for validation rows
    labels: list[np.ndarray]
    regs: np.ndarray
    gradients: dict[str, np.ndarray]
    positions: dict[str, np.ndarray]
    moves: dict[str, np.ndarray]
    epochs_recorded: int | None

    def rates(self, name: str) -> np.ndarray:
        """Each step as a multiple of -RATE × its gradient, or NaN if it is none."""
        moves, steps = self.moves[name], -RATE * self.gradients[name]
        rates = np.sum(moves * steps, axis=1) / np.sum(steps**2, axis=1)
        errors = np.abs(moves - rates[:, None] * steps).max(axis=1)
        return np.where(errors <= _CLOSELY * np.abs(moves).max(axis=1), rates, np.nan)


def follow(trial: Trial, params: dict[str, np.ndarray], replaced: list[str]) -> Trace | None:
    try:
        return _traced(trial, params, replaced)
    except (Failed, ValueError, TypeError, IndexError):
        return None  # the other checks have more to say about a run that cannot be followed


def is_textbook(trace: Trace) -> bool:
    """Whether it took just the steps asked for, each of plain descent at the right rate."""
    if not trace.calls == len(trace.batches) == STEPS:
        return False
    rates = np.array([trace.rates(name) for name in trace.moves])
    right = takewhile(lambda schedule: not schedule[0], schedules(STEPS))
    return any(np.abs(rates / shares - 1).max() < _CLOSELY for _, shares in right)


def findings(trace: Trace, params: dict[str, np.ndarray]) -> dict[str, str]:
    """The stages that are wrong, each with its diagnosis."""
    found = {"steps": _steps(trace)}
    if trace.batches:
        found |= _update(trace, params)
        if np.isfinite(trace.rates("W2")[0]):  # else the calls that were seen may only be for watching
            found |= {"batches": _batches(trace), "labels": _labels(trace), "decay": _decay(trace)}
            found["reg"] = _reg(trace)
            if found["batches"]:  # a wrong N spoils the epochs too
                del found["decay"]
    return {stage: text for stage, text in found.items() if text}


def _traced(trial: Trial, params: dict[str, np.ndarray], replaced: list[str]) -> Trace:
    numbers = np.arange(ROWS), -1 - np.arange(VALIDATION_ROWS)
    X, X_val = (np.column_stack([each / 32, np.full(len(each), 0.5)]) for each in numbers)
    options = {"learning_rate": RATE, "learning_rate_decay": DECAY, "reg": REG, "num_iters": STEPS}
    data = [X, _LABELS, X_val, numbers[1] % 3]
    answer = trial.student.ask(probes.trace, params, data, replaced, batch_size=BATCH, **options)
    reply = as_dict(answer, ["history", "rows", "regs", "gradients", "positions"], "train")
    rows = [as_array(each, "A batch").reshape(-1, 2) for each in reply["rows"]]
    regs, gradients, positions = (as_array(reply[key], key) for key in ("regs", "gradients", "positions"))
    # A loss on a whole set is only for watching, unless there are no others.
    calls = np.flatnonzero([len(each) not in (ROWS, VALIDATION_ROWS) for each in rows])
    calls = calls if len(calls) else np.arange(len(rows))
    moves = np.diff(positions[[*calls, -1]], axis=0)
    steps = calls[moves.any(axis=1)]
    ends = np.cumsum([value.size for value in params.values()])

    def by_name(lines: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(params, np.split(lines.reshape(-1, ends[-1]), ends[:-1], axis=1), strict=True))

    recorded = reply["history"].get("val_acc_history") if isinstance(reply["history"], dict) else None
    return Trace(
        len(calls),
        not all(map(len, rows)),
        [32 * rows[step][:, 0] for step in steps],
        [rows[step][:, 1] for step in steps],
        regs[steps],
        by_name(gradients[steps]),
        by_name(positions[steps]),
        by_name(moves[moves.any(axis=1)]),
        len(recorded) if isinstance(recorded, list) else None,
    )


def _steps(trace: Trace) -> str | None:
    made = len(trace.batches)
    if trace.ran_out:
        return "The batches run out after one pass over the rows, and are then empty: start again each epoch."
    if not made or np.isnan(trace.rates("W2")[0]):
        return None
    if trace.calls == STEPS and made <= STEPS // EPOCH + 1:
        where = "after the loop" if made == 1 else "inside the test for the end of an epoch"
        return f"Only {made} of {STEPS} gradients made an update: is the update {where}?"
    counts_epochs = "num_iters counts epochs here, but should count updates."
    return {
        1: "It stops after the first step: is the return inside the loop?",
        STEPS - 1: "It takes one step fewer than num_iters.",
        STEPS + 1: "It takes one step more than num_iters.",
        EPOCH: "It stops after one epoch, whatever num_iters is.",
        EPOCH + 1: "It stops after one epoch, whatever num_iters is.",
        STEPS // EPOCH * EPOCH: "It takes whole epochs only, and leaves out the steps that remain.",
        STEPS * EPOCH: counts_epochs,
        STEPS * (EPOCH + 1): counts_epochs,
    }.get(made if made == trace.calls else 0)


def _update(trace: Trace, params: dict[str, np.ndarray]) -> dict[str, str | None]:
    if not matches(trace.positions["W2"][0], params["W2"].ravel()) and matches(
        trace.positions["b1"][0], 0 * params["b1"]
    ):
        return {"update": "`train` initialises the parameters anew, and should go on from those in `params`."}
    move, gradient, weights = (lines["W2"] for lines in (trace.moves, trace.gradients, trace.positions))
    if move[0].any() and np.ptp(move[0]) < 1e-6 * np.abs(move[0]).max() < np.ptp(gradient[0]):
        return {
            "update": "Every entry moves by the same amount: the update uses one number, not the gradient."
        }
    if (terms := fit(move[0], gradient[0], weights[0], tolerance=_CLOSELY)) is not None:
        if matches(terms, [-RATE, -RATE * REG], _CLOSELY) and trace.regs[0]:
            return {"penalty": "The update subtracts rate × reg × W, but the gradient has that term already."}
        shrinking = {
            -1: "The step replaces the parameter, and should be added to it: `=` stands for `-=`.",
            -2: "The parameter is subtracted from the step, not the step from the parameter.",
            RATE - 1: "The rate multiplies the parameter as well as the gradient: check the parentheses.",
            -RATE: "The update subtracts rate × the parameter itself, not rate × its gradient.",
        }
        if text := meaning_of(terms[1], shrinking):
            return {"update": text}
    if len(move) > 2 and common_factor(move[0], gradient[0], _CLOSELY):
        for text, used in (
            (
                "The gradients, or the velocities, pile up from step to step: does `+=` stand for `=`?",
                gradient[:3].sum(0),
            ),
            ("Every step uses the first step's gradient.", gradient[0]),
        ):
            if np.isnan(trace.rates("W2")[2]) and common_factor(move[2], used, 1e-5):
                return {"update": text}
    return _step_sizes(trace)


def _step_sizes(trace: Trace) -> dict[str, str | None]:
    if still := [name for name, moves in trace.moves.items() if not moves.any()]:
        return {"update": f"The update leaves out {' and '.join(still)}. Every parameter needs its update."}
    first = {name: trace.rates(name)[0] for name in trace.moves}
    if np.isnan(trace.rates("W2")[:2]).any():
        return {}
    if all(abs(rate + 1) < _CLOSELY for rate in first.values()):
        return {"direction": "The update goes up the gradient, not down."}
    meanings = {
        -1: "it goes up the gradient, not down",
        1 / RATE: "the gradient is not multiplied by the learning rate",
        RATE**-2: "the gradient is divided by the learning rate, and should be multiplied",
        RATE: "the learning rate is applied twice",
        1 / BATCH: "the gradient is a mean already, and is divided by batch_size again",
        1 / ROWS: "the gradient is a mean already, and is divided by N again",
        BATCH: "the gradient is multiplied by batch_size",
        2: "it is 2 times too large, or is made twice, as by adding both a plain step and a velocity",
        4: "every parameter is updated once for each of the four",
        1e-3 / RATE: "it uses a fixed rate of 0.001, not learning_rate",
        DECAY / RATE: "it uses learning_rate_decay as the rate",
        REG / RATE: "it uses reg as the rate",
    }
    if odd := [name for name, rate in first.items() if meaning_of(rate, meanings)]:
        which = "" if len(odd) == len(first) else f" of {' and '.join(odd)}"
        return {"update": f"The step{which} is wrong: {meaning_of(first[odd[0]], meanings)}."}
    return {}


def _batches(trace: Trace) -> str | None:
    used, sizes = np.concatenate(trace.batches), {len(batch) for batch in trace.batches}
    if not matches(used, used.round()):
        return None
    if used.min() < 0:
        return "It takes steps on validation rows, but X_val and y_val serve only to measure."
    if sizes == {ROWS} and used.max() < BATCH:
        return "It draws N numbers below batch_size, and should draw batch_size numbers below N."
    if text := {
        ROWS: "Every step uses the whole training set, not a batch.",
        1: "A batch is one row: it is drawn without its size.",
        200: "A batch has a fixed 200 rows, not batch_size.",
        EPOCH: "A batch has N // batch_size rows, not batch_size.",
        BATCH - 1: "A batch has one row fewer than batch_size.",
        BATCH + 1: "A batch has one row more than batch_size.",
    }.get(min(sizes) if len(sizes) == 1 else 0):
        return text
    if len(trace.batches) < STEPS - 2:
        return None
    sets = [frozenset(batch) for batch in trace.batches]
    symptoms = {
        "The rows' numbers are drawn below the number of inputs, X.shape[1], not below N.": used.max() < 2,
        "The rows' numbers are drawn below N // batch_size, not below N.": used.max() == EPOCH - 1,
        "Only the first batch_size rows are ever used: draw from all N.": used.max() < BATCH,
        "Every step uses the same batch: it is drawn once, or from the same seed each time.": len(set(sets))
        == 1,
        "A batch is one row, repeated.": max(map(len, sets)) == 1,
        "A batch is drawn only once an epoch, and used for all its steps.": all(
            sets[step] == sets[step - step % EPOCH] for step in range(len(sets))
        ),
        "Each batch is drawn from the batch before: X is overwritten.": all(
            after <= before for before, after in pairwise(sets)
        ),
    }
    return next((text for text, shows in symptoms.items() if shows), None)


def _labels(trace: Trace) -> str | None:
    used, labels = np.concatenate(trace.batches), np.concatenate(trace.labels)
    if matches(used, used.round()) and np.mean(labels != used.round() % 3) > 0.2:
        return (
            "A batch's labels do not belong to its rows: X and y need the same indices, or the same shuffle."
        )
    return None


def _reg(trace: Trace) -> str | None:
    if matches(trace.regs[0], REG) and np.ptp(trace.regs):
        return "reg changes during training: the decay is for the learning rate alone."
    passed = {
        "reg does not reach the gradient: it is not passed to `loss`.": 0.0,
        "`loss` gets a fixed 1e-5, so reg does not reach the gradient.": 1e-5,
        "`loss` gets the learning rate in place of reg.": RATE,
        "`loss` gets learning_rate_decay in place of reg.": DECAY,
        "reg is divided by batch_size before it is passed to `loss`.": REG / BATCH,
        "reg is divided by N before it is passed to `loss`.": REG / ROWS,
        "reg is halved before it is passed to `loss`, which has the ½ already.": REG / 2,
    }
    return resembles(trace.regs[0], passed)


def _decay(trace: Trace) -> str | None:
    rates = trace.rates("W2")
    if len(rates) < STEPS - 2 or np.isnan(rates[:2]).any() or (trace.epochs_recorded or 0) == 1:
        return None
    seen = rates[: np.argmax(np.isnan([*rates, np.nan]))]
    if len(seen) < 2 * EPOCH + 2:
        return None
    return next((text for text, shares in schedules(len(seen)) if np.allclose(seen, shares, _CLOSELY)), None)
