"""Pickles as Python 2 wrote CIFAR-10's: plain values, and arrays of bytes."""

import io
import pickle
import pickletools
import struct
from collections.abc import Iterator
from typing import Any, cast

import numpy as np

MAX_OPCODES = 60_000  # an official batch has about 30,000

_FRAME_BYTES = 9  # its opcode and its length
_NUMPY_NAMES = (
    "numpy.core.multiarray._reconstruct",
    "numpy._core.multiarray._reconstruct",  # the same function, as NumPy 2 names it
    "numpy.ndarray",
    "numpy.dtype",
)


def encode(fields: dict[str, Any]) -> Iterator[bytes | memoryview]:
    """The pieces of a pickle whose texts are Python 2 strings, which Python 3's pickler cannot write.

    They load as str with encoding="latin1" and as bytes with encoding="bytes"; students use both.
    """
    yield pickle.PROTO + b"\x02" + pickle.EMPTY_DICT
    for key, value in fields.items():
        yield _plain(key)
        yield from _array(value) if isinstance(value, np.ndarray) else [_plain(value)]
        yield pickle.SETITEM
    yield pickle.STOP


def decode(content: bytes) -> dict[str, Any]:
    """Return the dictionary in a pickle, with str keys, or raise ValueError. Nothing in it is run."""
    try:
        fields = _Unpickler(io.BytesIO(_without_false_sizes(content)), encoding="bytes").load()
        if not isinstance(fields, dict):
            raise ValueError("it holds no dictionary")
        return {
            _text(key): value.to_array() if isinstance(value, _NumPyCall) else value
            for key, value in fields.items()
        }
    except (pickle.PickleError, EOFError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise ValueError("it is not a well-formed pickle") from error
    except ValueError as error:
        raise ValueError(ascii(str(error)[:200])) from error


def _text(key: object) -> str:
    if not isinstance(key, str | bytes):
        raise ValueError("a key is not text")
    return key.decode() if isinstance(key, bytes) else key


def _plain(value: object) -> bytes:
    match value:
        case None:
            return pickle.NONE
        case bool():
            return pickle.NEWTRUE if value else pickle.NEWFALSE
        case int():
            return pickle.BININT + struct.pack("<i", value)
        case str():
            return pickle.SHORT_BINSTRING + bytes([len(value)]) + value.encode("ascii")
        case list() | tuple():
            end = pickle.LIST if isinstance(value, list) else pickle.TUPLE
            return pickle.MARK + b"".join(map(_plain, value)) + end
    raise TypeError(f"cannot pickle a {type(value).__name__}")


def _array(array: np.ndarray) -> Iterator[bytes | memoryview]:
    """Spell out `ndarray.__reduce__`: make an empty array, then set (1, shape, dtype, fortran, bytes)."""
    yield pickle.GLOBAL + b"numpy.core.multiarray\n_reconstruct\n"
    yield pickle.GLOBAL + b"numpy\nndarray\n" + _plain((0,)) + _plain("b") + pickle.TUPLE3 + pickle.REDUCE
    yield pickle.MARK + _plain(1) + _plain(array.shape)
    yield pickle.GLOBAL + b"numpy\ndtype\n" + _plain(("u1", False, True)) + pickle.REDUCE
    yield _plain((3, "|", None, None, None, -1, -1, 0)) + pickle.BUILD
    yield _plain(False) + pickle.BINSTRING + struct.pack("<i", array.size)
    yield np.ascontiguousarray(array, np.uint8).data
    yield pickle.TUPLE + pickle.BUILD


def _without_false_sizes(content: bytes) -> bytes:
    """Check each length and index, which the unpickler would allocate. Cut out the optional frames."""
    pieces, start = [], 0
    for count, (opcode, argument, position) in enumerate(pickletools.genops(content)):
        if count > MAX_OPCODES or (opcode.name.endswith("PUT") and cast(int, argument) > MAX_OPCODES):
            raise ValueError("it holds far more than a batch does")
        if opcode.name == "FRAME":
            pieces.append(content[start:position])
            start = cast(int, position) + _FRAME_BYTES
    return b"".join([*pieces, content[start:]])


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type["_NumPyCall"]:
        if f"{module}.{name}" not in _NUMPY_NAMES:
            raise ValueError(f"it asks for {module}.{name}, which no batch needs")
        return _NumPyCall


class _NumPyCall:
    """Stands in for a call of NumPy's constructors, which would build an array of any size or type."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def to_array(self) -> np.ndarray:
        _, shape, dtype, fortran, content = self.state
        if dtype.arguments[0] not in ("u1", b"u1"):
            raise ValueError("an array's type is not uint8")
        return np.frombuffer(content, np.uint8).reshape(shape, order="F" if fortran else "C")
