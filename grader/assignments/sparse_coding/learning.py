"""Part (b): judges learn_codebook by the codebooks and batches that its steps are seen to use."""

import numpy as np

from grader.assignments.sparse_coding import probes
from grader.assignments.sparse_coding.runs import (
    ATOMS,
    BATCH,
    LAM,
    NO_MOVE,
    PATCHES,
    PIXELS,
    STEP_SIZE,
    STEPS,
    Run,
    watched_run,
)
from grader.authoring import (
    Failed,
    Passed,
    Raised,
    Trial,
    as_array,
    as_dict,
    as_items,
    as_number,
    matches,
    mismatch,
    show_lines,
)

_SCHEDULE = [0.9, 0.0, 0.3, 0.0, 0.0, 0.5, 0.7]


def steps(trial: Trial) -> Passed:
    run = watched_run(trial)
    run.expect_movement()
    if len(run.batches) != STEPS:
        raise Failed(f"num_steps={STEPS} made {len(run.batches)} steps.", cause="the number of steps")
    _expect_random_atoms(run.codebooks[0])
    if (step := run.first_wrong_step()) is not None:
        raise Failed(
            f"The result of step {step} differs from what your encode and update_codebook give for "
            f"that step's codebook and batch, with lam={LAM} and step_size={STEP_SIZE}.",
            lambda: _about_the_step(run, step),
        )
    if run.moves[-1] < NO_MOVE or np.allclose(run.codebooks[-1], run.codebooks[0]):
        raise Failed(
            "The returned codebook is not the codebook after the last step.", cause="an older codebook"
        )
    return Passed()


def _about_the_step(run: Run, step: int) -> str | None:
    if run.lams and not matches(lam := as_number(run.lams[0], "lam"), LAM):
        return f"`encode` is given {lam:.3g} instead of lam."
    if 0 < len(run.lams) < STEPS:
        return (
            f"`encode` runs in only {len(run.lams)} of {STEPS} steps. Each batch needs its own coefficients."
        )
    return "The first step is right, but later steps are wrong." if step else None


def _expect_random_atoms(start: np.ndarray) -> None:
    if not matches(np.linalg.norm(start, axis=0), np.ones(ATOMS)):
        raise Failed("The first codebook's columns do not have length 1.", "Scale the random atoms too.")
    if np.linalg.matrix_rank(start) < ATOMS // 2:
        raise Failed("The first codebook's atoms are all very similar.", "Start from random atoms.")
    if np.count_nonzero(start) <= ATOMS:
        raise Failed("Each of the first codebook's atoms is a single pixel.", "Start from random atoms.")


def batches(trial: Trial) -> Passed:
    run = watched_run(trial)
    for X in run.batches:
        if X.shape != (PIXELS, BATCH):
            raise Failed(
                f"With batch_size={BATCH}, expected batches of shape {(PIXELS, BATCH)}, got {X.shape}."
            )
    distances = np.abs(np.hstack(run.batches)[:, :, None] - run.patches[:, None]).max(axis=0)
    if not np.all(distances.min(axis=1) < 1e-4):
        raise Failed("The columns of a batch are not columns of `patches`.")
    _expect_random_draws(distances.argmin(axis=1).reshape(-1, BATCH))
    return Passed()


def _expect_random_draws(drawn: np.ndarray) -> None:
    """`drawn` has the patches' numbers, with a row for each batch."""
    used = np.unique(drawn)
    if len(used) > BATCH and np.mean(np.diff(drawn.ravel()) == 1) > 0.95:
        raise Failed(
            f"The batches begin with the patches {drawn[:4, 0].tolist()}, and continue in order.",
            "The patches are taken in their given order. They should be drawn at random.",
        )
    if len(drawn) > 2 and not np.ptp(drawn, axis=1).any():
        raise Failed("Each batch is one patch, repeated.", "Draw batch_size numbers, not one.")
    # Ten random batches of 7 reach 48 of the 84 patches on average, and under 25 less than once in 10⁹.
    if len(used) < min(drawn.size / 3, 25):
        message = f"{len(drawn)} batches of {BATCH} used only {len(used)} of {PATCHES} patches"
        if len(drawn) > 1 and (drawn == drawn[0]).all():
            diagnosis = "Every step uses the same batch: it is drawn once, or with the same seed each time."
            raise Failed(f"{message}.", diagnosis)
        raise Failed(f"{message}, all among the first {used.max() + 1}.")


