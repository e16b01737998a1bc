"""Mistakes in the references, by authors who saw the handouts and never the grader. Model-labelled."""

import json
from pathlib import Path

from grader.result import FAILURES
from grader.toml import read_toml
from tests.support import edited, grade, reference_files


def mistakes(path):
    return read_toml(Path(path))["mistake"]


def with_mistake(name, mistake):
    files, file = reference_files(name), mistake["file"]
    if not file.endswith(".ipynb"):
        return {**files, file: edited(files[file], *mistake["edits"])}
    book = json.loads(files[file])
    sources = "\0".join("".join(cell["source"]) for cell in book["cells"])
    for cell, source in zip(book["cells"], edited(sources, *mistake["edits"]).split("\0"), strict=True):
        cell["source"] = source
    return {**files, file: json.dumps(book)}


def feedback(grader, name, mistake):
    """What its author is told: a paragraph for each check that failed."""
    result = grade(grader, name, with_mistake(name, mistake))
    told = []
    for check in result.checks:
        if check.status in (*FAILURES, "grader_error", "not_run") and "--quick" not in check.message:
            head = f"{check.id} {check.status}, -{check.lost:g}"
            parts = [f"follows {check.follows}"] if check.follows else [check.message, check.where]
            told.append(" | ".join(filter(None, [head, *parts, check.diagnosis])))
    return told
