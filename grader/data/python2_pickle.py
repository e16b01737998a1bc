"""Pickles as Python 2 wrote CIFAR-10's: plain values, and arrays of bytes."""

import io
import pickle
import pickletools
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

MAX_OPCODES = 60_000  # an official batch has about 30,000
MAX_TUPLES = 16  # an array needs six; hashing deeply nested ones would overflow the stack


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
    """The dictionary in a pickle, with str keys; ValueError for anything else. Nothing in it is run."""
    try:
        _refuse_excess(content)
        fields = _Unpickler(io.BytesIO(content), encoding="bytes").load()
        return {
            key.decode() if isinstance(key, bytes) else key: (
                value.to_array() if isinstance(value, _Inert) else value
            )
            for key, value in fields.items()
        }
    except Exception as error:  # pickle documents no limit to what bad input makes it raise
        raise ValueError(ascii(str(error)[:200])) from error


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


def _refuse_excess(content: bytes) -> None:
    """The unpickler allocates whatever length or memo index a file claims, so look at them first."""
    tuples = 0
    for count, (opcode, argument, _) in enumerate(pickletools.genops(content)):
        tuples += "TUPLE" in opcode.name
        if count > MAX_OPCODES or tuples > MAX_TUPLES:
            raise ValueError("it holds far more than a batch does")
        if opcode.name.endswith("PUT") and int(argument or 0) > MAX_OPCODES:
            raise ValueError("a memo index is out of range")


class _Inert:
    """Stands in for NumPy's constructors, which would build an array of any size or type."""

    __slots__ = ("arguments", "state")

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def to_array(self) -> np.ndarray:
        _, shape, dtype, fortran, content = self.state
        if dtype.arguments[0] not in ("u1", b"u1"):
            raise ValueError("an array's type is not uint8")
        return np.frombuffer(content, np.uint8).reshape(shape, order="F" if fortran else "C")


class _Unpickler(pickle.Unpickler):
    ALLOWED = (
        "numpy.core.multiarray._reconstruct",
        "numpy._core.multiarray._reconstruct",  # the same function, as NumPy 2 names it
        "numpy.ndarray",
        "numpy.dtype",
    )

    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" not in self.ALLOWED:
            raise ValueError(f"it asks for {module}.{name}, which no batch needs")
        # A new function each time: a pickle can set attributes on whatever it is handed.
        return lambda *arguments: _Inert(*arguments)
