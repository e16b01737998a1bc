"""Traces an index that runs past its array, or that misplaces right values, to the line that sets it.

The reference may have no such loop, so no loan can show this. The arrays' shapes are the evidence.
"""

import ast
import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from grader.explain.inside.dataflow import direct_feeders
from grader.explain.inside.evidence import Evidence
from grader.explain.inside.loans import Loan
from grader.explain.inside.parts import as_numbers
from grader.explain.inside.scope import kind_of
from grader.explain.inside.steps import Step


@dataclass(frozen=True)
class _Index:
    """A variable that picks entries along one axis of an array."""

    step: Step
    name: str
    array: str
    size: int  # of that axis


def overrun(evidence: Evidence) -> tuple[list[Step], str] | None:
    """Return what set an index that was too large when a loop raised, and a description."""
    raising, ran = evidence.seen.raised_at, evidence.seen.steps
    if not (raising and raising.loop):
        return None
    # A window that leaves its array may raise before the statement that has the index is reached.
    for step in (step for step in ran if step.within == raising.within):
        for index in _indices(step, evidence):
            value = step.function.variables[index.name]
            if value >= index.size and (origins := _origins(index, ran)):
                limit = f"the last index on that axis of `{index.array}` is {index.size - 1}"
                return origins, f"`{index.name}` reaches {value}, but {limit}."
    return None


def misplacement(evidence: Evidence, loan: Loan) -> tuple[list[Step], str] | None:
    """Return what set the indices at which a loop has stored nothing but right values, and a description."""
    ran, array = evidence.seen.steps, loan.step
    filling = [step for step in ran if step.function is array.function and step.writes == array.writes]
    got = next((evidence.seen.values.get((step, 0)) for step in reversed(filling) if step.ends_loop), None)
    if got is None or got.shape != loan.value.shape or not got.any():
        return None
    if not np.isin(got[got != 0].astype(np.float32), loan.value.astype(np.float32)).all():
        return None
    indices = (
        index for step in filling for index in _indices(step, evidence) if (index.array,) in step.writes
    )
    origins = [origin for index in indices for origin in _origins(index, ran)]
    cause = f"The values stored in {array.name} are right, but some are missing or in the wrong place."
    return (origins, cause) if origins else None


def _indices(step: Step, evidence: Evidence) -> Iterator[_Index]:
    """Yield the step's indices into arrays that have the shape of an argument or of a right answer."""
    if not step.statement or isinstance(step.statement.node, ast.For | ast.While | ast.If):
        return
    shapes = {array.shape for array in (*evidence.case.arguments, *evidence.case.expected.values())}
    variables = step.function.variables
    for node in ast.walk(step.statement.node):
        entries: list[ast.expr] = []
        while isinstance(node, ast.Subscript):  # `a[i][j]` counts as `a[i, j]`
            entries[:0] = getattr(node.slice, "elts", [node.slice])
            node = node.value
        array = as_numbers(variables.get(node.id)) if isinstance(node, ast.Name) else None
        if array is None or array.shape not in shapes:
            continue
        for entry, size in zip(entries, array.shape, strict=False):
            if isinstance(entry, ast.Name) and kind_of(variables.get(entry.id)) == "count":
                yield _Index(step, entry.id, ast.unparse(node), size)
            elif not isinstance(entry, ast.Slice):
                break  # such as `None` or `...`, which shift the axes


def _origins(index: _Index, ran: Sequence[Step]) -> list[Step]:
    """Return the arithmetic that gives the index, or the loop that counts it, if its length is wrong."""
    origins = []
    for writer in (step for step in direct_feeders(index.step, ran) if (index.name,) in step.writes):
        if writer.is_loop or writer.in_place:
            counting = [step for step in (*writer.within, writer) if step.is_loop][-1:]
            origins += [_bound(loop, ran) for loop in counting if _length(loop) not in (None, index.size)]
        elif writer.computes and _reads_only_counts(writer):
            origins.append(writer)
    return origins


def _length(loop: Step) -> int | None:
    with contextlib.suppress(Exception):
        return len(loop.function.value_of(loop.roots[0].node))
    return None


def _bound(loop: Step, ran: Sequence[Step]) -> Step:
    """Return the step that computes `n` for a loop over `range(n)`, and else the loop."""
    if loop.computes or len(getattr(loop.roots[0].node, "args", ())) != 1:
        return loop
    return next(
        (step for step in direct_feeders(loop, ran) if step.computes and step.writes & loop.reads), loop
    )


def _reads_only_counts(step: Step) -> bool:
    variables = step.function.variables
    return all(kind_of(variables[name]) == "count" for name, *_ in step.reads if name in variables)
