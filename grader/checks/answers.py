"""Reads an answer, which may be anything at all, as what the contract says it is."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from grader.sandbox import tables
from grader.sandbox.wire import Opaque
from grader.verdicts import Failed


def describe(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of shape {value.shape}"
    if kind := tables.kind_of(value):
        return f"a pandas {kind} of shape {value.shape}"
    if isinstance(value, Opaque):
        return f"an object of type {value.type_name}"
    if isinstance(value, list | tuple):
        return f"a sequence of {len(value)} items"
    if isinstance(value, dict):
        return f"a dict with the keys {list(value)[:8]}"[:200]
    return repr(value)[:60]


def as_array(value: Any, name: str) -> np.ndarray:
    """Numbers in float64, from an array of any precision, nested lists or one number."""
    try:
        array = np.asarray(value)
    except (ValueError, OverflowError):
        array = np.asarray(None)
    if array.dtype.kind not in "biuf":
        raise wrong_kind(value, name, "real numbers")
    return array.astype(np.float64)


def as_number(value: Any, name: str) -> float:
    array = as_array(value, name)
    if array.size != 1:
        raise wrong_kind(value, name, "one number")
    return float(array.reshape(()))


def as_items(value: Any, count: int, name: str) -> list[Any]:
    """The items of a tuple or list of this length."""
    if isinstance(value, list | tuple) and len(value) == count:
        return list(value)
    failure = wrong_kind(value, name, f"a sequence of {count} items")
    if isinstance(value, tuple):
        failure.diagnosis = f"The code returns too {'many' if len(value) > count else 'few'} values."
    raise failure


def as_dict(value: Any, keys: Sequence[str], name: str) -> dict[str, Any]:
    if not isinstance(value, dict) or not all(key in value for key in keys):
        raise wrong_kind(value, name, f"a dict with the keys {list(keys)}" if keys else "a dict")
    return value


def wrong_kind(value: Any, name: str, wanted: str) -> Failed:
    diagnosis = (
        "The result is None. Is a return statement or an assignment missing?" if value is None else None
    )
    message = f"{name}: expected {wanted}, got {describe(value)}."
    return Failed(message, diagnosis, cause=message)
