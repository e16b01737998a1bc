"""Element types, and TensorFlow's rules for turning Python values into arrays."""

from typing import Any

import numpy as np

from tfstyle.core.coverage import Mirrored
from tfstyle.errors import Unsupported


class DType(Mirrored):
    """The type of a tensor's elements. There is one object for each type."""

    tf_name = "DType"

    def __init__(self, name: str) -> None:
        self.name = name
        self.base_dtype = self
        self.dtype = np.dtype(name)
        self.as_numpy_dtype = self.dtype.type
        self.is_floating = self.dtype.kind == "f"
        self.is_integer = self.dtype.kind in "iu"
        self.is_bool = self.dtype.kind == "b"

    def __eq__(self, other: object) -> bool:
        try:
            return other is not None and self is as_dtype(other)
        except (TypeError, Unsupported):
            return False

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"tf.{self.name}"


float16, float32, float64 = DType("float16"), DType("float32"), DType("float64")
int8, int16, int32, int64 = DType("int8"), DType("int16"), DType("int32"), DType("int64")
uint8, bool_ = DType("uint8"), DType("bool")
_ALL = {each.dtype: each for each in (float16, float32, float64, int8, int16, int32, int64, uint8, bool_)}


def as_dtype(type_value: Any) -> DType:
    """The DType for a DType, a NumPy type or a name."""
    if isinstance(type_value, DType):
        return type_value
    if type_value is float or (isinstance(type_value, str) and type_value == "float"):
        return float32
    dtype = np.dtype(type_value)
    if dtype in _ALL:
        return _ALL[dtype]
    if dtype.kind == "O":
        raise TypeError("Expected numbers, but got None or other Python objects")
    raise Unsupported(f"A tensor of type {'string' if dtype.kind in 'SU' else dtype}")


def to_array(value: Any, dtype: DType | None = None) -> np.ndarray:
    """A fresh array. NumPy's values keep their type; Python's floats become float32 and its ints int32."""
    array = np.array(value)
    found = as_dtype(array.dtype)
    from_numpy = isinstance(value, np.ndarray | np.generic)
    if dtype is None:
        if not from_numpy and found is float64:
            return array.astype(np.float32)
        if not from_numpy and found is int64 and np.all(np.abs(array) < 2**31):
            return array.astype(np.int32)
        return array
    if found.is_floating and not dtype.is_floating and not from_numpy and array.size:
        raise TypeError(f"Expected {dtype.name}, but got the floating-point value {value!r}")
    return array.astype(dtype.dtype, copy=False)
