"""NumPy layers, as an instructor would set them: with the documented names, and no diagnosis code."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from grader.authoring import (
    Check,
    Failed,
    Objective,
    Passed,
    Pending,
    Rubric,
    Trial,
    as_array,
    expect_gradient,
    expect_same_answer,
)

from . import probes

# A layer's arrays by name, and its dict of settings if it has one.
Case = tuple[dict[str, np.ndarray], list[dict[str, Any]]]
Cases = Callable[[np.random.Generator], Iterator[Case]]


def spread(rng: np.random.Generator, *shape: int) -> np.ndarray:
    """Negative and large values, no two alike and none zero, so that none lies at a kink."""
    count = np.prod(shape)
    return (rng.permutation(count) - count // 2 + 0.5).reshape(shape) * 24 / count


def affine(rng: np.random.Generator) -> Iterator[Case]:
    for shape, outputs in ((4, 2, 3, 5), 7), ((3, 6), 2), ((1, 5, 2), 4):
        w = rng.normal(size=(np.prod(shape[1:]), outputs))
        yield {"x": spread(rng, *shape), "w": w, "b": rng.normal(2, 1, outputs)}, []


def relu(rng: np.random.Generator) -> Iterator[Case]:
    for shape in (5, 7), (2, 3, 4, 6):
        yield {"x": spread(rng, *shape)}, []


def batchnorm(rng: np.random.Generator, mode: str = "train") -> Iterator[Case]:
    for rows, features in (7, 5), (4, 6):
        gamma, beta, mean, variance = rng.uniform(1.5, 2.5, (4, features))
        settings = {"mode": mode, "eps": rng.uniform(0.3, 0.6), "momentum": rng.uniform(0.6, 0.8)}
        arrays = {"x": rng.normal(-1, 2, (rows, features)), "gamma": gamma, "beta": beta}
        yield arrays, [{**settings, "running_mean": mean, "running_var": variance}]


def conv(rng: np.random.Generator) -> Iterator[Case]:
    for image, filters, stride, pad in (
        ((2, 3, 5, 5), (4, 3, 3, 3), 1, 1),
        ((3, 2, 5, 8), (4, 2, 3, 2), 2, 2),
        ((2, 3, 6, 7), (5, 3, 2, 4), 1, 0),
    ):
        arrays = {"x": spread(rng, *image), "w": rng.normal(size=filters), "b": rng.normal(9, 3, filters[0])}
        yield arrays, [{"stride": stride, "pad": pad}]


def max_pool(rng: np.random.Generator) -> Iterator[Case]:
    for image, height, width, stride in (
        ((2, 3, 4, 4), 2, 2, 2),
        ((3, 2, 7, 10), 3, 4, 2),
        ((2, 3, 6, 5), 3, 2, 1),
        ((2, 1, 8, 4), 2, 1, 3),
    ):
        yield {"x": spread(rng, *image) - 6}, [{"pool_height": height, "pool_width": width, "stride": stride}]
    # A search for the maximum may start at a number that only seems low enough.
    yield {"x": (spread(rng, 2, 1, 4, 6) - 13) * 1e12}, [{"pool_height": 2, "pool_width": 2, "stride": 2}]


def outputs(name: str, cases: Cases, trial: Trial) -> Passed:
    for arrays, settings in cases(trial.rng()):
        expect_same_answer(trial, probes.forward, name, list(arrays.values()), settings)
    return Passed()


def gradients(name: str, cases: Cases, trial: Trial) -> Passed:
    def evaluate(settings: Any, dout: np.ndarray, solver: Any, params: Any) -> Any:
        out, found = solver.ask(probes.both_ways, name, list(params.values()), settings, dout)
        loss = np.vdot(as_array(out, name), dout)
        return loss, dict(zip(params, found, strict=False))

    rng, spoilt = trial.rng(), []
    every_case = list(cases(rng))
    for arrays, settings in every_case:
        question = (probes.forward, name, list(arrays.values()), settings)
        shape = np.shape(trial.reference.ask(*question))
        first, *others = (partial(evaluate, settings, rng.normal(size=shape)) for _ in range(4))
        try:
            if as_array(trial.student.ask(*question), name).shape != shape:
                raise Failed(f"The output of {name} has another shape.")
        except Failed as failure:  # then there is no cache to go back through
            spoilt.append(failure)
            continue
        for argument in arrays:
            expect_gradient(trial, Objective(first, arrays, others), argument)
    if len(spoilt) == len(every_case):
        raise spoilt[0]
    if spoilt:
        raise Pending(f"It is right where {name} works. A person must judge the other cases.")
    return Passed()


rubric = Rubric("layers", "Layers in NumPy", files=("layers.py",))
for name, cases in {
    "affine_forward": affine,
    "relu_forward": relu,
    "batchnorm_forward": batchnorm,
    "conv_forward_naive": conv,
    "max_pool_forward_naive": max_pool,
}.items():
    backward = name.replace("forward", "backward")
    rubric.add(
        Check(f"{name}.outputs", f"The outputs of {name}", partial(outputs, name, cases), 8),
        Check(f"{backward}.gradients", f"The gradients of {backward}", partial(gradients, name, cases), 10),
    )


@rubric.check("batchnorm_forward.testing", 5)
def testing(trial: Trial) -> Passed:
    """Batch normalisation in testing"""
    return outputs("batchnorm_forward", partial(batchnorm, mode="test"), trial)


@rubric.check("batchnorm_forward.running", 5)
def running(trial: Trial) -> Passed:
    """The running statistics"""
    for arrays, (settings,) in batchnorm(trial.rng()):
        for key in "running_mean", "running_var":
            expect_same_answer(trial, probes.running_statistic, list(arrays.values()), settings, key)
    return Passed()
