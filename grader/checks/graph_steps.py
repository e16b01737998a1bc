"""The steps that images take through a graph."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Shape = tuple[int, ...]

_WITH_WEIGHTS = {
    "Conv2D": "convolution",
    "DepthwiseConv2dNative": "convolution",
    **dict.fromkeys(("MatMul", "BatchMatMul", "BatchMatMulV2", "Einsum"), "matrix product"),
}
WORDS = {
    **_WITH_WEIGHTS,
    **dict.fromkeys(("Add", "AddV2", "BiasAdd"), "addition"),
    **dict.fromkeys(("Mul", "RealDiv"), "scaling"),
    "Sub": "subtraction",
    **dict.fromkeys(("Relu", "Maximum"), "ReLU"),
    **{name: f"{name.lower()} over an axis" for name in ("Mean", "Sum", "Max")},
    "Abs": "absolute value",
    "Relu6": "ReLU6",
    "LeakyRelu": "leaky ReLU",
    "Elu": "ELU",
    "MaxPool": "max-pooling",
    "AvgPool": "average pooling",
    "LogSoftmax": "log-softmax",
    **{name: name.lower() for name in ("Softmax", "Sigmoid", "Tanh", "Softplus", "Dropout")},
}


@dataclass(frozen=True, eq=False)
class Step:
    """One operation. Step 0 is the images."""

    type: str  # TensorFlow's name for it: "Conv2D", "Relu", "MaxPool"
    inputs: tuple[int, ...]  # earlier steps
    variables: tuple[int, ...]  # the trainable variables that it takes in
    shape: tuple[int | None, ...] | None
    needed: bool  # whether the scores depend on it
    settings: Mapping[str, str]  # padding, strides, ksize
    shapes: tuple[Shape, ...] = ()  # of its variables
    via: tuple[str, ...] = ()  # what is done to them on their way here
    weights_first: bool = False
    value: np.ndarray | None = None

    @property
    def is_layer(self) -> bool:
        return self.type in _WITH_WEIGHTS and bool(self.variables)

    @property
    def kind(self) -> str:
        word = WORDS.get(self.type, self.type.lower())
        return (
            {"addition": "bias", "scaling": "elementwise product"}.get(word, word) if self.variables else word
        )


def without_leading_ones(shape: Shape) -> Shape:
    """A bias may have leading axes of length 1, since it broadcasts alike."""
    return shape[-1:] if math.prod(shape[:-1]) == 1 else shape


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
            tuple(tuple(size or 0 for size in read_shape(shape) or ()) for shape in step["shapes"]),
            tuple(str(name)[:40] for name in step["via"][:3]),
            bool(step["weights_first"]),
            np.asarray(step["value"], float) if "value" in step else None,
        )
        for index, step in enumerate(answer)
    ]


def depth(steps: Sequence[Step]) -> int:
    depths: list[int] = []
    for step in steps:
        depths.append(step.is_layer + max((depths[source] for source in step.inputs), default=0))
    return max((count for count, step in zip(depths, steps, strict=True) if step.needed), default=0)
