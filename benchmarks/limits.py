"""Try each limit on a submission, just under it and far over it, with memory capped. Linux only.

    python benchmarks/limits.py [--cap MB] [WORD ...]

Each case is graded by `python -m grader PATH --quick`; then all of them together, as one class. Words choose
cases. The cap is RLIMIT_DATA, on each process. It fails if any outcome is not the expected one.
"""

import argparse
import bz2
import gzip
import json
import os
import re
import resource
import struct
import subprocess
import sys
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from classroom import ENVIRONMENT, ROOT, TEXTBOOK, grades

MB, GB = 1 << 20, 1 << 30
CODE = TEXTBOOK.read_bytes()
FULL, PARTLY = "graded in full", "graded, with points lost"

Maker = Callable[[Path], Path]  # writes a submission at this path, to which it may add an ending


def folder(files: Mapping[str, bytes], path: Path) -> Path:
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content)
    return path


def sparse(size: int, path: Path) -> Path:
    os.truncate(folder({"neural_net.py": CODE, "weights.bin": b""}, path) / "weights.bin", size)
    return path


def zipped(files: Iterable[tuple[str, bytes]], path: Path, method: int = zipfile.ZIP_DEFLATED) -> Path:
    with zipfile.ZipFile(path := path.with_suffix(".zip"), "w", method, compresslevel=1) as archive:
        for name, content in files:
            archive.writestr(name, content)
    return path


def zeros_in_zip(size: int, listed: int, path: Path) -> Path:
    content = (path := zipped([("neural_net.py", CODE), ("zeros", bytes(size))], path)).read_bytes()
    place = content.rindex(b"PK\1\2") + 24
    path.write_bytes(content[:place] + struct.pack("<I", listed) + content[place + 4 :])
    return path


def many(count: int, path: Path, prefix: str = "") -> Path:
    others = ((f"{prefix}{number}.txt", b"") for number in range(count - 1))
    return zipped([("neural_net.py", CODE), *others], path, zipfile.ZIP_STORED)


def nested(depth: int, path: Path) -> Path:
    archive = zipped([("neural_net.py", CODE)], path)
    for _ in range(depth - 1):
        zipped([("a.zip", archive.read_bytes())], path)
    return archive


def tar_header(name: str, size: int, kind: bytes = tarfile.REGTYPE) -> bytes:
    entry = tarfile.TarInfo(name)
    entry.size, entry.type = size, kind
    return entry.tobuf(tarfile.GNU_FORMAT)


def zeros_in_tar(name: str, megabytes: int, path: Path, kind: bytes = tarfile.REGTYPE) -> Path:
    """Compressed pieces may follow one another, so 10 GB take no time to make."""
    start = tar_header("neural_net.py", len(CODE)) + CODE + bytes(-len(CODE) % 512)
    content = gzip.compress(start + tar_header(name, megabytes * MB, kind))
    (path := path.with_suffix(".tar.gz")).write_bytes(content + gzip.compress(bytes(MB)) * (megabytes + 1))
    return path


