"""Puts a worker's files into its scratch folder."""

import os
import re
import shutil
import sys
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from grader.sandbox.inside import CELLS_SUFFIX, DATA_FOLDER, TEMP_FOLDER, WORK_FOLDER

_SOURCES = (".py", CELLS_SUFFIX, ".c", ".cc", ".cpp", ".h", ".java", ".m")
_TEMPORARY_PATH = re.compile(rb"""(?<=["'\s=>])(?P<folder>(?:/var)?/tmp)(?=(?P<entry>/[\w.-]*)|["'\s])""")


def lay_out(
    scratch: Path, files: Mapping[str, bytes], data: Iterable[Path], private: Collection[Path]
) -> None:
    work, temporary = scratch / WORK_FOLDER, scratch / TEMP_FOLDER
    work.mkdir()
    temporary.mkdir()
    for name, content in files.items():
        if "/" in name:
            (work / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(_SOURCES) and b"/tmp" in content:
            content = _with_own_tmp(content, temporary, private)
        (work / name).write_bytes(content)
    for folder in data:
        link_contents(folder, work / DATA_FOLDER)


def _with_own_tmp(source: bytes, temporary: Path, private: Collection[Path]) -> bytes:
    """Return the source with the worker's own folder in place of /tmp, which holds other people's files.

    A path towards something private stays as it is, to be denied and reported.
    """

    def replacement(match: re.Match[bytes]) -> bytes:
        named = Path(os.fsdecode(match["folder"] + (match["entry"] or b"")))
        is_private = named.name != "tmp" and any(path.is_relative_to(named) for path in private)
        return match[0] if is_private else os.fsencode(temporary.as_posix())

    return _TEMPORARY_PATH.sub(replacement, source)


def link_contents(source: Path, target: Path, levels: int = 2) -> None:
    """Link a folder's files. The upper levels are real folders, which a program can walk and add to."""
    if sys.platform == "win32":  # links need a privilege there
        shutil.copytree(source, target, dirs_exist_ok=True)
    elif levels and source.is_dir():
        target.mkdir(exist_ok=True)
        for entry in source.iterdir():
            link_contents(entry, target / entry.name, levels - 1)
    elif not target.exists():
        target.symlink_to(source)
