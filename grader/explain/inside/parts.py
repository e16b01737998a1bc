"""An answer is compared part by part: each array in its lists and dicts is a part."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from grader.closeness import TOLERANCE, wrong_entries
from grader.sandbox import tables
from grader.sandbox.tensors import from_torch, is_torch_tensor

Path = tuple[int | str, ...]

_NO_ERROR = 1e-9


def as_numbers(value: Any) -> np.ndarray | None:
    """Return an array, number, tensor, table or list of numbers as an array; anything else as None."""
    if type(value) is np.ndarray:
        return value if value.dtype.kind in "biuf" else None
    if is_torch_tensor(value):
        value = from_torch(value)
    elif tables.kind_of(value):
        value = value.to_numpy()
    is_flat_list = isinstance(value, list | tuple) and all(
        isinstance(x, int | float | np.number) for x in value
    )
    if not (is_flat_list or isinstance(value, np.ndarray | np.generic | int | float)):
        return None
    array = np.asarray(value)
    return array if array.dtype.kind in "biuf" else None


def parts_of(answer: Any, path: Path = ()) -> Iterator[tuple[Path, np.ndarray]]:
    if (numbers := as_numbers(answer)) is not None:
        yield path, numbers
    elif isinstance(answer, Mapping):
        for key, item in answer.items():
            yield from parts_of(item, (*path, str(key)))
    elif isinstance(answer, list | tuple):
        for index, item in enumerate(answer):
            yield from parts_of(item, (*path, index))


def part_at(answer: Any, path: Path) -> np.ndarray | None:
    try:
        for key in path:
            if isinstance(answer, Mapping) and not (isinstance(key, str) and key in answer):
                answer = {str(name): item for name, item in answer.items()}
            answer = answer[key]
        return as_numbers(np.asarray(answer) if isinstance(answer, list | tuple) else answer)
    except (LookupError, TypeError, ValueError):
        return None


def is_right(got: np.ndarray | None, expected: np.ndarray) -> bool:
    if got is not None and expected.ndim == 0 and got.size == 1:
        got = got.reshape(())
    if got is None or got.shape != expected.shape:
        return False
    # A search compares thousands of answers, and nearly all are exactly right or far off.
    error = np.abs(np.subtract(got, expected, dtype=float)).max(initial=0)
    if error <= _NO_ERROR:
        return True
    if error > largest_error_allowed(float(np.abs(expected).max())):
        return False
    return not wrong_entries(got, expected).any()


def largest_error_allowed(largest_entry: float) -> float:
    """Return a bound: an array that is further off than this, in any entry, is surely wrong."""
    return TOLERANCE * largest_entry + _NO_ERROR


def right_parts(answer: Any, expected: Mapping[Path, np.ndarray]) -> frozenset[Path]:
    return frozenset(path for path, part in expected.items() if is_right(part_at(answer, path), part))


def is_same(first: Any, second: Any) -> bool:
    ours, theirs = dict(parts_of(first)), dict(parts_of(second))
    return (
        bool(ours) and ours.keys() == theirs.keys() and all(np.array_equal(ours[p], theirs[p]) for p in ours)
    )


def with_part(answer: Any, path: Path, part: Any) -> Any:
    """Return a copy of the answer that has this part at the path."""
    if not path:
        return part
    if isinstance(answer, Mapping):
        return {
            key: with_part(item, path[1:], part) if str(key) == path[0] else item
            for key, item in answer.items()
        }
    return [
        with_part(item, path[1:], part) if index == path[0] else item for index, item in enumerate(answer)
    ]
