"""Puts a question to the code again and again, and sees what each step computes."""

import contextlib
import signal
import sys
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from types import CodeType, FrameType
from typing import Any

import numpy as np

from grader.explain.inside.functions import Function
from grader.explain.inside.parts import as_numbers
from grader.explain.inside.steps import SKIP, WATCH, Cutter, Step
from grader.explain.inside.tensors import evaluating_graphs, in_place_of, is_graph_tensor
from grader.kit import copied
from grader.sandbox.inside import seeding
from grader.sandbox.inside.loader import Code

# A probe, its arguments and its keywords.
Question = tuple[Callable[..., Any], list[Any], dict[str, Any]]
# A step, and how often it had run before.
Moment = tuple[Step, int]

MOMENTS_KEPT = 8  # of each step
_LARGEST_VALUE = 250_000
_SECONDS_FOR_A_RUN = 0.5


class TooSlow(BaseException):
    """Not an Exception, so that the code's own handlers let it through."""


@dataclass
class Run:
    answer: Any = None
    error: BaseException | None = None
    stack: list[Step] = field(default_factory=list)  # the steps that the error passed, the innermost last
    seconds: float = 0.0
    # Only of a run that was observed:
    steps: list[Step] = field(default_factory=list)  # in the order in which they first ran
    values: dict[Moment, np.ndarray | None] = field(default_factory=dict)
    objects: set[Step] = field(default_factory=set)  # the steps that made a model, a tensor or the like
    counts: Counter[Step] = field(default_factory=Counter)
    graphs: dict[Step, Any] = field(default_factory=dict)  # of the steps that made a graph's tensor
    feeds: Counter[Any] = field(default_factory=Counter)  # how many each graph got

    @property
    def raised_at(self) -> Step | None:
        return self.stack[-1] if self.stack else None

    @property
    def seconds_for_a_retry(self) -> float:
        """An edit or a loan that makes the run take longer than this is no cure."""
        return 0.03 + 10 * self.seconds

    def times_computed(self, step: Step) -> int:
        """A graph's tensor is made once, but computed anew for each feed."""
        return max(self.counts[step], self.feeds[self.graphs.get(step)])

    def leave_out(self, is_right: Callable[[Function], bool]) -> None:
        """Forget the steps of functions that are right. If one of them raised, its caller is at fault."""
        self.steps = [step for step in self.steps if not is_right(step.function)]
        self.stack = [step for step in self.stack if not is_right(step.function)]
        self.values = {
            moment: value for moment, value in self.values.items() if not is_right(moment[0].function)
        }


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """On Windows there is no such timer, and the grader ends the worker instead."""

    def interrupt(*_: Any) -> None:
        raise TooSlow

    if not hasattr(signal, "setitimer"):
        yield
        return
    signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 0.01)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def put(code: Code, question: Question) -> Any:
    probe, arguments, keywords = question
    seeding.reseed(code.seed)
    return probe(code, *copied(arguments), **copied(keywords))


def lines_run(
    code: Code, asking: Callable[[], Any], on_return: Callable[[FrameType], None] = lambda _: None
) -> dict[CodeType, dict[int, None]]:
    """The lines of each of the submission's functions that run. Callers come before what they call."""
    found: dict[CodeType, dict[int, None]] = {}

    def on_call(frame: FrameType, *_: Any) -> Any:
        if not frame.f_code.co_filename.startswith(code.folder):
            return None
        lines = found.setdefault(frame.f_code, {})

        def on_line(frame: FrameType, event: str, _: Any) -> Any:
            lines[frame.f_lineno] = None
            if event == "return":
                on_return(frame)
            return on_line

        return on_line

    sys.settrace(on_call)
    try:
        asking()
    finally:
        sys.settrace(None)
    return found


