"""Finds a small edit that mends the answer. It proves the line, and names the cause."""

import ast
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, product

import numpy as np

from grader.closeness import wrong_entries
from grader.explain.inside.dataflow import makers
from grader.explain.inside.edits import Edit
from grader.explain.inside.evidence import Case, Evidence
from grader.explain.inside.loans import Loan
from grader.explain.inside.parts import Path, is_right, part_at, parts_of, right_parts
from grader.explain.inside.proposals import PROPOSERS, edits_of
from grader.explain.inside.runs import Run
from grader.explain.inside.steps import Step
from grader.explain.inside.wrong_expressions import (
    axes,
    calls,
    extreme_numbers,
    slice_ends,
    surplus,
    whole_sizes,
)
from grader.explain.inside.wrong_names import (
    lazy_sequences,
    missing_names,
    other_direction,
    other_key,
    unpacking,
)
from grader.explain.inside.wrong_statements import extra_results, indentation, lost_results, overwrites

_NEAREST = 4  # steps, all of whose edits are tried before any of the others
_OTHER_CASES = 3  # that are wrong in the same way, and that are not


@dataclass(frozen=True)
class Cure:
    edit: Edit
    gain: frozenset[Path]  # none, if it only leads past an exception


def find_cure(
    evidence: Evidence, step: Step | None, loan: Loan | None, confirms: Callable[[Cure], bool]
) -> Cure | None:
    """Edit the step and its suspects, or every step if none is known, until one does as well as the loan.

    Failing that, return an edit that mends a part of what the loan does.
    """
    ran = evidence.seen.steps
    steps = [other for other in reversed(ran) if not evidence.is_cleared(other)]
    if step:
        first = loan.later if loan and loan.later else step
        steps = list(dict.fromkeys([step, first, *evidence.suspects(first), *evidence.frontier(first)]))
    enough = loan.gain & evidence.missing if loan else evidence.missing
    if cure := _cure_of_a_loop(evidence, steps, enough, confirms):
        return cure
    in_part = None
    # Whatever holds an unknown name stops raising once it is left out, which proves nothing.
    proposers = [
        each for each in PROPOSERS if not (each is surplus and type(evidence.seen.error) is NameError)
    ]
    # An edit of a step that is right may only make up for the mistake, so such steps wait.
    nearest = [other for other in steps[:_NEAREST] if other is step or not evidence.is_cleared(other)]
    edits = chain(
        # These are few, so they need not wait. A loan may also get round an extreme number in a later step.
        edits_of(ran, ran, but=nearest, proposers=[extreme_numbers]),
        edits_of(steps, ran, but=nearest, proposers=[other_direction]),
        edits_of(nearest, ran, proposers=proposers),
        edits_of(ran, ran, but=nearest, proposers=[lost_results]),  # such a call feeds no step
        edits_of(steps[:_NEAREST], ran, but=nearest, proposers=proposers),
        edits_of(steps, ran, but=steps[:_NEAREST], proposers=proposers),
        edits_of(makers(steps, ran), ran),
        # These can spoil a step whose first values are right, as a `return` does that ends a loop early.
        edits_of(ran, ran, but=steps, proposers=[indentation, other_direction]),
    )
    for edit in edits:
        if evidence.seconds_left() < 0:
            break
        if not (cure := _tried(edit, evidence)):
            continue
        is_enough = cure.gain >= enough or (evidence.seen.raised_at and not loan) or edit.keeps_meaning
        if (is_enough or (loan and not in_part)) and confirms(cure):
            if is_enough:
                others = [other for other in nearest if other.place not in edit.lines]
                rivals = edits_of(others, ran, proposers=proposers)
                return _without_a_guess(evidence, _or_a_wider(evidence, cure, rivals, confirms), confirms)
            in_part = cure
    return in_part and _without_a_guess(evidence, in_part, confirms)


