"""The messages between grader and worker: size-capped JSON, then the raw bytes of its arrays.

Whatever a worker sends is untrusted, so reading builds plain values only and checks every size first.
"""

import io
import json
import math
import re
import struct
import sys
from collections import Counter, deque
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from datetime import date, datetime
from types import FunctionType
from typing import IO, Any, NoReturn

import numpy as np

from grader.sandbox import tables
from grader.sandbox.tensors import Tensor, from_torch, is_torch_tensor, with_gradient

MAX_JSON_BYTES = 4 << 20
MAX_ARRAY_BYTES = 96 << 20
MAX_DEPTH = 24

_HEADER = struct.Struct("<II")
_NUMBERS = {np.dtype(code).str: np.dtype(code) for code in "?bBhHiIqQefdFD"}
_CODES = {dtype: code for code, dtype in _NUMBERS.items()}
_TEXT_OR_TIME = re.compile(r"<U[1-9]\d{0,5}|<[Mm]8\[\w{1,2}\]")
_SCALARS, _SEQUENCES = (str, int, float, type(None)), (list, range, deque)
_AS_IN_JSON = frozenset({bool, *_SCALARS})  # most values have exactly these types, and need no work
_ONLY_TEXT = frozenset({str})
_MOST_EQUAL_HASHES = 64  # keys that are chosen to collide would take minutes to put into a dict
_to_json = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode


class WireError(Exception):
    """A value is too large to send, or bytes are not a message."""


@dataclass(frozen=True)
class Opaque:
    """Stands for an object that is not plain data: only the name of its type crosses."""

    type_name: str
    home: tuple[str, ...] = ()  # a function's module and name, by which a worker finds a probe


class Unsendable:
    """An object that has its own reason why it is no answer."""

    def refuse(self) -> NoReturn:
        raise NotImplementedError


def encode(value: Any, limit: int = MAX_ARRAY_BYTES, modules: dict[str, None] | None = None) -> bytes:
    """The modules of the functions in the value are added to `modules`."""
    writer = _Writer({} if modules is None else modules)
    text = _to_json(writer.flatten(value, MAX_DEPTH)).encode()
    _check_sizes(len(text), writer.array_size, limit)
    return b"".join((_HEADER.pack(len(text), writer.array_size), text, *writer.arrays))


def read(stream: IO[bytes]) -> Any:
    """The next message. Its arrays are read-only. Raises EOFError once the other side has gone."""
    return read_with_size(stream, MAX_ARRAY_BYTES)[0]


def read_with_size(stream: IO[bytes], limit: int) -> tuple[Any, int]:
    text_size, array_size = _HEADER.unpack(_exactly(stream, _HEADER.size))
    _check_sizes(text_size, array_size, limit)
    text, arrays = _exactly(stream, text_size), _exactly(stream, array_size)
    try:
        return _Reader(arrays).rebuild(json.loads(text.decode()), MAX_DEPTH), text_size + array_size
    except Exception as error:  # NumPy and pandas refuse nonsense in many ways
        raise WireError("the message is malformed") from error


