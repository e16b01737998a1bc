"""Proposes small edits of a step. Each says what is wrong, if the change turns out to be the cure."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from grader.explain.inside.edits import Edit
from grader.explain.inside.scope import Proposer, Scope
from grader.explain.inside.steps import Step
from grader.explain.inside.wrong_expressions import (
    axes,
    calls,
    constants,
    exchanges,
    extreme_numbers,
    factors,
    masks,
    modes,
    operators,
    roots,
    slice_ends,
    surplus,
    whole_sizes,
)
from grader.explain.inside.wrong_names import (
    fixed_numbers,
    missing_names,
    other_direction,
    other_variables,
    unpacking,
    unused_variables,
)
from grader.explain.inside.wrong_statements import assignments, indentation, lost_results

# The likelier and the less numerous come first.
PROPOSERS: tuple[Proposer, ...] = (
    missing_names, slice_ends, lost_results, modes, extreme_numbers, other_direction, assignments, factors,
    roots, axes, whole_sizes, unused_variables, surplus, masks, operators, calls, indentation, constants,
    other_variables, exchanges, unpacking, fixed_numbers,
)  # fmt: skip


def edits_of(
    steps: Sequence[Step],
    ran: Sequence[Step],
    but: Sequence[Step] = (),
    proposers: Sequence[Proposer] = PROPOSERS,
) -> Iterator[Edit]:
    """Every small edit of these steps, but for those that stay within the steps in `but`.

    `ran` are all the steps that a question reached.
    """
    used = {(step.function, read[0]) for step in ran for read in step.reads}
    scopes = []
    for step in steps:
        variables = step.function.variables
        unused = frozenset(name for name in variables if (step.function, name) not in used)
        scopes.append(Scope(step, variables, unused, ran))
    for propose in proposers:
        singles = [edit for scope in scopes for edit in propose(scope)]
        groups = _merged(singles, lambda edit: (edit.likeness, edit.changes[0].step))
        groups += [edit for edit in _merged(singles, lambda edit: edit.likeness) if len(edit.steps) > 1]
        # An edit that keeps the meaning does no harm where it is not needed, so the widest comes first.
        for edit in (
            (*groups[::-1], *singles) if singles and singles[0].keeps_meaning else (*singles, *groups)
        ):
            if not edit.steps.issubset(but):
                yield edit


def _merged(edits: Iterable[Edit], key: Callable[[Edit], Hashable]) -> list[Edit]:
    """Make one edit of each group of several that are alike."""
    groups: dict[Hashable, list[Edit]] = defaultdict(list)
    for edit in edits:
        if edit.likeness:
            groups[key(edit)].append(edit)
    return [
        replace(group[0], changes=tuple(change for edit in group for change in edit.changes))
        for group in groups.values()
        if len(group) > 1
    ]
