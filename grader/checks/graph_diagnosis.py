"""Finds the place where a graph leaves the reference's way, and says what it does there instead."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grader.checks.graph_steps import WORDS, Shape, Step, without_leading_ones
from grader.closeness import common_factor, matches

_REARRANGING = ("Reshape", "Identity", "Cast", "ExpandDims", "Squeeze")
_SETTINGS = {"padding": "padding", "strides": "strides", "ksize": "window"}


def explain_shape(got: Shape, shape: Shape) -> str:
    """Of one layer's weights or biases."""
    if len(shape) == 1:
        return "A bias is a vector, with one entry for each filter or unit of its layer."
    if len(shape) == 4:
        if len(got) != 4 or sorted(got) == sorted(shape):
            return "The axes of the filters must be (height, width, input channels, number of filters)."
        if got[3] != shape[3]:
            return f"This layer has {got[3]} filters instead of {shape[3]}."
        if got[:2] != shape[:2]:
            return f"This layer's filters are {got[0]}×{got[1]} instead of {shape[0]}×{shape[1]}."
        return f"The third size must be the number of channels in the layer's input: {shape[2]}."
    if len(got) != 2:
        return "A dense layer's weights are a matrix, (inputs, outputs), for flattened inputs."
    if got == shape[::-1]:
        return "The matrix is transposed: a dense layer's weights are (inputs, outputs)."
    if got[1] != shape[1]:
        return f"This layer has {got[1]} units instead of {shape[1]}."
    return f"This layer gets {shape[0]:,} numbers for each example, not {got[0]:,}."


@dataclass(frozen=True)
class _Fault:
    text: str
    is_an_extra_step: bool = False  # then it belongs to the last right step's layer, not to the next step's