def _exactly(stream: IO[bytes], size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise EOFError
    return data


def _check_sizes(text_size: int, array_size: int, limit: int = MAX_ARRAY_BYTES) -> None:
    if text_size > MAX_JSON_BYTES or array_size > limit:
        raise WireError(
            f"the answer is larger than {limit >> 20} MB of arrays "
            f"or {MAX_JSON_BYTES >> 20} MB of other values"
        )


class _Writer:
    """Turns a value into what JSON can hold, and sets the bytes of its arrays aside."""

    def __init__(self, modules: dict[str, None]) -> None:
        self.arrays: list[bytes] = []
        self.array_size = 0
        self._modules = modules

    def flatten(self, value: Any, depth: int) -> Any:
        if isinstance(value, _SCALARS):
            return value
        if depth == 0:
            raise WireError(f"the answer is nested more than {MAX_DEPTH} deep")
        depth -= 1
        if isinstance(value, (np.ndarray, np.generic)):
            return self._array(value, depth)
        if isinstance(value, tuple):
            return {"tuple": self._each(value, depth)}
        if isinstance(value, _SEQUENCES):
            _check_sizes(len(value), 0)
            return self._each(value, depth)
        if isinstance(value, (dict, Mapping)):
            return self._mapping(value, depth)
        if isinstance(value, FunctionType):
            self._modules[value.__module__] = None
            return {"opaque": "function", "home": [str(value.__module__), value.__name__]}
        if isinstance(value, Unsendable):
            value.refuse()
        if isinstance(value, Set):
            return {"set": self._each(sorted(map(_plain_key, value), key=repr), depth)}
        if isinstance(value, date):
            return {"time" if isinstance(value, datetime) else "date": value.isoformat()}
        if is_torch_tensor(value):
            return self.flatten(from_torch(value), depth)
        if tables.kind_of(value):
            return {"table": self.flatten(tables.taken_apart(value), depth)}
        return {"opaque": value.type_name if isinstance(value, Opaque) else type(value).__name__}

    def _each(self, items: Iterable[Any], depth: int) -> list[Any]:
        return [item if type(item) in _AS_IN_JSON else self.flatten(item, depth) for item in items]

    def _mapping(self, mapping: Mapping[Any, Any], depth: int) -> dict[str, Any]:
        if _ONLY_TEXT.issuperset(map(type, mapping)):
            return {"dict": {key: self.flatten(item, depth) for key, item in mapping.items()}}
        keys = self._each(map(_plain_key, mapping), depth)
        return {"keys": keys, "values": self._each(mapping.values(), depth)}

    def _array(self, value: np.ndarray | np.generic, depth: int) -> Any:
        array = np.asarray(value)
        if not (code := _CODES.get(array.dtype)):
            if array.dtype.kind == "f":
                array = array.astype(np.float64)
            code = array.dtype.str
        is_a_scalar = array.ndim == 0 and not isinstance(value, Tensor)
        if is_a_scalar or not (code in _NUMBERS or _TEXT_OR_TIME.fullmatch(code)):
            return self.flatten(array.tolist(), depth)
        self.array_size += array.nbytes
        _check_sizes(0, self.array_size)
        self.arrays.append(array.tobytes())
        if isinstance(value, Tensor):
            return {"tensor": [code, array.shape, *self._each([value.requires_grad, value.grad], depth)]}
        return {"array": [code, array.shape]}


def _plain_key(key: Any) -> Any:
    if isinstance(key, tuple):
        return tuple(map(_plain_key, key))
    return key if isinstance(key, (*_SCALARS, np.number, np.bool_, date)) else str(key)


class _Reader:
    """Turns parsed JSON back into a value, and takes the bytes of its arrays in order."""

    def __init__(self, arrays: bytes) -> None:
        self._arrays = io.BytesIO(arrays)

    def rebuild(self, node: Any, depth: int) -> Any:
        if type(node) in _AS_IN_JSON:
            return node
        if depth == 0:
            raise ValueError("nested too deep")
        depth -= 1
        if isinstance(node, list):
            return self._each(node, depth)
        match kind := next(iter(node)):
            case "array":
                return self._array(*node[kind])
            case "dict":
                return {key: self.rebuild(item, depth) for key, item in node[kind].items()}
            case "tuple":
                return tuple(self._each(node[kind], depth))
            case "tensor":
                code, shape, *gradient = node[kind]
                return with_gradient(self._array(code, shape).view(Tensor), *self._each(gradient, depth))
            case "keys":
                keys = _well_spread(self._each(node[kind], depth))
                return dict(zip(keys, self._each(node["values"], depth), strict=True))
            case "set":
                return set(_well_spread(self._each(node[kind], depth)))
            case "time":
                return datetime.fromisoformat(node[kind])
            case "date":
                return date.fromisoformat(node[kind])
            case "table":
                return tables.put_together(self.rebuild(node[kind], depth))
        return Opaque(str(node["opaque"])[:80], tuple(str(name)[:200] for name in node.get("home", ())[:2]))

    def _each(self, nodes: Iterable[Any], depth: int) -> list[Any]:
        return [node if type(node) in _AS_IN_JSON else self.rebuild(node, depth) for node in nodes]

    def _array(self, code: str, shape: list[int]) -> np.ndarray:
        if len(shape) > 32:
            raise ValueError("not a shape")
        for size in shape:
            if type(size) is not int or not 0 <= size <= MAX_ARRAY_BYTES:
                raise ValueError("not a shape")
        if code not in _NUMBERS and not _TEXT_OR_TIME.fullmatch(code):
            raise ValueError("not a type")
        dtype = _NUMBERS[code] if code in _NUMBERS else np.dtype(code)
        # Each array uses up bytes that have arrived, so no claim can make us allocate more than those.
        data = self._arrays.read(math.prod(shape) * dtype.itemsize)
        if dtype.kind == "U" and np.frombuffer(data, "<u4").max(initial=0) > sys.maxunicode:
            raise ValueError("not text")
        return np.frombuffer(data, dtype).reshape(shape)


def _well_spread(keys: list[Any]) -> list[Any]:
    if max(Counter(map(hash, keys)).values(), default=0) > _MOST_EQUAL_HASHES:
        raise ValueError("keys that collide")
    return keys
