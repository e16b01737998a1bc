"""Judges a mini-batch loop by what it does to a model that only records its updates.

The contract: a step is one update; an epoch uses every row once and keeps its short last batch; with
`shuffle`, every epoch has a new order. Each check uses settings on which the others' mistakes do not show.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, pairwise

import numpy as np

from grader.checks.diagnosis import Clues, describe_factor
from grader.verdicts import Failed, Passed


@dataclass(frozen=True)
class Settings:
    count: int = 20  # rows in the data
    batch_size: int = 5
    steps: int = 13
    shuffle: bool = False
    rate: float = 0.25

    def __str__(self) -> str:
        return f"With {self.count} examples, batch_size={self.batch_size} and shuffle={self.shuffle}"

    @property
    def sizes(self) -> list[int]:
        """Of one epoch's batches."""
        return [min(self.batch_size, self.count - start) for start in range(0, self.count, self.batch_size)]


@dataclass(frozen=True)
class Update:
    rows: list[int]  # where in the data each input of the batch came from
    paired: bool  # whether each came with its own label
    rate: float


Record = Callable[[Settings], Sequence[Update]]

_EVEN, _RAGGED = Settings(), Settings(count=23)
_SHUFFLED = replace(_EVEN, shuffle=True)
_NO_EPOCH = "no epoch is finished"
_ONE_UPDATE = "It makes only one update: is the `return` inside the loop, or the update outside it?"


def expect_batches(record: Record) -> Passed:
    for settings in (_EVEN, _SHUFFLED, _RAGGED, replace(_RAGGED, shuffle=True), Settings(count=1, steps=3)):
        updates = _an_epoch_or_more(record, settings)
        sizes = [len(update.rows) for update in updates]
        if any(size != right for size, right in zip(sizes, cycle(settings.sizes))):
            raise Failed(
                f"{settings}, each epoch's batches should have {settings.sizes} rows. "
                f"The first ones have {sizes[:12]}.",
                _explain_sizes(updates, settings),
            )
        for number, rows in enumerate(_epochs(updates, settings), 1):
            if sorted(rows) != list(range(settings.count)):
                raise Failed(
                    f"{settings}, epoch {number} should use every example once. It used the rows {rows}.",
                    _explain_rows(updates, settings),
                )
    return Passed()


def expect_pairing(record: Record) -> Passed:
    for settings in (_EVEN, _SHUFFLED):
        updates = _an_epoch_or_more(record, settings)
        if wrong := sum(not update.paired for update in updates):
            raise Failed(
                f"{settings}, {wrong} of {len(updates)} batches have examples without their own labels.",
                "The images and the labels are not shuffled in the same order."
                if settings.shuffle
                else "Even without shuffling, the labels are taken from other rows than the images.",
            )
    return Passed()


def expect_order(record: Record) -> Passed:
    """Rows that are left out or repeated are the batches' mistake, as long as the rest are in order."""
    plain = _an_epoch_or_more(record, _EVEN)
    rows = [row for update in plain for row in update.rows]
    # A batch may run over the end of the data, and go on at its start.
    steps = [(b - a) % _EVEN.count for update in plain for a, b in pairwise(update.rows)]
    starts = [update.rows[0] for update in plain if update.rows][: len(_EVEN.sizes) - 1]
    if set(steps) - {1} or starts != sorted(starts):
        raise Failed(
            f"{_EVEN}, the examples should come in the data's order. The first rows are {rows[:10]}.",
            "The test of `shuffle` is the wrong way round."
            if _epochs(record(_SHUFFLED), _SHUFFLED)[:1] == [list(range(_EVEN.count))]
            else "It reorders the examples, or picks them at random, even when `shuffle` is False.",
        )
    updates = [update for update in _an_epoch_or_more(record, _SHUFFLED) if update.rows]
    batches = [frozenset(update.rows) for update in updates]
    first = [row for update in updates for row in update.rows][: _EVEN.count]
    if all(update.rows == sorted(update.rows) for update in updates) and set(batches) <= {
        frozenset(update.rows) for update in plain
    }:
        raise Failed(
            f"{_SHUFFLED}, the batches are those of shuffle=False. The first rows are {first}.",
            "The examples are not shuffled: `shuffle` is ignored, or the shuffled order is not used."
            if first == rows[: _EVEN.count]
            else "Only the order of the batches is shuffled, not the examples among them.",
        )
    epochs = _epochs(updates, _SHUFFLED)
    if len(set(batches)) == 1:
        return Passed()  # always the same batch, which is the batches' mistake
    if epochs and epochs[0] == list(range(_EVEN.count)):
        raise Failed(f"{_SHUFFLED}, the first epoch is in the data's order.", "Shuffle before it, not after.")
    if len(set(map(tuple, epochs))) < len(epochs):
        raise Failed(
            f"{_SHUFFLED}, two epochs have the same order.",
            "It shuffles only once, or with the same seed each time. Every epoch needs a new order.",
        )
    return Passed()


