"""Each parser, with sound inputs to start from. A target raises only if its parser has broken a promise."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import struct
import tarfile
import zipfile
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from unittest.mock import patch

import numpy as np
import pandas as pd

from grader.assignments import load_rubric
from grader.checks.predictions import read_predictions
from grader.classroom import marking
from grader.classroom.download import Download
from grader.classroom.enrolment import enrol
from grader.classroom.gradescope_export import METADATA
from grader.classroom.marks import points_of
from grader.classroom.people import Person, Upload, folded
from grader.classroom.platforms import list_submissions
from grader.classroom.record import Record
from grader.classroom.roster import read_roster
from grader.classroom.store import MARKS, Store
from grader.data import cifar_layouts, python2_pickle
from grader.data.idx import read_idx
from grader.errors import GraderError, InputError
from grader.sandbox import wire
from grader.submission import archives, notebooks, unpack
from grader.submission.arrange import arrange
from grader.template.markers import strip_solutions
from grader.verdicts import Failed

RUBRIC = load_rubric("two_layer_net")
PEOPLE = [Person("Ada Lovelace", "1", "ada", canvas_id="11"), Person("Bo Li", "2", "bo", team="t")]
MB = 1 << 20


@dataclass(frozen=True)
class Target:
    parse: Callable  # takes the input and a folder to write in
    refusal: type
    seeds: list
    memory: int  # that it may allocate, whatever the input claims

    def __call__(self, data, folder):
        try:
            self.parse(data, folder)
        except self.refusal as refusal:
            assert str(refusal).strip()[-1] != ":", "a refusal must give its reason"
            assert not isinstance(refusal.__cause__, MemoryError)


TARGETS = {}


def target(refusal, *seeds, memory=8 * MB):
    def register(parse):
        encoded = [seed.encode() if isinstance(seed, str) else seed for seed in seeds]
        TARGETS[parse.__name__] = Target(parse, refusal, encoded, memory)

    return register


def saved(path, data):
    path.unlink(missing_ok=True)  # writing over a file waits for the disk
    path.write_bytes(data)
    return path


def zipped(files, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return content.getvalue()


def header(name, format=tarfile.GNU_FORMAT, **fields):
    entry = tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(entry, field, value)
    return entry.tobuf(format)


def tarred(files, **fields):
    entries = (
        header(n, size=len(data), **fields) + data + bytes(-len(data) % 512) for n, data in files.items()
    )
    return b"".join(entries) + bytes(1024)


MESSAGE = wire.encode({"a": [1, 2.5, None, "b", object()], "c": np.eye(2), "d": np.zeros((0, 3), "u1")})
TABLE = wire.encode(pd.DataFrame({"a": [1.5], "b": ["c"]}))


@target(wire.WireError, b"\0" + MESSAGE, b"\1" + MESSAGE[8:-32], b"\0" + TABLE)
def messages(data, _):
    """After an odd first byte comes only the JSON, since few changes would leave its length right."""
    framed = struct.pack("<II", len(data[1:]), 64) + data[1:] + bytes(64)
    with suppress(EOFError):  # the other side has gone
        value = wire.read(io.BytesIO(framed if data and data[0] % 2 else data[1:]))
        wire.encode(value)


IDX = b"\0\0\x08\x02" + struct.pack(">II", 3, 4) + bytes(range(12))


@target(GraderError, IDX, gzip.compress(IDX, mtime=0))
def idx(data, folder):
    array = read_idx(saved(folder / ("idx.gz" if data.startswith(b"\x1f") else "idx"), data), (3, 4))
    assert array.dtype == np.uint8 and array.size


BATCH = {"data": np.zeros((2, 3072), np.uint8), "labels": [0, 9]}


def _batch(path):
    with patch.object(cifar_layouts, "BATCH_ROWS", 2):
        rows = cifar_layouts.read_batch(path)
    assert rows.images.shape == (2, 3, 32, 32) and set(rows.labels) <= set(range(10))


@target(GraderError, bytes(2 * 3073))
def cifar_binary(data, folder):
    _batch(saved(folder / "batch.bin", data))


PIXELS = bytes(2 * 3072)


@target(GraderError, b"".join(python2_pickle.encode(BATCH)).replace(PIXELS, b"@@"))
def cifar_python(data, folder):
    """@@ stands for the pixels, on which changes would be wasted."""
    _batch(saved(folder / "batch", data.replace(b"@@", PIXELS, 1)))


FIELDS = {"data": np.eye(2, dtype=np.uint8), "labels": [0, 300], "name": "one"}


@target(ValueError, b"".join(python2_pickle.encode(FIELDS)), *(pickle.dumps(FIELDS, p) for p in (3, 4)))
def pickles(data, _):
    assert all(type(key) is str for key in python2_pickle.decode(data))


@target(
    GraderError,
    "def f():\n    # BEGIN SOLUTION\n    x\n    # END SOLUTION\n# BEGIN SOLUTION NO PROMPT\n# END SOLUTION\n",
    "<!-- BEGIN SOLUTION -->\r\n42\r\n<!-- END SOLUTION -->",
)
def markers(data, _):
    text = data.decode(errors="replace")
    assert "BEGIN SOLUTION" not in strip_solutions(text, "file", is_code=not text.startswith("<"))


def _listing(path):
    with closing(Download(path)) as download:
        uploads, strays = list_submissions(download)
        assert len({folded(upload.key) for upload in uploads}) == len(uploads)
        used = [*strays, *(item for upload in uploads for item in upload.parts)]
        assert len(used) == len(set(used)), "an item is in two submissions"
        enrol(uploads, None)
        enrol(uploads, PEOPLE)
        for upload in uploads:
            with suppress(InputError):
                _expect_inside(download.read(upload.parts))


@target(
    InputError,
    "ada_LATE_11_900_work-1.py\0ada_11_901_work (2).py\0LATE_anon_a1_9_a.zip\0bo_13_text.html",
    "Bo Li_5_assignsubmission_file_/work.py\0Blue-Cy_7_assignsubmission_file_work copy 2.py",
    "HW_a_b_attempt_2030-03-01-10-10-00_a.py\0HW_a_b_attempt_2030-03-01-10-10-00.txt\0group_1_11_900_a.py",
    "1-5 - Bo Li - Mar 1, 2030 905 AM/a.py\x001-5 - Bo Li - 2 March 2030 2105 - a.py\0index.html",
    "hw/ada/work.py\0hw/bo+cy.tar.gz\0hw/bo+cy.pdf\0hw/di and ed/a.ipynb\0hw/__MACOSX/x",
)
def download_names(data, folder):
    names = filter(None, data.decode(errors="replace").split("\0"))
    _listing(saved(folder / "class.zip", zipped(dict.fromkeys(names, b""))))


@target(InputError, zipped({"ada/work.py": "a", "bo.zip": zipped({"work.py": "b"})}, zipfile.ZIP_DEFLATED))
def download_zip(data, folder):
    with patch.object(unpack, "MAX_BYTES", MB):
        _listing(saved(folder / "class.zip", data))


@target(
    InputError,
    "s1:\n  :submitters:\n  - &a\n    :name: Ada\n    :sid: 001\n    :email: a@example.edu\n  - *a\n"
    "  :created_at: 2030-03-02 00:10:00.000000000 -05:00\n  :results: !ruby/hash {score: [3.0]}\n",
)
def gradescope_metadata(data, folder):
    _listing(saved(folder / "class.zip", zipped({METADATA: data, "s1/work.py": ""})))


def _expect_inside(files):
    assert not any({"", ".", ".."} & set(name.split("/")) for name in files)
    assert sum(map(len, files.values())) <= unpack.MAX_BYTES


def _submission(path):
    with patch.object(unpack, "MAX_BYTES", MB), patch.object(archives, "MAX_SKIPPED_BYTES", 4 * MB):
        _expect_inside(files := unpack.read_files(path))
        arrange("", files, RUBRIC)


WORK = {"hw/neural_net (1).py": b"a = 1\n", "hw/.hidden": b"x"}


@target(InputError, zipped(WORK), zipped({"a.zip": zipped(WORK)}, zipfile.ZIP_DEFLATED))
def zips(data, folder):
    _submission(saved(folder / "work.zip", data))


SPARSE = {"GNU.sparse.map": "2,6", "GNU.sparse.size": "9"}


@target(
    InputError,
    header("hw", type=tarfile.DIRTYPE) + tarred({"é" * 60: b"long"}),
    tarred(WORK)[:1024] + header("again.py", type=tarfile.LNKTYPE, linkname=next(iter(WORK))) + bytes(512),
    tarred({"a.py": b"a = 1\n"}, format=tarfile.PAX_FORMAT, pax_headers=SPARSE),
    gzip.compress(tarred(WORK), mtime=0),
    bz2.compress(tarred(WORK), 1),
    lzma.compress(tarred(WORK), preset=0),
    memory=90 * MB,  # xz's largest usual dictionary
)
def tars(data, folder):
    """Headers get their checksums mended, or no change to one would be read."""
    blocks = [bytearray(data[start : start + 512]) for start in range(0, len(data), 512)]
    for block in (block for block in blocks if block[257:262] == b"ustar"):
        block[148:156] = b"%06o\0 " % (sum(block[:148] + b" " * 8 + block[156:]))
    _submission(saved(folder / "work.tar", b"".join(blocks)))


def _notebook(data):
    notebook = notebooks.read("a.ipynb", data)
    assert len(notebooks.read("a.ipynb", notebooks.write(notebook)).cells) == len(notebook.cells)
    notebooks.place("a.py", 3, notebooks.as_text("a.ipynb", notebook))
    notebooks.resemblance(data, [data])


@target(
    InputError,
    '{"nbformat":4,"cells":[{"cell_type":"code","source":["!ls\\n","def f(): 1"],"outputs":[{}]}]}',
    '{"worksheets":[{"cells":[{"cell_type":"heading","level":2,"source":"A"},{"cell_type":"code","input":""}]}]}',
)
def notebook_files(data, _):
    _notebook(data)


@target(
    InputError, "%%time\nx = !ls \\\n -l\nif x:\n    %time f(x)\n    y = %pwd\nf?\n", " >>> '''a'''\n/f 1"
)
def notebook_cells(data, _):
    cell = {"cell_type": "code", "source": data.decode(errors="replace")}
    _notebook(json.dumps({"cells": [cell]}).encode())


@target(Failed, "Id,Prediction\n0,5\n1,6\n2,7\n", '\ufeff"1"; 5.0e0\r\n\r\n3\t7\r\n2;6')
def predictions(data, _):
    assert read_predictions(data, ["0", "1", "2"]).shape == (3,)


@target(
    InputError,
    'Student,ID,SIS User ID,SIS Login ID,Section\n Points Possible,,,,\n"Li, Wei",12,002,wli,A\n',
    "Class\nfirst name;last name;identifier;team;email\nZoë;Müller;Participant 7;t;z@example.edu\n",
    "ID,Nom,Statut,Groupe,Note,Max\nParticipant 7,Zoë,1 day 2 hours late,t,,20.00\n",
    "OrgDefinedId,Username,Lateness (H:M:S),End-of-Line Indicator\n#1,#ada,25:00:01,#\n",
    "name\tlogin\r\nAda\t'007".encode("utf-16"),
    memory=60 * MB,  # the stated limit of a sheet
)
def rosters(data, _):
    assert enrol([], read_roster("roster.csv", data).people)


@target(
    InputError,
    'student,item,mark,comment,version\nada,gradient.W1,"1,5",Good,v1\nbo,total,EX,,\n1,late,2/365,,\n',
    "student,item,out of,mark,as of\n*,adjustment,,-5,\nbo,total,50,remove,r3\nbo,author,,ada+bo,r9\n",
    "Marks\nmark;student;item\n3e0;Bo Li;extension\n",
    memory=60 * MB,
)
def marks(data, folder):
    saved(folder / MARKS, data)
    with patch.object(Store, "write"), Record.open(":memory:") as record:
        marked = marking.update(
            record, Store(folder), [Upload("bo", {}, (Person("bo"),))], PEOPLE, points_of(RUBRIC)
        )
    values = [
        mark.value or 0 for student in marked.students for mark in marked.marks.of(student.subject).values()
    ]
    assert all(-100 <= value <= 365 for value in values)
