"""Finds where Caffe's files differ from the handout's LeNet and its solver."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from grader.assignments.mnist_backprop.caffe.blocks import Block
from grader.assignments.mnist_backprop.caffe.nets import LOSS, Net, params_of, settings_of
from grader.assignments.mnist_backprop.caffe.prototxt import Field
from grader.authoring import matches

_CONVOLUTION = {"kernel_size": (5, 5), "stride": (1, 1), "pad": (0, 0), "bias_term": True}
_POOLING = {"pool": "MAX", "kernel_size": (2, 2), "stride": (2, 2), "pad": (0, 0), "global_pooling": False}
_LAYERS: list[tuple[str, dict[str, Any]]] = [
    ("Data", {"scale": 1 / 256, "mean_value": 0.0}),
    ("Convolution", {"num_output": 20, **_CONVOLUTION}),
    ("Pooling", _POOLING),
    ("Convolution", {"num_output": 50, **_CONVOLUTION}),
    ("Pooling", _POOLING),
    ("InnerProduct", {"num_output": 500, "bias_term": True}),
    ("ReLU", {"negative_slope": 0.0}),
    ("InnerProduct", {"num_output": 10, "bias_term": True}),
    (LOSS, {}),
]


@dataclass(frozen=True)
class Difference:
    field: Field
    text: str


def layers(net: Net) -> Iterator[Difference]:
    for phase in (net.train, net.test):
        found = [layer for layer in phase if layer["type"] != "Flatten"]  # InnerProduct flattens anyway
        kinds = [*(layer["type"] for layer in found), LOSS]
        for index, (kind, wanted) in enumerate(_LAYERS):
            if kinds[index] != kind:
                text = f"The layer after `{found[index - 1]['name']}` is {kinds[index]}. It should be {kind}."
                yield Difference(found[min(index, len(found) - 1)].place("type"), text)
                break
            if wanted:
                yield from _compared(f"`{found[index]['name']}`", settings_of(found[index]), **wanted)


def first_weights(net: Net) -> Iterator[Difference]:
    """Compare the fillers of whatever layers the net has. Their sizes have a check of their own."""
    weighted = [layer for layer in net.train if params_of(layer)]
    if len(weighted) < 3:
        yield Difference(net.train[-1].field, f"The net has {len(weighted)} layers with weights.")
    for layer in weighted:
        name, settings = layer["name"], settings_of(layer)
        weights, biases = settings["weight_filler"], settings["bias_filler"]
        yield from _compared(f"the weight_filler of `{name}`", weights, type="xavier", variance_norm="FAN_IN")
        yield from _compared(f"the bias_filler of `{name}`", biases, type="constant", value=0.0)


def schedule(solver: Block) -> Iterator[Difference]:
    yield from _compared("the solver", solver, base_lr=0.01, lr_policy="inv", gamma=0.0001, power=0.75)


def update(solver: Block, net: Net) -> Iterator[Difference]:
    yield from _compared(
        "the solver", solver, type="SGD", momentum=0.9, weight_decay=0.0005, regularization_type="L2"
    )
    if solver["clip_gradients"] >= 0:
        yield Difference(solver.place("clip_gradients"), "The solver should not clip gradients.")
    for layer in net.train:
        for param, (which, rate) in zip(params_of(layer), (("first", 1.0), ("second", 2.0)), strict=False):
            yield from _compared(
                f"the {which} param of `{layer['name']}`", param, lr_mult=rate, decay_mult=1.0
            )


def _compared(owner: str, block: Block, **wanted: Any) -> Iterator[Difference]:
    for name, right in wanted.items():
        found = block.pair(name) if isinstance(right, tuple) else block[name]
        found = sum(found) if name == "mean_value" else found
        if not (matches(found, right) if isinstance(right, float) else found == right):
            verb = "is left out, which means" if block.place(name) is block.field else "is"
            text = f"In {owner}, {name} {verb} {_shown(found)}. It should be {_shown(right)}."
            yield Difference(block.place(name), text)


def _shown(value: Any) -> str:
    if isinstance(value, tuple):
        return f"{value[0]}×{value[1]}"
    return f"{value:g}" if isinstance(value, float) else str(value)
