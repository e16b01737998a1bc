"""Explains the checks that compare the student's answers with the reference's."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from grader.attempts import Attempt
from grader.errors import GraderError
from grader.explain.examiner import Examiner
from grader.explain.finding import Finding
from grader.explain.inside import probes, reference
from grader.explain.inside.parts import Path, is_right, is_same, part_at, parts_of, right_parts
from grader.explain.rehearsal import Asked, Rehearsal
from grader.rubric import Check
from grader.solvers.base import Solver
from grader.trial import Trial
from grader.verdicts import Failed, Raised

MOST_QUESTIONS = 12  # of one check
_SEARCHED_QUESTIONS, _QUESTIONS_FOR_A_KNOWN_MISTAKE = 2, 3


@dataclass
class Comparison:
    """What one check asked of both, and what the student's code got wrong."""

    attempt: Attempt
    expected: dict[Asked, Any]
    got: dict[Asked, Any] = field(default_factory=dict)  # an answer, or the failure to give one
    looked_at: dict[Asked, frozenset[Path]] = field(default_factory=dict)
    wrong: dict[Asked, frozenset[Path]] = field(default_factory=dict)


def compare(attempt: Attempt, student: Solver) -> Comparison:
    """Put the check's questions to both, and find the wrong parts that the check looks at.

    Code that never calls a stand-in is compared with the reference's answers without that stand-in.
    """
    comparison = _compare(attempt, student)
    if not (attempt.trial.stand_ins and comparison.wrong):
        return comparison
    plain = _compare(replace(attempt, trial=replace(attempt.trial, stand_ins=())), student)
    is_unaffected = is_same(list(plain.got.values()), list(comparison.got.values()))
    return plain if is_unaffected and plain.wrong else comparison


def _compare(attempt: Attempt, student: Solver) -> Comparison:
    rehearsal = Rehearsal(attempt.trial, attempt.check, student)
    shared = dict(islice(rehearsal.shared.items(), MOST_QUESTIONS))
    comparison = Comparison(attempt, shared)
    differing = {}
    for asked, expected in comparison.expected.items():
        try:
            comparison.got[asked] = asked.put_to(student)
        except Failed as failure:
            comparison.got[asked] = failure
        parts = dict(parts_of(expected))
        differing[asked] = parts.keys() - right_parts(comparison.got[asked], parts)
    doubted = {(asked.probe, path) for asked, paths in differing.items() for path in paths}
    noticed = {part for part in doubted if rehearsal.looks_at(*part)}
    for asked, expected in comparison.expected.items():
        paths = frozenset(path for path, _ in parts_of(expected) if (asked.probe, path) in noticed)
        comparison.looked_at[asked] = paths
        if paths & differing[asked]:
            comparison.wrong[asked] = paths & differing[asked]
    return comparison


def known_mistake(comparison: Comparison, solver: Solver) -> str | None:
    """Return the message of a known mistake that gives the very same wrong answers."""
    wrong = list(comparison.wrong)[:_QUESTIONS_FOR_A_KNOWN_MISTAKE]
    with contextlib.suppress(GraderError):  # a recording may lack them
        for number, message in solver.ask(reference.known_mistakes, comparison.attempt.check.id):
            answers = ((asked, solver.ask(reference.mistaken_answer, number, asked.plain)) for asked in wrong)
            if all(_agree(comparison, asked, answer) for asked, answer in answers):
                return message
    return None


def _agree(comparison: Comparison, asked: Asked, mistaken: Any) -> bool:
    if isinstance(got := comparison.got[asked], Raised):
        return isinstance(mistaken, str) and mistaken == got.exception
    already_right = right_parts(got, dict(parts_of(comparison.expected[asked])))
    parts = (
        (part_at(got, path), part_at(mistaken, path)) for path in comparison.looked_at[asked] | already_right
    )
    return all(theirs is not None and is_right(own, theirs) for own, theirs in parts)


def search(
    comparisons: Mapping[str, Comparison],
    examiner: Examiner,
    solver: Solver,
    causes_are_known: bool,
    seconds: float,
) -> dict[str, list[Finding]]:
    """Return the findings for each check. One search serves all, since they share questions and mistakes."""
    cases: dict[Asked, dict[str, Any]] = {}
    for comparison in comparisons.values():
        for asked, expected in comparison.expected.items():
            case = {
                "question": asked.plain,
                "expected": expected,
                "raised": isinstance(comparison.got[asked], Failed),
                "trusted": comparison.attempt.trusted,
                "wanted": [],
                "values": None,
            }
            cases.setdefault(asked, case)["wanted"] += comparison.looked_at[asked]
        for asked in _worth_searching(comparison, causes_are_known):
            cases[asked]["values"] = _inner_values(solver, asked)
    questions, findings = list(cases), {id: list[Finding]() for id in comparisons}
    reply = examiner.ask(probes.search, list(cases.values()), causes_are_known, seconds)
    examiner.changed()
    for reported in reply:
        mended = {(questions[index], tuple(path)) for index, path in reported["mended"]}
        for id, comparison in comparisons.items():
            is_relevant = any(path in comparison.wrong.get(asked, ()) for asked, path in mended)
            # If it follows from another failure, only an edit can show a mistake of its own.
            if is_relevant and (reported["is proven"] or not comparison.attempt.failure.follows):
                findings[id].append(Finding.read(reported))
    return findings


def _worth_searching(comparison: Comparison, is_cause_known: bool) -> Iterator[Asked]:
    """Yield the first question for each way of being wrong. A second one may show a second mistake."""
    always = 1 if is_cause_known else _SEARCHED_QUESTIONS
    ways = set()
    for index, (asked, paths) in enumerate(comparison.wrong.items()):
        way = (paths, getattr(comparison.got[asked], "where", None))
        if index < always or way not in ways:
            yield asked
        ways.add(way)


def _inner_values(solver: Solver, asked: Asked) -> list[Any]:
    with contextlib.suppress(GraderError):  # a recording may lack them
        return list(solver.ask(reference.inner_values, asked.plain))
    return []


def record(trial: Trial, check: Check) -> None:
    """Ask the reference all that an explanation of this check could ask, so that a recording has it."""
    for asked in list(Rehearsal(trial, check, trial.submitted).shared)[:MOST_QUESTIONS]:
        _inner_values(trial.solution, asked)
        with contextlib.suppress(GraderError):
            for number, _ in trial.solution.ask(reference.known_mistakes, check.id):
                trial.solution.ask(reference.mistaken_answer, number, asked.plain)
