"""Cuts work into blocks, and shares it between threads. NumPy releases Python's lock while it computes."""

import functools
import math
import os
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

# Waking a thread costs about as much as touching this many numbers.
WORTH_A_THREAD = 2**17
# So many float32 numbers stay in a core's own cache.
CACHE_SIZED = 2**16


@functools.cache
def thread_count() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked) > 0:
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool() -> Any:
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(thread_count() - 1, "tfstyle", functools.partial(np.seterr, all="ignore"))


@functools.cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


if hasattr(os, "register_at_fork"):  # a child inherits no threads
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=thread_count.cache_clear)


def single_threaded_blas() -> AbstractContextManager[Any]:
    """BLAS's own threads keep spinning after each product, and would take the cores from ours."""
    return _blas().limit(limits=1) if thread_count() > 1 else nullcontext()


def share(task: Callable[[slice], T], length: int, work: int) -> list[T]:
    """Cut range(length) into a slice for each thread, and return `task`'s results in order.

    `work` is roughly how many numbers all the tasks touch.
    """
    parts = min(thread_count(), length, work // WORTH_A_THREAD)
    if parts < 2:
        return [task(slice(0, length))]
    first, *rest = (slice(length * i // parts, length * (i + 1) // parts) for i in range(parts))
    # A cancelled part stays in the pool's queue, where it must not keep the task's arrays alive.
    futures = [_pool().submit(weakref.proxy(task), part) for part in rest]
    results = [task(first)]
    for part, future in zip(rest, futures, strict=True):
        # On a busy machine a thread may not even have started. Then it is quicker to do its part here.
        results.append(task(part) if future.cancel() else future.result())
    return results


def blocks(part: slice, size: int) -> Iterator[slice]:
    """`part` in pieces of `size`."""
    size = max(1, size)
    return (slice(start, min(start + size, part.stop)) for start in range(part.start, part.stop, size))


def for_blocks(task: Callable[[slice], object], shape: tuple[int, ...]) -> None:
    """Call `task` on every block of rows of an array of that shape, each small enough to stay in cache."""
    rows = CACHE_SIZED // max(1, math.prod(shape[1:]))
    share(lambda part: [task(block) for block in blocks(part, rows)], shape[0], math.prod(shape))


def in_batches(function: Callable[[np.ndarray], np.ndarray], x: np.ndarray, size: int) -> np.ndarray:
    """Return `function(x)`, from `size` rows at a time. The function must treat each row by itself."""
    first = function(x[:size])
    if len(x) <= size:
        return first
    out = np.empty_like(first, shape=(len(x), *first.shape[1:]))
    out[:size] = first
    for rows in blocks(slice(size, len(x)), size):
        out[rows] = function(x[rows])
    return out
