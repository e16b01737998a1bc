import contextlib
import io
import json
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from grader.sandbox import wire

seeded = settings(derandomize=True, max_examples=80, deadline=None, database=None)
plain = st.none() | st.booleans() | st.integers() | st.floats() | st.text()
numeric = arrays.arrays(st.sampled_from(["?", "u1", "i8", "f4", "f8"]), arrays.array_shapes(min_side=0))


def nested(leaves, keys):
    return st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=8)


def message(value, blob=b""):
    text = json.dumps(value).encode()
    return io.BytesIO(struct.pack("<II", len(text), len(blob)) + text + blob)


@seeded
@given(nested(plain | numeric, st.text()))
def test_values_cross_unchanged(value):
    np.testing.assert_equal(wire.read(io.BytesIO(wire.encode(value))), value)


def test_other_objects_cross_as_a_name_only():
    assert wire.read(io.BytesIO(wire.encode([object(), np.float32(2)]))) == [wire.Opaque("object"), 2.0]


@seeded
@given(nested(plain | st.sampled_from(["<f8", "|O"]), st.sampled_from(["array", "dict", "opaque"])))
def test_any_json_gives_plain_values_or_a_wire_error(value):
    with contextlib.suppress(wire.WireError):
        assert wire.encode(wire.read(message(value, bytes(64))))


@pytest.mark.parametrize(
    "stream",
    [
        io.BytesIO(struct.pack("<II", 1 << 31, 0)),
        message({"array": ["<f8", [10**6, 10**6]]}, bytes(8)),
        message({"array": ["<f8", [-1]]}, bytes(8)),
        message({"array": ["|O", [1]]}, bytes(8)),
        message([{"array": ["|u1", [64]]}] * 2, bytes(64)),
        io.BytesIO(struct.pack("<II", 100_000, 0) + b"[" * 100_000),
    ],
)
def test_a_forged_message_is_refused_before_anything_is_allocated(stream):
    with pytest.raises(wire.WireError):
        wire.read(stream)
