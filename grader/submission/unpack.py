"""Reads a folder, an archive or one file into memory. Nothing is ever extracted to disk."""

import io
import os
import re
import stat
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO

from grader.errors import InputError
from grader.submission.languages import BY_SUFFIX

MAX_BYTES = 100 << 20
MAX_FILES = 2_000
MAX_DEPTH = 16
MAX_ARCHIVE_NESTING = 3
# What is passed over still has to be listed, and in a compressed tar also unpacked.
_MAX_ENTRIES = 200_000
_MAX_PASSED_OVER_BYTES = 1 << 30

CODE_SUFFIXES = (".py", ".ipynb", *BY_SUFFIX)

Files = dict[str, bytes]
Entry = tuple[str, int, Callable[[], IO[bytes] | None]]  # name, size, how to open it

_ARCHIVE = re.compile(r"\.(zip|tar|tgz|tar\.gz|tar\.bz2|tar\.xz)$", re.IGNORECASE)
# Clutter, copies of the data sets, which the grader supplies itself, and the students' self-check.
_PASSED_OVER = re.compile(
    r"\..+|__MACOSX|__pycache__|venv|site-packages|node_modules|Thumbs\.db|.*\.pyc"
    r"|dataset|image_data|cifar-10-.*|.*-ubyte(\.gz)?|IMAGES_RAW\.mat"
    r"|SELFCHECK\.md|test_selfcheck\.py|ml_grader_selfcheck-.*\.whl"
)


def is_archive(name: str) -> bool:
    return bool(_ARCHIVE.search(name))


def read_files(path: Path) -> Files:
    """Every file of a submission, by its path within it."""
    try:
        if path.is_dir():
            files = collect(_folder_entries(path))
        elif not path.is_file():
            raise InputError(f"There is no file or folder {path}.")
        elif is_archive(path.name):
            with path.open("rb") as archive:
                files = _unpack(path.name, archive)
        else:
            files = collect(iter([(path.name, path.stat().st_size, partial(_open, path))]))
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    if not (files := open_inner_archives(files)):
        raise InputError(f"{path} holds no files to grade.")
    return files


def open_inner_archives(files: Files) -> Files:
    """Where no code lies beside them, archives are the submission; elsewhere they are attachments."""
    for _ in range(MAX_ARCHIVE_NESTING):
        archives = list(filter(is_archive, files))
        if not archives or any(name.lower().endswith(CODE_SUFFIXES) for name in files):
            return files
        files = collect(_with_archives_opened(files))
    if any(map(is_archive, files)) and all(map(is_archive, files)):
        raise InputError(f"The submission has archives nested more than {MAX_ARCHIVE_NESTING} deep.")
    return files


def _with_archives_opened(files: Files) -> Iterator[Entry]:
    for outer, content in files.items():
        inside = _unpack(outer, io.BytesIO(content)) if is_archive(outer) else {"": content}
        for inner, data in inside.items():
            yield f"{outer}~/{inner}" if inner else outer, len(data), partial(io.BytesIO, data)


def collect(entries: Iterator[Entry]) -> Files:
    files: Files = {}
    room, passed_over = MAX_BYTES, 0
    for count, (name, size, opener) in enumerate(entries):
        parts = safe_parts(name)
        if count > _MAX_ENTRIES or len(files) >= MAX_FILES:
            raise InputError(f"The submission has more than {MAX_FILES:,} files.")
        unwanted = not parts or any(map(_PASSED_OVER.fullmatch, parts))
        if unwanted and (passed_over := passed_over + size) < _MAX_PASSED_OVER_BYTES:
            continue
        if size > room or passed_over >= _MAX_PASSED_OVER_BYTES:
            raise InputError(f"The submission is larger than {MAX_BYTES >> 20} MB; {name} passes the limit.")
        if (stream := opener()) is not None:
            with stream:
                content = stream.read(size)
            if files.setdefault("/".join(parts), content) != content:
                raise InputError(f"The submission has two different files called {name}.")
            room -= size
    return files


def safe_parts(name: str) -> list[str]:
    """The folders and file name of an archive's entry, which may not lead out of the archive."""
    parts = [part for part in re.split(r"[/\\]", name) if part not in ("", ".")]
    if ".." in parts or re.match(r"[/\\]|[A-Za-z]:[/\\]", name):
        raise InputError(f"The entry {name} would lie outside the submission's folder.")
    if len(parts) > MAX_DEPTH:
        raise InputError(f"The submission has folders nested more than {MAX_DEPTH} deep.")
    if any(len(os.fsencode(part)) > 255 or "\0" in part for part in parts):
        raise InputError(f"The entry {name[:80]} has a name that no file can have.")
    return parts


def _folder_entries(root: Path, inside: str = "") -> Iterator[Entry]:
    for entry in sorted(os.scandir(root / inside), key=lambda entry: entry.name):
        name = inside + entry.name
        if _PASSED_OVER.fullmatch(entry.name) or (entry.is_dir() and Path(entry, "pyvenv.cfg").exists()):
            continue
        if entry.is_symlink() and not Path(os.path.realpath(entry)).is_relative_to(root.resolve()):
            raise InputError(f"{name} is a link to something outside the submission.")
        if entry.is_dir(follow_symlinks=False):
            safe_parts(name)
            yield from _folder_entries(root, f"{name}/")
        elif entry.is_file():
            yield name, entry.stat().st_size, partial(_open, entry.path)


def _open(path: str | Path) -> IO[bytes]:
    return open(path, "rb")


def _unpack(name: str, archive: IO[bytes]) -> Files:
    entries = _zip_entries(archive) if name.lower().endswith(".zip") else _tar_entries(archive)
    try:
        return collect(entries)
    except InputError:
        raise
    except Exception as error:  # each decompressor has errors of its own
        raise InputError(f"Cannot unpack {name}: {error}") from error


def _zip_entries(archive: IO[bytes]) -> Iterator[Entry]:
    import zipfile

    with zipfile.ZipFile(archive) as opened:
        for entry in opened.infolist():
            if stat.S_ISLNK(entry.external_attr >> 16):
                yield entry.filename, 0, partial(_refuse_link, entry.filename)
            elif not entry.filename.endswith(("/", "\\")):
                yield entry.filename, entry.file_size, partial(opened.open, entry)


def _tar_entries(archive: IO[bytes]) -> Iterator[Entry]:
    import tarfile

    with tarfile.open(fileobj=archive) as opened:
        for entry in opened:
            if entry.issym():
                yield entry.name, 0, partial(_refuse_link, entry.name)
            else:
                yield entry.name, entry.size, partial(opened.extractfile, entry)


def _refuse_link(name: str) -> None:
    raise InputError(f"{name} is a link, which could lead outside the submission. Pack the file itself.")
