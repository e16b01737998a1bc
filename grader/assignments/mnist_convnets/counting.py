"""Part (a): count_parameters, on the original and on small models of the grader's."""

from dataclasses import dataclass

from grader.assignments.mnist_convnets import counting_probes
from grader.assignments.mnist_convnets.frameworks import PYTORCH, framework
from grader.authoring import Failed, Passed, Solver, Trial, as_dict, as_number


@dataclass(frozen=True)
class _Count:
    number: float
    built: bool  # whether it built the model that it was given
    crowded: bool  # whether it did so in a graph that had variables already


def _sizes(trial: Trial) -> tuple[int, int]:
    filters, units = trial.rng("sizes").integers([11, 41], [40, 90])
    return int(filters), int(units)


def _count(trial: Trial, solver: Solver, **options: int) -> _Count:
    answer = solver.ask(counting_probes.count, *_sizes(trial), **options)
    found = as_dict(answer, ["count", "built", "crowded"], "count_parameters")
    return _Count(
        as_number(found["count"], "count_parameters"), found["built"] is True, found["crowded"] is True
    )


def parameters(trial: Trial) -> Passed:
    original = trial.reference.ask(counting_probes.count_original)
    expected, got = _count(trial, trial.reference), _count(trial, trial.student)
    if got.number != expected.number:
        filters, units = _sizes(trial)
        shapes = [(3, 3, 1, filters), (filters,), (filters, units), (units,), (units, 10), (10,)]
        if framework(trial) is PYTORCH:
            shapes = [shape[::-1] for shape in shapes]
        raise Failed(
            f"For variables of the shapes {shapes}, expected {expected.number:,.0f}, got {got.number:,.15g}.",
            lambda: _why_nothing_is_counted(trial, got),
        )
    number = as_number(trial.student.ask(counting_probes.count_original), "count_parameters")
    if number != original:  # the notebook's original_model may have been changed
        original = framework(trial).anatomy(trial.student, "original_model", None).parameters
    if number != original:
        message = f"For original_model, after another model, expected {original:,}, got {number:,.0f}."
        raise Failed(message, measured=number)
    return Passed(f"original_model has {original:,} parameters.", original)


def _why_nothing_is_counted(trial: Trial, got: _Count) -> str | None:
    if not got.built:
        return (
            "count_parameters never builds the model that it is given, "
            "so it gives the same number for every model."
        )
    if got.number == 0:
        return (
            "The model is built, but the count is 0. "
            "Are the variables listed before the model is built, after a reset, or in another graph? "
            "Or does a product start at 0?"
        )
    if _count(trial, trial.student, larger=True).number == got.number:
        return "count_parameters gives the same number for a larger model."
    return None


def _plain_count(trial: Trial) -> float:
    """Return its own count of the small model, which need not be right but must depend on the model."""
    try:
        if not _count(trial, trial.student, larger=True).number > _count(trial, trial.student).number:
            raise Failed("count_parameters does not give a larger number for a larger model.")
    except Failed as failure:
        failure.follows = failure.follows or trial.first_failed("count.parameters")
        raise
    return _count(trial, trial.student).number


def only_trainable(trial: Trial) -> Passed:
    plain, got = _plain_count(trial), _count(trial, trial.student, averages=True).number
    if got == plain:
        return Passed()
    message = f"{framework(trial).untrained} changed a model's count from {plain:,.0f} to {got:,.0f}."
    filters, _ = _sizes(trial)
    if got == plain + filters:
        raise Failed(
            message, "count_parameters counts all variables. It should count only the trainable ones."
        )
    raise Failed(message, follows=trial.first_failed("count.parameters"))


def repeatable(trial: Trial) -> Passed:
    first, second = _plain_count(trial), _count(trial, trial.student, calls=2)
    if first == second.number:
        return Passed()
    message = (
        f"In two calls with the same model, count_parameters gave {first:,.0f} and then {second.number:,.0f}."
    )
    if second.crowded and second.number > first:
        raise Failed(message, "Earlier models are counted too: build each model in a new graph.")
    raise Failed(message, follows=trial.first_failed("count.parameters"))
