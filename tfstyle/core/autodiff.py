"""Reverse-mode differentiation: walk the graph backwards, adding an operation for each gradient rule."""

import functools
import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tfstyle.core.coverage import IGNORED, UNSUPPORTED, also
from tfstyle.core.graph import Joint, Operation
from tfstyle.core.state import Cell
from tfstyle.core.tensor import Operand, Tensor, beside, convert_to_tensor, operation, unchanged
from tfstyle.errors import Unsupported


@also(
    colocate_gradients_with_ops=IGNORED,
    gate_gradients=IGNORED,
    aggregation_method=IGNORED,
    stop_gradients=UNSUPPORTED,
    unconnected_gradients=UNSUPPORTED,
)
def gradients(ys: Any, xs: Any, grad_ys: Any = None, name: str = "gradients") -> list[Any]:
    """For each x, the gradient of the sum of all the ys; None if they do not depend on it."""
    ys, xs = [convert_to_tensor(y) for y in _as_list(ys)], _as_list(xs)
    if not all(isinstance(x, Operand) for x in xs):
        raise TypeError("Gradients are taken with respect to tensors or variables")
    graph = ys[0].graph
    affected = _affected_by(xs, graph.get_operations())
    parts: dict[Operation, list[Tensor]] = defaultdict(list)
    totals: dict[Operation, Tensor] = {}
    with graph.name_scope(name):
        for y, weight in zip(ys, [None] * len(ys) if grad_ys is None else _as_list(grad_ys), strict=True):
            parts[y.op].append(_seed(y, weight))
        for op in reversed(affected):  # each comes after all that use it, so its parts are complete
            if op not in parts:
                continue
            with graph.building(guards=op.guards):
                totals[op] = _total(op.outputs[0], parts[op])
                for source, part in _input_gradients(op, totals[op], [t.op in affected for t in op.inputs]):
                    parts[source.op].append(part)
    return [totals.get(x.op) for x in xs]


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _affected_by(xs: Sequence[Operand], ops: Sequence[Operation]) -> dict[Operation, None]:
    """The floating-point results that depend on the xs, in order of creation."""
    starts = {x.op for x in xs}
    affected: dict[Operation, None] = {}
    for op in ops:
        reached = op in starts or any(tensor.op in affected for tensor in op.inputs)
        if reached and op.outputs and op.outputs[0].dtype.is_floating:
            affected[op] = None
    return affected


def _seed(y: Tensor, weight: Any) -> Tensor:
    inputs = [y, beside(y, 1 if weight is None else weight, y.dtype)]
    return operation("Fill", inputs, lambda y, weight: np.broadcast_to(weight, y.shape), dims=y.dims)


def _total(tensor: Tensor, parts: list[Tensor]) -> Tensor:
    """A tensor used in several places gets the sum of their gradients. A branch not taken gives none."""
    if len(parts) == 1 and parts[0].op.guards == tensor.op.guards:
        return parts[0]

    def add(value: Any, *arrays: np.ndarray | None) -> np.ndarray:
        present = [array for array in arrays if array is not None]
        if not present:
            return np.zeros_like(value.array if isinstance(value, Cell) else value)
        return functools.reduce(np.add, present)

    return _gradient_op("AddN", [tensor, *parts], add, tensor)


def _input_gradients(op: Operation, grad: Tensor, wanted: list[bool]) -> Iterator[tuple[Tensor, Tensor]]:
    """Pairs of an input of `op` and its share of the gradient."""
    if not any(wanted):
        return
    if op.attrs.get("is_gradient"):
        raise Unsupported("The gradient of a gradient")
    op_type, known = f"{op.type}Grad", [grad, op.outputs[0], *op.inputs]
    if isinstance(op.backward, Joint):
        together = _gradient_op(op_type, known, functools.partial(op.backward.rule, wanted), grad)
        for i, source in enumerate(op.inputs):
            if wanted[i]:
                yield source, _gradient_op("Select", [together], operator.itemgetter(i), source)
        return
    for i, (source, rule) in enumerate(zip(op.inputs, op.backward, strict=False)):
        if wanted[i] and rule is unchanged and grad.dims == source.dims:
            yield source, grad
        elif wanted[i] and rule is not None:
            yield source, _gradient_op(op_type, known, rule, source, for_input=i)


def _gradient_op(op_type: str, inputs: list[Tensor], rule: Any, like: Tensor, **attrs: Any) -> Tensor:
    return operation(op_type, inputs, rule, dims=like.dims, dtype=like.dtype, is_gradient=True, **attrs)
