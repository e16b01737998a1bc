"""Makes the file that a student hands in."""

import hashlib
import re
import shutil
import tempfile
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from grader.errors import InputError
from grader.rubric import Rubric
from grader.submission.arrange import plain_name
from grader.submission.unpack import Files, is_archive
from grader.submission.writing import write_files


def own_work(files: Files, rubric: Rubric, published: Mapping[str, str]) -> Files:
    """Return the files without earlier archives, and without the handout's untouched texts and tools."""
    return {
        name: content
        for name, content in files.items()
        if name in (*rubric.files, *rubric.given)
        or not (is_archive(name) or _is_untouched(name, content, published))
    }


def missing(files: Files, rubric: Rubric, published: Mapping[str, str]) -> list[str]:
    written = {
        plain_name(name)
        for name, content in files.items()
        if content and name not in rubric.given and not _is_untouched(name, content, published)
    }
    documents = rubric.hand_in.documents
    alternatives = rubric.alternative_references().items()
    written |= {plain_name(name) for name, other in alternatives if plain_name(other.name) in written}
    problems = [
        f"{name} is still as it was handed out" if files.get(name) else f"{name} is not there"
        for name in rubric.files
        # A write-up's template may be passed over for another form of the same document.
        if plain_name(name) not in written and not any(_is_a(document, name) for document in documents)
    ]
    return problems + [
        f"there is no {document.replace('|', ' or ')} of yours"
        for document in documents
        if not any(_is_a(document, name) for name in written)
    ]


def archive_name(rubric: Rubric, student: str | None) -> str:
    if student is None and "{name}" in rubric.hand_in.archive + rubric.hand_in.folder:
        raise InputError(f"The file to hand in is called {rubric.hand_in.archive}: give --name YOUR_NAME.")
    return _named(rubric.hand_in.archive, student)


def pack(files: Files, rubric: Rubric, student: str | None, folder: Path) -> Path:
    """Write the archive into the folder. An earlier one is replaced only once the new one is whole."""
    archive = folder / archive_name(rubric, student)
    formats = [
        kind for kind, endings, _ in shutil.get_unpack_formats() if archive.name.endswith(tuple(endings))
    ]
    if not formats:
        raise InputError(f"The course asks for {archive.name}, which is neither a zip nor a tar file.")
    with tempfile.TemporaryDirectory(prefix=".pack-", dir=folder) as scratch:
        write_files(files, Path(scratch, "files", _named(rubric.hand_in.folder, student)))
        Path(shutil.make_archive(f"{scratch}/archive", formats[0], Path(scratch, "files"))).replace(archive)
    return archive


def _named(pattern: str, student: str | None) -> str:
    if student is not None and not re.fullmatch(r'[^.\s/\\:*?"<>|][^/\\:*?"<>|\x00-\x1f]{0,80}', student):
        raise InputError(f"{student!r} cannot be part of a file's name. Use letters, digits, _ and -.")
    return pattern.replace("{name}", "_".join((student or "").split()))


def _is_untouched(name: str, content: bytes, published: Mapping[str, str]) -> bool:
    return published.get(name) == hashlib.sha256(content).hexdigest()


def _is_a(document: str, name: str) -> bool:
    return any(fnmatchcase(plain_name(name), pattern.casefold()) for pattern in document.split("|"))
