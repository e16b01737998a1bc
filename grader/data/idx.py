"""IDX, the format of MNIST: two zero bytes, a type, a rank, big-endian sizes, then the values."""

import gzip
import math
import struct
import zlib
from pathlib import Path

import numpy as np

from grader.data.files import unusable

UNSIGNED_BYTES = b"\x00\x00\x08"
MAX_RANK = 4
MAX_VALUES = 64_000_000  # MNIST's largest file has 47 million


def read_idx(path: Path) -> np.ndarray:
    """The uint8 array in a file, which is compressed if its name ends in .gz."""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            magic = file.read(4)
            if len(magic) < 4 or magic[:3] != UNSIGNED_BYTES or not 1 <= magic[3] <= MAX_RANK:
                raise unusable(path, "is not an IDX file of unsigned bytes")
            shape = struct.unpack(f">{magic[3]}I", file.read(4 * magic[3]))
            if not 0 < math.prod(shape) <= MAX_VALUES:
                raise unusable(path, f"claims the shape {shape}, outside 1 to {MAX_VALUES:,} values")
            values = bytearray()  # it grows with what is there, not with what the shape claims
            while len(values) <= math.prod(shape) and (piece := file.read(1 << 16)):
                values += piece
    except (EOFError, struct.error) as error:
        raise unusable(path, "is cut short") from error
    except (OSError, zlib.error) as error:
        raise unusable(path, f"cannot be read: {error}") from error
    if len(values) != math.prod(shape):
        fault = "is cut short of" if len(values) < math.prod(shape) else "is longer than"
        raise unusable(path, f"{fault} its shape {shape}")
    return np.frombuffer(values, np.uint8).reshape(shape)


def write_idx(path: Path, array: np.ndarray) -> None:
    """Write a .gz file. It is stored, not squeezed: every run writes one, and reads it once."""
    with gzip.GzipFile(path, "wb", compresslevel=0, mtime=0) as file:
        file.write(UNSIGNED_BYTES + struct.pack(f">B{array.ndim}I", array.ndim, *array.shape))
        file.write(np.ascontiguousarray(array, np.uint8).data)
