"""Readers give the file's contents or a clear error, and allocate nothing that a file merely claims."""

import gzip
import os
import pickle
import struct
import tracemalloc
from contextlib import contextmanager, suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from grader.data import cifar_layouts
from grader.data.hiding import Rows
from grader.data.idx import read_idx, write_idx
from grader.data.python2_pickle import decode, encode
from grader.errors import GraderError

quick = settings(derandomize=True, database=None, deadline=None, max_examples=100)
byte_arrays = arrays(np.uint8, array_shapes(max_dims=3))
PIXELS = np.arange(12, dtype=np.uint8).reshape(3, 4)
BATCH = b"".join(encode({"data": PIXELS, "labels": [3, 1, 2], "batch_label": "one"}))
IDX = b"\x00\x00\x08\x02" + struct.pack(">II", 3, 4) + PIXELS.tobytes()


@st.composite
def damaged(draw, content):
    start = draw(st.integers(0, len(content)))
    end = draw(st.sampled_from([start, start + 1, start + 4, len(content)]))
    return content[:start] + draw(st.binary(max_size=6)) + content[end:]


@contextmanager
def allocating_at_most(size):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] <= size
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("readers")


@settings(quick, max_examples=25)
@given(byte_arrays)
def test_pickles_load_with_our_reader_and_both_usual_encodings(array):
    content = b"".join(encode({"data": array, "labels": [7, 300]}))
    for fields, key in [
        (decode(content), str),
        (pickle.loads(content, encoding="latin1"), str),
        (pickle.loads(content, encoding="bytes"), str.encode),
    ]:
        np.testing.assert_array_equal(fields[key("data")], array)
        assert fields[key("labels")] == [7, 300]


@pytest.mark.parametrize("array", [PIXELS, np.asfortranarray(PIXELS)])
def test_a_batch_saved_again_by_python_3_is_read(array):
    np.testing.assert_array_equal(decode(pickle.dumps({b"data": array}, protocol=4))["data"], PIXELS)


def test_a_pickle_runs_nothing(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(ValueError, match="mkdir"):
        decode(pickle.dumps({"data": MakesAFolder()}))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(b"\x80\x02]r" + struct.pack("<I", 10**8) + b".", id="memo index"),
        pytest.param(b"\x80\x04\x8e" + struct.pack("<Q", 10**9) + b"abc.", id="length"),
        pytest.param(b"\x80\x02}U\x01acnumpy\nndarray\nJ\x00\x00\x00\x40\x85Rs.", id="array size"),
        pytest.param(b"\x80\x02})" + b"\x85" * 5_000 + b"Ns.", id="nesting"),
        pytest.param(pickle.dumps({"data": np.zeros(8)}, protocol=4), id="float array"),
        pytest.param(b"\x80\x04\x95" + struct.pack("<Q", 10**9) + b"N.", id="frame"),
        pytest.param(pickle.dumps([1, 2]), id="no dictionary"),
    ],
)
def test_odd_pickles_are_refused_cheaply(content):
    with allocating_at_most(10**6), pytest.raises(ValueError):
        decode(content)


@quick
@given(damaged(BATCH))
@pytest.mark.filterwarnings("ignore:invalid escape")
def test_a_damaged_pickle_is_a_dictionary_or_a_value_error(content):
    with allocating_at_most(10**6), suppress(ValueError):
        assert isinstance(decode(content), dict)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"labels": [0, 10]}, "from 0 to 9"),
        ({"labels": [0, "cat"]}, "from 0 to 9"),
        ({"labels": [0]}, "'labels'"),
        ({"data": np.zeros((3072, 2), np.uint8)}, "'data'"),
    ],
)
def test_a_batch_with_wrong_contents_is_named(tmp_path, monkeypatch, change, complaint):
    monkeypatch.setattr(cifar_layouts, "BATCH_ROWS", 2)
    fields = {"data": np.zeros((2, 3072), np.uint8), "labels": [0, 9]} | change
    (tmp_path / "data_batch_2").write_bytes(b"".join(encode(fields)))
    with pytest.raises(GraderError, match=f"data_batch_2 .*{complaint}"):
        cifar_layouts.read_batch(tmp_path / "data_batch_2")


@pytest.mark.parametrize("layout", ["python", "binary"])
@settings(quick, max_examples=40)
@given(data=st.data())
def test_a_damaged_batch_is_rows_or_an_error(folder, layout, data):
    path = folder / f"data_batch_1{cifar_layouts.LAYOUTS[layout].suffix}"
    cifar_layouts.LAYOUTS[layout].write_batch(path, Rows(np.full((2, 3, 32, 32), 7, np.uint8), np.arange(2)))
    start, pixels, rest = path.read_bytes().partition(b"\7" * 3072)
    parts = [data.draw(st.just(part) | damaged(part)) for part in (start, rest[:-3072], rest[-3072:])]
    path.write_bytes(parts[0] + pixels + parts[1] + parts[2])
    with pytest.MonkeyPatch.context() as patch, allocating_at_most(10**6), suppress(GraderError):
        patch.setattr(cifar_layouts, "BATCH_ROWS", 2)
        rows = cifar_layouts.read_batch(path)
        assert rows.images.shape == (2, 3, 32, 32) and set(rows.labels) <= set(range(10))


def test_idx_is_read_plain_and_compressed(tmp_path):
    for name, content in {"plain": IDX, "packed.gz": gzip.compress(IDX)}.items():
        (tmp_path / name).write_bytes(content)
        np.testing.assert_array_equal(read_idx(tmp_path / name, PIXELS.shape), PIXELS)


@settings(quick, max_examples=25)
@given(array=byte_arrays)
def test_idx_round_trip(folder, array):
    write_idx(folder / "array.gz", array)
    np.testing.assert_array_equal(read_idx(folder / "array.gz", array.shape), array)


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("digits", IDX[:-1], "cut short"),
        ("digits", IDX[:6], "not an IDX file"),
        ("digits.gz", gzip.compress(IDX)[:-4], "cut short"),
        ("digits.gz", gzip.compress(IDX + bytes(5_000_000)), "longer"),
        ("digits.gz", b"<html>Not found</html>", "cannot be read"),
        ("digits", b"\x00\x00\x0d" + IDX[3:], "not an IDX file"),
        ("digits", IDX[:4] + b"\xff" * 8, "with the shape"),
        ("digits", IDX[:4] + struct.pack(">II", 8000, 8000), "with the shape"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_idx_file_is_named_cheaply(tmp_path, name, content, complaint):
    (tmp_path / name).write_bytes(content)
    with allocating_at_most(10**6), pytest.raises(GraderError, match=f"{name} .*{complaint}"):
        read_idx(tmp_path / name, PIXELS.shape)


@pytest.mark.parametrize(("name", "sound"), [("idx", IDX), ("idx.gz", gzip.compress(IDX, mtime=0))], ids=len)
@quick
@given(data=st.data())
def test_a_damaged_idx_file_is_an_array_or_an_error(folder, name, sound, data):
    (folder / name).write_bytes(data.draw(damaged(sound)))
    with allocating_at_most(10**6), suppress(GraderError):
        assert read_idx(folder / name, PIXELS.shape).dtype == np.uint8
