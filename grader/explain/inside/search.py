"""Finds the mistakes that make answers wrong, one after another.

A step is at fault if the answer gets better when one of the reference's values is lent in its place. A
small edit of it, or of a step that feeds it, that does as well shows the line and names the cause. The
edit or the loan then stays, and the search for the next mistake begins.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from grader.explain.inside.causes import describe, is_nearly
from grader.explain.inside.cures import (
    Cure,
    find_cure,
    find_extra_result,
    find_other_key,
    find_quick_cure,
    holds_elsewhere,
)
from grader.explain.inside.dataflow import direct_feeders
from grader.explain.inside.evidence import Case, Evidence
from grader.explain.inside.exceptions import describe_exception, is_wrong_where_raised
from grader.explain.inside.indices import misplacement, overrun
from grader.explain.inside.loans import Loan, best_loan
from grader.explain.inside.parts import Path, right_parts
from grader.explain.inside.runs import Runner, TooSlow
from grader.explain.inside.steps import Step

_MOST_MISTAKES = 8  # on one question
_MOST_SUSPECTS = 4  # lines that are blamed together


@dataclass
class Finding:
    lines: set[tuple[str, int]]
    cause: str | None
    mended: set[tuple[Case, Path]] = field(default_factory=set)
    is_proven: bool = False  # by an edit, or by a known mistake


class Search:
    """Searches the cases for their mistakes. If `causes_are_known`, only the lines are still wanted."""

    def __init__(self, runner: Runner, cases: Sequence[Case], causes_are_known: bool) -> None:
        self._runner, self._cases, self._causes_are_known = runner, cases, causes_are_known
        self._searched = [case for case in cases if case.inner_values is not None]
        self._findings: list[Finding] = []
        self._beyond_edits: set[Step | None] = set()
        self._loops_with_a_wrong_index: set[Step] = set()
        self._right: dict[Case, frozenset[Path]] = {}

    def run(self, seconds: float) -> list[Finding]:
        end = time.process_time() + seconds
        self._search_each_case(end)
        # An edit that came later may clear lines that were only suspected.
        proofs = [finding.is_proven for finding in self._findings]
        is_vague = any(not finding.is_proven and len(finding.lines) > 1 for finding in self._findings)
        if is_vague and proofs != sorted(proofs, reverse=True) and end - time.process_time() > seconds / 3:
            self._findings = [finding for finding in self._findings if finding.is_proven]
            self._beyond_edits.clear()
            for case in self._cases:
                case.loans.clear()
            self._search_each_case(end)
        return self._findings

    def _search_each_case(self, end: float) -> None:
        """Search the cases in turn. Each kind of question gets a share of the time that is left."""
        for index, case in enumerate(self._searched):
            kinds = {other.kind for other in self._searched[index:]}
            deadline = time.process_time() + (end - time.process_time()) / len(kinds) ** 0.5
            self._search_case(case, deadline)
        # A cured mistake may have hidden one that only the other questions show.
        if any(finding.is_proven for finding in self._findings) and not self._causes_are_known:
            uncured = {case.kind for case in self._searched if not self._is_right(case)}
            for case in self._cases:
                if case.kind not in uncured:
                    self._search_case(case, end)

    def _search_case(self, case: Case, deadline: float) -> None:
        for _ in range(_MOST_MISTAKES):
            if time.process_time() > deadline or self._is_right(case):
                break
            if not self._mend_one(Evidence(self._runner, case, deadline)):
                break

    def _is_right(self, case: Case) -> bool:
        return not case.wanted or case.wanted <= self._right_now(case)

    def _right_now(self, case: Case) -> frozenset[Path]:
        """Return the parts that are right with the edits so far, and without loans."""
        if case not in self._right:
            self._right[case] = right_parts(self._runner.run(case.question, {}).answer, case.expected)
        return self._right[case]

    def _mend_one(self, evidence: Evidence) -> bool:
        """Return whether a mistake was mended, so that there may be another to find."""
        error = evidence.seen.error
        if not error and (cure := find_other_key(evidence) or find_extra_result(evidence)):
            self._accept(evidence, cure)
            return True
        if not evidence.missing or isinstance(error, TooSlow) or (error and not evidence.case.raised):
            return False
        confirms = partial(holds_elsewhere, evidence, cases=self._cases, right_now=self._right_now)
        if cure := find_quick_cure(evidence, confirms):
            self._accept(evidence, cure)
            return True
        loan = best_loan(evidence)
        if self._causes_are_known and loan and _shows_the_only_line(evidence, loan):
            mended = {(evidence.case, path) for path in loan.gain}
            self._note([loan.step.place], None, mended).is_proven = True
            return False
        step = loan.step if loan else evidence.seen.raised_at
        if step not in self._beyond_edits and (cure := find_cure(evidence, step, loan, confirms)):
            self._accept(evidence, cure)
            return True
        if step:
            self._beyond_edits.add(step)
            self._blame(evidence, step, loan)
        elif len(doubtful := {other.place for other in evidence.doubtful_before(None)}) == 1:
            self._note(doubtful, None, {(evidence.case, path) for path in evidence.missing})
        if loan:
            evidence.case.loans[loan.moment] = loan.value
        return bool(loan)

    def _accept(self, evidence: Evidence, cure: Cure) -> None:
        before = {case: self._right_now(case) for case in self._searched}
        cure.edit.apply()
        self._right = {case: right for case, right in before.items() if case.wanted <= right}
        mended = {(case, path) for case in before for path in self._right_now(case) - before[case]}
        mended |= {(evidence.case, path) for path in cure.gain or evidence.missing}
        self._note(cure.edit.lines, cure.edit.cause, mended).is_proven = True

    def _blame(self, evidence: Evidence, step: Step, loan: Loan | None) -> None:
        """Without an edit as proof, blame a step only if nearly all that feeds it is known to be right."""
        seen = evidence.seen
        mended = {
            (evidence.case, path) for path in (loan.gain if loan and not seen.error else evidence.missing)
        }
        if seen.error and seen.raised_at and is_wrong_where_raised(seen.error):
            self._note([seen.raised_at.place], None, mended)
            function = seen.raised_at.function
            for name in function.undefined_names():  # each would raise in its turn
                if name.lineno > seen.raised_at.line:
                    self._note([(function.file, name.lineno)], f"`{name.id}` is not defined.", set(mended))
            return
        if wrong_index := overrun(evidence) or (loan and misplacement(evidence, loan)):
            origins, description = wrong_index
            self._note([origin.place for origin in origins], description, mended)
            self._loops_with_a_wrong_index |= {origin.loop or origin for origin in origins}
            return
        doubtful = _doubtful_steps(evidence, step, loan)
        if any(other.loop in self._loops_with_a_wrong_index for other in doubtful):
            return  # that index spoils all else in its loop
        if not seen.error:
            doubtful = self._without_those_vouched_for(evidence, doubtful, step)
        lines = {other.place for other in doubtful}
        is_one_function = len({other.function for other in doubtful}) == 1
        if not 0 < len(lines) <= (_MOST_SUSPECTS if is_one_function and not seen.error else 2):
            return
        if len(lines) > 1 and self._has_uncured_mistake(evidence, outside=lines):
            return
        cause = (
            describe(step, seen.values.get(loan.moment), loan.value)
            if loan and step is not seen.raised_at
            else describe_exception(step)
        )
        if len(lines) > 1:
            cause = f"The mistake is in one of these lines. {cause or ''}".strip()
        self._note(lines, cause, mended)

    def _without_those_vouched_for(self, evidence: Evidence, steps: list[Step], blamed: Step) -> list[Step]:
        """Leave out the steps that a right answer relies on, here or on a question with the same data."""
        for case in self._cases:
            others = [step for step in steps if step is not blamed]
            if others and case.shares_data_with(evidence.case) and (right := self._right_now(case)):
                vouched = evidence.vouched_for(others, case, right)
                steps = [step for step in steps if step not in vouched]
        return steps

    def _has_uncured_mistake(self, evidence: Evidence, outside: set[tuple[str, int]]) -> bool:
        """Whether a mistake that only other cases have shown is at work here too, with no loan for it."""
        ran = {step.place for step in evidence.seen.steps} - outside
        uncured = (finding for finding in self._findings if not finding.is_proven and finding.lines <= ran)
        return any(all(case is not evidence.case for case, _ in finding.mended) for finding in uncured)

    def _note(
        self, lines: Iterable[tuple[str, int]], cause: str | None, mended: set[tuple[Case, Path]]
    ) -> Finding:
        """Add a finding, and return it. Lines that have been blamed already keep their first cause."""
        lines = set(lines)
        for finding in self._findings:
            if lines <= finding.lines and not finding.mended & mended:
                finding.mended |= mended
                return finding
        self._findings.append(Finding(lines, cause, mended))
        return self._findings[-1]


def _doubtful_steps(evidence: Evidence, step: Step, loan: Loan | None) -> list[Step]:
    """Return the step, and those that feed it with values which are not known to be right."""
    got = evidence.seen.values.get(loan.moment) if loan else None
    if (
        loan
        and got is not None
        and got.shape != loan.value.shape
        and (sizing := _sizing_steps(evidence, step))
    ):
        return sizing
    before = evidence.doubtful_before(loan.moment if loan else None)
    feeding = list(before.intersection(evidence.suspects(step)))
    if step.ends_loop or step.makes_room:
        return feeding
    if loan and got is not None and is_nearly(got, loan.value, evidence.sizes):
        return [step]  # what it is made from must be right
    return [*feeding, step]


def _sizing_steps(evidence: Evidence, step: Step) -> list[Step]:
    """Return the steps that compute the sizes of the blank array which this step makes or fills."""
    ran = evidence.seen.steps
    blanks = (other for other in (step, *evidence.suspects(step)) if other.makes_room)
    own = (blank for blank in blanks if blank.function is step.function and blank.writes == step.writes)
    feeding = (other for blank in own for other in direct_feeders(blank, ran))
    return [other for other in feeding if other.computes and other.function is step.function and other.name]


def _shows_the_only_line(evidence: Evidence, loan: Loan) -> bool:
    """Whether the loan mends the whole answer, at the first line that is in doubt."""
    if evidence.seen.error or not loan.gain >= evidence.missing:
        return False
    return {step.place for step in _doubtful_steps(evidence, loan.step, loan)} == {loan.step.place}
