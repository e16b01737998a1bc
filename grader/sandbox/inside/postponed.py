"""scikit-learn spends half of its import on `scipy.stats`, which it seldom uses. That waits until it does."""

import contextlib
import importlib
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

_NAME = "scipy.stats"
_IMPORTED_BY_NAME = ("gmean", "rankdata")  # by scikit-learn. Any other name loads the module at once


@contextlib.contextmanager
def scipy_stats() -> Iterator[None]:
    """Within this block, importing it gives a proxy, which loads it when one of its names is used."""
    import scipy

    proxy = ModuleType(_NAME)

    def withdraw() -> None:
        for home, key in (sys.modules, _NAME), (vars(scipy), "stats"):
            if home.get(key) is proxy:
                del home[key]

    def real(name: str) -> Any:
        if name.startswith("__"):  # the import system asks for these
            raise AttributeError(name)
        withdraw()
        return getattr(importlib.import_module(_NAME), name)

    def forwarding(name: str) -> Callable[..., Any]:
        return lambda *arguments, **keywords: real(name)(*arguments, **keywords)

    vars(proxy).update({name: forwarding(name) for name in _IMPORTED_BY_NAME}, __getattr__=real)
    sys.modules.setdefault(_NAME, proxy)
    vars(scipy).setdefault("stats", proxy)
    try:
        yield
    finally:
        withdraw()
