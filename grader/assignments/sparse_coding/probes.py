"""The questions put to the sparse-coding notebook. They run in the worker."""

import contextlib
import inspect
import sys
from collections import Counter
from collections.abc import Iterator
from types import FrameType
from typing import Any

import numpy as np

from grader.authoring.probing import Code, Enough, copied, recorded, replaced

Calls = list[dict[str, Any]]  # each call's arguments by their names, and its "result"

MODULE = "sparse_coding"
LASSO_SETTINGS = ("alpha", "fit_intercept", "positive", "max_iter")
STEPS_REDONE = 3
_MOST_STEPS = 200
# Where a step's codebook and batch can be seen, the surest first: a loop may encode more to watch itself.
_PARAMETERS = {
    "update_codebook": ("V", "X", "A", "step_size"),
    "codebook_gradient": ("V", "X", "A"),
    "encode": ("V", "X", "lam"),
    "fit": ("model", "V", "X"),
}


@contextlib.contextmanager
def _calls(code: Code, name: str) -> Iterator[Calls]:
    """Record the calls of a function of the notebook, or of Lasso.fit. The list is filled at the end."""
    from sklearn.linear_model import Lasso

    owner, names = Lasso, _PARAMETERS[name]
    if name != "fit":
        owner, own_names = code(MODULE), inspect.signature(code(f"{MODULE}.{name}")).parameters
        if set(names) <= set(own_names):  # they may stand in another order
            names = tuple(own_names)
    named: Calls = []
    with recorded(owner, name, most=sys.maxsize) as calls:
        yield named
    named += [dict(zip(names, call.arguments, strict=False), result=call.result) for call in calls]


def update(code: Code, V: np.ndarray, X: np.ndarray, A: np.ndarray, step_size: float) -> dict[str, Any]:
    given = V.copy()
    new = code(f"{MODULE}.update_codebook")(given, X, A, step_size)
    return {"new": new, "changed": not np.array_equal(given, V)}


def encode(code: Code, V: np.ndarray, X: np.ndarray, lam: float) -> dict[str, Any]:
    """Return the coefficients, and what each call of Lasso.fit was given."""

    def is_same(given: Any, matrix: np.ndarray) -> bool:
        return np.shape(given) == matrix.shape and bool(np.allclose(given, matrix, atol=1e-5))

    with _calls(code, "fit") as calls:
        A = code(f"{MODULE}.encode")(V.copy(), X.copy(), lam)
    fits = [
        {name: float(getattr(call["model"], name)) for name in LASSO_SETTINGS}
        | {"plain": is_same(call["V"], V), "swapped": is_same(call["V"], X), "targets": np.size(call["X"])}
        for call in calls
    ]
    return {"A": A, "fits": fits}


def watch_steps(
    code: Code, patches: np.ndarray, atoms: int, lam: float, steps: int, batch_size: int, step_size: Any
) -> dict[str, Any]:
    """Run learn_codebook. Return each step's codebook and batch, and where the first steps should end.

    A list of step sizes is passed as a function.
    """
    is_schedule = isinstance(step_size, list)
    sizes = step_size if is_schedule else [step_size] * STEPS_REDONE
    asked = []

    def schedule(step: Any) -> Any:
        asked.append(step)
        return sizes[int(step) % len(sizes)]

    with contextlib.ExitStack() as stack:
        calls = {name: stack.enter_context(_calls(code, name)) for name in _PARAMETERS}
        learn_codebook = code(f"{MODULE}.learn_codebook")
        result = learn_codebook(
            patches, atoms, lam, steps, batch_size, schedule if is_schedule else step_size
        )
    seen = _steps(next(filter(None, calls.values()), []), batch_size)[:_MOST_STEPS]
    redone = []
    with contextlib.suppress(Exception):  # a step that cannot be redone is judged as a wrong one
        for (V, X), size in zip(seen[:STEPS_REDONE], sizes, strict=False):
            A = _coefficients(code, calls["encode"], V, X, lam)
            redone.append(code(f"{MODULE}.update_codebook")(V.copy(), X.copy(), A, size))
    return {
        "result": result,
        "steps": seen,
        "redone": redone,
        "updates": calls["update_codebook"][:steps],
        "lams": [call.get("lam", lam) for call in calls["encode"][:steps]],
        "asked": asked[:steps],
    }


def _steps(calls: Calls, batch_size: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each step's codebook and batch. Single patches that share a codebook count as one batch."""
    steps: list[tuple[np.ndarray, np.ndarray]] = []
    for call in calls:
        V, X = np.array(call.get("V", 0), float), np.array(call.get("X", 0), float)
        if X.ndim == 1 or X.shape[1:] == (1,):
            X = X.reshape(-1, 1)
            if steps and np.array_equal(steps[-1][0], V) and steps[-1][1].shape[1] < batch_size:
                X = np.hstack([steps.pop()[1], X])
        steps.append((V, X))
    return steps


def _coefficients(code: Code, calls: Calls, V: np.ndarray, X: np.ndarray, lam: float) -> Any:
    """Return what encode gives. Prefer its answer to the loop, since a solver may visit atoms at random."""
    wanted: dict[str, Any] = {"V": V, "X": X, "lam": lam}
    for call in calls:
        if all(np.array_equal(call.get(name, ()), value) for name, value in wanted.items()):
            return copied(call["result"])
    return code(f"{MODULE}.encode")(V.copy(), X.copy(), lam)


def first_shapes(code: Code, *arguments: Any) -> dict[str, tuple[int, ...]]:
    """Return the shapes of the first codebook and batch that learn_codebook gives to encode."""
    shapes: dict[str, tuple[int, ...]] = {}

    def encode(V: Any, X: Any, *_: Any, **__: Any) -> None:
        shapes.update(V=np.shape(V), X=np.shape(X))
        raise Enough

    with replaced(code(MODULE), encode=encode), contextlib.suppress(Enough):
        code(f"{MODULE}.learn_codebook")(*arguments)
    return shapes


def count_lines(code: Code, runs: list[list[Any]]) -> list[dict[str, int]]:
    """For each run of learn_codebook, count how often each line of the notebook ran, or called Python code.

    `encode` is left out, since it has a check of its own.
    """
    file = code(MODULE).__file__
    counts: Counter[str] = Counter()

    def on_line(frame: FrameType, event: str, _: Any) -> Any:
        counts[f"{frame.f_lineno} runs"] += event == "line"
        return on_line

    def on_call(frame: FrameType, *_: Any) -> Any:
        caller = frame.f_back
        if caller and caller.f_code.co_name == "apply_along_axis":  # a loop, by another name
            caller = caller.f_back
        if caller and caller.f_code.co_filename == file:
            if caller.f_trace is None:  # the caller is `encode`, or runs inside it
                return None
            counts[f"{caller.f_lineno} calls"] += 1
        return on_line if frame.f_code.co_filename == file and frame.f_code.co_name != "encode" else None

    found = []
    learn_codebook, tracer = code(f"{MODULE}.learn_codebook"), sys.gettrace()
    for arguments in [runs[1], *runs]:  # the first time, the notebook's names are still being made
        counts.clear()
        sys.settrace(on_call)
        try:
            learn_codebook(*arguments)
        finally:
            sys.settrace(tracer)
        found.append(dict(counts))
    return found[1:]