class Comparison:
    """A graph beside the reference's. `handed` tells if it was given the variables that `names` names."""

    def __init__(
        self, steps: Sequence[Step], right_steps: Sequence[Step], names: Sequence[str], handed: bool
    ) -> None:
        self.steps, self.names, self.handed = steps, names, handed
        self.way = [step for step in right_steps if step.needed and step.type not in _REARRANGING]
        # The last of the reference's values that the scores depend on, and the steps that hold it.
        self.done = max(index for index in range(len(self.way)) if self._holding(index))
        self.same = self._holding(self.done)
        self.right, self.own = self.way[self.done + 1 :], self._onward()

    def explain(self, error: str | None) -> str | None:
        """`error` is what stopped the graph from being built to its end, if anything did."""
        if not self.right:
            extra = self.own and f"The last layer's output is right, but {_a(self.own[0])} follows it."
            return f"{extra} Remove that step." if extra else None
        fault = self._fault(error)
        layer = self._layer(self.done if fault.is_an_extra_step else self.done + 1)
        return f"{f'Layer {layer}' if layer else 'Before the first layer'}: {fault.text}"

    def _fault(self, error: str | None) -> _Fault:
        wanted, before = self.right[0], self._label(self.done)
        idle = [r for r in self.right if any(not s.needed and _same(s, r) for s in self.steps)]
        if wanted in idle:
            verb = "is" if len(idle) == 1 else "are"
            how = "the next step gets" if self.own else "the network returns"
            kinds = " and ".join(step.kind for step in idle)
            return _Fault(f"its {kinds} {verb} never used: {how} {before}.")
        if wanted.kind == "bias" and any(self.steps[index].kind == "addition" for index in self.same):
            bias = f"its bias{self._named(wanted)}"
            return _Fault(f"the value that is added as {bias} is not a trainable variable.")
        if not self.own and error:
            return _Fault(self._attempt(error))
        if not self.own:
            return _Fault(f"{self._left_out(self.right)}: the network returns {before}.")
        taken = self.own[0]
        if taken.kind == wanted.kind:
            return _Fault(self._difference(taken, wanted))
        if _reorders(taken, self.way[self.done]):
            return _Fault(f"{_a(taken)} changes the order of the numbers of {before}. Keep their order.")
        if taken.type not in WORDS:  # it may be part of another way to write the right step
            tried = ", ".join(step.kind for step in self.own[:3])
            return _Fault(
                f"everything is right up to {before}, "
                f"but the next steps ({tried}) do not compute its {wanted.kind}."
            )
        return self._misplaced(taken, wanted, whole=not error)

    def _misplaced(self, taken: Step, wanted: Step, whole: bool) -> _Fault:
        own, right = (Counter(step.kind for step in steps) for steps in (self.own, self.right))
        extra, lacking, before = own - right, right - own, self._label(self.done)
        comes = f"after {before}, the next step is {_a(taken)}{self._named(taken)}"
        if taken.kind in extra:
            replaced = [s for s in (self.right if whole else [wanted]) if s.kind in lacking]
            if replaced and (taken.variables or not replaced[0].is_layer):
                return _Fault(f"{comes}. It should be {_a(replaced[0])}.", is_an_extra_step=True)
            return _Fault(f"{comes}, which should not be there. Remove it.", is_an_extra_step=True)
        if wanted.kind in lacking:
            skipped = self.right[: [step.kind for step in self.right].index(taken.kind)]
            return _Fault(f"{self._left_out(skipped)}.")
        late, early = self._term(wanted), self._term(taken)
        return _Fault(f"its {late} comes after the {early}, but should come before it.")

    def _difference(self, taken: Step, wanted: Step) -> str:
        """Between two steps of one kind that are fed the same numbers."""
        its, fed = f"its {wanted.kind}", self.steps[taken.inputs[0]].value
        if wanted.kind == "matrix product" and fed is not None and fed.ndim != 2:
            return self._not_flat(fed.shape)
        if wanted.variables and not taken.variables:
            return f"{its} uses no trainable variable. It should use{self._named(wanted)}."
        if self.handed and taken.variables != wanted.variables:
            return f"{its} uses the wrong variable{self._named(taken)}. It should use{self._named(wanted)}."
        if taken.shapes and without_leading_ones(taken.shapes[0]) != wanted.shapes[0]:
            own, right = (sum(step.is_layer for step in steps) for steps in (self.steps, self.way))
            if own < right and taken.shapes[0][-1:] == self.way[-1].shapes[0]:
                return (
                    f"this layer already gives the scores: {right} layers with weights are needed, not {own}."
                )
            if own > right and taken.shapes[0][:-1] == wanted.shapes[0][:-1]:
                return f"there is an extra layer: {right} layers with weights are needed, not {own}."
            return self._wrong_shape(taken.shapes[0])
        settings = [
            f"the {word} {got} instead of {asked}"
            for setting, word in _SETTINGS.items()
            if (got := taken.settings.get(setting)) and got != (asked := wanted.settings.get(setting, got))
        ]
        if len(settings) > 1 and "pool" in wanted.kind:  # there, either padding may do
            settings = [text for text in settings if "padding" not in text]
        if settings:
            return f"{its} has {', and '.join(settings)}."
        if taken.via:
            return f"the variable goes through {', '.join(taken.via)} before {its} uses it."
        if wanted.kind == "matrix product":
            if taken.weights_first:
                return (
                    "the factors of its matrix product are in the wrong order: "
                    "the weights should come second."
                )
            if fed is not None and fed.shape[1:] != wanted.shapes[0][:1]:
                return self._not_flat(fed.shape)
        if wanted.kind == "scaling" and (divisor := self._divisor(taken)):
            how = f"divides by {divisor:.5g}" if divisor > 1 else f"multiplies by {1 / divisor:.5g}"
            return f"its scaling {how}, but should divide by {self._divisor(wanted):.5g}."
        return f"everything is right up to {self._label(self.done)}. The first wrong step is {its}."

    def _attempt(self, error: str) -> str:
        """The step that could not be built is in no graph, but its error has the operands' shapes."""
        wanted, before = self.right[0], self._label(self.done)
        start = f"everything is right up to {before}. The next step should be its {self._term(wanted)}"
        found = re.search(r"(\w+): [^:]*got shapes \(([\w, ]*)\) and \(([\w, ]*)\)", error)
        if not found:
            return f"{start}."
        first, second = (
            tuple(int(size) if size.isdecimal() else None for size in re.findall(r"\w+", sizes))
            for sizes in found.groups()[1:]
        )
        kind = WORDS.get(found[1], found[1]).replace("scaling", "elementwise product")
        if kind == wanted.kind.replace("bias", "addition") and wanted.shapes:
            fed_rightly = any(self.steps[index].shape == first for index in self.same)
            if first == wanted.shapes[0] and any(self.steps[index].shape == second for index in self.same):
                return f"the operands of its {kind} are in the wrong order: the weights should come second."
            has_wrong_rows = kind == "matrix product" and first[1:] != wanted.shapes[0][:1]
            if has_wrong_rows and (fed_rightly or second == wanted.shapes[0]):
                return self._not_flat(first)
            if fed_rightly and not self.handed:
                return self._wrong_shape(tuple(size or 0 for size in second))
        return f"{start}, but the code tries the {kind} of the shapes {first} and {second}."

    def _not_flat(self, shape: tuple[int | None, ...]) -> str:
        return (
            f"the dense layer gets the shape {shape}. It needs one row of "
            f"{self.right[0].shapes[0][0]:,} numbers for each example, so flatten {self._label(self.done)}."
        )

    def _wrong_shape(self, got: Shape) -> str:
        shape = self.right[0].shapes[0]
        name = self.names[self.right[0].variables[0]]
        return f"{name} should have the shape {shape}, not {got}. {explain_shape(got, shape)}"

    def _left_out(self, steps: Sequence[Step]) -> str:
        return f"its {' and '.join(map(self._term, steps))} {'is' if len(steps) == 1 else 'are'} left out"

    def _holding(self, index: int) -> set[int]:
        return {i for i, step in enumerate(self.steps) if step.needed and _same(step, self.way[index])}

    def _onward(self) -> list[Step]:
        """The steps from the last right value to the scores."""
        behind = set(self.same)  # with the steps on the way to them: flattening may take several
        for index in reversed(range(len(self.steps))):
            behind.update(self.steps[index].inputs if index in behind else ())
        chain: list[int] = []
        for index, step in enumerate(self.steps):
            if step.needed and index not in behind and set(chain[-1:] or self.same) & set(step.inputs):
                chain.append(index)
        return [self.steps[index] for index in chain if self.steps[index].type not in _REARRANGING]

    def _divisor(self, step: Step) -> float | None:
        before = self.way[self.done].value
        factor = None if step.value is None or before is None else common_factor(step.value, before, 1e-5)
        return factor and 1 / factor

    def _layer(self, index: int) -> int:
        return sum(step.is_layer for step in self.way[: index + 1])

    def _label(self, index: int) -> str:
        if not self._layer(index):
            return "the scaled images" if index else "the images"
        return f"layer {self._layer(index)}'s {self.way[index].kind}"

    def _term(self, step: Step) -> str:
        if step.kind == "scaling" and step is self.right[0]:
            return f"scaling (a division by {self._divisor(step):.5g})"
        return step.kind + self._named(step)

    def _named(self, step: Step) -> str:
        """Variables that a network makes are known only by their order, which a mistake may shift."""
        known = [self.names[index] for index in step.variables if 0 <= index < len(self.names)]
        return f" ({', '.join(known)})" if known and (self.handed or step in self.way) else ""


def _same(step: Step, right: Step) -> bool:
    """However the numbers are shaped. A matrix may also have its examples in columns."""
    if step.value is None or right.value is None or step.value.size != right.value.size:
        return False
    rows = right.value.reshape(len(right.value), math.prod(right.value.shape[1:]))
    return matches(step.value.ravel(), rows.ravel()) or matches(step.value.T, rows)


def _reorders(step: Step, right: Step) -> bool:
    return (
        step.value is not None
        and right.value is not None
        and matches(np.sort(step.value, axis=None), np.sort(right.value, axis=None))
    )


def _a(step: Step) -> str:
    if step.kind.endswith("ing"):
        return step.kind
    return f"{'an' if step.kind[:1] in 'aeiouE' else 'a'} {step.kind}"
