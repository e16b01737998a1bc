"""The C library's calls that Python does not wrap."""

import ctypes
import os
from functools import cache
from typing import Any


@cache
def library() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def call(name: str, *arguments: Any) -> int:
    # Variadic functions read whole registers, so integers go as longs.
    widened = (ctypes.c_long(value) if isinstance(value, int) else value for value in arguments)
    result = getattr(library(), name)(*widened)
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{name}: {os.strerror(code)}")
    return int(result)
