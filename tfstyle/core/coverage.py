"""Tells a name or option that only TensorFlow has (`Unsupported`) from one that nobody has (a typo)."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, ParamSpec, TypeVar

from tfstyle.errors import Unsupported

P = ParamSpec("P")
R = TypeVar("R")

NAMES_FILE = Path(__file__).with_name("tensorflow_names.txt")
IGNORED = "<ignored>"
UNSUPPORTED = "<unsupported>"


@functools.cache
def tensorflow_names() -> frozenset[str]:
    """TensorFlow's public names, without the leading `tf.`."""
    return frozenset(NAMES_FILE.read_text(encoding="utf-8").split())


def missing(namespace: str, name: str) -> AttributeError:
    """The error for asking `tf.<namespace>` for a name that it lacks."""
    path = f"{namespace}.{name}".lstrip(".")
    if not name.startswith("_") and path in tensorflow_names():
        return Unsupported(f"tf.{path}")
    return AttributeError(f"'{f'tf.{namespace}'.rstrip('.')}' has no attribute '{name}'")


def module_getattr(module: str) -> Callable[[str], Any]:
    """A `__getattr__` for the public module of that name."""

    def refuse(name: str) -> NoReturn:
        raise missing(module.partition(".")[2], name)

    return refuse


class Mirrored:
    """A class that stands for TensorFlow's `tf.<tf_name>`, and knows which of its attributes it lacks."""

    tf_name: ClassVar[str]

    if not TYPE_CHECKING:  # or every misspelt attribute would pass the type checker

        def __getattr__(self, name):
            raise missing(self.tf_name, name)


def also(**options: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Declare the keywords that TensorFlow accepts beyond the function's signature.

    Each is another name for a parameter, IGNORED (a hint that changes no result) or UNSUPPORTED.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            for option in options.keys() & kwargs.keys():
                value, meaning = kwargs.pop(option), options[option]
                if value is None or meaning == IGNORED:
                    continue
                if meaning != UNSUPPORTED:
                    kwargs[meaning] = value
                elif value is not False:
                    raise Unsupported(f"{function.__qualname__.removesuffix('.__init__')}({option}=...)")
            return function(*args, **kwargs)

        call.__dict__["options"] = options
        return call

    return decorate


def require_default(function: str, option: str, value: object, *defaults: object) -> None:
    """Refuse any setting of `option` but None and `defaults`."""
    if value is not None and value not in defaults:
        raise Unsupported(f"{function}({option}={value!r})")
