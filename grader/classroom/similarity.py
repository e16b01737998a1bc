"""Finds submissions whose own code is alike, whatever their names, comments and layout."""

import heapq
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache

import numpy as np

from grader.classroom.intake import Intake
from grader.classroom.passages import Passages, passages
from grader.errors import InputError
from grader.rubric import Rubric
from grader.sandbox.inside import CELLS_SUFFIX
from grader.submission.arrange import arrange
from grader.submission.unpack import Files
from grader.template.files import template_files

FEWEST_RUNS = 40  # any two people might write a few lines alike
MAX_CODE_BYTES = 500_000
_ROWS_AT_ONCE = 256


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
    template = np.concatenate([_passages(template_files(p), p).runs for p in intake.rubric.members])
    uploads = {upload.key: upload for upload in intake.uploads}

    @lru_cache(maxsize=100)
    def own_code(key: str) -> Passages:
        return _passages(intake.files(uploads[key]), intake.rubric).without(template)

    runs: dict[str, np.ndarray] = {}
    left_out: dict[str, str] = {}
    for key in uploads:
        try:
            if len(distinct := np.unique(own_code(key).runs)) < FEWEST_RUNS:
                raise InputError("It has too little code beyond the template's.")
            runs[key] = distinct
        except InputError as error:
            left_out[key] = str(error)
    best, found = _most_alike(list(runs.values()), above, top) if runs else ([], 0)
    keys = list(runs)
    pairs = [
        Pair(share, keys[a], keys[b], *_longest_passage(own_code(keys[a]), own_code(keys[b])))
        for share, a, b in best
    ]
    return Report(pairs, found, len(runs), left_out)


def _most_alike(runs: list[np.ndarray], above: float, top: int) -> tuple[list[tuple[float, int, int]], int]:
    """Return the best pairs of rows with their shares, and the number of all that are alike."""
    from scipy.sparse import csr_matrix  # slow to import, and the marking page seldom needs it

    _, columns, holders = np.unique(np.concatenate(runs), return_inverse=True, return_counts=True)
    rarity = 1 + np.log((len(runs) + 2) / (holders + 1))  # a smoothed inverse document frequency
    weights = csr_matrix((rarity[columns], columns, np.cumsum([0, *map(len, runs)])))
    present, totals = weights.sign().T.tocsr(), np.asarray(weights.sum(axis=1)).ravel()
    best: list[tuple[float, int, int]] = []
    found = 0
    for start in range(0, len(runs), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        shares = ((weights[rows] @ present).toarray() / np.minimum.outer(totals[rows], totals)).round(6)
        firsts, seconds = np.nonzero(np.triu(shares >= above, start + 1))
        found += len(firsts)
        chosen = np.argsort(-shares[firsts, seconds], kind="stable")[:top]
        alike = zip(firsts[chosen].tolist(), seconds[chosen].tolist(), strict=True)
        best = heapq.nsmallest(top, [*best, *((-float(shares[a, b]), start + a, b) for a, b in alike)])
    return [(-share, a, b) for share, a, b in best], found


def _longest_passage(first: Passages, second: Passages) -> tuple[str, str]:
    a, b, _ = SequenceMatcher(None, first.runs.tolist(), second.runs.tolist()).find_longest_match()
    return first.place(a), second.place(b)


def _passages(files: Files, rubric: Rubric) -> Passages:
    """Return the passages of every module that is not a given one, and of each notebook's code."""
    arranged, given = arrange("", files, rubric).files, rubric.given_files()
    modules = {
        name: code
        for name, code in arranged.items()
        if name.endswith((".py", CELLS_SUFFIX)) and code != given.get(name)
    }
    if sum(map(len, modules.values())) > MAX_CODE_BYTES:
        raise InputError(f"It has more than {MAX_CODE_BYTES:,} bytes of code.")
    return passages(modules)
