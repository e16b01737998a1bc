"""Part (a): count_parameters, on the original and on small models of the grader's."""

from grader.assignments.mnist_convnets import probes
from grader.assignments.mnist_convnets.models import anatomy
from grader.checks.answers import as_number
from grader.trial import Trial
from grader.verdicts import Failed, Passed


def _sizes(trial: Trial) -> tuple[int, int]:
    filters, units = trial.rng("sizes").integers([11, 41], [40, 90])
    return int(filters), int(units)


def _count(trial: Trial, larger: bool = False, averages: bool = False, calls: int = 1) -> float:
    answer = trial.student.ask(probes.count, *_sizes(trial), larger, averages, calls)
    return as_number(answer, "count_parameters")


def _real_attempt(trial: Trial) -> float:
    """Its own count of the small model, which need not be right but must depend on the model."""
    if not _count(trial, larger=True) > _count(trial):
        message = "count_parameters does not give a larger number for a larger model."
        raise Failed(message, follows=trial.first_failed("count.parameters"))
    return _count(trial)


def parameters(trial: Trial) -> Passed:
    filters, units = _sizes(trial)
    shapes = [(3, 3, 1, filters), (filters,), (filters, units), (units,), (units, 10), (10,)]
    weights, biases = 9 * filters + filters * units + units * 10, filters + units + 10
    if (got := _count(trial)) != weights + biases:
        known = {
            0: "No variable is found: build the model in the graph that is searched, before the search.",
            weights: "The biases are left out.",
            len(shapes): "It counts the variables, not the numbers in them.",
            sum(map(sum, shapes)): "A variable's sizes are added; they should be multiplied.",
            sum(shape[0] for shape in shapes): "Only the first axis of each variable is counted.",
            10: "Only the last variable is counted.",
            2 * (weights + biases): "The model is built twice.",
            3 * (weights + biases) + 2: "The optimiser's own variables are counted too.",
        }
        fixed = "It gives the same number whatever the model." if _count(trial, larger=True) == got else None
        raise Failed(
            f"For variables of the shapes {shapes}, expected {weights + biases:,}, got {got:,.0f}.",
            next((text for value, text in known.items() if value == got), fixed),
        )
    expected = anatomy(trial, "original_model").parameters
    if (got := as_number(trial.student.ask(probes.count_original), "count_parameters")) != expected:
        raise Failed(f"For original_model, expected {expected:,}, got {got:,.0f}.", measured=got)
    return Passed(f"original_model has {expected:,}.", expected)


def only_trainable(trial: Trial) -> Passed:
    if (plain := _real_attempt(trial)) != (got := _count(trial, averages=True)):
        raise Failed(
            f"A running average changed a model's count from {plain:,.0f} to {got:,.0f}.",
            "It counts all variables, not only the trainable ones." if got > plain else None,
        )
    return Passed()


def repeatable(trial: Trial) -> Passed:
    if (first := _real_attempt(trial)) != (second := _count(trial, calls=2)):
        raise Failed(
            f"Called twice on one model, count_parameters gave {first:,.0f} and then {second:,.0f}.",
            "Earlier models are counted too: build each in a graph of its own."
            if second == 2 * first
            else None,
        )
    return Passed()
