"""Turns a notebook cell's magics and ! lines into Python, as IPython does."""

import re
from collections.abc import Sequence

from grader.errors import InputError

MAX_CHARACTERS_READ = 2_000_000  # IPython reads a whole cell again after each of its magics
_LONG_LINE = 2_000  # and some lines in quadratic time

_MAGIC = re.compile(r"^[^\S\n]*[%!?]|=\s*[%!]|\?$", re.MULTILINE)
# Magics whose argument is the student's own Python.
_WRAPS_CELL = re.compile(r"\A(\s*)%%(?:time|timeit|capture|prun)\b.*")
_WRAPS_LINE = re.compile(r"^([ \t]*)%time[ \t]+", re.MULTILINE)


class Magics:
    """One for all the cells of a notebook, which share the limit."""

    def __init__(self) -> None:
        self._characters_read = 0

    def as_python(self, source: str, place: str) -> str:
        source = _WRAPS_LINE.sub(r"\1", _WRAPS_CELL.sub(r"\1", source))
        body = source.lstrip("\n")
        if not _MAGIC.search(body) and not body.startswith((" ", "\t")):
            return source  # IPython takes a third of a second to import
        from IPython.core.inputtransformer2 import TransformerManager

        count = self._count

        class Counting(TransformerManager):
            def do_one_token_transform(self, lines: list[str]) -> object:
                count(lines, place)
                return super().do_one_token_transform(lines)

        count(body.splitlines(), place)
        try:
            return "\n" * (len(source) - len(body)) + str(Counting().transform_cell(body))
        except (SyntaxError, RuntimeError):
            return source  # the worker reports the syntax error, with its line

    def _count(self, lines: Sequence[str], place: str) -> None:
        self._characters_read += sum(len(line) * (1 + len(line) // _LONG_LINE) for line in lines)
        if self._characters_read > MAX_CHARACTERS_READ:
            raise InputError(
                f"{place}: there is too much code in cells with magics or ! lines. "
                "Give those lines cells of their own."
            )
