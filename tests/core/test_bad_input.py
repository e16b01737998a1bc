"""Archives and notebooks that claim far more than they hold. What once ran for ever is here at that size."""

import bz2
import gzip
import json
import lzma
import struct
import tarfile
import tracemalloc
import zipfile
import zlib

import pytest

from grader.checks.documents import _stated_accuracies
from grader.errors import InputError
from grader.sandbox.worker import _STACK_LINE
from grader.submission import archives, notebooks, unpack
from grader.submission.arrange import arrange, plain_name
from tests.core.work import graded, in_predict
from tests.fuzzing.targets import RUBRIC, header, tarred, zipped

WORK = {"a.py": b"a = 1\n", "b.py": b"b = 2\n"}
TAR, END = tarred(WORK), bytes(1024)


@pytest.fixture
def read(tmp_path):
    def read_(name, content):
        (tmp_path / name).write_bytes(content)
        return unpack.read_files(tmp_path / name)

    return read_


def with_listed(archive, offset, *values):
    """A zip whose first entry is listed with other figures: 16 is its checksum, and 24 its size."""
    start = archive.index(b"PK\1\2") + offset
    return archive[:start] + struct.pack(f"<{len(values)}I", *values) + archive[start + 4 * len(values) :]


def xz_with_a_dictionary_of_4_gb():
    packed = bytearray(lzma.compress(TAR, preset=0))
    packed[16] = 40
    packed[20:24] = struct.pack("<I", zlib.crc32(packed[12:20]))
    return bytes(packed)


def extended(size):
    return header("a", tarfile.PAX_FORMAT, pax_headers={"comment": "x" * size})


