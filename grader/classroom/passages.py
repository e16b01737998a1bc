"""Cuts code into short runs of tokens, without what a copier changes most easily."""

import keyword
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from grader.submission import notebooks

RUN_LENGTH = 12  # tokens: about a line of NumPy

# Python's own tokeniser stops at a syntax error, and it and Pygments are many times slower.
# A string that never ends takes the rest of its line or file, so nothing is scanned twice.
_TRIPLE_QUOTED = r"""[rbfuRBFU]{0,2}(?:"{3}(?s:\\.|.)*?(?:"{3}|\Z)|'{3}(?s:\\.|.)*?(?:'{3}|\Z))"""
_TOKEN = re.compile(
    rf"""(?P<prose>\#.*|^[ \t]*{_TRIPLE_QUOTED})
    |(?P<text>{_TRIPLE_QUOTED}|[rbfuRBFU]{{0,2}}(?:"(?:\\.|[^"\n])*"?|'(?:\\.|[^'\n])*'?))
    |(?P<number>\.?\d(?:[eE][-+]|[\w.])*)
    |(?<=\.)\w+  # what follows a dot is mostly a library's name, which cannot be changed
    |(?:{"|".join(keyword.kwlist)})\b
    |(?P<name>\w+)
    |\*\*|//|[<>=!]=|\S""",
    re.MULTILINE | re.VERBOSE,
)


@dataclass(frozen=True)
class Passages:
    sources: list[tuple[str, bytes]]
    runs: np.ndarray  # a hash of each run, in order
    starts: np.ndarray  # for each run, the number of its file and its offset there

    def without(self, runs: np.ndarray) -> "Passages":
        kept = ~np.isin(self.runs, runs)
        return Passages(self.sources, self.runs[kept], self.starts[kept])

    def place(self, run: int) -> str:
        number, offset = self.starts[run]
        name, source = self.sources[number]
        return notebooks.place(name, source.decode(errors="replace").count("\n", 0, offset) + 1, source)


def passages(modules: Mapping[str, bytes]) -> Passages:
    sources = sorted(modules.items())
    runs: list[int] = []
    starts: list[tuple[int, int]] = []
    for number, (_, source) in enumerate(sources):
        tokens = list(_tokens(source.decode(errors="replace")))
        texts = [text for text, _ in tokens]
        runs += map(hash, zip(*(texts[start:] for start in range(RUN_LENGTH)), strict=False))
        starts += [(number, offset) for _, offset in tokens[: 1 - RUN_LENGTH]]
    return Passages(sources, np.array(runs, np.int64), np.array(starts, np.int64))


def _tokens(source: str) -> Iterator[tuple[str, int]]:
    """Each token with its offset. All names are one token, and so are all numbers and all strings."""
    previous = None
    for match in _TOKEN.finditer(source):
        kind = match.lastgroup
        if kind != "prose":
            if not kind == previous == "text":
                yield kind or match[0], match.start()
            previous = kind
