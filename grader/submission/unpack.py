"""Reads a folder, an archive or one file into memory. Nothing is ever extracted to disk."""

import io
import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

from grader.errors import InputError
from grader.submission import clutter
from grader.submission.archives import Budget, Entry, tar_entries, zip_entries
from grader.submission.languages import BY_SUFFIX

MAX_BYTES = 100 << 20
MAX_FILES = 2_000
MAX_DEPTH = 16
MAX_ARCHIVE_NESTING = 3
_MAX_NAME_BYTES = 255
_MAX_PATH_BYTES = 800  # with a worker's folder in front, it must fit macOS's 1,024

CODE_SUFFIXES = (".py", ".ipynb", *BY_SUFFIX)

Files = dict[str, bytes]

_ARCHIVE = re.compile(r"\.(zip|tar|tgz|tar\.gz|tar\.bz2|tar\.xz)$", re.IGNORECASE)


def is_archive(name: str) -> bool:
    return bool(_ARCHIVE.search(name))


def read_files(path: Path) -> Files:
    """Every file of a submission, by its path within it."""
    nesting = 0
    try:
        if path.is_dir():
            files = collect(_folder_entries(path))
        elif not path.is_file():
            raise InputError(f"There is no file or folder {path}.")
        elif is_archive(path.name):
            with path.open("rb") as archive:
                files, nesting = _unpack(path.name, archive, Budget()), 1
        else:
            files = collect(iter([(path.name, path.stat().st_size, partial(_open, path))]))
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    if not (files := open_inner_archives(files, nesting)):
        raise InputError(f"{path} holds no files to grade.")
    return files


def open_inner_archives(files: Files, nesting: int = 0) -> Files:
    """Where no code lies beside them, archives are the submission; elsewhere they are attachments."""
    budget = Budget()
    while any(map(is_archive, files)) and not any(name.lower().endswith(CODE_SUFFIXES) for name in files):
        if (nesting := nesting + 1) > MAX_ARCHIVE_NESTING:
            raise InputError(f"The submission has archives nested more than {MAX_ARCHIVE_NESTING} deep.")
        files = collect(_with_archives_opened(files, budget))
    return files


def _with_archives_opened(files: Files, budget: Budget) -> Iterator[Entry]:
    for outer, content in files.items():
        inside = _unpack(outer, io.BytesIO(content), budget) if is_archive(outer) else {"": content}
        for inner, data in inside.items():
            yield f"{outer}~/{inner}" if inner else outer, len(data), partial(io.BytesIO, data)


def collect(entries: Iterator[Entry], budget: Budget | None = None) -> Files:
    files: Files = {}
    doubtful: Files = {}
    room, budget = MAX_BYTES, budget or Budget()
    for name, size, opener in entries:
        budget.spend(entries=1)
        parts = _parts(name)
        if not parts or clutter.is_clutter(parts[: MAX_DEPTH + 1]):
            continue
        kept = doubtful if clutter.doubtful_part(parts) else files
        if kept is doubtful:
            if size > clutter.MAX_DOUBTFUL_BYTES or len(doubtful) == clutter.MAX_DOUBTFUL_FILES:
                continue
            budget.spend(skipped_bytes=size)
        _expect_fit_for_disk(parts)
        if size > room:
            raise InputError(f"The submission is larger than {MAX_BYTES >> 20} MB; {name} passes the limit.")
        if (stream := opener()) is not None:
            with stream:
                content = stream.read(size + 1)  # reaching the end is what checks a zip entry's checksum
            if kept.setdefault("/".join(parts), content) != content:
                raise InputError(f"The submission has two different files called {name}.")
            room -= size if kept is files else 0
        if len(files) > MAX_FILES:
            raise InputError(f"The submission has more than {MAX_FILES:,} files.")
    code = (content for name, content in files.items() if name.endswith(CODE_SUFFIXES))
    return files | clutter.used_by(code, doubtful) if doubtful else files


def _parts(name: str) -> list[str]:
    """The folders and file name of an archive's entry, which may not lead out of the archive."""
    parts = [part for part in re.split(r"[/\\]", name) if part not in ("", ".")]
    if ".." in parts or re.match(r"[/\\]|[A-Za-z]:[/\\]", name):
        raise InputError(f"The entry {name[:_MAX_PATH_BYTES]} would lie outside the submission's folder.")
    return parts


def _expect_fit_for_disk(parts: list[str]) -> None:
    folders = [part for part in parts[:-1] if not is_archive(part.removesuffix("~"))]
    if len(folders) > MAX_DEPTH:
        raise InputError(f"The submission has folders nested more than {MAX_DEPTH} deep.")
    path = "/".join(parts)
    too_long = any(len(os.fsencode(part)) > _MAX_NAME_BYTES for part in parts)
    if too_long or len(os.fsencode(path)) > _MAX_PATH_BYTES or "\0" in path:
        raise InputError(f"The entry {path[:80]} has a name that is too long, or that no file can have.")


def _folder_entries(root: Path, inside: str = "") -> Iterator[Entry]:
    for entry in sorted(os.scandir(root / inside), key=lambda entry: entry.name):
        name = inside + entry.name
        if _is_passed_over(entry, name):
            continue
        if entry.is_symlink() and not Path(os.path.realpath(entry)).is_relative_to(root.resolve()):
            raise InputError(f"{name} is a link to something outside the submission.")
        if entry.is_dir(follow_symlinks=False):
            _expect_fit_for_disk(_parts(name))
            yield from _folder_entries(root, f"{name}/")
        elif entry.is_file():
            yield name, entry.stat().st_size, partial(_open, entry.path)


def _is_passed_over(entry: os.DirEntry[str], name: str) -> bool:
    is_doubtful = clutter.doubtful_part(name.split("/"))
    if clutter.is_clutter_folder(entry.name) if entry.is_dir() else clutter.is_clutter(name.split("/")):
        return True
    if is_doubtful and entry.is_symlink():  # people link their data into the folder, rather than copy it
        return True
    is_only_data = is_doubtful == "dataset" and entry.is_dir() and not any(Path(entry).glob("*.py"))
    return is_only_data or (entry.is_dir() and Path(entry, "pyvenv.cfg").exists())


def _open(path: str | Path) -> IO[bytes]:
    return open(path, "rb")


def _unpack(name: str, archive: IO[bytes], budget: Budget) -> Files:
    entries = zip_entries(archive) if name.lower().endswith(".zip") else tar_entries(archive, budget)
    try:
        return collect(entries, budget)
    except InputError:
        raise
    except Exception as error:  # each decompressor has errors of its own
        raise InputError(f"Cannot unpack {name}: {str(error)[:200] or 'it is cut short'}") from error
