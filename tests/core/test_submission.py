"""However the files were packed and named, they are the same submission; or the refusal says why."""

import contextlib
import io
import shutil
import tarfile
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.assignments import load_rubric, recognise
from grader.errors import InputError
from grader.submission import unpack
from grader.submission.arrange import arrange
from tests.support import write_folder

RUBRIC = load_rubric("two_layer_net")
CLEAN = {"neural_net.py": b"a = 1\nb = 2\n", "redo.py": b"c = 3\n", "lib/more.py": b"", "report.pdf": b"%PDF"}


def load(path, rubric):
    return arrange(path.name, unpack.read_files(path), rubric)


def needed(submission):
    return {name: submission.files.get(name) for name in (*CLEAN, "data_utils.py")}


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as opened:
        for name, content in files.items():
            opened.writestr(name, content)
    return archive.getvalue()


def renamed(new):
    return {new if name == "neural_net.py" else name: content for name, content in CLEAN.items()}


FORMS = {
    "nested": {f"Zoë/mp1/{name}": content for name, content in CLEAN.items()},
    "macOS": {**CLEAN, "__MACOSX/._neural_net.py": b"\0", ".DS_Store": b"\0"},
    "letter case": renamed("Neural_Net.PY"),
    "browser's copy": renamed("neural_net (1).py"),
    "Canvas's copy": renamed("neural_net-2.py"),
    "an equal copy": {**CLEAN, "old/neural_net.py": CLEAN["neural_net.py"]},
    "Windows": {**CLEAN, "neural_net.py": b"\xef\xbb\xbfa = 1\r\nb = 2\r\n"},
    "report above the code": {(n if "pdf" in n else f"src/{n}"): content for n, content in CLEAN.items()},
    "zip beside the report": {"code.zip": zipped({**CLEAN, "report.pdf": b"%PDF"}), "notes.txt": b""},
    "zip in a zip": {"a.zip": zipped({"b.zip": zipped(CLEAN)})},
    "a folder named after the data": {f"cifar-10-homework/{name}": text for name, text in CLEAN.items()},
    "the data set too": {**CLEAN, "cifar-10-batches-py/neural_net.py": b"x"},
}


@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_submission(tmp_path, form, packing):
    path = write_folder(tmp_path / "work", FORMS[form])
    if packing:
        path = tmp_path / shutil.make_archive(tmp_path / "packed", packing, path)
    assert recognise(unpack.read_files(path)) == "two_layer_net"
    assert needed(load(path, RUBRIC)) == needed(arrange("", CLEAN, RUBRIC))


def test_given_files_are_supplied_but_a_students_own_version_is_kept(tmp_path):
    alone = load(write_folder(tmp_path, CLEAN) / "neural_net.py", RUBRIC)
    assert set(alone.files) == {"neural_net.py", "data_utils.py"}
    assert arrange("", {**CLEAN, "Data_Utils.py": b"own"}, RUBRIC).files["data_utils.py"] == b"own"


def tar_with_link():
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as opened:
        link = tarfile.TarInfo("neural_net.py")
        link.type, link.linkname = tarfile.SYMTYPE, "../secret"
        opened.addfile(link)
    return archive.getvalue()


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "holds no files"),
        ({**CLEAN, "neural_net (1).py": b"other"}, r"neural_net.py and neural_net \(1\).py"),
        ({"a.zip": zipped({"../neural_net.py": b""})}, "outside"),
        ({"a.zip": zipped({"/etc/neural_net.py": b""})}, "outside"),
        ({"a.zip": zipped({"a/" * 20 + "b": b""})}, "nested more than"),
        ({"a.zip": zipped({str(n): b"" for n in range(2100)})}, "more than 2,000 files"),
        ({"a.zip": zipped({"a": bytes(2 << 20)})}, "larger than"),
        (
            {"a.zip": zipped({"b.zip": zipped({"c.zip": zipped({"d.zip": zipped(CLEAN)})})})},
            "archives nested",
        ),
        ({"a.zip": zipped({**CLEAN, "lib": b""})}, "both a file and a folder"),
        ({"a.zip": zipped(CLEAN)[:-30]}, "Cannot unpack a.zip"),
        ({"a.tar": tar_with_link()}, "is a link"),
    ],
)
def test_refusals_name_the_cause(tmp_path, monkeypatch, files, words):
    monkeypatch.setattr(unpack, "MAX_BYTES", 1 << 20)
    with pytest.raises(InputError, match=words):
        load(write_folder(tmp_path, files), RUBRIC)


def test_a_link_to_a_file_outside_is_refused(tmp_path):
    write_folder(tmp_path, {"secret": "x", "work/redo.py": ""})
    (tmp_path / "work/neural_net.py").symlink_to(tmp_path / "secret")
    with pytest.raises(InputError, match="link to something outside"):
        load(tmp_path / "work", RUBRIC)


def test_unknown_files_are_no_assignment():
    with pytest.raises(InputError, match="no known assignment"):
        recognise({"essay.txt": b"", "main.py": b""})


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, len(zipped(CLEAN)) - 1), st.integers(0, 255)), max_size=4))
def test_a_damaged_archive_gives_files_or_a_refusal(damage):
    archive = bytearray(zipped(CLEAN))
    for position, byte in damage:
        archive[position] = byte
    with contextlib.suppress(InputError):
        files = unpack.open_inner_archives({"a.zip": bytes(archive)})
        assert not any(".." in name.split("/") or name.startswith("/") for name in files)
