"""The tricks that make tfstyle fast. None changes a result beyond rounding, so `ops` can be read alone."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

LARGE = 2**12  # numbers in an array


def when_large(fast: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make the decorated plain function hand large arrays to `fast`, which gives the same result."""

    def decorate(plain: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(plain)
        def either(*arguments: Any, **hints: Any) -> Any:
            is_large = any(isinstance(each, np.ndarray) and each.size >= LARGE for each in arguments)
            return fast(*arguments, **hints) if is_large else plain(*arguments)

        return either

    return decorate
