"""Reads a notebook, and writes its code as one text in which every line can be traced to its cell."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from grader.errors import InputError
from grader.sandbox.inside import CELL_MARK, NOTEBOOK_MARK

MAX_CELLS = 2_000
MAX_LINES = 100_000
MAX_CODE_CHARACTERS = 1 << 20  # also of a module that is graded
MAX_JSON_VALUES = 5_000_000  # each takes up to a hundred bytes of memory
MAX_CHARACTERS_READ = 2_000_000  # IPython reads a whole cell again after each of its magics
_MAX_DEFINITIONS = 50_000

_LINE_ENDS = "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"  # where `splitlines` splits
_MAGIC = re.compile(r"^[^\S\n]*(%[a-z]|[!?])|= ?[%!]\w", re.MULTILINE)
_NOTEBOOK_START = re.compile(
    rb'(\xef\xbb\xbf)?\s*\{\s*"(cells|metadata|nbformat|nbformat_minor|worksheets)"\s*:'
)
_DEFINITIONS = (re.compile(rb"def ([A-Za-z]\w*)"), re.compile(rb"class ([A-Za-z]\w*)"))


class BareCell(NamedTuple):
    cell_type: str
    source: str


class BareNotebook(NamedTuple):
    cells: list[BareCell]


def read(name: str, content: bytes) -> BareNotebook:
    """Return the notebook with its cells' kinds and sources and nothing else: no saved output."""
    return made_of(cells(name, content))


def cells(name: str, content: bytes) -> list[tuple[str, str]]:
    """Each cell's kind and source."""
    if sum(map(content.count, (b",", b"[", b"{"))) > MAX_JSON_VALUES:
        raise InputError(f"{name} has more than {MAX_JSON_VALUES:,} commas and brackets. Clear its outputs.")
    try:
        sources = list(islice(_sources(json.loads(content.decode("utf-8-sig"))), MAX_CELLS + 1))
    except RecursionError:
        raise InputError(f"{name} is not a notebook that can be read: its JSON is nested too deep.") from None
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError) as error:
        reason = f"the field {error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{name} is not a notebook that can be read: {reason}.") from error
    if len(sources) > MAX_CELLS:
        raise InputError(f"{name} has more than {MAX_CELLS:,} cells.")
    if sum(len(source) for kind, source in sources if kind == "code") > MAX_CODE_CHARACTERS:
        raise InputError(f"{name} has more than {MAX_CODE_CHARACTERS >> 20} MB of code.")
    if sum(source.count(end) for _, source in sources for end in _LINE_ENDS) > MAX_LINES:
        raise InputError(f"{name} has more than {MAX_LINES:,} lines in its cells.")
    return sources


def write(notebook: BareNotebook) -> bytes:
    """Return the notebook in format 4, laid out as Jupyter saves it. nbformat is too slow to import."""
    stored: list[dict[str, Any]] = [
        {
            "cell_type": kind,
            "id": f"cell-{number}",
            "metadata": {},
            "source": source.splitlines(keepends=True),
            **({"execution_count": None, "outputs": []} if kind == "code" else {}),
        }
        for number, (kind, source) in enumerate(notebook.cells, 1)
    ]
    kernel = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}
    whole = {"cells": stored, "metadata": kernel, "nbformat": 4, "nbformat_minor": 5}
    return (json.dumps(whole, indent=1, sort_keys=True, ensure_ascii=False) + "\n").encode(errors="replace")


def is_one(content: bytes) -> bool:
    """Return whether the content is a notebook. Its name may have become .txt, .json or .py."""
    return bool(_NOTEBOOK_START.match(content)) and b'"cell_type"' in content


def as_text(name: str, notebook: BareNotebook) -> bytes:
    """Return the code cells as they were typed. Cells count from 1, text cells too, as in Jupyter."""
    parts, characters_read = [f"{NOTEBOOK_MARK}{name!a}\n"], 0
    for number, cell in enumerate(notebook.cells, 1):
        if cell.cell_type == "code":
            code = cell.source.replace("\r", "").replace(CELL_MARK, f"#{CELL_MARK}")
            characters_read += len(code) * len(_MAGIC.findall(code))
            if characters_read > MAX_CHARACTERS_READ:
                raise InputError(
                    f"{name}, cell {number}: there is too much code in cells with magics or ! lines. "
                    "Give those lines cells of their own."
                )
            parts.append(f"{CELL_MARK}{number}\n{code.rstrip()}\n")
    return "".join(parts).encode(errors="replace")


def locate(file: str, line: int, source: bytes) -> tuple[str, int | None, int]:
    """Return the file, the cell and the line by which its author knows a line of a worker's file."""
    if source.startswith(NOTEBOOK_MARK.encode()):
        lines = source.decode(errors="replace").split("\n")[:line]
        for back, text in enumerate(reversed(lines)):
            if text.startswith(CELL_MARK) and text[len(CELL_MARK) :].isdecimal():
                return lines[0][len(NOTEBOOK_MARK) + 1 : -1], int(text[len(CELL_MARK) :][:9]), back
    return file, None, line


def place(file: str, line: int, source: bytes) -> str:
    name, cell, line = locate(file, line, source)
    return f"{name}, line {line}" if cell is None else f"{name}, cell {cell}, line {line}"


def resemblance(content: bytes, model: Iterable[bytes]) -> int:
    """How many of the model files' functions and classes a notebook defines, if enough to tell by."""
    names = {name for text in model for name in defined(text)}
    shared = defined(content) & names
    return len(shared) if len(shared) >= min(4, len(names) / 2) else 0


def defined(text: bytes) -> set[str]:
    """The names of functions and classes, also in a notebook's JSON and in its text cells."""
    return {
        match[1].decode()
        for pattern in _DEFINITIONS
        for match in islice(pattern.finditer(text), _MAX_DEFINITIONS)
    }


def _sources(notebook: Any) -> Iterator[tuple[str, str]]:
    """Yield each cell's kind and source, in format 3 or 4. nbformat would also build every saved output."""
    for sheet in notebook.get("worksheets", [notebook]):
        for cell in sheet["cells"]:
            kind = str(cell["cell_type"])
            lines = cell["input" if "input" in cell else "source"]
            source = lines if isinstance(lines, str) else "".join(lines)
            if kind == "heading":
                kind, source = "markdown", f"{'#' * min(cell['level'], 6)} {source}"
            yield kind, source


def made_of(sources: list[tuple[str, str]]) -> BareNotebook:
    """Return the notebook that has these kinds of cell, with these sources."""
    return BareNotebook(
        [BareCell(kind if kind in ("code", "markdown") else "raw", text) for kind, text in sources]
    )
