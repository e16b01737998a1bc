"""The questions put to the sparse-coding notebook. They run in the worker."""

import contextlib
import copy
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import numpy as np

Code = Callable[[str], Any]

MODULE = "sparse_coding"
# Where a step's codebook and batch can be seen, the surest first: a loop may encode more to watch itself.
_SEEN_IN = ("update_codebook", "codebook_gradient", "encode", "fit")
_STEPS_REDONE = 3
_PARAMETERS = {
    "encode": ("V", "X", "lam"),
    "codebook_gradient": ("V", "X", "A"),
    "reconstruct": ("V", "A"),
    "objective": ("V", "X", "A", "lam"),
    "update_codebook": ("V", "X", "A", "step_size"),
}
LASSO_SETTINGS = ("alpha", "fit_intercept", "positive", "max_iter", "tol")
SEEN_IN_A_FIT = ("plain", "swapped", "plain targets", "targets")
OTHER_MODELS = {
    "MultiTaskLasso": "penalises whole rows of A together, not each coefficient",
    "ElasticNet": "adds a squared penalty to the L1 penalty",
    "Ridge": "penalises the squares of the coefficients, not their absolute values",
    "LinearRegression": "has no penalty",
    "LassoCV": "chooses a penalty of its own",
    "LassoLars": "is another solver",
}


def _other_update(V: Any, X: Any, A: Any, step_size: float, *_: Any, **__: Any) -> Any:
    turned = V + step_size * np.tanh(X @ A.T)
    return turned / np.hypot.reduce(turned)


# Other rules with the same shapes. A right loop runs on them as it does on the real ones.
_STAND_INS: dict[str, Callable[..., Any]] = {
    "encode": lambda V, X, lam, *_, **__: np.tanh(V.T @ X) / (1 + lam),
    "codebook_gradient": lambda V, X, A, *_, **__: -np.tanh(X @ A.T),
    "update_codebook": _other_update,
}


