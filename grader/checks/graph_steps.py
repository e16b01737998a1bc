"""The steps that images take through a graph, and the place where they leave the reference's way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.checks.diagnosis import common_factor, describe_factor, matches

_WITH_WEIGHTS = {
    "Conv2D": "convolution",
    "DepthwiseConv2dNative": "convolution",
    **dict.fromkeys(("MatMul", "BatchMatMul", "BatchMatMulV2", "Einsum"), "matrix product"),
}
_WORDS = {
    **_WITH_WEIGHTS,
    **dict.fromkeys(("Add", "AddV2", "BiasAdd"), "addition"),
    **dict.fromkeys(("Mul", "RealDiv"), "scaling"),
    "Sub": "subtraction",
    "Relu": "ReLU",
    "Relu6": "ReLU6",
    "LeakyRelu": "leaky ReLU",
    "Elu": "ELU",
    "MaxPool": "max-pooling",
    "AvgPool": "average pooling",
    "LogSoftmax": "log-softmax",
    **{name: name.lower() for name in ("Softmax", "Sigmoid", "Tanh", "Softplus", "Dropout")},
}
_REARRANGING = ("Reshape", "Identity", "Cast", "ExpandDims", "Squeeze")
_SETTINGS = {"padding": "padding", "strides": "strides", "ksize": "window"}


@dataclass(frozen=True, eq=False)
class Step:
    """One operation. Step 0 is the images."""

    type: str  # TensorFlow's name for it: "Conv2D", "Relu", "MaxPool"
    inputs: tuple[int, ...]  # earlier steps
    variables: tuple[int, ...]  # the trainable variables that it takes in
    shape: tuple[int | None, ...] | None
    needed: bool  # whether the scores depend on it
    settings: Mapping[str, str]  # padding, strides, ksize
    value: np.ndarray | None = None

    @property
    def is_layer(self) -> bool:
        return self.type in _WITH_WEIGHTS and bool(self.variables)

    @property
    def kind(self) -> str:
        word = _WORDS.get(self.type, self.type.lower())
        return "bias" if word == "addition" and self.variables else word


def read_shape(shape: Any) -> tuple[int | None, ...] | None:
    return None if shape is None else tuple(None if size is None else int(size) for size in shape)


def read_steps(answer: Any) -> list[Step]:
    """Raises TypeError, ValueError or the like if the answer is not what the probe sends."""
    return [
        Step(
            str(step["type"])[:40],
            tuple(range(index)[source] for source in step["inputs"]),
            tuple(map(int, step["variables"])),
            read_shape(step["shape"]),
            bool(step["needed"]),
            {name: str(value)[:40] for name, value in step["settings"].items()},
            np.asarray(step["value"], float) if "value" in step else None,
        )
        for index, step in enumerate(answer)
    ]


def depth(steps: Sequence[Step]) -> int:
    depths: list[int] = []
    for step in steps:
        depths.append(step.is_layer + max((depths[source] for source in step.inputs), default=0))
    return max((count for count, step in zip(depths, steps, strict=True) if step.needed), default=0)


def explain_steps(steps: Sequence[Step], right_steps: Sequence[Step], names: Sequence[str]) -> str | None:
    """Finds the last of the reference's values that the graph computes too, and says what follows it."""
    way = [step for step in right_steps if step.needed and step.type not in _REARRANGING]
    for done in reversed(range(len(way))):
        if same := {i for i, step in enumerate(steps) if step.needed and _same(step, way[done])}:
            break
    else:
        return None
    behind = set(same)  # with the steps on the way to them: flattening may take several
    for index in reversed(range(len(steps))):
        behind.update(steps[index].inputs if index in behind else ())
    following = [s for index, s in enumerate(steps) if index not in behind and same.intersection(s.inputs)]
    taken = next((step for step in following if step.needed), None)
    if done == len(way) - 1:
        return (
            f"The last layer's output is right, but then comes {_a(taken)}. Leave it out." if taken else None
        )
    wanted = way[done + 1]
    layer = sum(step.is_layer for step in way[: done + 2])
    place = f"Layer {layer}" if layer else "Before the first layer"
    before = f"the {way[done].kind}" if done else "the images"
    if wanted.is_layer and layer > 1:
        before = f"layer {layer - 1}'s {way[done].kind}"
    if wanted.kind == "matrix product" and taken is None and all(len(steps[i].shape or ()) > 2 for i in same):
        return f"{place}: a dense layer takes one row for each example, so flatten what it is fed."
    if taken is None or taken.type not in _WORDS:
        # Building may have stopped here, or the step is another way of writing the right one.
        return f"{place}: all is right up to {before}, but no step gives the {wanted.kind} that comes next."
    if any(not step.needed and _same(step, wanted) for step in following):
        return f"{place}: its {wanted.kind} is never used: what follows is fed the tensor before it."
    if taken.kind == wanted.kind:
        return f"{place}: {_difference(taken, wanted, names)}"
    if done + 2 < len(way) and (taken.kind, taken.variables) == (way[done + 2].kind, way[done + 2].variables):
        later = _comes_next(steps, taken, wanted)
        what = f"comes after the {taken.kind}, not before it" if later else "is left out"
        return f"{place}: its {wanted.kind}{_named(wanted, names)} {what}."
    return f"{place}: after {before} comes {_a(taken)}, where {_a(wanted)} belongs."


def _comes_next(steps: Sequence[Step], taken: Step, wanted: Step) -> bool:
    index = steps.index(taken)
    return not taken.is_layer and any(
        index in step.inputs
        and step.needed
        and (step.kind, step.variables) == (wanted.kind, wanted.variables)
        for step in steps
    )


def _difference(taken: Step, wanted: Step, names: Sequence[str]) -> str:
    """Between two steps of one kind that are fed the same numbers."""
    if any(index >= len(names) for index in taken.variables):
        return f"its {wanted.kind} uses a variable of its own making, in place of{_named(wanted, names)}."
    if taken.variables != wanted.variables:
        return f"its {wanted.kind} uses the wrong variable{_named(taken, names)}, not{_named(wanted, names)}."
    for setting, word in _SETTINGS.items():
        got, right = taken.settings.get(setting), wanted.settings.get(setting)
        if got != right and got and right:
            return f"its {wanted.kind} has the {word} {got} instead of {right}."
    if taken.value is not None and wanted.value is not None:
        if factor := common_factor(taken.value, wanted.value, 1e-5):
            return f"what its {wanted.kind} gives is {describe_factor(factor)}."
        if taken.value.shape != wanted.value.shape:
            return f"its {wanted.kind} gives the shape {taken.value.shape} instead of {wanted.value.shape}."
    return f"its {wanted.kind} is the first step that goes wrong."


def _same(step: Step, right: Step) -> bool:
    return (
        step.value is not None
        and right.value is not None
        and matches(step.value.ravel(), right.value.ravel())
    )


def _named(step: Step, names: Sequence[str]) -> str:
    known = [names[index] for index in step.variables if 0 <= index < len(names)]
    return f" ({', '.join(known)})" if known else ""


def _a(step: Step) -> str:
    if step.kind.endswith("ing"):
        return step.kind
    return f"{'an' if step.kind[:1] in 'aeiouE' else 'a'} {step.kind}"
