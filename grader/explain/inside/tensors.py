"""Reads and lends the values of each kind of tensor: NumPy's, PyTorch's, and those of a graph."""

import contextlib
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from grader.kit import replaced
from grader.sandbox import tables


def is_graph_tensor(value: Any) -> bool:
    return "tfstyle" in sys.modules and hasattr(value, "op") and hasattr(value, "dtype")


def in_place_of(own: Any, loan: np.ndarray) -> Any:
    """Return a copy of the loan, as the same kind of object as the step's own value."""
    if is_graph_tensor(own):
        engine = sys.modules["tfstyle"]
        return engine.constant(loan.astype(own.dtype.base_dtype.name))
    if hasattr(type(own), "new_tensor"):
        return own.new_tensor(np.array(loan))
    if tables.kind_of(own) in ("Series", "DataFrame") and own.shape == loan.shape:
        return type(own)(loan.copy(), *own.axes)
    return loan.copy() if loan.ndim else loan.item() if loan.dtype.kind != "f" else loan[()]


@contextlib.contextmanager
def evaluating_graphs(waiting: list[tuple[Any, Callable[[Any], None]]]) -> Iterator[Counter[Any]]:
    """A graph's tensor has no value until a session runs. Then each that is waiting gets that run's feed.

    Yields a count of the feeds that each graph gets.
    """
    feeds: Counter[Any] = Counter()
    if not (engine := sys.modules.get("tfstyle")):
        yield feeds
        return
    kind = next(kind for kind in engine.Session.__mro__ if "run" in vars(kind))
    original = kind.run

    def run(session: Any, fetches: Any, feed_dict: Any = None, **options: Any) -> Any:
        feeds[session.graph] += bool(feed_dict)
        while feed_dict and waiting:
            tensor, receive = waiting.pop(0)
            with contextlib.suppress(Exception):  # it is of another graph, or its sizes do not fit
                receive(original(session, tensor, feed_dict))
        return original(session, fetches, feed_dict, **options)

    with replaced(kind, run=run):
        yield feeds