def headers_in_tar(count: int, path: Path) -> Path:
    """Entries that are passed over, each with as many fields as a header of the usual length holds."""
    entry = tarfile.TarInfo("venv/a")
    entry.pax_headers = {f"{number:02}": "" for number in range(80)}
    start = gzip.compress(tar_header("neural_net.py", len(CODE)) + CODE + bytes(-len(CODE) % 512))
    thousand, end = gzip.compress(entry.tobuf(tarfile.PAX_FORMAT) * 1_000), gzip.compress(bytes(1024))
    (path := path.with_suffix(".tar.gz")).write_bytes(start + thousand * (count // 1_000) + end)
    return path


def tars_in_zip(count: int, path: Path) -> Path:
    inner = bz2.compress(tar_header(".zeros", 600 * MB)) + bz2.compress(bytes(MB)) * 601
    return zipped(((f"{number}.tar.bz2", inner) for number in range(count)), path)


def notebook(path: Path, more: Iterable[str] = (), outputs: bytes = b"") -> Path:
    cells = [{"cell_type": "code", "source": source, "outputs": ()} for source in (CODE.decode(), *more)]
    content = json.dumps({"nbformat": 4, "cells": cells}).encode()
    return folder({"neural_net.ipynb": content.replace(b'"outputs": [', b'"outputs": [' + outputs, 1)}, path)


def with_function(expression: bytes, path: Path) -> Path:
    return folder({"neural_net.py": CODE + b"\ndef unused():\n    return " + expression + b"\n"}, path)


# What it is, how to make it, and the outcome: graded, or words of the refusal.
CASES: list[tuple[str, Maker, str]] = [
    ("usual", partial(folder, {"neural_net.py": CODE}), FULL),
    ("zip of 99 MB", partial(zeros_in_zip, 99 * MB, 99 * MB), FULL),
    ("zip of 500 MB", partial(zeros_in_zip, 500 * MB, 500 * MB), "larger than 100 MB"),
    ("zip of 500 MB listed as 1 KB", partial(zeros_in_zip, 500 * MB, 1024), "Bad CRC"),
    ("tar.gz of 99 MB", partial(zeros_in_tar, "zeros", 99), FULL),
    ("tar.gz of 10 GB", partial(zeros_in_tar, "zeros", 10_240), "larger than 100 MB"),
    ("tar.gz with 1,000 MB hidden", partial(zeros_in_tar, ".zeros", 1_000), FULL),
    ("tar.gz with 10 GB hidden", partial(zeros_in_tar, ".zeros", 10_240), "not graded"),
    ("tar.gz with a name of 4 GB", partial(zeros_in_tar, "a", 4_096, kind=b"L"), "header takes more"),
    ("tar.gz of 1,000,000 entries", partial(headers_in_tar, 1_000_000), "200,000 entries"),
    ("1,000 tars with 600 MB hidden", partial(tars_in_zip, 1_000), "not graded"),
    ("sparse file of 99 MB", partial(sparse, 99 * MB), FULL),
    ("sparse file of 1 TB", partial(sparse, 1024 * GB), "larger than 100 MB"),
    ("2,000 files", partial(many, 2_000), FULL),
    ("100,000 files", partial(many, 100_000), "more than 2,000 files"),
    ("100,000 files in a venv", partial(many, 100_000, prefix="venv/"), FULL),
    ("16 folders", partial(zipped, [("a/" * 16 + "neural_net.py", CODE)]), FULL),
    ("30,000 folders", partial(zipped, [("a/" * 30_000 + "neural_net.py", CODE)]), "more than 16 deep"),
    ("3 archives", partial(nested, 3), FULL),
    ("500 archives", partial(nested, 500), "more than 3 deep"),
    ("notebook of 99 MB", lambda path: notebook(path, outputs=b'"%b"' % (b"A" * 99 * MB)), FULL),
    ("notebook of 4.9 million values", lambda path: notebook(path, outputs=b"[]," * 2_450_000 + b"0"), FULL),
    ("notebook of 30 million values", lambda path: notebook(path, outputs=b"{}," * 30 * MB + b"0"), "commas"),
    ("notebook of 2,000 cells", lambda path: notebook(path, ["a = 1"] * 1_999), FULL),
    ("notebook of 200,000 cells", lambda path: notebook(path, ["a = 1"] * 200_000), "2,000 cells"),
    ("notebook of 0.9 MB of code", lambda path: notebook(path, [f"a = '{'b' * 90}'\n" * 9_700]), FULL),
    ("notebook of 50 MB of code", lambda path: notebook(path, ["#" * 50 * MB]), "1 MB of code"),
    ("notebook of 90,000 magics", lambda path: notebook(path, ["!ls\n" * 90_000]), "cells with magics"),
    ("notebook 900 deep", lambda path: notebook(path, outputs=b"[" * 900 + b"]" * 900), FULL),
    ("notebook a million deep", lambda path: notebook(path, outputs=b"[" * MB + b"]" * MB), "too deep"),
    ("Python, 190 brackets deep", partial(with_function, b"(" * 190 + b"1" + b")" * 190), FULL),
    ("Python, 100,000 brackets deep", partial(with_function, b"(" * 100_000 + b"1" + b")" * 100_000), FULL),
    ("Python, a sum of 100,000 terms", partial(with_function, b"1" + b"+1" * 100_000), PARTLY),
    ("Python, 100,000 minus signs", partial(with_function, b"-" * 100_000 + b"1"), PARTLY),
    ("Python, 0.9 MB", partial(with_function, b"[" + b"0.123456789," * 78_000 + b"]"), FULL),
    ("Python, 90 MB", lambda path: with_function(b"[" + b"1," * 45 * MB + b"]", path), "1 MB of code"),
]


def make(number: int, download: Path) -> Path:
    return CASES[number][1](download / f"case{number}")


def run(name: str, cap: int, scratch: Path, *arguments: object) -> tuple[int, str]:
    """Prints the time, and the peak memory of the largest process. Returns the status and the errors."""
    command = [
        sys.executable,
        "-m",
        "grader",
        *map(str, (*arguments, "--quick", "--course", scratch / "course")),
    ]
    capped = partial(resource.setrlimit, resource.RLIMIT_DATA, (cap * MB, cap * MB))
    with tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=ROOT, env=ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=errors, preexec_fn=capped
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        print(f"{name:<34}{time.perf_counter() - start:6.1f} s{usage.ru_maxrss >> 10:6} MB  ", end="")
        errors.seek(0)
        return process.returncode, errors.read().strip()


def outcome_of_result(path: Path) -> str:
    checks = json.loads(path.read_text())["checks"]
    statuses = {check["status"] for check in checks if not re.match("report|extra|advice", check["id"])}
    if "grader_error" in statuses:
        return "grader error"
    return FULL if statuses <= {"passed", "not_run", "pending"} else PARTLY


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--cap", type=int, default=1024, metavar="MB")
    options = parser.parse_args()
    chosen = [n for n, case in enumerate(CASES) if n == 0 or any(word in case[0] for word in options.words)]
    surprises = 0
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        download, out, result = scratch / "class", scratch / "out", scratch / "result.json"
        for path in (download, scratch / "course"):
            path.mkdir()
        # In another process, since a command's peak memory starts at that of the process that starts it.
        with ProcessPoolExecutor(1) as pool:
            paths = list(pool.map(partial(make, download=download), chosen))
        for number, path in zip(chosen, paths, strict=True):
            name, _, expected = CASES[number]
            status, errors = run(name, options.cap, scratch, path, "--json", result)
            outcome = outcome_of_result(result) if status in (0, 1) else f"status {status}, {errors}"
            as_expected = expected in outcome and status in (0, 1, 2)
            surprises += not as_expected
            print(f"{'' if as_expected else 'UNEXPECTED: '}{outcome[:160]}", flush=True)

        status, errors = run("all of these as a class", options.cap, scratch, "class", download, "--out", out)
        rows = {row["student"]: row for row in grades(out)} if status == 0 else {}
        for number in chosen:
            name, _, expected = CASES[number]
            if f"case{number}" not in rows:
                outcome = errors[-160:]
            elif rows[f"case{number}"]["status"] == "unreadable":
                outcome = " ".join(rows[f"case{number}"].values())
            else:
                outcome = outcome_of_result(out / f"results/case{number}.json")
            if expected not in outcome:
                surprises += 1
                print(f"\nUNEXPECTED in the class: {name}: {outcome[:200]}", end="")
        print(f"\n{len(chosen)} cases, each alone and in the class: {surprises} unexpected outcomes.")
    return bool(surprises)


if __name__ == "__main__":
    sys.exit(main())
