"""Judges a mini-batch loop by the record of its updates.

A step is one update. An epoch uses every row once and keeps its short last batch. With `shuffle`, every
epoch has a new order. Each check uses settings on which the others' mistakes do not show.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, pairwise

import numpy as np

from grader.authoring import Failed, Passed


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
        """The sizes of one epoch's batches."""
        full, rest = divmod(self.count, self.batch_size)
        return [self.batch_size] * full + ([rest] if rest else [])


@dataclass(frozen=True)
class Update:
    rows: list[int]  # where in the data each input of the batch came from
    paired: bool  # whether each came with its own label
    rate: float


Record = Callable[[Settings], Sequence[Update]]

_EVEN, _RAGGED, _SHUFFLED = Settings(), Settings(count=23), Settings(shuffle=True)
_NO_EPOCH = "no epoch is finished"


def expect_batches(record: Record) -> Passed:
    for settings in (_EVEN, _SHUFFLED, _RAGGED, replace(_RAGGED, shuffle=True), Settings(count=1, steps=3)):
        updates = _an_epoch_or_more(record, settings)
        sizes = [len(update.rows) for update in updates]
        if any(size != right for size, right in zip(sizes, cycle(settings.sizes))):
            raise Failed(
                f"{settings}, each epoch's batches should have {settings.sizes} rows. "
                f"The first ones have {sizes[:12]}.",
                _what_the_sizes_show(updates, settings),
            )
        for number, rows in enumerate(_epochs(updates, settings), 1):
            if sorted(rows) != list(range(settings.count)):
                raise Failed(
                    f"{settings}, epoch {number} should use every example once. It used the rows {rows}."
                )
    return Passed()


def _what_the_sizes_show(updates: Sequence[Update], settings: Settings) -> str | None:
    sizes, used = {len(update.rows) for update in updates}, set(_rows(updates))
    if 0 in sizes:
        return "Some batches are empty."
    if sizes == {settings.batch_size} and used == set(range(sum(settings.sizes[:-1]))):
        return "The last, smaller batch of each epoch is skipped."
    return f"Every batch has {min(sizes)} rows." if len(sizes) == 1 else None


def expect_pairing(record: Record) -> Passed:
    for settings in (_EVEN, _SHUFFLED):
        updates = _an_epoch_or_more(record, settings)
        if wrong := sum(not update.paired for update in updates):
            raise Failed(
                f"{settings}, {wrong} of {len(updates)} batches have examples with the wrong labels.",
                "The images and the labels are not shuffled in the same order." if settings.shuffle else None,
            )
    return Passed()


def expect_order(record: Record) -> Passed:
    """Judge the shuffling.

    Rows that are left out or repeated are the batches' mistake, as long as the rest are in order.
    """
    plain = _an_epoch_or_more(record, _EVEN)
    # A batch may run over the end of the data, and go on at its start.
    gaps = {(b - a) % _EVEN.count for update in plain for a, b in pairwise(update.rows)}
    starts = [update.rows[0] for update in plain if update.rows][: len(_EVEN.sizes) - 1]
    if gaps - {1} or starts != sorted(starts):
        raise Failed(
            f"{_EVEN}, the examples should come in the data's order. The first rows are {_rows(plain)[:10]}.",
            "train_model reorders the examples, or picks them at random, even when `shuffle` is False.",
        )
    shuffled = [update for update in _an_epoch_or_more(record, _SHUFFLED) if update.rows]
    batches, plain_batches = ({frozenset(update.rows) for update in run} for run in (shuffled, plain))
    if batches <= plain_batches and all(update.rows == sorted(update.rows) for update in shuffled):
        first = _rows(shuffled)[: _EVEN.count]
        raise Failed(
            f"{_SHUFFLED}, the batches are the same as with shuffle=False. The first rows are {first}."
        )
    if len(batches) == 1:
        return Passed()  # always the same batch, which is the batches' mistake
    epochs = _epochs(shuffled, _SHUFFLED)
    if epochs and epochs[0] == list(range(_EVEN.count)):
        raise Failed(
            f"{_SHUFFLED}, the first epoch is in the data's order.",
            "Shuffle before each epoch, not after it.",
        )
    if len(set(map(tuple, epochs))) < len(epochs):
        raise Failed(
            f"{_SHUFFLED}, two epochs have the same order.",
            "train_model shuffles only once, or with the same seed each time. Every epoch needs a new order.",
        )
    return Passed()


def expect_steps(record: Record) -> Passed:
    runs = [replace(_EVEN, steps=steps) for steps in (10, 3, 1)] + [replace(_SHUFFLED, steps=9)]
    # Where the short batch is mishandled, a wrong count there is that same mistake.
    if [len(update.rows) for update in record(_RAGGED)[:5]] == _RAGGED.sizes:
        runs.append(replace(_RAGGED, steps=12))
    for settings in runs:
        updates = record(settings)
        if len(updates) != settings.steps:
            raise Failed(
                f"{settings}, num_steps={settings.steps} made {len(updates)} updates.",
                _what_the_count_shows(updates, settings),
                cause=_NO_EPOCH if len(updates) < len(settings.sizes) else None,
            )
    return Passed()


def _what_the_count_shows(updates: Sequence[Update], settings: Settings) -> str | None:
    epochs, rest = divmod(len(updates), len(settings.sizes))
    if rest or any(len(set(rows)) < settings.count for rows in _epochs(updates, settings)):
        return None  # these are not whole epochs
    if epochs == settings.steps > 1:
        return "num_steps counts epochs here, but should count updates."
    if 1 < len(updates) - settings.steps < len(settings.sizes):
        return "train_model finishes the epoch. It should stop in the middle of the epoch."
    return None


def expect_rate(record: Record) -> Passed:
    rates = [update.rate for update in _an_epoch_or_more(record, _EVEN)]
    if not np.allclose(rates, _EVEN.rate, rtol=1e-3):
        shown = ", ".join(f"{rate:.4g}" for rate in rates)
        raise Failed(f"With learning_rate={_EVEN.rate}, the updates had the rates {shown}.")
    return Passed()


def _an_epoch_or_more(record: Record, settings: Settings) -> Sequence[Update]:
    updates = record(settings)[: settings.steps]  # any more are the steps' mistake
    if updates and not updates[0].rows:
        raise Failed(f"{settings}, the first batch is empty.", cause=_NO_EPOCH)
    if not updates or len(updates) < settings.count // settings.batch_size:
        message = (
            f"{settings}, {settings.steps} steps made {len(updates)} updates. That is less than one epoch."
        )
        raise Failed(message, cause=_NO_EPOCH)
    return updates


def _rows(updates: Sequence[Update]) -> list[int]:
    return [row for update in updates for row in update.rows]


def _epochs(updates: Sequence[Update], settings: Settings) -> list[list[int]]:
    """Return the rows of each whole epoch, in their order."""
    rows, count = _rows(updates), settings.count
    return [rows[start : start + count] for start in range(0, len(rows) - count + 1, count)]
