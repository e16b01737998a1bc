"""Deciding which operations a run needs, and in what order.

Updates run as late as their dependencies allow. So a read of a variable sees the value from before the
run, unless the graph orders it after an update. TensorFlow leaves such reads to chance.
"""

import heapq
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from tfstyle.core.graph import Kind, Operation


@dataclass
class Step:
    op: Operation
    inputs: list[Operation]
    last_uses: list[Operation]  # results to drop after this step


def make_plan(fetched: Sequence[Operation], fed: Collection[Operation]) -> list[Step]:
    order = _in_order(_needed(fetched, fed))
    steps = {op: Step(op, [tensor.op for tensor in op.inputs], []) for op in order}
    last_user = {source: op for op in order for source in (op, *_sources(op))}
    for source, op in last_user.items():
        if source not in fetched:
            steps[op].last_uses.append(source)
    return list(steps.values())


def _sources(op: Operation) -> list[Operation]:
    """The operations whose results `op` looks at."""
    return [tensor.op for tensor in op.inputs] + [condition.op for condition, _ in op.guards]


def _needed(fetched: Sequence[Operation], fed: Collection[Operation]) -> dict[Operation, set[Operation]]:
    """Each operation that must run, with those that must run before it."""
    before: dict[Operation, set[Operation]] = {}
    pending = [op for op in fetched if op not in fed]
    while pending:
        op = pending.pop()
        if op not in before:
            before[op] = {other for other in (*_sources(op), *op.control_inputs) if other not in fed}
            pending.extend(before[op])
    for op, earlier in before.items():
        # One variable's initial value may be computed from another's, in the same run.
        if op.attrs.get("initializer") in before:
            earlier.add(op.attrs["initializer"])
    return before


def _in_order(before: dict[Operation, set[Operation]]) -> list[Operation]:
    """A topological order: the order of creation, but for updates, which wait until nothing else can run."""
    followers = defaultdict(list)
    for op, earlier in before.items():
        for other in earlier:
            followers[other].append(op)
    waiting = {op: len(earlier) for op, earlier in before.items()}
    ready = sorted((op.kind is Kind.UPDATE, op.index, op) for op in before if not waiting[op])
    order = []
    while ready:
        order.append(heapq.heappop(ready)[-1])
        for op in followers[order[-1]]:
            waiting[op] -= 1
            if not waiting[op]:
                heapq.heappush(ready, (op.kind is Kind.UPDATE, op.index, op))
    return order
