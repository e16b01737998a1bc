"""Pickles as Python 2 wrote CIFAR-10's: plain values, and arrays of bytes."""

import pickle
import pickletools
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

MAX_OPCODES = 60_000  # an official batch has about 30,000

_NUMPY_NAMES = (
    "numpy.core.multiarray._reconstruct",
    "numpy._core.multiarray._reconstruct",  # the same function, as NumPy 2 names it
    "numpy.ndarray",
    "numpy.dtype",
)
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_LITERALS = ("INT", "LONG", "FLOAT", "UNICODE", "BYTES")  # as in SHORT_BINBYTES or BININT2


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
        fields = _load(content)
        if not isinstance(fields, dict):
            raise ValueError("it holds no dictionary")
        return {key: value.to_array() if isinstance(value, _Call) else value for key, value in fields.items()}
    except (LookupError, TypeError, AttributeError, OverflowError) as error:
        raise ValueError("it is not a well-formed pickle") from error
    except ValueError as error:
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


def _load(content: bytes) -> Any:
    """Follows the few opcodes that a batch needs. Tuples become lists, and Python 2's strings bytes.

    The unpickler would allocate any length or memo index that a file claims, and hash any key for ever.
    """
    stack: list[Any] = []
    marked: list[list[Any]] = []  # the stacks that lie below a mark
    memo: dict[Any, Any] = {}
    for count, (opcode, argument, _) in enumerate(pickletools.genops(content)):
        if count > MAX_OPCODES:
            raise ValueError("it holds far more than a batch does")
        if pickletools.markobject in opcode.stack_before:
            items, stack = stack, marked.pop()
        match name := opcode.name:
            case "PROTO" | "FRAME" | "STOP":
                pass
            case "MARK":
                marked.append(stack)
                stack = []
            case "PUT" | "BINPUT" | "LONG_BINPUT" | "MEMOIZE":
                memo[len(memo) if argument is None else argument] = stack[-1]
            case "GET" | "BINGET" | "LONG_BINGET":
                stack.append(memo[argument])
            case "EMPTY_LIST" | "EMPTY_TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3":
                stack.append(_popped(stack, len(opcode.stack_before)))
            case "LIST" | "TUPLE":
                stack.append(items)
            case "APPEND" | "APPENDS":
                items = _popped(stack, 1) if name == "APPEND" else items
                stack[-1].extend(items)
            case "EMPTY_DICT" | "DICT":
                stack.append(_dictionary(items if name == "DICT" else []))
            case "SETITEM" | "SETITEMS":
                items = _popped(stack, 2) if name == "SETITEM" else items
                stack[-1].update(_dictionary(items))
            case "GLOBAL" | "STACK_GLOBAL":
                wanted = ".".join(str(argument).split() if name == "GLOBAL" else _popped(stack, 2))
                if wanted not in _NUMPY_NAMES:
                    raise ValueError(f"it asks for {wanted}, which no batch needs")
                stack.append(wanted)
            case "REDUCE":
                stack.append(_Call(_popped(stack, 2)[1]))
            case "BUILD":
                state = stack.pop()
                stack[-1].state = state
            case "STRING" | "BINSTRING" | "SHORT_BINSTRING":
                stack.append(str(argument).encode("latin-1"))
            case _ if name in _CONSTANTS or any(kind in name for kind in _LITERALS):
                stack.append(_CONSTANTS.get(name, argument))
            case _:
                raise ValueError(f"it uses the opcode {name}, which no batch needs")
    return stack.pop()


def _popped(stack: list[Any], count: int) -> list[Any]:
    return [stack.pop() for _ in range(count)][::-1]


def _dictionary(items: list[Any]) -> dict[str, Any]:
    if not all(isinstance(key, str | bytes) and len(key) < 256 for key in items[::2]):
        raise ValueError("a key is not a short text")
    keys = [key.decode() if isinstance(key, bytes) else key for key in items[::2]]
    return dict(zip(keys, items[1::2], strict=True))


@dataclass(eq=False, repr=False)
class _Call:
    """Stands in for a call of NumPy's constructors, which would build an array of any size or type."""

    arguments: Any
    state: Any = None

    def to_array(self) -> np.ndarray:
        _, shape, dtype, fortran, content = self.state
        if dtype.arguments[0] not in ("u1", b"u1"):
            raise ValueError("an array's type is not uint8")
        return np.frombuffer(content, np.uint8).reshape(shape, order="F" if fortran else "C")
