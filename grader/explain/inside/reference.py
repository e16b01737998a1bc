"""The explainer's questions to the reference. Only numbers and messages come back, never its source."""

import ast
from collections import Counter
from fnmatch import fnmatchcase
from functools import cache, partial
from itertools import count
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

from grader.explain.inside.functions import Function, Slot, children, running_instead
from grader.explain.inside.runs import MOMENTS_KEPT, Question, lines_run, put, small_copy
from grader.explain.inside.steps import SKIP, WATCH, Cutter, Step, watched
from grader.explain.inside.tensors import evaluating_graphs, is_graph_tensor
from grader.known_mistakes import KNOWN_MISTAKES, KnownMistake, read_known_mistakes
from grader.sandbox.inside.loader import Code

_MOST_NUMBERS = 600_000
_HAS_A_VALUE = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.Call, ast.Subscript)
_steps: list[Step] = []
_inner_numbers = count(-1, -1)  # for what is watched but is no step


def inner_values(code: Code, question: Question) -> list[np.ndarray]:
    """Return the value of every expression on the reference's way to its answer."""
    found: dict[Any, np.ndarray] = {}
    counts: Counter[int] = Counter()
    waiting: list[Any] = []
    room = _MOST_NUMBERS

    def keep(value: Any) -> None:
        nonlocal room
        array = small_copy(value)
        if array is not None and array.size <= room and (key := (array.shape, array.tobytes())) not in found:
            found[key] = array
            room -= array.size

    def watch(number: int, value: Any) -> Any:
        counts[number] += 1
        if counts[number] <= MOMENTS_KEPT:
            keep(value)
            if is_graph_tensor(value):
                waiting.append((value, keep))
        return value

    codes = [(function, _with_everything_watched(function)) for function in _functions(code, question)]
    for function, _ in codes:
        function.globals.update({WATCH: watch, SKIP: lambda _: False})
    with running_instead(codes), evaluating_graphs(waiting):
        put(code, question)
    # Their order would tell how the reference computes.
    return [found[key] for key in sorted(found)]


def known_mistakes(code: Code, check: str) -> list[tuple[int, str]]:
    """Return the number and the message of each mistake that is known for this check."""
    return [
        (number, mistake.message)
        for number, mistake in enumerate(_known(code.folder))
        if any(fnmatchcase(check, pattern) for pattern in mistake.checks)
    ]


def mistaken_answer(code: Code, number: int, question: Question) -> Any:
    """Return what the reference answers, or raises, with this known mistake in it."""
    mistake, functions = _known(code.folder)[number], _functions(code, question)
    codes = [(f, _with_mistake(f, mistake)) for f in functions if mistake.applied(f.source) != f.source]
    try:
        with running_instead(codes), np.errstate(all="ignore"):
            return put(code, question)
    except (ValueError, IndexError) as error:
        return f"{type(error).__name__}: {error}"
    except Exception:
        # Only an error that speaks of sizes tells a mistake from others, and is sure to show no source.
        return None


def _functions(code: Code, question: Question) -> list[Function]:
    found = filter(None, map(_function, lines_run(code, partial(put, code, question))))
    outermost: list[Function] = []
    for function in found:
        if not any(function.file == other.file and function.lines[0] in other.lines for other in outermost):
            outermost.append(function)
    return outermost


@cache
def _function(code: CodeType) -> Function | None:
    try:
        return Function(code)
    except SyntaxError:
        return None


@cache
def _with_everything_watched(function: Function) -> CodeType:
    def watch_below(node: ast.AST) -> None:
        for slot in list(children(node)):
            watch_below(slot.node)
            if _has_a_value(slot):
                slot.put(watched(next(_inner_numbers), slot.node))

    Cutter(function, _steps)
    for statement in function.tree.body:
        watch_below(statement)
    return function.compiled(ast.fix_missing_locations(function.tree))


def _has_a_value(slot: Slot) -> bool:
    return isinstance(slot.node, _HAS_A_VALUE) and not isinstance(
        getattr(slot.node, "ctx", 0), ast.Store | ast.Del
    )


@cache
def _known(folder: str) -> list[KnownMistake]:
    return read_known_mistakes(Path(folder, KNOWN_MISTAKES))


@cache
def _with_mistake(function: Function, mistake: KnownMistake) -> CodeType:
    return function.compiled(function.parsed(mistake.applied(function.source)))
