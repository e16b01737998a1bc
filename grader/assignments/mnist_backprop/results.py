"""Part 2's accuracy against Part 1's, and the write-up."""

import numpy as np

from grader.assignments.mnist_backprop import probes
from grader.authoring import Failed, NotRun, Passed, Pending, Program, Trial, expect_accuracy, for_marker
from grader.authoring.graphs import watch_graphs

# The best published networks of each kind stay below these ceilings.
PART1 = Program("part1.py", "mnist", ceiling=0.997, watch=probes.watch_part1, model="your network.py")
PART2 = Program("part2.py", "mnist", ceiling=0.999, watch=watch_graphs, model="your graph")

WRITEUP = "writeup.md"


def beats_part1(trial: Trial) -> Passed:
    return PART2.expect_own_work(trial, expect_to_beat_part1(trial, trial.once(PART2.predictions)))


def expect_to_beat_part1(trial: Trial, predictions: np.ndarray) -> Passed:
    """Compare the two parts on the same rows. Part 2 must also pass the bar, so a weak Part 1 is no help."""
    held_out = PART2.view(trial).held_out
    passed = expect_accuracy(trial, predictions, held_out, "test", PART2.dataset, PART2.ceiling)
    try:
        rival = trial.once(PART1.predictions)
    except (Failed, Pending, NotRun):
        return passed
    rows = held_out.splits["test"]
    return expect_better(predictions[rows] == held_out.labels[rows], rival[rows] == held_out.labels[rows])


def expect_better(part2: np.ndarray, part1: np.ndarray) -> Passed:
    """Pass if Part 2 got more rows right. Each array says which rows that part got right."""
    accuracy = float(part2.mean())
    found = f"Part 2 has {accuracy:.2%} and Part 1 has {part1.mean():.2%}, on {len(part2):,} held-out rows"
    lead, disputed = int(part2.sum()) - int(part1.sum()), np.count_nonzero(part2 != part1)
    if lead > 0:
        return Passed(f"{found}.", accuracy)
    # McNemar's test: between equals, the lead has a standard deviation of √disputed.
    if -lead < 2 * disputed**0.5:
        raise Pending(
            f"{found}. That difference may be chance. Is Part 2 a properly trained convolutional net?",
            accuracy,
        )
    same = (
        None
        if disputed
        else "Both parts are right on exactly the same rows. Does part2.py train its own net?"
    )
    raise Failed(f"Part 2 must beat Part 1. {found}.", same, accuracy)


def with_accuracies(trial: Trial, heading: str, question: str) -> str:
    results = (trial.results.get(f"accuracy.part{part}") for part in (1, 2))
    measured = [f"{r.id}: {r.measured:.2%}" for r in results if r and r.measured is not None]
    if measured:
        question += f" Measured: {', '.join(measured)}."
    return for_marker(trial, WRITEUP, heading, question)