def _cure_of_a_loop(
    evidence: Evidence, steps: Sequence[Step], enough: frozenset[Path], confirms: Callable[[Cure], bool]
) -> Cure | None:
    """Try the few edits that loops most often need, alone and then in pairs.

    No loan can stand in for one of two mistakes within a loop. So an edit that brings the answer nearer is
    a cure if a second edit does the rest. The next search then finds that one.
    """
    if raising := evidence.seen.raised_at:  # the second mistake may be in a step that has not yet run
        own = (step for step in evidence.runner.steps if step.function is raising.function)
        steps = list(dict.fromkeys([*steps, *own]))
    if not any(step.loop for step in steps):
        return None
    likely = list(edits_of(steps, evidence.seen.steps, proposers=[overwrites, other_direction, unpacking]))
    promising: list[Edit] = []
    pairs = ((first, second) for first in promising for second in likely if second is not first)
    for first, second in chain(((edit, None) for edit in likely), pairs):
        if evidence.seconds_left() < 0:
            break
        edit = replace(first, changes=first.changes + second.changes) if second else first
        with edit.on_trial():
            run = evidence.run()
        gain = evidence.gain(run)
        # Behind an exception, other cases may hide further mistakes. Then it is enough that none is spoilt.
        if gain and gain >= enough and confirms(Cure(edit, frozenset() if raising else gain)):
            return Cure(first, gain)
        if not second and _is_nearer(evidence, run):
            promising.append(first)
    return None


def _is_nearer(evidence: Evidence, run: Run) -> bool:
    """Whether the run gets past the exception, or has more right shapes and entries."""
    seen = evidence.seen
    if seen.raised_at:
        return not run.error or bool(run.raised_at and run.raised_at.line > seen.raised_at.line)

    def nearness(answer: object) -> int:
        parts = ((part_at(answer, path), evidence.case.expected[path]) for path in evidence.missing)
        comparable = ((got, right) for got, right in parts if got is not None and got.shape == right.shape)
        return sum(1 + int(np.count_nonzero(right * ~wrong_entries(got, right))) for got, right in comparable)

    return nearness(run.answer) > nearness(seen.answer)


def find_quick_cure(evidence: Evidence, confirms: Callable[[Cure], bool]) -> Cure | None:
    """Try the edits that are so few that they need no loan to guide them: outdated code, and slices' ends."""
    ran, step = evidence.seen.steps, evidence.seen.raised_at
    raising = [step, *evidence.suspects(step)] if step else []
    for edit in edits_of(raising, ran, proposers=[missing_names, whole_sizes, lazy_sequences]):
        if (cure := _tried(edit, evidence)) and confirms(cure):
            return cure
    # Such an edit changes only a slice that was empty. So it counts even if another mistake remains.
    for edit in edits_of(ran, ran, proposers=[slice_ends]):
        with edit.on_trial():
            run = evidence.run()
        if _is_nearer(evidence, run) and confirms(cure := Cure(edit, evidence.gain(run))):
            return cure
    return None


def _tried(edit: Edit, evidence: Evidence) -> Cure | None:
    """Return the edit as a cure, if it mends a part of the answer or ends the exception."""
    with edit.on_trial():
        run = evidence.run()
        cure = Cure(edit, evidence.gain(run))
        helps = _ends_exception(evidence, cure, run) if evidence.seen.raised_at else cure.gain
    return cure if helps else None


def find_extra_result(evidence: Evidence) -> Cure | None:
    """Find the returned value that pushes the wanted parts of the answer out of their places."""
    absent = [path for path in evidence.case.wanted if part_at(evidence.seen.answer, path) is None]
    ran = evidence.seen.steps
    for edit in edits_of(ran, ran, proposers=[extra_results]) if absent else ():
        with edit.on_trial():
            answer = evidence.run().answer
        right = right_parts(answer, evidence.case.expected)
        if right > evidence.right and all(part_at(answer, path) is not None for path in absent):
            return Cure(edit, right - evidence.right)
    return None


def find_other_key(evidence: Evidence) -> Cure | None:
    """Find a wanted part of the answer under another key: by its value, or by a name that holds the key."""
    answer, expected = evidence.seen.answer, evidence.case.expected
    absent = sorted((path for path in evidence.case.wanted if part_at(answer, path) is None), key=str)
    spare = [(path, part) for path, part in parts_of(answer) if path not in expected] if absent else []
    for path, (other, part) in product(absent, spare):
        if not (path and other and isinstance(new := path[-1], str) and isinstance(old := other[-1], str)):
            continue
        if is_right(part, expected[path]) or new.lower() in old.lower():
            edit = other_key(old, new, evidence.seen.steps)
            with edit.on_trial():
                if part_at(evidence.run().answer, path) is not None:
                    return Cure(edit, frozenset([path]))
    return None


