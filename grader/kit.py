"""What probes share: a way to replace a part of the submission, and a way to record its calls.

This runs in the worker.
"""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Protocol

import numpy as np

_ABSENT = object()


class Code(Protocol):
    """A probe's first argument: `code("neural_net.TwoLayerNet")` is that class."""

    folder: str
    answers: Any  # for a probe that watches a program

    def __call__(self, dotted_name: str) -> Any: ...

    def modules(self) -> list[ModuleType]: ...

    def __hash__(self) -> int: ...


class Enough(BaseException):
    """Ends a loop that has shown all that is needed. The code's own handlers let it through."""


@contextlib.contextmanager
def replaced(owner: Any, **attributes: Any) -> Iterator[None]:
    """Give a module, a class or an object these attributes for a while.

    Put methods on the class, so that code which copies or pickles an object finds nothing of ours in it.
    """
    before = {name: vars(owner).get(name, _ABSENT) for name in attributes}
    try:
        for name, value in attributes.items():
            setattr(owner, name, value)
        yield
    finally:
        for name, value in before.items():
            if value is not _ABSENT:
                setattr(owner, name, value)
            elif name in vars(owner):
                delattr(owner, name)


def with_stand_in(
    code: Code,
    names: list[str],
    stand_in: Any,
    probe: Callable[..., Any],
    /,
    *arguments: Any,
    **keywords: Any,
) -> Any:
    """Run the probe with a function replaced, also in each module that has imported it."""
    with contextlib.ExitStack() as stack:
        for name in names:
            path, _, attribute = name.rpartition(".")
            with contextlib.suppress(Exception):  # if the probe needs what is missing, it will say so
                owner = code(path)
                own = vars(owner).get(attribute, _ABSENT)
                stack.enter_context(replaced(owner, **{attribute: stand_in}))
                for module in code.modules() if own is not _ABSENT else ():
                    aliases = {alias: stand_in for alias, value in vars(module).items() if value is own}
                    stack.enter_context(replaced(module, **aliases))
        return probe(code, *arguments, **keywords)


@dataclass
class Call:
    """Copies of one call's arguments, in the order of the function's parameters, and of its result."""

    arguments: list[Any]
    result: Any = None
    state: Any = None  # just before the call


@contextlib.contextmanager
def recorded(
    owner: Any, name: str, state: Callable[[], Any] = lambda: None, most: int = 500
) -> Iterator[list[Call]]:
    """Record each call of a function or a method. After `most` of them, the block ends at once."""
    original, calls = getattr(owner, name), list[Call]()

    @functools.wraps(original)
    def recording(*arguments: Any, **keywords: Any) -> Any:
        if len(calls) == most:
            raise Enough
        call = Call(copied(_in_order(original, arguments, keywords)), state=copied(state()))
        result = original(*arguments, **keywords)
        call.result = copied(result)
        calls.append(call)
        return result

    with replaced(owner, **{name: recording}), contextlib.suppress(Enough):
        yield calls


def _in_order(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> list[Any]:
    later = _parameters(function)[len(arguments) :]
    return [*arguments, *(keywords.get(parameter.name, parameter.default) for parameter in later)]


@functools.lru_cache(maxsize=32)
def _parameters(function: Any) -> list[inspect.Parameter]:
    every = inspect.signature(function).parameters.values()
    return [each for each in every if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]


def copied(value: Any) -> Any:
    """Copy the arrays in a value. copy.deepcopy would take as long as the steps that are recorded."""
    if isinstance(value, np.ndarray):
        return value.copy()
    if isinstance(value, dict):
        return {key: copied(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(copied, value))
    library = type(value).__module__.partition(".")[0]
    if library == "torch" and hasattr(value, "detach"):
        copy = value.detach().clone().requires_grad_(value.requires_grad)
        copy.grad = copied(value.grad) if value.is_leaf else None
        return copy
    return (
        value.copy() if isinstance(value, set) or (library == "pandas" and hasattr(value, "index")) else value
    )
