"""Three rewrites of a plan that avoid making large arrays. None changes a result beyond rounding."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tfstyle.core import shapes
from tfstyle.core.graph import Operation
from tfstyle.core.state import Cell
from tfstyle.core.tensor import read_only
from tfstyle.fast.parallel import blocks, in_batches, share

EXAMPLES_AT_ONCE = 128
WEIGHTS_AT_ONCE = 2**19

# These treat each row of their first input by itself.
_BY_ROWS = {"Conv2D", "MaxPool", "AvgPool", "MatMul", "BiasAdd", "Identity"}
_BY_ROWS |= {"Relu", "Relu6", "LeakyRelu", "Elu", "Sigmoid", "Tanh", "Softplus"}

# These can work in place on a fresh array, and those make one.
_CAN_OVERWRITE = {"BiasAdd", "AddV2", "Relu"}
_FRESH = {"Conv2D", "MatMul", "BiasAdd", "AddV2"}
# Inputs of gradient rules, which take (g, out, *inputs), whose values the rule never looks at.
_SHAPE_ONLY = {(f"{op_type}Grad", 1) for op_type in _FRESH} | {
    (f"{op_type}Grad", 2) for op_type in _CAN_OVERWRITE
}


@dataclass
class Step:
    """Computes the result of `op` as `forward(*results of inputs)`."""

    op: Operation
    forward: Callable[..., Any]
    inputs: list[Operation]
    last_uses: list[Operation] = field(default_factory=list)  # results to drop after this step


def fuse(steps: dict[Operation, Step], fetched: Collection[Operation]) -> None:
    """Rewrite `steps` in place."""
    uses = Counter([*fetched, *(source for op in steps for source in op.sources())])
    _work_in_place(steps, uses)
    # A result that only one step uses need never exist.
    private = {op for op in steps if uses[op] == 1 and op not in fetched and not op.guards}
    for op in list(steps):
        if op.type == "AssignSubVariableOp" and not op.guards:
            _fuse_descent(op, steps, private)
    for op in reversed(list(steps)):
        if op in steps and _works_by_rows(op):
            _stream(op, steps, private)


def _work_in_place(steps: dict[Operation, Step], uses: Counter[Operation]) -> None:
    """Let a bias and a ReLU overwrite their layer's output, if nothing else needs its values."""
    readers = uses - Counter(
        x.op for op in steps for i, x in enumerate(op.inputs) if (op.type, i) in _SHAPE_ONLY
    )
    for op, step in steps.items():
        if (
            op.type in _CAN_OVERWRITE
            and (source := step.inputs[0]) in steps
            and source.type in _FRESH
            and readers[source] == 1
        ):
            step.forward = functools.partial(step.forward, overwrite=True)


def _fuse_descent(update: Operation, steps: dict[Operation, Step], private: Collection[Operation]) -> None:
    """`w -= rate * (xᵀ @ g)`: subtract the gradient block by block, in cache, never storing it all."""
    handle, scaled = update.inputs
    if scaled.op not in private or scaled.op.type != "Mul":
        return
    rate, gradient = scaled.op.inputs if scaled.op.inputs[0].dims == () else scaled.op.inputs[::-1]
    is_for_weights = gradient.op.type == "MatMulGrad" and gradient.op.attrs.get("for_input") == 1
    if not is_for_weights or gradient.op not in private or rate.dims != () or gradient.dims != handle.dims:
        return
    g, _, x, _ = gradient.op.inputs
    if x.shape.rank == 2 and handle.shape.is_fully_defined():
        del steps[scaled.op], steps[gradient.op]
        steps[update] = Step(update, _descend, [handle.op, rate.op, x.op, g.op])


def _descend(cell: Cell, rate: np.ndarray, x: np.ndarray, g: np.ndarray) -> np.ndarray:
    w, scaled = cell.array, rate * g

    def subtract(part: slice) -> None:
        for rows in blocks(part, WEIGHTS_AT_ONCE // max(1, w.shape[1])):
            w[rows] -= x[:, rows].T @ scaled

    share(subtract, len(w), w.size)
    return read_only(w)


def _works_by_rows(op: Operation) -> bool:
    if op.guards or not op.inputs or not (dims := op.inputs[0].dims):
        return False
    if op.type in ("AddV2", "Sub", "Mul"):
        other = op.inputs[1].dims
        return other is not None and len(other) < len(dims)
    if op.type == "Reshape":
        return _keeps_the_rows(op.inputs[1].known, dims)
    return op.type in _BY_ROWS and (op.type != "MatMul" or op.inputs[1].shape.rank == 2)


def _keeps_the_rows(new_shape: np.ndarray | None, dims: shapes.Sizes) -> bool:
    """Whether a reshape asks for (-1, ...) with as many numbers in each row as there were."""
    if new_shape is None or new_shape.tolist()[:1] != [-1]:
        return False
    row_size = shapes.count(dims[1:])
    return row_size is not None and shapes.count(tuple(new_shape[1:])) == row_size


def _stream(last: Operation, steps: dict[Operation, Step], private: Collection[Operation]) -> None:
    """Send a large batch through a chain of layers a few examples at a time, so that memory stays flat."""
    chain = [steps[last]]
    while (source := chain[0].inputs[0]) in private and _works_by_rows(source):
        chain.insert(0, steps[source])
    if not any(step.op.type == "Conv2D" for step in chain[:-1]):
        return

    def through_chain(x: np.ndarray, operands: tuple[np.ndarray, ...]) -> np.ndarray:
        rest = iter(operands)
        for step in chain:
            x = step.forward(x, *(next(rest) for _ in step.inputs[1:]))
        return x

    def forward(x: np.ndarray, *operands: np.ndarray) -> np.ndarray:
        return in_batches(lambda few: through_chain(few, operands), x, EXAMPLES_AT_ONCE)

    for step in chain[:-1]:
        del steps[step.op]
    steps[last] = Step(last, forward, [chain[0].inputs[0], *(op for step in chain for op in step.inputs[1:])])
