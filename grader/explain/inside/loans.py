"""Finds the step at which one of the reference's values, lent in place of its own, mends the answer."""

import ast
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from grader.closeness import common_factor, is_near
from grader.explain.inside.evidence import Evidence
from grader.explain.inside.parts import Path, is_right, part_at
from grader.explain.inside.runs import MOMENTS_KEPT, Moment, Run
from grader.explain.inside.steps import Step


@dataclass(frozen=True)
class Loan:
    moment: Moment
    value: np.ndarray
    gain: frozenset[Path]
    is_scaled: bool = False
    later: Step | None = None  # a step further on, at which a loan does as well

    @property
    def step(self) -> Step:
        return self.moment[0]


def best_loan(evidence: Evidence) -> Loan | None:
    """Prefer the loan that mends most, then a step whose own value is unknown, then an early one."""
    moments = _moments(evidence)
    unknown = [moment for moment in moments if moment not in evidence.known]
    # If all is right and something is still missing, it belongs after the last right step.
    known = [moment for moment in reversed(moments) if moment in evidence.known]
    time_to_stop = evidence.seconds_left() / 2
    loans: list[Loan] = []
    for moment in (*unknown, *known):
        if evidence.seconds_left() < time_to_stop or (loans and loans[-1].gain >= evidence.missing):
            break
        if loan := _loan_to(evidence, moment):
            loans.append(loan)
    if not loans:
        return None
    best = max(loans, key=lambda loan: len(loan.gain))
    # Of two mistakes in one chain, the later would hide the earlier.
    upstream = evidence.suspects(best.step)
    best = next((loan for loan in loans if loan.moment in unknown and loan.step in upstream), best)
    return _unfinished_feeder(evidence, best) or best


def _unfinished_feeder(evidence: Evidence, best: Loan) -> Loan | None:
    """Return an earlier loan that does as well, at a value that the reference only has on its way."""
    for step in evidence.frontier(best.step):
        is_own_work = step.computes or (step.value and isinstance(step.value.node, ast.Name))
        if is_own_work and evidence.seen.counts[step] == 1 and (loan := _loan_to(evidence, (step, 0))):
            does_as_well = loan.gain > best.gain or (loan.gain == best.gain and not loan.is_scaled)
            is_new = loan.is_scaled or not evidence.holds(loan.value)
            if does_as_well and is_new and not _spoils_a_right_step(evidence, loan):
                return replace(loan, later=best.step)
    return None


def _spoils_a_right_step(evidence: Evidence, loan: Loan) -> bool:
    """Whether another step needs the value as it is, such as the update of a running average."""
    readers = {step for step in evidence.seen.steps if step.reads & loan.step.writes} - {loan.step}
    if not (right := [step for step in readers if evidence.is_cleared(step)]):
        return False
    values = evidence.runner.values_of(
        evidence.case.question, evidence.case.loans | {loan.moment: loan.value}
    )
    return not all(evidence.is_known(values.get((step, 0))) for step in right)


def _moments(evidence: Evidence) -> list[Moment]:
    seen = evidence.seen
    steps = {step for step in seen.counts if step.computes or step.fixes_a_fraction}
    steps = {step for step in steps if seen.times_computed(step) <= MOMENTS_KEPT}
    moments = list(seen.values)
    if raising := seen.raised_at:
        steps = steps.intersection(evidence.suspects(raising)) | (set() if raising.in_place else {raising})
        moments.append((raising, seen.counts[raising]))
        if sum(outer.is_loop for outer in raising.within) > 1:  # a loan would only help one of many passes
            steps = {step for step in steps if not step.loop}
    return [moment for moment in moments if moment[0] in steps and moment not in evidence.case.loans]


def _loan_to(evidence: Evidence, moment: Moment) -> Loan | None:
    best = None
    for value in _candidates(evidence, moment):
        run = evidence.run({moment: value})
        loan = Loan(moment, value, evidence.gain(run))
        if not loan.gain and (factor := _factor_of_answer(evidence, run)):
            scaled = value / factor
            loan = Loan(moment, scaled, evidence.gain(evidence.run({moment: scaled})), is_scaled=True)
        is_a_size = not value.ndim and value.dtype.kind in "iu"
        if evidence.seen.error and is_a_size and not loan.gain >= evidence.missing:
            continue  # many a size gets past an exception, and so lets the unrelated parts come back
        if _worth(loan) > _worth(best):
            best = loan
        if (loan.gain and not loan.is_scaled) or evidence.seconds_left() < 0:
            break
    return best


def _worth(loan: Loan | None) -> tuple[int, bool]:
    return (len(loan.gain), not loan.is_scaled) if loan and loan.gain else (0, False)


def _candidates(evidence: Evidence, moment: Moment) -> Iterator[np.ndarray]:
    """The reference's values of the step's shape. If a shape may be the mistake, then others too."""
    known = evidence.case.known_values
    if (own := evidence.seen.values.get(moment)) is None:
        yield from () if moment in evidence.seen.values else known
        return
    alike = _in_shape_of(own, known.of_size(own.size))
    yield from sorted(alike, key=lambda value: _unlikeness(value, own))
    if evidence.seen.error and own.ndim and not evidence.is_known(own):
        yield from (value for value in known if value.ndim and value.shape != own.shape)
    for path in () if evidence.seen.error else evidence.missing:
        expected = evidence.case.expected[path]
        got = part_at(evidence.seen.answer, path)
        if own.shape == getattr(got, "shape", ()) != expected.shape:
            yield expected


def _in_shape_of(own: np.ndarray, values: list[np.ndarray]) -> Iterator[np.ndarray]:
    """Yield the values, and their transposes, that could take the place of `own` and differ from it."""
    for value in values:
        for form in (value, value.T) if value.ndim == 2 else (value,):
            is_same_kind = own.ndim or (form.dtype.kind == "f") == (own.dtype.kind == "f")
            if is_same_kind and form.squeeze().shape == own.squeeze().shape:
                reshaped = form.reshape(own.shape)
                if not is_right(own, reshaped.astype(float)):
                    yield reshaped


def _unlikeness(value: np.ndarray, own: np.ndarray) -> float:
    """Return a low number for a value that is likely to be the one meant. A factor changes no angle."""
    value, own = value.astype(float), own.astype(float)
    if own.size == 1:
        distance = abs(value.item() - own.item())
    else:
        distance = 1 - abs(np.vdot(value, own)) / np.sqrt(np.vdot(value, value) * np.vdot(own, own))
    return distance if math.isfinite(distance) else math.inf


def _factor_of_answer(evidence: Evidence, run: Run) -> float | None:
    """Return the size, or its inverse or negative, by which a wrong part of the answer is off."""
    for path in evidence.missing:
        got, expected = part_at(run.answer, path), evidence.case.expected[path]
        factor = None if got is None else common_factor(got.astype(float), expected.astype(float))
        if factor and any(is_near(max(abs(factor), 1 / abs(factor)), size) for size in evidence.sizes):
            return factor
    return None
