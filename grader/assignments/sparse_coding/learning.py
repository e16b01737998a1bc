"""Part (b): learn_codebook is judged by the codebooks and batches that its steps are seen to use."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.assignments.sparse_coding import probes
from grader.checks.answers import as_array, as_dict, as_items, as_number
from grader.checks.diagnosis import Clues, explain, matches
from grader.checks.values import mismatch
from grader.solvers.faults import show_lines
from grader.trial import Trial
from grader.verdicts import Failed, Passed

PIXELS, ATOMS, PATCHES, BATCH, STEPS = 16, 11, 84, 7, 10
LAM, STEP_SIZE = 0.8, 0.6
SCHEDULE = [0.9, 0.0, 0.3, 0.0, 0.0, 0.5, 0.7]
# Of a step's length: a Lasso that the loop makes for itself may stop elsewhere than encode's.
_STEP_TOLERANCE = 0.04
_CHECK_OF = {
    "encode": "coding.encode",
    "codebook_gradient": "gradient.codebook",
    "update_codebook": "gradient.update",
}


@dataclass(frozen=True)
class Run:
    patches: np.ndarray
    codebooks: list[np.ndarray]  # before each step, and the one returned
    batches: list[np.ndarray]
    redone: list[np.ndarray]  # the first steps, as encode and update_codebook make them
    changes: Any

    @property
    def moves(self) -> np.ndarray:
        return np.linalg.norm(np.diff(self.codebooks, axis=0), axis=(1, 2))


def as_codebook(answer: Any, shape: tuple[int, int]) -> np.ndarray:
    """A codebook that comes without its changes costs only their check."""
    if not isinstance(answer, np.ndarray):
        answer = as_items(answer, 2, "learn_codebook's result")[0]
    V = as_array(answer, "The codebook")
    if V.shape != shape:
        diagnosis = "Atoms are columns, not rows." if V.shape == shape[::-1] else None
        message = f"Expected a codebook of shape {shape}, got {V.shape}."
        raise Failed(message, diagnosis or _fixed_size(V.shape), cause=message)
    return V


def _fixed_size(shape: tuple[int, ...]) -> str | None:
    fixed = {144, 192, 256} & set(shape)
    return f"{min(fixed)} is the notebook's size: take sizes from the arguments." if fixed else None


def _run(trial: Trial, replaced: list[str], step_size: float | list[float] = STEP_SIZE) -> Run:
    patches = trial.rng("patches").normal(size=(PIXELS, PATCHES))
    count = len(step_size) if isinstance(step_size, list) else STEPS
    try:
        answer = trial.student.ask(
            probes.watch_steps, patches, [ATOMS, LAM, count, BATCH], step_size, replaced
        )
    except Failed as failure:
        if "144" in failure.message:
            failure.diagnosis = _fixed_size((144,))
        elif "'function'" in failure.message or "not callable" in failure.message:
            failure.diagnosis = "step_size may be a number or a function: `callable` tells which."
        raise
    reply = as_dict(answer, ["value", "steps", "redone"], "learn_codebook")
    final = as_codebook(reply["value"], (PIXELS, ATOMS))
    steps: list[Any]
    redone: list[Any]
    steps, redone = (reply[key] if isinstance(reply[key], list) else [] for key in ("steps", "redone"))
    seen = [[as_array(item, "A step") for item in as_items(step, 2, "A step")] for step in steps]
    if not seen or any(V.shape != final.shape or X.ndim != 2 for V, X in seen):
        message = "learn_codebook was not seen to pass its codebook and a batch to encode or update_codebook."
        raise Failed(message, cause=message)
    codebooks, batches = [*(V for V, _ in seen), final], [X for _, X in seen]
    changes = reply["value"][1] if isinstance(reply["value"], list) else None
    return Run(patches, codebooks, batches, [as_array(V, "A step") for V in redone], changes)


def forgiving(judge: Callable[[Trial, list[str]], Passed]) -> Callable[[Trial], Passed]:
    """If the loop fails on functions that have lost points already, it is tried on stand-ins for them."""

    def tried_twice(trial: Trial) -> Passed:
        broken = [name for name, id in _CHECK_OF.items() if trial.first_failed(id)]
        if trial.first_failed("coding.reconstruct"):  # any of them may call it
            broken = list(_CHECK_OF)
        try:
            return judge(trial, [])
        except Failed:
            if not broken:
                raise
        return judge(trial, broken)

    return tried_twice


def _expect_movement(run: Run) -> None:
    if not np.all(np.isfinite(run.moves)):
        message = "The codebook has NaN or infinite entries."
        raise Failed(
            message, "Is a column of zeros scaled to length 1? Start from random atoms.", cause=message
        )
    if not np.any(run.moves[:-1] > 1e-5) and len(run.moves) > 1:
        message = "Every step starts from the same codebook."
        raise Failed(message, "The updated codebook is not kept for the next step.", cause=message)


def _wrong_step(run: Run) -> int | None:
    """The first step that does not end where encode and update_codebook lead."""
    for step, (before, after) in enumerate(zip(run.codebooks[:3], run.codebooks[1:], strict=False)):
        if step >= len(run.redone) or run.redone[step].shape != after.shape:
            return step
        allowed = _STEP_TOLERANCE * np.linalg.norm(run.redone[step] - before) + 1e-5
        if not np.linalg.norm(after - run.redone[step]) <= allowed:
            return step
    return None


def steps(trial: Trial, replaced: list[str]) -> Passed:
    run = _run(trial, replaced)
    _expect_movement(run)
    start, made = run.codebooks[0], len(run.batches)
    if made != STEPS:
        epochs = "num_steps counts steps, not epochs." if made == STEPS * PATCHES // BATCH else None
        raise Failed(f"num_steps={STEPS} made {made} steps.", epochs, cause="the number of steps")
    if not matches(np.hypot.reduce(start), np.ones(ATOMS)):
        raise Failed("The first codebook's columns do not have length 1.", "Scale the random atoms too.")
    if np.linalg.matrix_rank(start) < ATOMS // 2:
        raise Failed("The first codebook's atoms are all alike.", "Start from random atoms.")
    if (step := _wrong_step(run)) is not None:
        raise Failed(
            f"Step {step} does not end where your encode and update_codebook lead from its codebook and "
            f"batch, with lam={LAM} and step_size={STEP_SIZE}.",
            _explain_step(trial, replaced, run, step),
        )
    if run.moves[-1] < 1e-5 or np.allclose(run.codebooks[-1], start):
        raise Failed("The codebook that is returned is not the last step's.", cause="an older codebook")
    return Passed()


def _explain_step(trial: Trial, replaced: list[str], run: Run, step: int) -> str | None:
    after = run.codebooks[step + 1]
    if not matches(np.hypot.reduce(after), np.ones(ATOMS)):
        return "The columns are not scaled to length 1 after each step."
    if matches(_run(trial, replaced, STEP_SIZE / 2).codebooks[1], run.codebooks[1]):
        return "step_size is ignored."
    question = (probes.watch_steps, run.patches, [ATOMS, LAM / 2, STEPS, BATCH], STEP_SIZE, replaced)
    other = as_dict(trial.student.ask(*question), ["value"], "learn_codebook")["value"]
    if matches(as_codebook(other, (PIXELS, ATOMS)), run.codebooks[-1]):
        return "lam is ignored: is the constant LAM used in its place?"
    return "The first step is right, and later ones are not." if step else None


def batches(trial: Trial, replaced: list[str]) -> Passed:
    run = _run(trial, replaced)
    if odd := next((X.shape for X in run.batches if X.shape != (PIXELS, BATCH)), None):
        whole = "Every step uses all the patches." if odd == run.patches.shape else _fixed_size(odd)
        raise Failed(
            f"With batch_size={BATCH}, expected batches of shape {(PIXELS, BATCH)}, got {odd}.", whole
        )
    distances = np.abs(np.hstack(run.batches)[:, :, None] - run.patches[:, None]).max(axis=0)
    if not np.all(distances.min(axis=1) < 1e-4):
        raise Failed("The columns of a batch are not columns of `patches`.")
    used = np.unique(distances.argmin(axis=1))
    # Ten random batches of 7 reach 48 of the 84 patches on average, and under 25 less than once in 10⁹.
    if len(used) < min(len(run.batches) * BATCH / 3, 25):
        diagnosis = None
        if len(used) <= BATCH:
            diagnosis = "Every step uses the same batch: it is drawn once, or with the same seed each time."
        elif used.max() < PIXELS:
            diagnosis = "Only the first d patches are drawn: len(patches) counts pixels, not patches."
        raise Failed(
            f"{len(run.batches)} batches of {BATCH} used only {len(used)} of {PATCHES} patches.", diagnosis
        )
    return Passed()


def schedule(trial: Trial, replaced: list[str]) -> Passed:
    run = _run(trial, replaced, SCHEDULE)
    _expect_movement(run)
    # The last step is left out: which codebook is returned is another check's matter.
    moved, wanted = run.moves[:-1][: len(SCHEDULE) - 1] > 1e-5, np.array(SCHEDULE) > 0
    if len(moved) < 3 or np.any(moved != wanted[: len(moved)]):
        diagnosis = "The function's value is not taken anew at each step." if moved.all() else None
        if np.array_equal(moved, wanted[1 : len(moved) + 1]):
            diagnosis = "The steps are counted from 1; they count from 0."
        raise Failed(
            f"With a function that gives the step sizes {SCHEDULE}, the steps that moved the codebook "
            f"were {np.flatnonzero(moved).tolist()}.",
            diagnosis,
        )
    if not trial.first_failed("sgd.steps") and (step := _wrong_step(run)) is not None:
        raise Failed(f"Step {step} does not have the size that the function gives for it, {SCHEDULE[step]}.")
    return Passed()


def changes(trial: Trial, replaced: list[str]) -> Passed:
    run = _run(trial, replaced)
    _expect_movement(run)
    if run.changes is None:
        raise Failed("learn_codebook must return both the codebook and the changes.")
    got, moves = as_array(run.changes, "The changes"), np.diff(run.codebooks, axis=0)
    # Where the wrong codebook is returned, the last step's change is not known.
    known = slice(-1 if trial.first_failed("sgd.steps") else None)
    if got.shape == run.moves.shape and len(got) > 2 and matches(got[known], run.moves[known]):
        return Passed()
    lookalikes = {
        "They are squared; take the root.": run.moves**2,
        "They are all 0: the old codebook is overwritten before it is compared.": 0 * run.moves,
        "They are measured from the first codebook, not from the one before.": np.linalg.norm(
            np.cumsum(moves, axis=0), axis=(1, 2)
        ),
        "They are sums of absolute values, not Frobenius norms.": np.abs(moves).sum(axis=(1, 2)),
        "They are means of absolute values, not Frobenius norms.": np.abs(moves).mean(axis=(1, 2)),
        "They are the largest changes of an entry, not Frobenius norms.": np.abs(moves).max(axis=(1, 2)),
        "For a matrix, ord=2 gives the spectral norm, not Frobenius's.": np.linalg.norm(moves, 2, (1, 2)),
        "They are relative to the codebook's norm; leave them undivided.": run.moves / np.sqrt(ATOMS),
        "Only the last step's change is returned.": run.moves[-1],
    }
    raise Failed(
        mismatch(got, run.moves, "The changes"), explain(got, run.moves, Clues(lookalikes=lookalikes))
    )


def no_loop(trial: Trial, replaced: list[str]) -> Passed:
    """A loop in the step is a line whose runs in one more step grow exactly as one of the sizes does."""
    _expect_movement(_run(trial, replaced))
    growth, rng = {"patches": 7, "atoms": 5, "pixels": 11}, trial.rng()
    sizes = [[3 + times * more for more in growth.values()] for times in (1, 2, 3)]
    runs = [[rng.normal(size=(d, PATCHES)), L, LAM, n, b, STEP_SIZE] for b, L, d in sizes for n in (1, 2)]
    answer = as_items(trial.student.ask(probes.count_lines, runs, replaced), len(runs), "The counts")
    counts = [as_dict(found, [], "The counts") for found in answer]
    for key in counts[1]:
        totals = np.array([as_number(found.get(key, 0), "A count") for found in counts])
        first, second = np.diff(totals[1::2] - totals[::2])
        line = str(key).partition(" ")[0]
        for what, more in growth.items():
            if first == second > 0 and first % more == 0 and line.isdecimal():
                raise Failed(
                    f"In every step, a line runs once for each of the {what}.",
                    "That is a loop where a matrix expression would do. Sums and norms take an `axis`.",
                    where=show_lines([(f"{probes.MODULE}.py", int(line[:9]), "")], trial.job.files),
                )
    return Passed()
