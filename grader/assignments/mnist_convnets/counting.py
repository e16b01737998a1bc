"""Part (a): count_parameters, on the original and on small models of the grader's."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from operator import mul
from typing import Any

from grader.assignments.mnist_convnets import probes
from grader.assignments.mnist_convnets.sizes import ORIGINAL_PARAMETERS
from grader.checks import graphs
from grader.checks.answers import as_dict, as_number
from grader.checks.graph_diagnosis import errors_explained
from grader.trial import Trial
from grader.verdicts import Failed, Passed

_ERRORS = {
    r"model\(\) missing \d required": "A model needs its two placeholders: call it through build(model).",
    r"'function' object (has no attribute|is not iterable)": "A model is a function, and holds no variables. "
    "build(model) makes them, and tf.trainable_variables() lists them.",
    r"got an object of type Tensor": "That is a tensor, which has no value yet. Use the static shapes.",
    r"got a sequence of|got a dict": "Return one number: the sum over all the variables.",
    r"expected real numbers, got '": "That is text. Return the number itself.",
}
_KEPT = "The total is kept from one call to the next: start it at 0 inside the function."
# What is taken for one variable's size, and which variables are counted.
_MEASURES: dict[str, Callable[[graphs.Shape], int]] = {
    "": math.prod,
    "It counts the variables, not the numbers in them.": lambda shape: 1,
    "A variable's sizes are added; they should be multiplied.": sum,
    "Only the first axis of each variable is counted.": lambda shape: shape[0],
    "Only the last axis of each variable is counted.": lambda shape: shape[-1],
    "It counts each variable's axes, not its numbers.": len,
    "Only a variable's first two sizes are multiplied, but filters have four.": lambda s: math.prod(s[:2]),
    "Only a variable's last two sizes are multiplied, but filters have four.": lambda s: math.prod(s[-2:]),
    "Each variable's first size is left out of the product.": lambda shape: math.prod(shape[1:]),
    "Each variable's last size is left out of the product.": lambda shape: math.prod(shape[:-1]),
    "Biases are counted twice: they are variables of their own.": lambda s: (
        math.prod(s) * (1 + (len(s) == 1))
    ),
    "It counts bytes, four for each number.": lambda shape: 4 * math.prod(shape),
}
_CHOICES = {
    "": range(6),
    "The biases are left out.": (0, 2, 4),
    "Only the biases are counted.": (1, 3, 5),
    "The convolution's filters, which have four axes, are left out.": (1, 2, 3, 4, 5),
    "The convolution is left out.": (2, 3, 4, 5),
    "Only matrices are counted, not filters or biases.": (2, 4),
    "The dense layers' matrices are left out.": (0, 1, 3, 5),
    "Only the first layer is counted.": (0, 1),
    "Only the first variable is counted, a convolution's filters: is the return inside the loop?": (0,),
    "Only the last variable is counted: is the total set, not added to, or added to after the loop?": (5,),
    "The last variable is left out.": range(5),
    "The last layer is left out.": range(4),
}


def _sizes(trial: Trial) -> tuple[int, int]:
    filters, units = trial.rng("sizes").integers([11, 41], [40, 90])
    return int(filters), int(units)


def _asked(trial: Trial, larger: bool = False, averages: bool = False, calls: int = 1) -> dict[str, Any]:
    with errors_explained(_ERRORS):
        answer = trial.student.ask(probes.count, *_sizes(trial), larger, averages, calls)
        found = as_dict(answer, ["count", "built", "crowded"], "count_parameters")
        return {**found, "count": as_number(found["count"], "count_parameters")}


def _count(trial: Trial, larger: bool = False, averages: bool = False, calls: int = 1) -> float:
    return float(_asked(trial, larger, averages, calls)["count"])


def _real_attempt(trial: Trial) -> float:
    """Its own count of the small model, which need not be right but must depend on the model."""
    try:
        if not _count(trial, larger=True) > _count(trial):
            raise Failed("count_parameters does not give a larger number for a larger model.")
    except Failed as failure:
        raise replace(failure, follows=trial.first_failed("count.parameters")) from None
    return _count(trial)


def parameters(trial: Trial) -> Passed:
    filters, units = _sizes(trial)
    shapes = [(3, 3, 1, filters), (filters,), (filters, units), (units,), (units, 10), (10,)]
    expected = sum(map(math.prod, shapes))
    if (got := _count(trial)) != expected:
        message = f"For variables of the shapes {shapes}, expected {expected:,}, got {got:,.15g}."
        raise Failed(message, _explain_count(trial, shapes))
    original = graphs.Network(f"{probes.MODULE}.original_model", (28, 28, 1), "is_training")
    small, expected = expected, graphs.anatomy(trial.student, original).parameters
    if (got := as_number(trial.student.ask(probes.count_original), "count_parameters")) != expected:
        diagnosis = _KEPT if got == expected + small else None
        if got == small:
            diagnosis = "That is the count of the model before: a stored result is returned for any model."
        raise Failed(f"For original_model, expected {expected:,}, got {got:,.0f}.", diagnosis, got)
    return Passed(f"original_model has {expected:,}.", expected)


def _explain_count(trial: Trial, shapes: Sequence[graphs.Shape]) -> str | None:
    found = _asked(trial)
    got, built, right = found["count"], found["built"], sum(map(math.prod, shapes))
    if got == 0 and not built:
        return "No variable is found: the model is never built. Call build(model) first."
    if not built:
        whose = "original_model's count" if got == ORIGINAL_PARAMETERS else "the same number"
        return f"It never builds the model that it is given, and gives {whose} whatever the model."
    if got == 0:
        return (
            "The model is built, but it counts 0. Are the variables listed before that, after a reset, or in "
            "another graph (after the `with`, or beside a Classifier's own)? Or does a product start at 0?"
        )
    if got == 2 * right:
        return "The model is built twice." if built == 2 else "Every number is counted twice."
    fits = [text for text, value in _miscounts(shapes) if math.isclose(value, got, rel_tol=1e-12)]
    return (
        fits[0]
        if fits
        else "It gives the same number whatever the model." * (_count(trial, True) == got) or None
    )


def _miscounts(shapes: Sequence[graphs.Shape]) -> Iterator[tuple[str, float]]:
    """Single slips first."""
    sizes = [math.prod(shape) for shape in shapes]
    for measure, choice in sorted(((m, c) for m in _MEASURES for c in _CHOICES), key=all):
        total = sum(_MEASURES[measure](shapes[index]) for index in _CHOICES[choice])
        yield f"{measure} {choice}".strip(), total
    yield "The optimiser's own variables are counted too.", 3 * sum(sizes) + 2
    yield "The product is not set back to 1 for each variable.", sum(accumulate(sizes, mul))
    yield "The variables' sizes are multiplied together; they should be added.", math.prod(sizes)
    yield (
        "The total is added to inside the loop over a variable's sizes.",
        sum(sum(accumulate(s, mul)) for s in shapes),
    )
    yield "The running total is added up again for each variable.", sum(accumulate(sizes))
    yield "Only the largest variable is counted.", max(sizes)
    yield "It is the mean of the variables' sizes, not their sum.", sum(sizes) / len(sizes)
    yield "The total starts at 1, not at 0.", sum(sizes) + 1
    yield "It is in thousands.", sum(sizes) / 1e3
    yield "It is in millions.", sum(sizes) / 1e6


def only_trainable(trial: Trial) -> Passed:
    if (plain := _real_attempt(trial)) != (got := _count(trial, averages=True)):
        message = f"A running average changed a model's count from {plain:,.0f} to {got:,.0f}."
        if got - plain != _sizes(trial)[0] and (cause := trial.first_failed("count.parameters")):
            raise Failed(message, follows=cause)
        raise Failed(
            message, "It counts all variables, not only the trainable ones." if got > plain else None
        )
    return Passed()


def repeatable(trial: Trial) -> Passed:
    first, found = _real_attempt(trial), _asked(trial, calls=2)
    if first != (second := found["count"]):
        message = f"Called twice on one model, count_parameters gave {first:,.0f} and then {second:,.0f}."
        if found["crowded"] is True and second > first:
            raise Failed(message, "Earlier models are counted too: build each in a graph of its own.")
        raise Failed(message, follows=trial.first_failed("count.parameters"))
    return Passed()
