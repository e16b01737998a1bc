"""The settings of the traced run, and the rates that mistakes give to its steps."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

# Every likely length of an epoch comes out differently.
ROWS, VALIDATION_ROWS, BATCH, STEPS = 20, 30, 6, 14
EPOCH, RATE, DECAY, REG = ROWS // BATCH, 0.07, 0.8, 0.3

_EPOCHS = {
    EPOCH: "",
    EPOCH + 1: "",  # with a short last batch
    1: "The rate decays after every step, not after every epoch.",
    BATCH: "An epoch is taken to be batch_size steps; it is N // batch_size.",
    STEPS // BATCH: "An epoch is too short; it is N // batch_size steps, whatever num_iters is.",
    VALIDATION_ROWS // BATCH: "An epoch's length comes from the validation rows, not the training rows.",
}
# The rate, as a share of the first, after n epochs.
_DECAYS: dict[str, Callable[[np.ndarray], Any]] = {
    "": lambda n: DECAY**n,
    "The rate is multiplied by 1 − learning_rate_decay, not by learning_rate_decay.": lambda n: (
        (1 - DECAY) ** n
    ),
    "The rate is divided by learning_rate_decay, so it grows instead of shrinking.": lambda n: DECAY**-n,
    "learning_rate_decay is subtracted from the rate, and should multiply it.": lambda n: (
        1 - n * DECAY / RATE
    ),
    "The rate is set to learning_rate_decay, and should be multiplied by it.": lambda n: np.where(
        n, DECAY / RATE, 1
    ),
    "The rate shrinks only once: each epoch makes it anew from the first rate.": lambda n: (
        DECAY ** n.clip(0, 1)
    ),
    "A rate that has decayed already is multiplied by decay ** epoch, so the decay compounds.": lambda n: (
        DECAY ** (n * (n + 1) / 2)
    ),
    "A rate that has decayed already is multiplied by decay ** epoch, counted from 0.": lambda n: (
        DECAY ** (n * (n - 1) / 2)
    ),
    "The rate decays by a fixed 0.95, not by learning_rate_decay.": lambda n: 0.95**n,
    "The rate decays by a fixed 0.9, not by learning_rate_decay.": lambda n: 0.9**n,
    "The rate decays twice in each epoch.": lambda n: DECAY ** (2 * n),
    "The rate decays once for each parameter: the line is inside their loop.": lambda n: DECAY ** (4 * n),
    "The rate follows 1 / (1 + decay × epoch), and should be multiplied by the decay.": lambda n: (
        1 / (1 + DECAY * n)
    ),
}


def schedules(count: int) -> Iterator[tuple[str, np.ndarray]]:
    """The right ones come first, with no text. An epoch may be counted at any of its steps."""
    steps = np.arange(count)
    for length, misplaced in _EPOCHS.items():
        for miscomputed, share in _DECAYS.items():
            for shift in (*range(length), -1, length):
                early = "The rate decays before the first step, which should have learning_rate itself."
                text = f"{misplaced} {miscomputed}".strip() or (early if shift == length else "")
                yield text, share(((steps + shift) // length).clip(0).astype(float))
    for shift in range(EPOCH):
        text = "The rate decays at every step but an epoch's last: does the test lack its `== 0`?"
        yield text, DECAY ** (steps - (steps + shift) // EPOCH)
