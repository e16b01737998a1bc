"""Accounts for a model's number of parameters, by how its layers differ from the original's."""

import math
from dataclasses import dataclass

from grader.checks.graphs import Anatomy

ORIGINAL_PARAMETERS = 857_738
_FILTERS, _KERNEL, _POOLINGS, _SIDE, _UNITS = (32, 64), 5, 2, 7, 256
_INPUTS = _SIDE * _SIDE * _FILTERS[-1]


@dataclass(frozen=True)
class _Dense:
    """The first dense layer. `maps` is (height, width, filters), if maps are flattened into it."""

    inputs: int
    units: int
    maps: tuple[int, ...]


def explain_size(found: Anatomy) -> str | None:
    if not (dense := _first_dense(found)):
        return "It has no dense layer, and the original's first one holds 94% of its parameters."
    changes = _changes(found, dense)
    listed = f"Beside the original, it has {'; '.join(changes)}. " if changes else ""
    size, original = dense.inputs * dense.units, _INPUTS * _UNITS
    if size == original and found.parameters < 1.15 * ORIGINAL_PARAMETERS:
        return (
            f"{listed}Its first dense layer is as large as the original's, and that holds 94% of the "
            "parameters. Change its units, or the filters or pooling just before it."
        )
    if (largest := max(found.variables, key=lambda variable: variable.size)).size > max(size, original / 2):
        return f"{listed}Its largest weights, of shape {largest.shape}, hold {largest.size:,} parameters."
    inputs = "×".join(map(str, dense.maps)) or f"{dense.inputs:,}"
    ratios = dense.inputs / _INPUTS, dense.units / _UNITS
    both = " The two factors multiply." if 1 not in ratios else ""
    return (
        f"{listed}Its first dense layer joins {inputs} inputs to {dense.units:,} units: {ratios[0]:.2g} "
        f"times the original's inputs and {ratios[1]:.2g} times its units, or {size:,} weights.{both}"
    )


def _first_dense(found: Anatomy) -> _Dense | None:
    maps: tuple[int, ...] = ()
    for step in found.steps:
        if step.is_layer and step.kind == "matrix product" and len(step.shapes[0]) == 2:
            inputs, units = step.shapes[0]
            return _Dense(inputs, units, maps if maps and math.prod(maps) == inputs else ())
        if step.shape and len(step.shape) == 4:
            maps = tuple(size or 0 for size in step.shape[1:])
    return None


def _changes(found: Anatomy, dense: _Dense) -> list[str]:
    layers = [step for step in found.steps if step.is_layer]
    convolutions = [step for step in layers if step.kind == "convolution"]
    filters = tuple(step.shapes[0][-1] for step in convolutions)
    kernels = [step.shapes[0][0] for step in convolutions]
    poolings = sum(step.type.endswith("Pool") for step in found.steps)
    changes = []
    if filters != _FILTERS:
        changes.append(f"convolutions of {list(filters)} filters, not {list(_FILTERS)}")
    if set(kernels) - {_KERNEL}:
        changes.append(f"kernels of size {kernels}, not {_KERNEL}")
    if dense.maps and dense.maps[0] != _SIDE:
        causes = [f"{poolings} pooling{'s' * (poolings != 1)} instead of {_POOLINGS}"] * (
            poolings != _POOLINGS
        )
        for setting, usual, cause in (
            ("padding", "SAME", "VALID padding"),
            ("strides", "[1, 1, 1, 1]", "strides"),
        ):
            causes += [cause] * any(step.settings.get(setting, usual) != usual for step in convolutions)
        changes.append(
            f"{' and '.join(causes) or 'other pooling windows'}, and so maps of "
            f"{dense.maps[0]}×{dense.maps[1]}, not {_SIDE}×{_SIDE}"
        )
    if convolutions and dense.inputs == filters[-1] and not dense.maps:
        changes.append("global pooling, which leaves one number for each filter")
    units = [step.shapes[0][-1] for step in layers if step.kind != "convolution"][:-1]
    if units != [_UNITS]:
        changes.append(f"hidden dense layers of {units} units, not {[_UNITS]}")
    return changes
