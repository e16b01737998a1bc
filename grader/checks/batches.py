"""Judges a mini-batch loop by what it does to a model that only records its updates.

The contract: a step is one update; an epoch uses every row once and keeps its short last batch; with
`shuffle`, every epoch has a new order. Each check uses settings on which the others' mistakes do not show.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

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
    if rows[0] != 0 or any(update.rows != sorted(update.rows) for update in plain):
        raise Failed(
            f"{_EVEN}, the examples should come in the data's order. The first rows are {rows[:10]}.",
            "It reorders the examples even when `shuffle` is False.",
        )
    updates = [update for update in _an_epoch_or_more(record, _SHUFFLED) if update.rows]
    batches = [frozenset(update.rows) for update in updates]
    first = [row for update in updates for row in update.rows][: _EVEN.count]
    if all(update.rows == sorted(update.rows) for update in updates) and set(batches) <= {
        frozenset(update.rows) for update in plain
    }:
        raise Failed(
            f"{_SHUFFLED}, the batches are those of shuffle=False. The first rows are {first}.",
            "The examples are not shuffled."
            if first == rows[: _EVEN.count]
            else "Only the order of the batches is shuffled, not the examples among them.",
        )
    epochs = _epochs(updates, _SHUFFLED)
    if epochs and epochs[0] == sorted(epochs[0]):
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
                epoch: "It stops after one epoch.",
                asked // epoch * epoch: "It makes only whole epochs, and leaves out the last steps.",
                -(-asked // epoch) * epoch: "It finishes the epoch, where it should stop in the middle.",
            }
            raise Failed(
                f"{settings}, {argument}={asked} made {made} updates.",
                causes.get(made) if asked == 10 else None,
                cause=_NO_EPOCH if made < epoch else None,
            )
    return Passed()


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
    updates = record(settings)
    if len(updates) < settings.count // settings.batch_size or not updates or not updates[0].rows:
        message = f"{settings}, {settings.steps} steps made {len(updates)} updates, and no whole epoch."
        raise Failed(message, cause=_NO_EPOCH)
    return updates


def _epochs(updates: Sequence[Update], settings: Settings) -> list[list[int]]:
    """The rows of each whole epoch, in their order."""
    rows, count = [row for update in updates for row in update.rows], settings.count
    return [rows[start : start + count] for start in range(0, len(rows) - count + 1, count)]


def _explain_sizes(updates: Sequence[Update], settings: Settings) -> str | None:
    sizes = {len(update.rows) for update in updates}
    used = {row for update in updates for row in update.rows}
    if 0 in sizes:
        return "Some batches are empty: a batch starts at or past the end of the data."
    if sizes == {settings.count}:
        return "Every step uses the whole data set."
    if sizes != {settings.batch_size}:
        return f"batch_size is ignored: every batch has {min(sizes)} rows." if len(sizes) == 1 else None
    if settings.shuffle:
        return "With `shuffle`, the short last batch of each epoch is dropped or filled up."
    if used == set(range(sum(settings.sizes[:-1]))):
        return "The short last batch of each epoch is dropped."
    return "The last batch of an epoch is filled up with other examples. It should stay short."


def _explain_rows(updates: Sequence[Update], settings: Settings) -> str | None:
    if all(update.rows == updates[0].rows for update in updates):
        return "Every step uses the same batch."
    if not settings.shuffle and [update.rows[0] for update in updates[:3]] == [0, 1, 2]:
        return "Each batch starts one row after the last one, not one batch after it."
    if len({frozenset(update.rows) for update in updates}) > 2 * len(settings.sizes):
        return "Each batch is drawn at random by itself, so an epoch repeats some examples and misses others."
    return None
