"""Running a graph."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np

from tfstyle.core import shapes
from tfstyle.core.coverage import IGNORED, Mirrored, also
from tfstyle.core.graph import Graph, Kind, Operation, default_sessions, get_default_graph
from tfstyle.core.plan import make_plan
from tfstyle.core.state import Cell, State
from tfstyle.core.tensor import Operand, Tensor, read_only
from tfstyle.errors import InvalidArgumentError
from tfstyle.fast.fusion import Step
from tfstyle.fast.memory import keep_freed_memory
from tfstyle.fast.parallel import single_threaded_blas

Results = dict[Operation, Any]


class GPUOptions(SimpleNamespace):
    """Accepted and ignored."""


class ConfigProto(SimpleNamespace):
    """Accepted and ignored: there is one device, and OMP_NUM_THREADS sets the number of threads."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**{"gpu_options": GPUOptions(), "device_count": {}, **settings})


class Session(Mirrored):
    """Holds the values of a graph's variables, and computes its tensors on request."""

    tf_name = "Session"

    def __init__(self, target: str = "", graph: Graph | None = None, config: Any = None) -> None:
        self.graph = graph or get_default_graph()
        self._state: State | None = State()
        self._plans: dict[object, list[Step]] = {}
        self._defaults = ExitStack()
        keep_freed_memory()

    @also(options=IGNORED, run_metadata=IGNORED)
    def run(self, fetches: Any, feed_dict: Mapping[Any, Any] | None = None) -> Any:
        """Compute `fetches`, and return their values as NumPy arrays. An operation's value is None.

        `fetches` is a tensor, a variable or an operation, or lists, tuples and dicts of them. `feed_dict`
        maps placeholders to their values. Only what the fetches need is run, and each operation once.
        """
        if self._state is None:
            raise RuntimeError("Attempted to use a closed Session")
        results = dict(self._feed(self._find(key), value) for key, value in (feed_dict or {}).items())
        targets: list[Any] = []
        _map_nested(lambda fetch: targets.append(self._find(fetch)), fetches)
        targets = [each if isinstance(each, Tensor | Operation) else each.snapshot for each in targets]
        fetched = tuple(target.op if isinstance(target, Tensor) else target for target in targets)
        key = (fetched, frozenset(results))
        if key not in self._plans:
            self._plans[key] = make_plan(fetched, results)
        with np.errstate(all="ignore"), single_threaded_blas():  # infinities and NaNs pass silently
            for step in self._plans[key]:
                results[step.op] = _execute(step, results, self._state)
                for op in step.last_uses:
                    del results[op]
        values = (_hand_out(target, results) for target in targets)
        return _map_nested(lambda _: next(values), fetches)

    def _find(self, item: Any) -> Operand | Operation:
        if isinstance(item, str):
            return (
                self.graph.get_tensor_by_name(item) if ":" in item else self.graph.get_operation_by_name(item)
            )
        if not isinstance(item, Operand | Operation):
            raise TypeError(f"Only tensors, variables and operations can be fetched or fed, not {type(item)}")
        if item.graph is not self.graph:
            raise ValueError(f"{item} is not an element of this session's graph")
        return item

    def _feed(self, target: Operand | Operation, value: Any) -> tuple[Operation, Any]:
        if isinstance(target, Operation) or isinstance(value, Operand):
            raise TypeError(f"A feed gives numbers or arrays to a tensor, not {type(value)} to {target}")
        array = np.asarray(value, target.dtype.dtype)
        if not shapes.compatible(array.shape, target.dims):
            raise ValueError(f"Cannot feed a value of shape {array.shape} for {target}")
        return target.op, read_only(array) if isinstance(target, Tensor) else Cell(target.name, array.copy())

    @contextmanager
    def as_default(self) -> Iterator[Session]:
        """Within this block, `tensor.eval()` and `op.run()` use this session."""
        default_sessions.append(self)
        try:
            yield self
        finally:
            default_sessions.remove(self)

    def close(self) -> None:
        """Forget the variables' values. The session cannot run again."""
        self._state = None
        self._defaults.close()

    def __enter__(self) -> Session:
        self._defaults.enter_context(self.graph.as_default())
        return self._defaults.enter_context(self.as_default())

    def __exit__(self, *exception: object) -> None:
        self.close()


class InteractiveSession(Session):
    """A session that is the default until it is closed."""

    def __init__(self, target: str = "", graph: Graph | None = None, config: Any = None) -> None:
        super().__init__(target, graph, config)
        if graph is not None:
            self._defaults.enter_context(graph.as_default())
        self._defaults.enter_context(self.as_default())


def _execute(step: Step, results: Results, state: State) -> Any:
    """One operation's result: None if it is in a branch of `cond` that is not taken."""
    op = step.op
    if op.guards and not all(results[condition.op] == wanted for condition, wanted in op.guards):
        return None
    if op.kind is Kind.UPDATE:
        _keep_earlier_reads([results[source] for source in step.inputs], results)
    inputs = [results[source] for source in step.inputs]
    try:
        result = step.forward(state, *inputs) if op.kind is Kind.STATEFUL else step.forward(*inputs)
    except (ValueError, IndexError) as error:
        given = " and ".join(str(each.shape) for each in inputs if isinstance(each, np.ndarray))
        raise InvalidArgumentError(f"{op.type} '{op.name}' failed on shapes {given}: {error}") from None
    if isinstance(result, np.ndarray | np.generic):
        return np.asarray(result, op.outputs[0].dtype.dtype)
    return result


def _keep_earlier_reads(inputs: list[Any], results: Results) -> None:
    """Copy the reads of a variable that are still in use, before it changes. A read is only a view."""
    for cell in inputs:
        if isinstance(cell, Cell) and cell.stored is not None:
            for op, result in results.items():
                if isinstance(result, np.ndarray) and result.base is cell.stored:
                    results[op] = result.copy()


def _hand_out(target: Tensor | Operation, results: Results) -> Any:
    if isinstance(target, Operation):
        return None
    array = results[target.op]
    if array is None:
        raise InvalidArgumentError(f"{target} is in a branch of tf.cond that was not taken")
    if array.ndim == 0:
        return array[()]
    # Constants, feeds and variables are read-only here; the caller gets an array of its own, in C order.
    return np.require(array, requirements=["WRITEABLE", "C_CONTIGUOUS"])


def _map_nested(function: Callable[[Any], Any], nest: Any) -> Any:
    if isinstance(nest, Mapping):
        return {key: _map_nested(function, item) for key, item in nest.items()}
    if isinstance(nest, list | tuple):
        items = [_map_nested(function, item) for item in nest]
        return getattr(nest, "_make", type(nest))(items)  # a named tuple is rebuilt by `_make`
    return function(nest)
