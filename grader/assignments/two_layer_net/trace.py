"""Follows one short training run call by call.

It sees only loops that call `loss`, and judges only plain descent. Experiments judge the others.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from grader.assignments.two_layer_net import probes
from grader.assignments.two_layer_net.inputs import even_start
from grader.authoring import Failed, Trial, as_array, as_dict, matches

# Every likely length of an epoch comes out differently.
_ROWS, _VALIDATION_ROWS, _BATCH, _STEPS = 20, 30, 6, 14
_EPOCH, _RATE, _DECAY, _REG = _ROWS // _BATCH, 0.07, 0.8, 0.3
_SETTINGS = f"In {_STEPS} steps on batches of {_BATCH} from {_ROWS} rows"
_CLOSELY = 2e-3


@dataclass(frozen=True)
class Trace:
    """A line for each call of `loss` after which the parameters moved."""

    calls: int
    batches: list[np.ndarray]  # the rows' numbers, which are negative for validation rows
    labels: list[np.ndarray]
    regs: np.ndarray
    gradients: dict[str, np.ndarray]
    positions: dict[str, np.ndarray]
    moves: dict[str, np.ndarray]

    def rates(self, name: str) -> np.ndarray:
        """Return each step as a multiple of −rate × its gradient, or NaN if it is none."""
        moves, steps = self.moves[name], -_RATE * self.gradients[name]
        rates = np.sum(moves * steps, axis=1) / np.sum(steps**2, axis=1)
        errors = np.abs(moves - rates[:, None] * steps).max(axis=1)
        return np.where(errors <= _CLOSELY * np.abs(moves).max(axis=1), rates, np.nan)

    @property
    def is_plain(self) -> bool:
        """Whether its first steps are multiples of their gradients, as they are in no other optimiser."""
        return len(self.batches) > 1 and bool(np.isfinite(self.rates("W2")[:2]).all())

    @property
    def is_textbook(self) -> bool:
        """Whether it took just the steps asked for, each of plain descent at the right rate."""
        is_complete = self.calls == len(self.batches) == _STEPS
        return is_complete and all(_is_a_schedule(self.rates(name)) for name in self.moves)

    @property
    def shows_right_batches(self) -> bool:
        """Whether each batch had the size asked for, and the first and the last row were both used."""
        used = np.concatenate(self.batches)
        are_rows = np.array_equal(used, used.round())  # unless the inputs were changed on their way
        sizes = {len(batch) for batch in self.batches}
        return are_rows and sizes == {_BATCH} and used.min() == 0 and used.max() == _ROWS - 1


def _is_a_schedule(rates: np.ndarray) -> bool:
    """An epoch may have a short last batch, and may be counted at any of its steps."""
    steps = np.arange(len(rates))
    epochs = ((steps + shift) // length for length in (_EPOCH, _EPOCH + 1) for shift in range(-1, length))
    schedules = _DECAY ** np.array(list(epochs)).clip(0)
    return bool((np.abs(rates - schedules) <= _CLOSELY * schedules).all(axis=1).any())


def followed(trial: Trial) -> Trace | None:
    try:
        return _traced(trial)
    except (Failed, ValueError, TypeError, IndexError):
        return None  # the experiments have more to say about a run that cannot be followed


def _traced(trial: Trial) -> Trace:
    params, numbers = even_start(2), (np.arange(_ROWS), -1 - np.arange(_VALIDATION_ROWS))
    X, X_val = (np.column_stack([each / 32, np.full(len(each), 0.5)]) for each in numbers)
    options = {"learning_rate": _RATE, "learning_rate_decay": _DECAY, "reg": _REG, "num_iters": _STEPS}
    data = [X, numbers[0] % 3, X_val, numbers[1] % 3]
    answer = trial.student.ask(probes.trace, params, data, batch_size=_BATCH, **options)
    reply = as_dict(answer, ["rows", "regs", "gradients", "positions"], "train")
    rows = [as_array(each, "A batch").reshape(-1, 2) for each in reply["rows"]]
    regs, gradients, positions = (as_array(reply[key], key) for key in ("regs", "gradients", "positions"))
    # A loss on a whole set is only for watching, unless there are no others.
    calls = np.flatnonzero([len(each) not in (_ROWS, _VALIDATION_ROWS) for each in rows])
    calls = calls if len(calls) else np.arange(len(rows))
    moves = np.diff(positions[[*calls, -1]], axis=0)
    steps = calls[moves.any(axis=1)]
    ends = np.cumsum([value.size for value in params.values()])

    def by_name(lines: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(params, np.split(lines.reshape(-1, ends[-1]), ends[:-1], axis=1), strict=True))

    return Trace(
        calls=len(calls),
        batches=[32 * rows[step][:, 0] for step in steps],
        labels=[rows[step][:, 1] for step in steps],
        regs=regs[steps],
        gradients=by_name(gradients[steps]),
        positions=by_name(positions[steps]),
        moves=by_name(moves[moves.any(axis=1)]),
    )


def expect_in_order(trial: Trial, stage: str) -> None:
    """Fail if the trace shows a fault at this stage of a step."""
    if fault := trial.once(_faults).get(stage):
        raise Failed(f"{_SETTINGS}, {fault}.", trial.once(_missing_updates) if stage == "rate" else None)


def _missing_updates(trial: Trial) -> str | None:
    """Name the parameters that `train` leaves out, if it updates others."""
    trace = trial.once(followed)
    if trace and (still := [name for name, moves in trace.moves.items() if not moves.any()]):
        return f"A step has no update for {' and '.join(still)}. It should update all four parameters."
    return None


def _faults(trial: Trial) -> dict[str, str]:
    trace = trial.once(followed)
    if not trace or not trace.batches:
        return {}
    faults = dict(_of_the_update(trace))
    if np.isfinite(trace.rates("W2")[0]):  # else the calls that were seen may only be for watching
        faults |= _of_the_calls(trace)
    if "batches" in faults or "steps" in faults:  # these spoil the epochs too
        faults.pop("decay", None)
    return faults


def _of_the_update(trace: Trace) -> Iterator[tuple[str, str]]:
    move, gradient, weights = (lines["W2"][0] for lines in (trace.moves, trace.gradients, trace.positions))
    if not matches(weights, even_start(2)["W2"].ravel()) and not trace.positions["b1"][0].any():
        yield "rate", "`train` started from new parameters, not from those in `params`"
    if trace.regs[0] and matches(move, -_RATE * (gradient + _REG * weights), _CLOSELY):
        yield "reg", "the update subtracted rate × reg × W, but the gradient has that term already"
    if not trace.is_plain:
        return
    first = {name: trace.rates(name)[0] for name in trace.moves}
    odd = [name for name, rate in first.items() if abs(rate - 1) > _CLOSELY]
    if still := [name for name, rate in first.items() if rate == 0]:
        yield "rate", f"the updates left {' and '.join(still)} unchanged"
    elif matches(list(first.values()), -np.ones(len(first)), _CLOSELY):
        yield "direction", "the updates went in the direction of the gradient, not in the opposite direction"
    elif odd and not matches(first[odd[0]], _DECAY, _CLOSELY):
        yield "rate", f"the first step of {odd[0]} was {first[odd[0]]:.3g} times what learning_rate gives"
    elif np.isfinite(rates := trace.rates("W2")).all() and not _is_a_schedule(rates):
        yield "decay", _what_the_rate_did(rates)


def _what_the_rate_did(rates: np.ndarray) -> str:
    if matches(rates, np.ones_like(rates), _CLOSELY):
        return "the rate was never changed by learning_rate_decay"
    if matches(rates[1:], _DECAY * rates[:-1], _CLOSELY):
        return "the rate decayed after every step, not after every epoch"
    return (
        f"the rate should start at learning_rate and be multiplied by {_DECAY} once an epoch. "
        f"Divided by learning_rate, the steps' rates were {', '.join(f'{rate:.2f}' for rate in rates)}"
    )


def _of_the_calls(trace: Trace) -> Iterator[tuple[str, str]]:
    used, sizes = np.concatenate(trace.batches), {len(batch) for batch in trace.batches}
    if trace.is_plain and trace.calls == len(trace.batches) != _STEPS:
        yield "steps", f"num_iters={_STEPS} made {trace.calls} updates"
    if not matches(trace.regs, np.full_like(trace.regs, _REG)):
        yield "reg", f"reg={_REG} reached `loss` as {', '.join(f'{reg:.3g}' for reg in trace.regs[:5])}"
    if not matches(used, used.round()):  # the inputs were changed on their way
        return
    if np.sum(np.concatenate(trace.labels) != used.round() % 3) > 0.2 * len(used):
        yield "direction", "a batch's labels do not belong to its rows"
    if used.min() < 0:
        yield "batches", "`train` took steps on validation rows. Use those rows only to measure"
    elif len(sizes) == 1 and sizes != {_BATCH}:
        yield "batches", f"every batch had {min(sizes)} rows, not batch_size"
    elif len(trace.batches) >= _STEPS - 2 and (fault := _too_little_variety(trace.batches)):
        yield "batches", fault


def _too_little_variety(batches: list[np.ndarray]) -> str | None:
    sets = [frozenset(batch) for batch in batches]
    if len(used := frozenset().union(*sets)) <= _BATCH:
        return f"only the rows {sorted(map(round, used))} were ever used"
    if max(map(len, sets)) == 1:
        return "each batch was one row, repeated"
    if all(rows == sets[step - step % _EPOCH] for step, rows in enumerate(sets)):
        return "a new batch was drawn only once an epoch"
    return None