@contextlib.contextmanager
def _altered(code: Code, replacements: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The notebook's names. The next question gets them anew, and its generators with them."""
    names = code(MODULE).__dict__
    names.update(replacements)
    try:
        yield names
    finally:
        sys.modules.pop(MODULE, None)


@contextlib.contextmanager
def _fits(note: Callable[[Any, Any, Any], None], models: tuple[str, ...] = ("Lasso",)) -> Iterator[None]:
    from sklearn import linear_model

    def noting(kind: Any, original: Any) -> Any:
        def fit(model: Any, X: Any, y: Any, *arguments: Any, **keywords: Any) -> Any:
            if next(base for base in type(model).__mro__ if base in originals) is kind:
                note(model, X, y)
            return original(model, X, y, *arguments, **keywords)

        return fit

    originals = {kind: kind.fit for kind in (getattr(linear_model, name) for name in models)}
    for kind, original in originals.items():
        kind.fit = noting(kind, original)
    try:
        yield
    finally:
        for kind, original in originals.items():
            kind.fit = original


def _matrices(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> list[Any]:
    return [*arguments, *(keywords[key] for key in "VXA" if key in keywords)]


def call(code: Code, name: str, arguments: list[Any], answers: dict[str, Any]) -> Any:
    """`answers` gives functions' right arguments and results, so that their mistakes cost nothing here."""

    def knowing(function: Any, expected: list[np.ndarray], result: np.ndarray) -> Any:
        def stand_in(*given: Any, **keywords: Any) -> Any:
            pairs = zip(_matrices(given, keywords), expected, strict=False)
            same = all(np.shape(a) == b.shape and np.allclose(a, b) for a, b in pairs)
            return result.copy() if same else function(*given, **keywords)

        return stand_in

    fixed = {other: knowing(code(f"{MODULE}.{other}"), *known) for other, known in answers.items()}
    before = arguments[0].copy()
    with _altered(code, fixed) if fixed else contextlib.nullcontext():
        value = code(f"{MODULE}.{name}")(*arguments)
    return {"value": value, "changed": not np.array_equal(before, arguments[0])}


def shapes_passed(code: Code, name: str, arguments: list[Any]) -> list[list[Any]]:
    """The function, parameter and shape of each matrix that `name` passes on, until it raises."""
    passed: list[list[Any]] = []

    def noting(other: str, function: Any) -> Any:
        def wrapper(*given: Any, **keywords: Any) -> Any:
            named = dict(zip(_PARAMETERS[other], given, strict=False)) | keywords
            passed.extend([other, key, str(np.shape(named[key]))] for key in "VXA" if key in named)
            return function(*given, **keywords)

        return wrapper

    spies = {other: noting(other, code(f"{MODULE}.{other}")) for other in _PARAMETERS if other != name}
    with _altered(code, spies), contextlib.suppress(Exception):
        code(f"{MODULE}.{name}")(*arguments)
    return passed[:30]


def encode(code: Code, V: np.ndarray, X: np.ndarray, lam: float) -> Any:
    """The coefficients, the settings of each fit of a Lasso, and the other models that were fitted."""
    from sklearn.linear_model import Lasso

    fits, others = [], []

    def same(given: Any, *matrices: np.ndarray) -> float:
        return float(any(np.shape(given) == m.shape and np.allclose(given, m, atol=1e-5) for m in matrices))

    def note(model: Any, design: Any, targets: Any) -> None:
        if not isinstance(model, Lasso) or type(model).__name__ in OTHER_MODELS:
            others.append(type(model).__name__)
            return
        settings = {name: float(getattr(model, name)) for name in LASSO_SETTINGS}
        seen = same(design, V), same(design, X), same(targets, X), np.size(targets)
        fits.append(settings | dict(zip(SEEN_IN_A_FIT, seen, strict=True)))

    with _fits(note, ("Lasso", *OTHER_MODELS)):
        return {"value": code(f"{MODULE}.encode")(V.copy(), X.copy(), lam), "fits": fits, "others": others}


def watch_steps(
    code: Code, patches: np.ndarray, settings: list[Any], step_size: Any, replaced: list[str]
) -> Any:
    """Each step's codebook and batch, and where the notebook's own functions lead from the first ones.

    `settings` are num_atoms, lam, num_steps and batch_size. A list of step sizes is passed as a function.
    """
    seen: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {name: [] for name in _SEEN_IN}
    calls: dict[str, list[dict[str, Any]]] = {name: [] for name in _PARAMETERS}
    asked: list[Any] = []

    def note(name: str, V: Any, X: Any) -> None:
        V, X, earlier = np.array(V, float), np.array(X, float), seen[name]
        if X.ndim == 1 or X.shape[1:] == (1,):  # patch by patch: those with one codebook are one batch
            X = X.reshape(-1, 1)
            if earlier and np.array_equal(earlier[-1][0], V) and earlier[-1][1].shape[1] < settings[3]:
                X = np.hstack([earlier.pop()[1], X])
        earlier.append((V, X))

    def watched(name: str, function: Any) -> Any:
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            if name in seen:
                note(name, *[*_matrices(arguments, keywords), 0, 0][:2])
            given = dict(zip(_PARAMETERS[name], copy.deepcopy(arguments), strict=False)) | keywords
            result = function(*arguments, **keywords)
            if len(calls[name]) < 2 * _STEPS_REDONE:
                calls[name].append({**given, "result": copy.deepcopy(result)})
            return result

        return wrapper

    def schedule(step: Any) -> Any:
        asked.append(step)
        return sizes[int(step) % len(sizes)]

    own = {
        name: other if name in replaced else code(f"{MODULE}.{name}") for name, other in _STAND_INS.items()
    }
    sizes = step_size if isinstance(step_size, list) else [step_size] * _STEPS_REDONE
    with contextlib.suppress(Exception):  # the loop does not need it
        own["objective"] = code(f"{MODULE}.objective")
    spies = {name: watched(name, function) for name, function in own.items()}
    with _altered(code, spies) as names, _fits(lambda _, V, X: note("fit", V, X)):
        value = code(f"{MODULE}.learn_codebook")(
            patches, *settings, schedule if sizes is step_size else step_size
        )
    names.update(own)
    steps = next((list(found) for found in seen.values() if found), [])[:200]

    def coded(V: np.ndarray, X: np.ndarray) -> Any:
        """The loop's own answer, if it asked the same: a solver that visits atoms at random gives another."""
        wanted = dict(zip(_PARAMETERS["encode"], (V, X, settings[1]), strict=True))
        for call in calls["encode"]:
            if len(call) == len(wanted) + 1 and all(
                np.array_equal(call.get(k, ()), wanted[k]) for k in wanted
            ):
                return copy.deepcopy(call["result"])
        return own["encode"](V.copy(), X.copy(), settings[1])

    redone = []
    with contextlib.suppress(Exception):  # a step that cannot be redone is judged as a wrong one
        for (V, X), size in zip(steps[:_STEPS_REDONE], sizes, strict=False):
            redone.append(own["update_codebook"](V.copy(), X.copy(), coded(V, X), size))
    return {"value": value, "steps": steps, "redone": redone, "calls": calls, "asked": asked[:200]}


def count_lines(code: Code, runs: list[list[Any]], replaced: list[str]) -> Any:
    """For each run of learn_codebook, how often each line of the notebook ran, or called Python code.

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
        if not caller or not (frame.f_code.co_filename == file or caller.f_code.co_filename == file):
            return None
        if caller.f_code.co_filename == file:
            if caller.f_trace is None:
                return None
            counts[f"{caller.f_lineno} calls"] += 1
        return on_line if frame.f_code.co_filename == file and frame.f_code.co_name != "encode" else None

    found = []
    with _altered(code, {name: _STAND_INS[name] for name in replaced}):
        learn_codebook = code(f"{MODULE}.learn_codebook")
        for arguments in [runs[1], *runs]:  # the first time, the notebook's names are still being made
            counts.clear()
            sys.settrace(on_call)
            try:
                learn_codebook(*arguments)
            finally:
                sys.settrace(None)
            found.append(dict(counts))
    return found[1:]