class Runner:
    """The functions that a question reaches are rewritten as they are found."""

    def __init__(self, code: Code) -> None:
        self.code = code
        self.functions: list[Function] = []
        self.steps: list[Step] = []
        self._raising: set[Step] = set()
        self._loans: Mapping[Moment, np.ndarray] = {}
        self._run, self._is_observing = Run(), False
        self._waiting: list[tuple[Any, Callable[[Any], None]]] = []
        warnings.simplefilter("ignore")
        np.seterr(all="ignore")

    def run(
        self, question: Question, loans: Mapping[Moment, np.ndarray], limit: float = _SECONDS_FOR_A_RUN
    ) -> Run:
        run = self._run = Run()
        self._loans, start = loans, time.process_time()
        try:
            with time_limit(limit):
                run.answer = put(self.code, question)
        except BaseException as error:
            run.error, run.stack = error, list(self._steps_that_raised(error))
        run.seconds = time.process_time() - start
        return run

    def observe(self, question: Question, loans: Mapping[Moment, np.ndarray]) -> Run:
        """Run it, and note the steps, their values and each function's variables."""
        self._is_observing = True
        try:
            while True:
                self._waiting.clear()
                with evaluating_graphs(self._waiting) as feeds:
                    lines = lines_run(self.code, partial(self.run, question, loans), self._note_variables)
                if not [code for code in lines if self._rewrite(code)]:
                    break
        finally:
            self._is_observing = False
        self._run.feeds = feeds
        self._raising.update(self._run.stack)
        ran = {(code.co_filename, line) for code, some in lines.items() for line in some}
        order = {function: index for index, code in enumerate(lines) if (function := self._function_of(code))}
        self._run.steps = sorted(
            (step for step in self.steps if step.function in order and self._has_run(step, ran)),
            key=lambda step: order[step.function],
        )
        return self._run

    def values_of(self, question: Question, loans: Mapping[Moment, np.ndarray]) -> dict[Moment, Any]:
        """Return the steps' values in another run. The functions' variables stay as they were noted."""
        noted = [(function, function.variables) for function in self.functions]
        values = self.observe(question, loans).values
        for function, variables in noted:
            function.variables = variables
        return values

    def _has_run(self, step: Step, ran: set[tuple[str, int]]) -> bool:
        return (
            step in self._run.counts
            or step in self._run.stack
            or (not step.ends_loop and (step.function.file, step.line) in ran)
        )

    def _skips(self, number: int) -> bool:
        if not self._loans:
            return False
        step = self.steps[number]
        return step in self._raising and (step, self._run.counts[step]) in self._loans

    def _watch(self, number: int, value: Any) -> Any:
        if not (self._loans or self._is_observing):
            return value
        run, step = self._run, self.steps[number]
        moment = (step, run.counts[step])
        run.counts[step] += 1
        if moment in self._loans:
            value = in_place_of(value, self._loans[moment])
        if self._is_observing and moment[1] < MOMENTS_KEPT:
            run.values[moment] = small_copy(value)
            if type(value).__module__ not in ("builtins", "pathlib"):
                run.objects.add(step)
            if is_graph_tensor(value):
                run.graphs[step] = value.graph
                self._waiting.append((value, lambda found: run.values.update({moment: small_copy(found)})))
        return value

    def _note_variables(self, frame: FrameType) -> None:
        for function in self.functions:
            if function.running is frame.f_code:
                function.variables = dict(frame.f_locals)

    def _function_of(self, code: CodeType, line: int | None = None) -> Function | None:
        place = line or code.co_firstlineno
        return next((f for f in self.functions if f.file == code.co_filename and place in f.lines), None)

    def _rewrite(self, code: CodeType) -> bool:
        """Whether the code is that of a new function, which is now watched."""
        if self._function_of(code):
            return False
        steps = list(self.steps)
        try:
            function = Function(code)
            Cutter(function, steps)
            function.use(function.compiled())
        except (SyntaxError, ValueError, RecursionError):
            return False
        function.globals.update({WATCH: self._watch, SKIP: self._skips})
        self.functions.append(function)
        self.steps = steps
        return True

    def _steps_that_raised(self, error: BaseException) -> Iterator[Step]:
        for frame, line in traceback.walk_tb(error.__traceback__):
            function = self._function_of(frame.f_code, line)
            begun = [
                step
                for step in self.steps
                if step.function is function and step.statement and step.line <= line
            ]
            if begun:
                last_line = max(step.line for step in begun)
                yield min(
                    (step for step in begun if step.line == last_line), key=self._run.counts.__getitem__
                )


def small_copy(value: Any) -> np.ndarray | None:
    numbers = None if isinstance(value, list) else as_numbers(value)
    return numbers.copy() if numbers is not None and numbers.size <= _LARGEST_VALUE else None
