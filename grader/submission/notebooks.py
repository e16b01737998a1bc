"""Reads a notebook, and writes its code as a module in which every line can be traced to its cell."""

import re
from collections.abc import Iterable
from typing import Any

from grader.errors import InputError
from grader.sandbox.inside import CELL_MARK, NOTEBOOK_MARK

MAX_CELLS = 2_000
MAX_CODE_CHARACTERS = 1 << 20

_DEFINITION = re.compile(rb"\b(?:def|class) ([A-Za-z]\w*)")
# Magics whose argument is the student's own Python.
_WRAPS_CELL = re.compile(r"\A(\s*)%%(?:time|timeit|capture|prun)\b.*")
_WRAPS_LINE = re.compile(r"^([ \t]*)%time[ \t]+", re.MULTILINE)


def read(name: str, content: bytes) -> Any:
    """The notebook in format 4, with its cells' kinds and sources and nothing else: no saved output."""
    import nbformat

    try:
        cells = nbformat.convert(nbformat.reader.reads(content.decode("utf-8-sig")), 4).cells
        sources = [(str(cell["cell_type"]), "".join(cell["source"])) for cell in cells[: MAX_CELLS + 1]]
    except Exception as error:  # nbformat lets through whatever a malformed field causes
        raise InputError(f"{name} is not a notebook that can be read: {str(error)[:200]}") from error
    code_size = sum(len(source) for kind, source in sources if kind == "code")
    if len(sources) > MAX_CELLS or code_size > MAX_CODE_CHARACTERS:
        raise InputError(
            f"{name} has more than {MAX_CELLS:,} cells or {MAX_CODE_CHARACTERS >> 20} MB of code."
        )
    return _plain(sources)


def write(notebook: Any) -> bytes:
    import nbformat

    return (nbformat.v4.writes(notebook) + "\n").encode(errors="replace")


def as_module(name: str, notebook: Any) -> bytes:
    """Cells are counted from 1, text cells too, as they are in Jupyter's status bar."""
    parts = [f"{NOTEBOOK_MARK}{name!a}\n"]
    for number, cell in enumerate(notebook.cells, 1):
        # A cell that calls the self-check would call it again from inside.
        if cell.cell_type == "code" and "grader.selfcheck" not in cell.source:
            parts.append(f"{CELL_MARK}{number}\n{_as_python(cell.source.replace(chr(13), '')).rstrip()}\n")
    return "".join(parts).encode(errors="replace")


def place(file: str, line: int, source: bytes) -> str:
    """Where a line of a module is, in the words of whoever wrote it."""
    if source.startswith(NOTEBOOK_MARK.encode()):
        lines = source.decode(errors="replace").split("\n")[:line]
        for back, text in enumerate(reversed(lines)):
            if text.startswith(CELL_MARK):
                return f"{lines[0][len(NOTEBOOK_MARK) + 1 : -1]}, cell {text[len(CELL_MARK) :]}, line {back}"
    return f"{file}, line {line}"


def resemblance(content: bytes, model: Iterable[bytes]) -> int:
    """How many of the model files' functions and classes a notebook defines, if enough to tell by."""
    shared = set(_DEFINITION.findall(content.replace(b"\\n", b" "))) & {
        name for text in model for name in _DEFINITION.findall(text)
    }
    return len(shared) if len(shared) >= 4 else 0


def _plain(sources: list[tuple[str, str]]) -> Any:
    import nbformat

    cells: list[dict[str, Any]] = [
        {
            "cell_type": kind if kind in ("code", "markdown") else "raw",
            "id": f"cell-{number}",
            "metadata": {},
            "source": source,
            **({"execution_count": None, "outputs": []} if kind == "code" else {}),
        }
        for number, (kind, source) in enumerate(sources, 1)
    ]
    kernel = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}
    return nbformat.from_dict({"cells": cells, "metadata": kernel, "nbformat": 4, "nbformat_minor": 5})


def _as_python(source: str) -> str:
    source = _WRAPS_LINE.sub(r"\1", _WRAPS_CELL.sub(r"\1", source))
    body = source.lstrip("\n")
    if not re.search(r"^\s*[%!?]|=\s*[%!]|\?$", body, re.MULTILINE) and not body.startswith((" ", "\t")):
        return source  # IPython takes a third of a second to import
    from IPython.core.inputtransformer2 import TransformerManager

    try:
        return "\n" * (len(source) - len(body)) + str(TransformerManager().transform_cell(body))
    except (SyntaxError, RuntimeError):
        return source  # the worker reports the syntax error, with its line