REFUSALS = {
    "bzip2 in a zip": (
        "a.zip",
        with_listed(zipped({"a": bytes(3 << 20)}, zipfile.ZIP_BZIP2), 24, 9),
        "Deflate",
    ),
    "a size of 0 that lies": ("a.zip", with_listed(zipped(WORK), 24, 0), "CRC"),
    "a long path": ("a.zip", zipped({"/".join(["a" * 250] * 16): b""}), "too long"),
    "17 folders": ("a.zip", zipped({"a/" * 17 + "b": b""}), "more than 16 deep"),
    "4 archives": ("a.zip", zipped({"b.zip": zipped({"c.zip": zipped({"d.zip": b"", "e": b""})})}), "3 deep"),
    "a huge name": ("a.tar", header("a", type=tarfile.GNUTYPE_LONGNAME, size=1 << 31), "header takes more"),
    "a huge header": ("a.tar", header("a", type=tarfile.XHDTYPE, size=1 << 31), "header takes more"),
    "many long headers": ("a.tgz", gzip.compress(extended(30_000) * 70 + END, 1), "200,000 entries"),
    "a negative size": ("a.tar", TAR[:1024] + header("c", size=-512) + END, "negative size|damaged|offset"),
    "a huge hidden file": ("a.tar", header(".data", size=1 << 31), "1,024 MB that are not graded"),
    "a link to nothing": ("a.tar", header("c", type=tarfile.LNKTYPE, linkname="d") + TAR, "is a link"),
    "a damaged header": ("a.tar", TAR[:1024] + b"?" + TAR[1025:], "damaged"),
    "a tar cut between files": ("a.tar", TAR[:1024], "cut short"),
    "damaged code": ("a.tgz", gzip.compress(TAR + bytes(9000), 0).replace(b"a = 1", b"a = 7"), "CRC"),
    "a huge dictionary": ("a.tar.xz", xz_with_a_dictionary_of_4_gb(), "Memory usage limit"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_an_archive_is_refused_cheaply(read, case):
    name, content, words = REFUSALS[case]
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=words):
            read(name, content)
        assert tracemalloc.get_traced_memory()[1] < 2 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_a_tar_is_read_whatever_its_name_says_of_its_compression(read, compress):
    skipped = tarred({".hidden": bytes(100_000)})[:-1024]
    assert read("a.tar.gz", compress(skipped + TAR)) == WORK


def test_the_headers_of_a_tars_entries_do_not_pile_up(read):
    fields = {f"{number:02}": "" for number in range(60)}
    passed_over = header(".a/b", tarfile.PAX_FORMAT, pax_headers=fields) * 150
    tracemalloc.start()
    try:
        assert read("a.tar", passed_over + TAR) == WORK
        assert tracemalloc.get_traced_memory()[1] < 500_000
    finally:
        tracemalloc.stop()


def test_a_file_that_tar_stored_as_a_hard_link_keeps_its_content(read):
    links = [header(name, type=tarfile.LNKTYPE, linkname="a.py") for name in ("a.py", "c.py")]
    assert read("a.tar", b"".join([TAR[:-1024], *links, END])) == {**WORK, "c.py": WORK["a.py"]}


def test_what_is_just_within_the_limits_is_read(read, monkeypatch):
    monkeypatch.setattr(unpack, "MAX_FILES", 2)
    kept = {"a.py": b"", "a/" * 16 + "b.py": b""}
    passed_over = {"venv/" + "a/" * 30 + "b.py": b"", ".DS_Store": b""}
    assert read("a.zip", zipped(kept | passed_over)) == kept
    assert len(read("a.zip", zipped({"inner.zip": zipped(kept)}))) == 2


def test_a_graded_module_of_more_than_1_mb_is_refused():
    with pytest.raises(InputError, match=r"neural_net\.py has more than 1 MB of code"):
        arrange("", {"neural_net.py": b"#" * (1 << 20) + b"\n"}, RUBRIC)


@pytest.mark.parametrize("expression", ["1" + "+1" * 20_000, "-" * 20_000 + "1"], ids=["sum", "signs"])
def test_syntax_too_deep_for_python_is_named_as_that(quick, expression):
    result = graded(quick, in_predict(expression))
    said = " ".join(f"{check.message} {check.diagnosis}" for check in result.checks)
    assert "nested too deep" in said and "calls itself" not in said and "far too large" not in said


def test_a_zip_does_not_unpack_what_is_passed_over(read):
    assert read("a.zip", with_listed(zipped({"dataset/x": b"", **WORK}), 24, 1 << 31)) == WORK


def test_inner_archives_share_the_limit_on_what_is_passed_over(read, monkeypatch):
    monkeypatch.setattr(archives, "MAX_SKIPPED_BYTES", 30_000)
    inner = gzip.compress(tarred({".hidden": bytes(20_000)}))
    with pytest.raises(InputError, match="not graded"):
        read("a.zip", zipped({"b.tgz": inner, "c.tgz": inner}))


def test_a_zips_list_of_files_is_limited(read, monkeypatch):
    monkeypatch.setattr(archives, "_MAX_ZIP_INDEX_BYTES", 1024)
    with pytest.raises(InputError, match="list of files takes more than 1 KB"):
        read("a.zip", zipped({f".{number}": b"" for number in range(50)}))


def test_many_copy_marks_in_a_name():
    assert plain_name("Net - Copy 2 (1).py") == "net.py"
    assert plain_name(name := "a" + " copy 1" * 35 + "x.py") == name


def test_text_that_nearly_fits_a_pattern_over_and_over():
    assert not _stated_accuracies("test" * 100_000, "test")
    assert not _STACK_LINE.findall('  File "' * 130_000)


def notebook(source, kind="code", **more):
    return json.dumps({"nbformat": 4, "cells": [{"cell_type": kind, "source": source, **more}]}).encode()


def module(content):
    return notebooks.as_text("a.ipynb", notebooks.read("a.ipynb", content)).decode()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"[" * 200_000, "nested too deep"),
        (b"[" + b"[]," * 2_500_000, "Clear its outputs"),
        (notebook("\f" * 100_001, "markdown"), "100,000 lines"),
        (notebook("!ls\n" * 400), "cell 1: there is too much code in cells with magics"),
        (b'{"cells": [{}]}', "'cell_type' is missing"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_notebook_is_refused_with_the_cause(monkeypatch, content, words):
    monkeypatch.setattr(notebooks, "MAX_CHARACTERS_READ", 5_000)
    with pytest.raises(InputError, match=words):
        module(content)


def test_a_cell_of_blank_lines():
    assert module(notebook("a = 1" + ("\n" + " " * 9) * 99_000 + "\nb = 2")).endswith("b = 2\n")


def test_a_notebook_of_format_3():
    cells = [{"cell_type": "heading", "level": 2, "source": ["(a)"]}, {"cell_type": "code", "input": ["a"]}]
    read = notebooks.read("a.ipynb", json.dumps({"nbformat": 3, "worksheets": [{"cells": cells}]}).encode())
    assert [(cell.cell_type, cell.source) for cell in read.cells] == [("markdown", "## (a)"), ("code", "a")]
