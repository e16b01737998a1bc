"""The explainer's questions to the submission. They share one runner, which keeps the edits that cured."""

import ast
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain
from typing import Any

from grader.explain.inside.dataflow import direct_feeders, feeders
from grader.explain.inside.edits import Edit
from grader.explain.inside.evidence import Case
from grader.explain.inside.exceptions import describe_exception, is_wrong_where_raised
from grader.explain.inside.parts import is_same, parts_of
from grader.explain.inside.proposals import edits_of
from grader.explain.inside.runs import Question, Run, Runner, put, time_limit
from grader.explain.inside.scope import Proposer
from grader.explain.inside.search import Search
from grader.explain.inside.steps import Step
from grader.explain.inside.wrong_names import in_place_of_others, unused_variables
from grader.sandbox.inside.loader import Code

_SECONDS_FOR_AN_ANSWER = 0.3


@dataclass
class _State:
    runner: Runner
    proposals: Iterator[Edit] = field(default_factory=lambda: iter(()))
    edits: list[Edit] = field(default_factory=list)  # the proposals that have been drawn
    deadline: float = 0.0


@cache
def _state(code: Code) -> _State:
    return _State(Runner(code))


def answer(code: Code, question: Question, edit: int | None = None) -> Any:
    """Return the answer to a check's question, under a short time limit, with a proposed edit or none."""
    with time_limit(_SECONDS_FOR_AN_ANSWER):
        if edit is None:
            return put(code, question)
        with _state(code).edits[edit].on_trial():
            return put(code, question)


def search(
    code: Code, cases: list[dict[str, Any]], causes_are_known: bool, seconds: float
) -> list[dict[str, Any]]:
    """Find the mistakes that spoil these questions. Each finding says which parts of which it mends."""
    given = [
        Case(
            case["question"],
            expected=dict(parts_of(case["expected"])),
            wanted=frozenset(map(tuple, case["wanted"])),
            raised=case["raised"],
            trusted=case["trusted"],
            inner_values=case["values"],
        )
        for case in cases
    ]
    return [
        _reported(code, finding.lines, finding.cause)
        | {
            "is proven": finding.is_proven,
            "mended": [(given.index(case), path) for case, path in finding.mended],
        }
        for finding in Search(_state(code).runner, given, causes_are_known).run(seconds)
    ]


def start_proposing(
    code: Code, questions: list[Question], about: list[str], trusted: list[str]
) -> dict[str, Any]:
    """Get ready to propose edits of what a check's last questions run.

    Returns what can be said without an edit: what an exception shows, or the only line that reads the
    parameter which the check is about.
    """
    state = _state(code)
    before = [(question, state.runner.observe(question, {})) for question in questions][::-1]
    run = before[0][1]
    run.leave_out(lambda function: function.name in trusted)
    step = run.raised_at
    tiers = (
        [[step, *feeders(step, run.steps, lambda _: False)]] if step else _likeliest_first(run.steps, about)
    )
    edits: Iterator[Edit] = (edit for tier in tiers for edit in edits_of(tier, run.steps))
    if about and not step:
        own = [each for each in run.steps if set(about) & set(each.function.parameters)]
        first: list[Proposer] = [
            partial(in_place_of_others, about),
            *([] if tiers[0] else [unused_variables]),
        ]
        edits = chain(edits_of(own, run.steps, proposers=first), edits)
    state.proposals = (
        edit for edit in edits if _changes_an_answer(state, edit, before[: 1 if step else None])
    )
    if step and run.error and is_wrong_where_raised(run.error):
        return _reported(code, [step.place], None) | {"is sure": True}
    if step:
        return _reported(code, [], describe_exception(step)) | {"is sure": False}
    readers, own_functions = _readers(run.steps, about), {each.function.name for each in run.steps}
    lines = {reader.place for reader in readers}
    is_the_only_use = len(lines) == len(about) == 1 and not any(own_functions & r.calls for r in readers)
    return _reported(code, lines if is_the_only_use else [], None) | {"is sure": False}


def _readers(ran: list[Step], names: list[str]) -> list[Step]:
    return [step for step in ran if any(variable[0] in names for variable in step.reads)]


def _likeliest_first(ran: list[Step], about: list[str]) -> list[list[Step]]:
    """The steps that deal with these variables, and then each function's others. Callers come first."""
    readers = _readers(ran, about)
    written = {variable for step in readers for variable in step.writes}
    near = [*readers, *(outer for step in readers for outer in step.within if not outer.is_loop)]
    near += [
        other for step in near for other in direct_feeders(step, ran) if other.computes and not other.is_loop
    ]
    second_hand = [step for step in ran if step not in near and written & step.reads]
    functions = dict.fromkeys(step.function for step in ran)
    rest = [
        [s for s in ran if s.function is function and s not in (*near, *second_hand)]
        for function in functions
    ]
    return [list(dict.fromkeys(near)), second_hand, *rest]


def _changes_an_answer(state: _State, edit: Edit, runs: list[tuple[Question, Run]]) -> bool:
    """Whether the edit is worth running a check for. Most edits raise, or change nothing."""
    if time.process_time() > state.deadline:
        return True
    with edit.on_trial():
        for question, before in runs:
            run = state.runner.run(question, {}, before.seconds_for_a_retry)
            if run.error or before.error or not is_same(run.answer, before.answer):
                return not run.error
    return False


def next_proposal(code: Code, seconds: float) -> int | None:
    """Return the number of the next edit, or None if there are no more."""
    state = _state(code)
    state.deadline = time.process_time() + seconds
    if (edit := next(state.proposals, None)) is None:
        return None
    state.edits.append(edit)
    return len(state.edits) - 1


def concerns(code: Code, number: int, names: list[str]) -> bool:
    """Whether the edit changes an expression that has one of these variables, or puts one of them in."""
    changes = _state(code).edits[number].changes
    trees = [
        tree for change in changes for tree in (change.slot.node, change.new) if isinstance(tree, ast.expr)
    ]
    return any(isinstance(node, ast.Name) and node.id in names for tree in trees for node in ast.walk(tree))


def processor_time(code: Code, _now: float) -> float:
    """Return the worker's processor time. The argument keeps a solver from answering from memory."""
    return time.process_time()


def accept(code: Code, number: int) -> dict[str, Any]:
    """Make the edit for good, and return its lines and its cause."""
    edit = _state(code).edits[number]
    edit.apply()
    return _reported(code, edit.lines, edit.cause)


def _reported(code: Code, lines: Iterable[tuple[str, int]], cause: str | None) -> dict[str, Any]:
    return {"lines": sorted({(file.removeprefix(code.folder), line) for file, line in lines}), "cause": cause}