def expect_steps(record: Record, argument: str = "num_steps") -> Passed:
    runs = [replace(_EVEN, steps=steps) for steps in (10, 3, 1)] + [replace(_SHUFFLED, steps=9)]
    # Where the short batch is mishandled, a wrong count there is that same mistake.
    if [len(update.rows) for update in record(_RAGGED)[:5]] == _RAGGED.sizes:
        runs.append(replace(_RAGGED, steps=12))
    for settings in runs:
        if (made := len(record(settings))) != settings.steps:
            asked, epoch = settings.steps, len(settings.sizes)
            causes = {
                0: "No update reaches the model's weights.",
                asked * epoch: f"{argument} counts epochs here, but should count updates.",
                asked + 1: "It makes one update too many.",
                asked - 1: "It makes one update too few.",
                1: _ONE_UPDATE,
                epoch: "It stops after one epoch.",
                2 * asked: "It makes two updates for each step.",
                asked * settings.batch_size: "It makes an update for each example, not for each batch.",
                asked // settings.batch_size: f"{argument} counts examples here, but should count updates.",
                asked // epoch * epoch: "It makes only whole epochs, and leaves out the last steps."
                if _makes_whole_epochs(record)
                else "A step at the end of each epoch is counted, but makes no update.",
                -(-asked // epoch) * epoch: "It finishes the epoch, where it should stop in the middle.",
            }
            if made > asked + 1 and all(update.rows[:1] == [0] for update in record(settings)[asked:]):
                causes[made] = "Later epochs still start: `break` leaves only the loop over the batches."
            if made > 20 * asked:
                causes[made] = "It never stops: the step counter is reset, not advanced, or not checked."
            raise Failed(
                f"{settings}, {argument}={asked} made {made} updates.",
                causes.get(made) if asked == 10 else _explain_steps(settings),
                cause=_NO_EPOCH if made < epoch else None,
            )
    return Passed()


def _makes_whole_epochs(record: Record) -> bool:
    return len(record(replace(_EVEN, steps=3))) == 0


def _explain_steps(settings: Settings) -> str | None:
    """The count was right on other settings."""
    if settings.count == _RAGGED.count:
        return "The count is wrong only with a short last batch: that batch is a step like any other."
    return "The count is wrong only with `shuffle`." if settings.shuffle else None


def expect_rate(record: Record) -> Passed:
    rates = np.array([update.rate for update in _an_epoch_or_more(record, _EVEN)])
    if np.allclose(rates, _EVEN.rate, rtol=1e-3):
        return Passed()
    if not np.allclose(rates, rates[0], rtol=1e-2):
        diagnosis = "The rate changes from step to step. It should stay as it was given."
    elif np.isclose(rates[0], [update.rate for update in record(replace(_EVEN, rate=0.5))[:1]]).any():
        diagnosis = "learning_rate does not reach the update."
    else:
        factor = rates[0] / _EVEN.rate or np.nan
        diagnosis = f"Each step is {describe_factor(factor, Clues({'batch_size': _EVEN.batch_size}))}."
    shown = ", ".join(f"{rate:.4g}" for rate in rates[[0, -1]])
    raise Failed(f"With a rate of {_EVEN.rate}, the first and last updates had the rates {shown}.", diagnosis)


def _an_epoch_or_more(record: Record, settings: Settings) -> Sequence[Update]:
    updates = record(settings)[: settings.steps]  # any more are the steps' mistake
    if len(updates) < settings.count // settings.batch_size or not updates or not updates[0].rows:
        message = f"{settings}, {settings.steps} steps made {len(updates)} updates, and no whole epoch."
        if updates and not updates[0].rows:
            raise Failed(
                f"{settings}, the first batch is empty.", "Its slice ends where it starts.", cause=_NO_EPOCH
            )
        few = _ONE_UPDATE if len(updates) == 1 else "It stops too early, or counts other things than updates."
        raise Failed(message, few if updates else "No update reaches the model's weights.", cause=_NO_EPOCH)
    return updates


def _epochs(updates: Sequence[Update], settings: Settings) -> list[list[int]]:
    """The rows of each whole epoch, in their order."""
    rows, count = [row for update in updates for row in update.rows], settings.count
    return [rows[start : start + count] for start in range(0, len(rows) - count + 1, count)]


def _explain_sizes(updates: Sequence[Update], settings: Settings) -> str | None:
    sizes, size = [len(update.rows) for update in updates], settings.batch_size
    used = {row for update in updates for row in update.rows}
    epoch = len(settings.sizes)
    if sizes[:2] == [size, 0]:
        return "Later batches are empty: the slice ends at batch_size, not at start + batch_size."
    if sizes[epoch:] and not any(sizes[epoch:]):
        return "After the first epoch the batches are empty: the position never goes back to the start."
    if 0 in sizes:
        return "Some batches are empty: a batch starts at the end of the data, or ends before it starts."
    if set(sizes) == {settings.count}:
        return "Every step uses the whole data set."
    if sizes[0] == size + 1 or sizes[0] == size - 1:
        return f"Each batch has a row too {'many' if sizes[0] > size else 'few'}: a slice excludes its end."
    if sizes[:2] == [size, 2 * size]:
        return "The batches grow: their end advances, and their start does not."
    if used == {0, 1}:
        return "Only the first two examples are used: len(data) counts a dict's keys, not the examples."
    if sizes[0] != size:
        return f"batch_size is ignored or misused: the first batch has {sizes[0]} rows."
    if sizes[: epoch - 1] == settings.sizes[:-1] and sizes[epoch - 1 : epoch] == [settings.sizes[-1] - 1]:
        return "The last example is never used: a slice excludes its end."
    if size + settings.sizes[-1] in sizes:
        return "The examples left over are joined to the last full batch. They are a batch of their own."
    if sum(sizes[:epoch]) == settings.count and np.ptp(sizes[:epoch]) == 1:
        return "The data is split into equal parts. Every batch but the last must have batch_size rows."
    if set(sizes) != {size}:
        if sizes[:epoch] == settings.sizes:
            return "The first epoch is right, but the next does not start again from the first row."
        return None
    if settings.shuffle:
        return "With `shuffle`, the short last batch of each epoch is dropped or filled up."
    if used == set(range(sum(settings.sizes[:-1]))):
        return "The short last batch of each epoch is dropped."
    return "The last batch of an epoch is filled up with other examples. It should stay short."


def _explain_rows(updates: Sequence[Update], settings: Settings) -> str | None:
    size, epoch = settings.batch_size, len(settings.sizes)
    if all(set(update.rows) == set(updates[0].rows) for update in updates):
        if set(updates[0].rows) == set(range(settings.count - size, settings.count)):
            return "Every step uses the same batch, the last: is the update outside the loop over batches?"
        return "Every step uses the same batch: the position in the data does not advance."
    if not settings.shuffle and all(np.ptp(update.rows) == size - 1 for update in updates):
        starts = [update.rows[0] for update in updates]
        if starts[:3] == [0, 1, 2]:
            return "Each batch starts one row after the last one, not one batch after it."
        if starts[0] == size:
            return "The first batch is skipped: the position advances before the batch is taken."
        if settings.count - size not in starts and starts[epoch - 1] == 0:
            return "The last batch of each epoch is skipped: it starts again one batch too early."
        if starts[:epoch] == list(range(0, settings.count, size)):
            return "The first epoch is right, but the next does not go through the data from its first row."
        return f"The batches start at the rows {starts[:6]}, not one batch after another."
    last = {row for update in updates[-epoch:] for row in update.rows}
    first = {row for update in updates[:epoch] for row in update.rows}
    if settings.shuffle and last <= first and len(updates) > 2 * epoch:
        return (
            "The shuffle overwrites examples with copies of others, as random.shuffle or a swap of rows does "
            "to an array. Shuffle the row numbers."
        )
    if any(len(set(update.rows)) < len(update.rows) for update in updates):
        return "The rows are drawn at random with replacement, so an epoch repeats some and misses others."
    if len({frozenset(update.rows) for update in updates}) > 2 * epoch:
        return (
            "Each batch is drawn at random by itself, or after a shuffle of its own, so an epoch repeats "
            "some examples and misses others. Shuffle once for each epoch."
        )
    return None