def schedule(trial: Trial) -> Passed:
    run = _run_with(trial, _SCHEDULE, "a function")
    run.expect_movement()
    # The last step is left out: which codebook is returned is another check's matter.
    moved = run.moves[:-1][: len(_SCHEDULE) - 1] > NO_MOVE
    should_move = np.array(_SCHEDULE) > 0
    for index, update in enumerate(run.updates[: len(moved)]):
        # A batch whose coefficients happen to be all 0 has no gradient, and moves nothing at any size.
        should_move[index] &= bool(as_array(update.get("A", 1), "The coefficients").any())
    if len(moved) < 3 or np.any(moved != should_move[: len(moved)]):
        diagnosis = (
            _wrong_step_numbers(as_array(run.asked, "The steps' numbers")) if len(moved) >= 3 else None
        )
        raise Failed(
            f"With a function that gives the step sizes {_SCHEDULE}, the steps that moved the codebook "
            f"were {np.flatnonzero(moved).tolist()}.",
            diagnosis,
            follows=None if diagnosis else trial.first_failed("sgd.steps", "sgd.batches"),
        )
    if trial.first_failed("sgd.steps"):
        return Passed()
    if (step := run.first_wrong_step()) is not None:
        raise Failed(f"Step {step} does not have the size that the function gives for it, {_SCHEDULE[step]}.")
    _run_with(trial, 1, "a whole number")
    return Passed()


def _run_with(trial: Trial, step_size: float | list[float], kind: str) -> Run:
    try:
        return watched_run(trial, step_size)
    except Raised as failure:
        if "TypeError" in failure.kinds and not trial.first_failed("sgd.steps"):
            failure.diagnosis = (
                f"learn_codebook runs with step_size={STEP_SIZE}, but not with {kind}. "
                "step_size may be a number or a function: `callable` tells you which one it is."
            )
        raise


def _wrong_step_numbers(asked: np.ndarray) -> str | None:
    if not asked.size:
        return "The function is never called."
    if not asked.any():
        return "The function is only called with 0. Call it in each step, with that step's number."
    numbers = list(dict.fromkeys(asked.ravel()))
    if numbers == list(range(len(numbers))):
        return None
    shown = ", ".join(f"{number:.3g}" for number in numbers)
    return f"The function is called with {shown}. It needs each step's number, and steps count from 0."


def changes(trial: Trial) -> Passed:
    run = watched_run(trial)
    run.expect_movement()
    if run.changes is None:
        raise Failed("learn_codebook must return both the codebook and the changes.")
    got = as_array(run.changes, "The changes")
    if got.shape == (PIXELS, ATOMS):
        message = "The second result has the codebook's shape."
        raise Failed(message, "Return the codebook first, and then a norm for each step.")
    # If the wrong codebook is returned, the last step's change is not known.
    known = slice(-1 if trial.first_failed("sgd.steps") else None)
    if got.shape == run.moves.shape and len(got) > 2 and matches(got[known], run.moves[known]):
        return Passed()
    failure = mismatch(got, run.moves, "The changes")
    if got.size and not got.any():
        failure.diagnosis = (
            "The changes are all 0. Either the old codebook is overwritten before it is compared, "
            "or the changes are never stored."
        )
    elif matches(got, np.linalg.norm(np.diff(run.codebooks, axis=0), 2, axis=(1, 2))):
        failure.diagnosis = "For a matrix, ord=2 gives the spectral norm, not the Frobenius norm."
    failure.follows = trial.first_failed("sgd.steps")
    raise failure


def no_loop(trial: Trial) -> Passed:
    """Fail if a line's runs in one step grow exactly as one of the sizes does."""
    watched_run(trial).expect_movement()
    rng = trial.rng()
    suspects = _growing_lines(trial, rng)
    # An iterative solver's counts can grow so by chance, but hardly twice.
    confirmed = _growing_lines(trial, rng) if suspects else []
    for line, what in suspects:
        if (line, what) in confirmed:
            file = trial.job.notebooks.get(probes.MODULE, f"{probes.MODULE}.py")
            raise Failed(
                f"In every step, a line runs once for each of the {what}.",
                "That is a loop. Use a matrix expression instead. Sums and norms take an `axis`.",
                where=show_lines([(file, line, "")], trial.job.files),
            )
    return Passed()


def _growing_lines(trial: Trial, rng: np.random.Generator) -> list[tuple[int, str]]:
    """Return each line whose runs in one step grow with a size, on new patches, and that size's name."""
    growth = {"patches": 7, "atoms": 5, "pixels": 11}
    sizes = [[3 + times * more for more in growth.values()] for times in (1, 2, 3)]
    runs = [[rng.normal(size=(d, PATCHES)), L, LAM, n, b, STEP_SIZE] for b, L, d in sizes for n in (1, 2)]
    answer = as_items(trial.student.ask(probes.count_lines, runs), len(runs), "The counts")
    counts = [as_dict(found, [], "The counts") for found in answer]
    growing = []
    for key in counts[1]:
        totals = np.array([as_number(found.get(key, 0), "A count") for found in counts])
        in_second_step = totals[1::2] - totals[::2]
        first_rise, second_rise = np.diff(in_second_step)
        line = str(key).partition(" ")[0]
        if first_rise == second_rise > 0 and line.isdecimal():
            growing += [(int(line[:9]), what) for what, more in growth.items() if first_rise % more == 0]
    return growing