def _or_a_wider(
    evidence: Evidence, cure: Cure, rivals: Iterable[Edit], confirms: Callable[[Cure], bool]
) -> Cure:
    """Return a rival that mends more, as an edit of a value's maker does beside an edit of one reader."""
    if evidence.seen.error or evidence.right | cure.gain >= evidence.case.expected.keys():
        return cure
    for edit in rivals:
        if evidence.seconds_left() < 0:
            break
        rival = Cure(edit, _gain_of(edit, evidence))
        if rival.gain > cure.gain and confirms(rival):
            return rival
    return cure


def _without_a_guess(evidence: Evidence, cure: Cure, confirms: Callable[[Cure], bool]) -> Cure:
    """Drop the cause if another factor does as well: then the edit only gets round the mistake.

    If just one other function or axis cures its line, that is the cause, as with `argmin` for `argmax`.
    """
    if not (cure.gain and cure.edit.decoy and _gain_of(cure.edit.decoy, evidence) >= cure.gain):
        return cure
    edits = edits_of([cure.edit.changes[0].step], evidence.seen.steps, proposers=[axes, calls])
    others = [Cure(edit, gain) for edit in edits if (gain := _gain_of(edit, evidence)) >= cure.gain]
    if len(others) == 1 and confirms(others[0]):
        return others[0]
    return replace(cure, edit=replace(cure.edit, cause=None))


def _gain_of(edit: Edit, evidence: Evidence) -> frozenset[Path]:
    with edit.on_trial():
        return evidence.gain(evidence.run())


def _ends_exception(evidence: Evidence, cure: Cure, run: Run) -> bool:
    """Whether the edit cures the exception, and does not merely silence it.

    It must mend the whole answer, keep the code's meaning, or give the step a value that is known.
    """
    seen, step = evidence.seen, evidence.seen.raised_at
    assert step
    is_past = not run.error or any(other not in seen.steps for other in run.stack[: len(seen.stack)])
    if cure.edit.keeps_meaning:
        return is_past or (step in run.stack and type(run.error) is not type(seen.error))
    if not is_past or isinstance(cure.edit.changes[0].new, ast.Pass):
        return False
    if cure.gain >= evidence.missing:
        return True
    values = evidence.runner.values_of(evidence.case.question, evidence.case.loans)
    value = values.get((step, seen.counts[step]))
    if value is None or not evidence.is_known(value):
        return False
    return bool(np.ptp(value * 1.0)) and not evidence.holds(value)


def holds_elsewhere(
    evidence: Evidence, cure: Cure, cases: Sequence[Case], right_now: Callable[[Case], frozenset[Path]]
) -> bool:
    """Whether the edit spoils no other case, and mends one that is wrong alike. One may fit by accident."""
    case = evidence.case
    others = [other for other in cases if other is not case and other.kind == case.kind]
    alike = [other for other in others if right_now(other) == right_now(case)]
    alike = list(dict.fromkeys([*alike[:1], *alike[1 - _OTHER_CASES :]]))
    unlike = [other for other in others if right_now(other) != right_now(case)][:_OTHER_CASES]
    with cure.edit.on_trial():
        edited = {
            other: right_parts(evidence.runner.run(other.question, {}).answer, other.expected)
            for other in (*alike, *unlike)
        }
    if not all(right_now(other) <= right for other, right in edited.items()):
        return False
    # With a loan in place, the others still have the mistake that it covers.
    cannot_tell = not (cure.gain and alike) or case.loans or cure.edit.keeps_meaning
    if cannot_tell:
        return True
    mended = [cure.gain & other.expected.keys() <= edited[other] for other in alike]
    if evidence.seen.error:  # an edit that only avoids it is enough where the step's value is not needed
        return all(mended)
    # The others may have a second mistake, which keeps some of their parts wrong.
    return any(mended) or all(edited[other] > right_now(other) for other in alike)
