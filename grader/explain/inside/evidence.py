"""What one observed run shows: which parts of its answer are right, and which steps gave known values."""

import ast
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile

import numpy as np

from grader.closeness import matches
from grader.explain.inside.dataflow import direct_feeders, feeders
from grader.explain.inside.functions import Function
from grader.explain.inside.known_values import KnownValues
from grader.explain.inside.parts import Path, is_right, part_at, parts_of, right_parts
from grader.explain.inside.runs import MOMENTS_KEPT, Moment, Question, Run, Runner, small_copy
from grader.explain.inside.steps import Step


@dataclass(eq=False)
class Case:
    """A question that the reference has answered too."""

    question: Question
    expected: dict[Path, np.ndarray]
    wanted: frozenset[Path]  # the parts that a failed check looks at
    raised: bool  # when the submission was not yet rewritten
    trusted: list[str]  # the names of functions that it calls, and that have passed their own checks
    inner_values: list[np.ndarray] | None  # the reference's, if this case is to be searched
    loans: dict[Moment, np.ndarray] = field(default_factory=dict)  # in place of mistakes that no edit cures

    @property
    def kind(self) -> tuple[object, ...]:
        """Cases of one kind call the same functions, on other numbers."""
        probe, arguments, _ = self.question
        return probe, *(argument for argument in arguments if isinstance(argument, str) or callable(argument))

    @cached_property
    def arguments(self) -> list[np.ndarray]:
        return [part for _, part in parts_of(self.question[1:])]

    def shares_data_with(self, other: "Case") -> bool:
        """Whether they differ in nothing but single numbers, such as the strength of a penalty."""
        pairs = zip(self.arguments, other.arguments, strict=False)
        return self.kind == other.kind and all(not a.ndim or np.array_equal(a, b) for a, b in pairs)

    @cached_property
    def known_values(self) -> KnownValues:
        inner = map(np.asarray, self.inner_values or ())
        return KnownValues([*self.expected.values(), *inner, *self.arguments])


class Evidence:
    def __init__(self, runner: Runner, case: Case, deadline: float) -> None:
        self.runner, self.case, self._deadline = runner, case, deadline
        self.seen = runner.observe(case.question, case.loans)
        self.right = right_parts(self.seen.answer, case.expected)
        # What is not there at all has no line, and the check's message says so.
        self._present = [path for path in case.expected if part_at(self.seen.answer, path) is not None]
        self.missing = frozenset(p for p in case.wanted - self.right if self.seen.error or p in self._present)
        self.sizes = {1, *(size for array in case.arguments for size in array.shape if size)}
        self.known = {moment for moment, value in self.seen.values.items() if self.is_known(value)}
        right_helpers = self._helpers_that_are_right()
        self.seen.leave_out(lambda function: function in right_helpers or function.name in case.trusted)

    def _helpers_that_are_right(self) -> set[Function]:
        """A function that another calls, and that returns only new and known values, is not to blame."""
        called = {name for step in self.seen.steps for name in step.calls}
        results: dict[Function, list[bool]] = defaultdict(list)
        for step in self.seen.steps:
            function = step.function
            if function.name in called and step.statement and isinstance(step.statement.node, ast.Return):
                value = self.seen.values.get((step, 0))
                given = (small_copy(function.variables.get(name)) for name in function.parameters)
                is_new = value is None or not any(np.array_equal(a, value) for a in given if a is not None)
                results[function].append(is_new and self.is_cleared(step))
        return {function for function, are_right in results.items() if all(are_right)}

    def seconds_left(self) -> float:
        return self._deadline - time.process_time()

    def run(self, loans: dict[Moment, np.ndarray] | None = None) -> Run:
        """Put the question again, with these further loans."""
        limit = self.seen.seconds_for_a_retry
        return self.runner.run(self.case.question, self.case.loans | (loans or {}), limit)

    def gain(self, run: Run) -> frozenset[Path]:
        """Return the parts that became right, unless another became wrong or none of them matters."""
        expected = self.case.expected
        if not (mended := right_parts(run.answer, {path: expected[path] for path in self.missing})):
            return frozenset()
        right = mended | right_parts(run.answer, {p: expected[p] for p in expected.keys() - self.missing})
        if not self.right <= right:
            return frozenset()
        has_lost_a_part = any(part_at(run.answer, path) is None for path in self._present)
        return frozenset() if has_lost_a_part else right - self.right

    def is_known(self, value: np.ndarray | None) -> bool:
        """Whether the reference has this value too, perhaps in another shape."""
        return self.case.known_values.include(value)

    def gave_known_values(self, step: Step) -> bool:
        counts = range(min(self.seen.counts[step], MOMENTS_KEPT))
        return bool(counts) and all((step, count) in self.known for count in counts)

    def doubtful_before(self, moment: Moment | None) -> set[Step]:
        """Return the steps that had computed something by then, which is not known to be right.

        Code may divide by a size, or change the sign, at another step than the reference does.
        """
        factors = [sign * size**power for size in self.sizes for power in (1, -1) for sign in (1.0, -1.0)]
        known = self.case.known_values
        return {
            step
            for (step, _), value in takewhile(lambda entry: entry[0] != moment, self.seen.values.items())
            if step.computes and not (step.makes_room or step.ends_loop)
            if (step in self.seen.objects if value is None else not known.include(value, factors))
        }

    def is_cleared(self, step: Step) -> bool:
        """Whether its values are surely right. A whole number or a blank array may be known by chance."""
        value = self.seen.values.get((step, 0))
        if value is None or not self.gave_known_values(step):
            return False
        return bool(np.ptp(value * 1.0) if value.ndim else value % 1)

    def vouched_for(self, steps: Iterable[Step], case: Case, right: frozenset[Path]) -> set[Step]:
        """Return the steps from whose values, just as they are here, these right parts of a case are made."""
        values = self.seen.values if case is self.case else self.runner.values_of(case.question, case.loans)
        vouched = set()
        for step in (step for step in steps if self.seen.counts[step] == 1):
            value = self.seen.values.get((step, 0))
            if value is not None and value.dtype.kind == "f" and is_right(values.get((step, 0)), value):
                spoilt = self.runner.run(case.question, case.loans | {(step, 0): 1.7 * value + 1.3})
                if not spoilt.error and not right <= right_parts(spoilt.answer, case.expected):
                    vouched.add(step)
        return vouched

    def suspects(self, step: Step) -> list[Step]:
        return feeders(step, self.seen.steps, self.is_cleared)

    def frontier(self, step: Step) -> list[Step]:
        """Return the cleared steps that feed this one or its suspects. They may be right but unfinished."""
        inner = [step, *self.suspects(step)]
        direct = (other for each in inner for other in direct_feeders(each, self.seen.steps))
        return list(dict.fromkeys(other for other in direct if other not in inner))

    def holds(self, value: np.ndarray) -> bool:
        """Whether the code was given this value, or computed it itself."""
        own = (*self.case.arguments, *(other for other in self.seen.values.values() if other is not None))
        return any(other.size == value.size and matches(other.ravel(), value.ravel()) for other in own)
