"""Puts the files that were handed in where the assignment expects them."""

import codecs
import hashlib
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from grader.errors import InputError
from grader.rubric import Rubric
from grader.submission.unpack import Files, read_files

# What browsers, file managers and Canvas add to a name that they have seen before.
_COPY_MARK = re.compile(r"( ?\(\d+\)|-\d+| \d+|( -)? copy( \d+)?)+(?=\.\w+$)")


@dataclass(frozen=True)
class Submission:
    name: str
    files: Mapping[str, bytes]

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256()
        for name, content in sorted(self.files.items()):
            digest.update(b"%r %d " % (name, len(content)))
            digest.update(content)
        return digest.hexdigest()


def plain_name(path: str) -> str:
    """A file's name without its folder, letter case or copy mark."""
    return _COPY_MARK.sub("", posixpath.basename(path).casefold())


def load(path: Path, rubric: Rubric) -> Submission:
    return arrange(path.resolve().name, read_files(path), rubric)


def arrange(name: str, files: Files, rubric: Rubric) -> Submission:
    files = {path: _as_saved_plainly(path, content) for path, content in files.items()}
    places = {wanted: _find(wanted, files) for wanted in rubric.files if wanted.endswith((".py", ".ipynb"))}
    root = next((_root(wanted, path) for wanted, path in places.items() if path), None)
    root = posixpath.commonpath([posixpath.dirname(path) for path in files]) if root is None else root
    # Given files and write-ups have common names, so they count only in the submission's own folder.
    for wanted in (*rubric.files, *rubric.given):
        folder = posixpath.dirname(posixpath.join(root, wanted))
        if wanted not in places:
            places[wanted] = _find(wanted, {p: c for p, c in files.items() if posixpath.dirname(p) == folder})

    # What lies above that folder, such as a report beside the code's folder, moves into it.
    inside = {path.removeprefix(f"{root}/"): c for path, c in files.items() if path.startswith(f"{root}/")}
    outside = {path: c for path, c in files.items() if not path.startswith(f"{root}/")}
    found = {wanted: files[path] for wanted, path in places.items() if path}
    arranged = {**rubric.given_files(), **outside, **inside, **found}
    folders = {"/".join(path.split("/")[:end]) for path in arranged for end in range(1, path.count("/") + 1)}
    if clash := folders & arranged.keys():
        raise InputError(f"The submission has both a file and a folder called {min(clash)}.")
    return Submission(name, arranged)


def _find(wanted: str, files: Files) -> str | None:
    candidates = sorted((path for path in files if plain_name(path) == plain_name(wanted)), key=len)
    if plain_name(wanted) == "__init__.py":
        return None
    if rival := next((path for path in candidates if files[path] != files[candidates[0]]), None):
        raise InputError(f"Both {candidates[0]} and {rival} could be {wanted}, and they differ. Keep one.")
    return candidates[0] if candidates else None


def _root(wanted: str, path: str) -> str:
    folder, expected = posixpath.dirname(path), posixpath.dirname(wanted)
    return (
        posixpath.dirname(folder) if expected and posixpath.basename(folder).lower() == expected else folder
    )


def _as_saved_plainly(path: str, content: bytes) -> bytes:
    """So that the same code has the same hash, and with it the same inputs, from any editor."""
    is_source = path.lower().endswith(".py")
    return content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n") if is_source else content
