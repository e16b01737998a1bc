"""Judges a training loop by how it moves the parameters, whatever its sampling and its optimiser.

Two kinds of data make the loop's choices visible from outside. When all rows are alike, every batch has
the same gradient, so the distance moved tells the rate. When each row has an input of its own, only the
weights of the rows that were used move, so they can be counted.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from grader.assignments.two_layer_net.runs import Run, Settings
from grader.authoring import Failed, NotAttempted, Passed, common_factor, matches

Train = Callable[[Settings], Run]

_START = Settings()
_LOOSELY = 0.05
_STILL, _SOME_STILL = "training changes no parameter", "training leaves a parameter out"


def expect_rate_honoured(train: Train) -> Passed:
    one, double = expect_movement(train, _START), train(replace(_START, rate=2 * _START.rate))
    if not matches(double.distance, 2 * one.distance, _LOOSELY):
        ratio = _length(double) / _length(one)
        raise Failed(
            f"At twice the learning rate, one step should go twice as far; it went {ratio:.3g} times as far.",
            lambda: _moves_at_rate_zero(train, _START),
        )
    if still := [name for name, move in one.moves.items() if not move.any()]:
        raise Failed(
            f"A step left {' and '.join(still)} unchanged.",
            "Every parameter needs its update.",
            cause=_SOME_STILL,
        )
    # Other optimisers scale their steps in ways of their own; only plain descent has one right length.
    if one.gradient is not None and matches(
        train(replace(_START, steps=2)).distance, 2 * one.distance, _LOOSELY
    ):
        factor = common_factor(one.distance, _START.rate * one.gradient, 0.01)
        if factor and abs(abs(factor) - 1) > _LOOSELY:
            raise Failed(f"One step was {abs(factor):.3g} × the rate × the gradient.")
    return Passed()


def expect_decay_honoured(train: Train) -> Passed:
    """Over 9 epochs of 2 steps, a rate decayed once an epoch has on average been decayed 4 times.

    Momentum weighs early steps more (down to 2.6), and an epoch may be counted at its start (up to 5).
    """
    steady, decay = Settings(count=10, batch_size=5, steps=18, rate=4e-5), 0.98
    ratio = _length(train(replace(steady, decay=decay))) / _length(expect_movement(train, steady))
    times = math.log(max(ratio, 1e-9)) / math.log(decay)
    if 2.3 <= times <= 5.2:
        return Passed()
    raise Failed(
        f"With a decay of {decay}, 9 epochs should go about {decay**4:.2f} times as far as with "
        f"no decay. They went {ratio:.2f} times as far.",
    )


def expect_batch_of(size: int, train: Train) -> Passed:
    single = Settings("own input", count=61, batch_size=size)
    run = _showing_rows(train, single)
    # If one step was asked for and more were taken, that is the step count's mistake.
    steps = max(run.losses_recorded or 1, 1)
    if steps > 1 and size < run.rows_used <= steps * size:
        return Passed()
    if _batch_has(size, run) or any(_batch_has(size, other) for other in _on_more_rows(train, single)):
        return Passed()
    whole = "Every step uses the whole training set." if run.rows_used == single.count else None
    raise Failed(f"With batch_size={size}, one step used {run.rows_used} different rows.", whole)


def expect_batch_size_honoured(train: Train) -> Passed:
    for size in (3, 6):
        expect_batch_of(size, train)
    if (run := train(Settings("own input", count=61, batch_size=3, steps=5))).rows_used <= 3:
        message = f"Five steps with batch_size=3 used only {run.rows_used} of 61 rows."
        raise Failed(message, "Every step uses the same batch." if run.losses_recorded == 5 else None)
    # Even a random window of 2 rows in 4 misses an end for 40 steps less than once in a million.
    for steps in (4, 12, 40):
        distances = train(Settings("own input", count=4, batch_size=2, steps=steps)).input_distances
        unused = np.flatnonzero(distances <= 1e-3 * distances.max()).tolist()
        if 0 not in unused and 3 not in unused:
            return Passed()
    if unused in ([0], [3]):
        raise Failed(
            f"In 40 batches of 2 from 4 rows, the {'last' if unused[0] else 'first'} row was never used.",
            "The range of the row numbers is wrong by 1. "
            "Rows go from 0 to N − 1, and randint never gives its upper limit.",
        )
    return Passed()


def expect_steps_honoured(train: Train) -> Passed:
    for steps in (1, 5):
        settings = Settings("own input", count=61, batch_size=1, steps=steps)
        run = train(settings)
        # Too many rows in the right number of steps is the batch size's mistake.
        if not run.distance.any() or (run.rows_used > steps and run.losses_recorded != steps):
            still = None if run.distance.any() else _why_still(run)
            counts_epochs = run.rows_used > settings.count / 2
            raise Failed(
                f"With num_iters={steps} and batches of one row, `train` used {run.rows_used} rows.",
                "num_iters counts epochs here, but should count updates." if counts_epochs else still,
                cause=_STILL if not run.distance.any() else None,
            )
    for steps in (1, 3):  # the second is in the middle of the second epoch
        fewer, more = (
            train(replace(_START, count=8 if steps > 1 else 4, steps=count)) for count in (steps, steps + 1)
        )
        if not _length(more) > 1.02 * _length(fewer):
            raise Failed(
                f"With num_iters={steps + 1}, the parameters moved no further than with num_iters={steps}."
            )
    return Passed()


def expect_reg_honoured(train: Train) -> Passed:
    """Only the penalty moves the weights of an input that is always zero."""
    plain = Settings("own input", count=61, batch_size=3)
    without, strong = (_showing_rows(train, replace(plain, reg=reg)).input_moves[-1] for reg in (0.0, 0.4))
    if np.array_equal(without, strong):
        raise Failed(
            "A step with reg=0.4 was the same as one with reg=0.", "The gradient in `train` does not use reg."
        )
    return Passed()


def expect_momentum(train: Train) -> Passed:
    """Under a constant gradient, each step is the plain one and `momentum` times the step before."""
    settings = Settings(count=16, rate=2e-4, momentum=0.6)
    plain, first = (
        expect_movement(train, replace(settings, steps=3, momentum=m)) for m in (0.0, settings.momentum)
    )
    if np.array_equal(plain.distance, first.distance):
        if np.isnan(train(replace(settings, momentum=math.nan)).distance).any():
            raise Failed(
                "momentum=0.6 gives the same steps as momentum=0.",
                "The velocity is zero at every step: "
                "it is created again inside the loop, or it is never stored.",
            )
        if _length(plain) > 3.3 * _length(train(replace(settings, momentum=0.0))):
            raise Failed(
                "`momentum` changes nothing.",
                "The steps use a fixed momentum. They should use the argument's value.",
            )
        raise NotAttempted("Not attempted: `momentum` changes nothing.")
    if stray := _moves_at_rate_zero(train, settings):
        raise Failed("With momentum=0.6 and a learning rate of 0, the parameters moved.", stray)
    positions = [train(replace(settings, steps=steps)).moves for steps in (1, 2, 3)]
    for name, unit in train(replace(settings, momentum=0.0)).moves.items():
        lengths = np.diff([0.0, *(np.vdot(moves[name], unit) / np.vdot(unit, unit) for moves in positions)])
        if not matches(lengths, [1, 1.6, 1.96], 0.03):
            raise Failed(
                f"With momentum=0.6 and a constant gradient, the first steps of {name} should be "
                "1.00 : 1.60 : 1.96 times a step without momentum. "
                f"They were {' : '.join(f'{x:.2f}' for x in lengths)}."
            )
    for meaning, other in (
        (
            "The velocity is set to zero in each epoch. It should be zero only at the start.",
            replace(settings, steps=3, count=4),
        ),
        (
            "The velocity is kept from one call of `train` to the next. "
            "It should start at zero in each call.",
            replace(settings, steps=3, again=True),
        ),
    ):
        if not matches(train(other).distance, first.distance, _LOOSELY):
            raise Failed(
                "With momentum=0.6, two runs should be the same, "
                "but they moved the parameters by different distances.",
                meaning,
            )
    return Passed()


def expect_movement(train: Train, settings: Settings) -> Run:
    run = train(settings)
    if not np.isfinite(run.distance).all():
        raise Failed(
            "After a few small steps, some parameters are NaN or infinite.", cause="training gives NaN"
        )
    if not run.distance.any():
        raise Failed(
            f"Training for {settings.steps} step(s) changed no parameter.", _why_still(run), cause=_STILL
        )
    return run


def _why_still(run: Run) -> str | None:
    return "No step is taken." if run.losses_recorded == 0 else None


def _showing_rows(train: Train, settings: Settings) -> Run:
    run = expect_movement(train, settings)
    if not run.input_moves.any():
        message = "The grader cannot check this, because the first layer's weights do not change."
        raise Failed(message, cause=_SOME_STILL, status="blocked")
    return run


def _moves_at_rate_zero(train: Train, settings: Settings) -> str | None:
    if train(replace(settings, rate=0.0)).distance.any():
        return (
            "The parameters move even at a rate of 0. "
            "Does a velocity start at the weights, or at another value that is not zero?"
        )
    return None


def _on_more_rows(train: Train, settings: Settings) -> Iterator[Run]:
    """Sampling with replacement may draw a row twice; with more rows it will not do so every time."""
    return (train(replace(settings, count=count)) for count in (100, 150, 300, 600))


def _batch_has(size: int, run: Run) -> bool:
    if not 0 < run.rows_used < size:
        return run.rows_used == size
    distances = np.sort(run.input_distances)[-run.rows_used :]
    return bool(abs((distances / distances[0]).sum() - size) < 0.1)  # a row drawn twice moves twice as far


def _length(run: Run) -> float:
    return float(np.abs(run.distance).sum())
