"""A small change to a function's tree, which can be tried and taken back."""

import contextlib
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from types import CodeType
from typing import Any

from grader.explain.inside.functions import Function, Slot, running_instead
from grader.explain.inside.steps import Step


@dataclass(frozen=True)
class Change:
    step: Step
    slot: Slot
    new: Any
    line: int
    decoy: Any = None  # a node that is like the new one, and must do worse if the cause is true


@dataclass(frozen=True)
class Edit:
    changes: tuple[Change, ...]
    cause: str | None
    likeness: Hashable = None  # edits that are alike are also tried all at once
    keeps_meaning: bool = False  # so that it is a cure if it only stops an exception

    @property
    def lines(self) -> set[tuple[str, int]]:
        return {(change.step.function.file, change.line) for change in self.changes}

    @property
    def steps(self) -> set[Step]:
        return {change.step for change in self.changes}

    @property
    def decoy(self) -> "Edit | None":
        changes = tuple(replace(change, new=change.decoy) for change in self.changes if change.decoy)
        return Edit(changes, None) if changes else None

    def apply(self) -> None:
        for change in self.changes:
            change.slot.put(change.new)
            change.step.forget_tree()
        for function in self._functions:
            function.use(function.compiled())

    @contextlib.contextmanager
    def on_trial(self) -> Iterator[None]:
        with running_instead(self._compiled):
            yield

    @cached_property
    def _compiled(self) -> list[tuple[Function, CodeType]]:
        before = [change.slot.node for change in self.changes]
        try:
            for change in self.changes:
                change.slot.put(change.new)
            return [(function, function.compiled()) for function in self._functions]
        except (SyntaxError, ValueError, TypeError):  # such as a `break` that has left its loop
            return []
        finally:
            for change, node in reversed(list(zip(self.changes, before, strict=True))):
                change.slot.put(node)

    @property
    def _functions(self) -> set[Function]:
        return {step.function for step in self.steps}
