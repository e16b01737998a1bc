"""Finds submissions whose own code is alike, whatever their names, comments and layout.

Pygments cuts code into tokens; scikit-learn counts the runs of tokens and weighs them by their rarity.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Name, Number, String
from sklearn.feature_extraction.text import TfidfVectorizer

from grader.classroom.intake import Intake
from grader.classroom.people import Upload
from grader.errors import InputError
from grader.rubric import Rubric
from grader.submission import notebooks
from grader.submission.arrange import arrange
from grader.submission.unpack import Files
from grader.template.files import template_files

RUN_LENGTH = 12  # tokens: about a line of NumPy
FEWEST_RUNS = 40  # any two people might write a few lines alike
MAX_CODE_BYTES = 500_000
_ROWS_AT_ONCE = 256


class Run(NamedTuple):
    text: str
    file: str
    line: int
    source: bytes


@dataclass(frozen=True)
class Pair:
    share: float  # of the shorter submission's own code; rare passages weigh more than common ones
    first: str
    second: str
    first_place: str
    second_place: str


@dataclass(frozen=True)
class Report:
    pairs: list[Pair]
    found: int
    compared: int
    left_out: dict[str, str]


def compare(intake: Intake, above: float, top: int) -> Report:
    parts = intake.rubric.members
    template = {run.text for part in parts for run in _runs(template_files(part), part)}
    compared: list[Upload] = []
    left_out: dict[str, str] = {}

    def own_runs(upload: Upload) -> list[Run]:
        runs = _runs(intake.download.read(upload.parts), intake.rubric)
        return [run for run in runs if run.text not in template]

    def documents() -> Iterator[set[str]]:
        for upload in intake.uploads:
            try:
                if len(texts := {run.text for run in own_runs(upload)}) < FEWEST_RUNS:
                    raise InputError("It has too little code beyond the template's.")
            except InputError as error:
                left_out[upload.key] = str(error)
            else:
                compared.append(upload)
                yield texts
        yield {""}  # the vectoriser refuses a class in which nobody wrote anything

    weights = TfidfVectorizer(analyzer=list, norm=None).fit_transform(documents())[:-1]
    present, totals = weights.sign().T.tocsr(), np.asarray(weights.sum(axis=1)).ravel()
    best: list[tuple[float, int, int]] = []
    found = 0
    for start in range(0, len(compared), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        shares = ((weights[rows] @ present).toarray() / np.minimum.outer(totals[rows], totals)).round(6)
        firsts, seconds = np.nonzero(np.triu(shares >= above, start + 1))
        found += len(firsts)
        alike = [(-float(shares[a, b]), start + int(a), int(b)) for a, b in zip(firsts, seconds, strict=True)]
        best = heapq.nsmallest(top, [*best, *alike])
    pairs = [
        Pair(
            -share,
            compared[a].key,
            compared[b].key,
            *_longest_passage(own_runs(compared[a]), own_runs(compared[b])),
        )
        for share, a, b in best
    ]
    return Report(pairs, found, len(compared), left_out)


def _longest_passage(first: list[Run], second: list[Run]) -> tuple[str, str]:
    texts = [[run.text for run in runs] for runs in (first, second)]
    a, b, _ = SequenceMatcher(None, texts[0], texts[1]).find_longest_match()
    return _place(first[a]), _place(second[b])


def _place(run: Run) -> str:
    return notebooks.place(run.file, run.line, run.source)


def _runs(files: Files, rubric: Rubric) -> Iterator[Run]:
    """Of every module that is not a given one. Arranging has made a module of each notebook."""
    arranged, given = arrange("", files, rubric).files, rubric.given_files()
    sources = {
        name: code for name, code in arranged.items() if name.endswith(".py") and code != given.get(name)
    }
    if sum(map(len, sources.values())) > MAX_CODE_BYTES:
        raise InputError(f"It has more than {MAX_CODE_BYTES:,} bytes of code.")
    for name, source in sorted(sources.items()):
        tokens = list(_tokens(source.decode(errors="replace")))
        texts = [text for text, _ in tokens]
        for start in range(len(tokens) - RUN_LENGTH + 1):
            yield Run(" ".join(texts[start : start + RUN_LENGTH]), name, tokens[start][1], source)


def _tokens(source: str) -> Iterator[tuple[str, int]]:
    """Each token with its line. What a copier changes most easily is left out, or made the same."""
    line, previous = 1, ""
    for _, kind, text in PythonLexer().get_tokens_unprocessed(source):
        if text.strip() and kind not in Comment and kind not in String.Doc:
            # What follows a dot is mostly a library's name, which cannot be changed.
            renamable = kind in Name and previous != "."
            token = "text" if kind in String else "0" if kind in Number else "name" if renamable else text
            if not token == previous == "text":
                yield token, line
            previous = token
        line += text.count("\n")
