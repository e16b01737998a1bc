"""Fresh, small inputs on which every mistake shows and no right answer is in doubt."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from grader.assignments.two_layer_net import probes
from grader.checks.answers import as_array, as_dict, as_items, as_number
from grader.solvers.base import Solver
from grader.trial import Trial

ALWAYS_OFF, ALWAYS_ON = 0, 1  # two of the hidden units


@dataclass(frozen=True)
class Case:
    params: dict[str, np.ndarray]
    X: np.ndarray
    y: np.ndarray
    reg: float
    # Many checks read the same few losses, and even a remembered question has to be encoded.
    _losses: dict[Any, Any] = field(default_factory=dict, init=False)

    @property
    def sizes(self) -> dict[str, int]:
        (D, H), C = self.params["W1"].shape, len(self.params["b2"])
        return {"N": len(self.X), "D": D, "H": H, "C": C}

    def with_params(self, **changed: np.ndarray) -> "Case":
        if all(value is self.params[name] for name, value in changed.items()):
            return self
        return replace(self, params={**self.params, **changed})

    def with_other_labels(self) -> "Case":
        """Each class's count changes too, or the last bias's gradient would not."""
        return replace(self, y=np.full_like(self.y, self.y[0]))

    def scores(self, solver: Solver, **options: Any) -> np.ndarray:
        return as_array(solver.ask(probes.scores, self.params, self.X, **options), "loss(X)")

    def loss(self, solver: Solver, reg: float = 0.0, **options: Any) -> tuple[float, dict[str, Any]]:
        if (key := (solver, reg, *options.items())) not in self._losses:
            self._losses[key] = solver.ask(probes.loss, self.params, self.X, self.y, reg, **options)
        answer = self._losses[key]
        if isinstance(answer, float):  # a loss with no gradients yet still earns the loss's points
            return answer, {}
        value, gradients = as_items(answer, 2, "loss(X, y)")
        return as_number(value, "The loss"), gradients

    def gradient(self, solver: Solver, name: str, reg: float = 0.0, **options: Any) -> np.ndarray:
        return as_array(
            as_dict(self.loss(solver, reg, **options)[1], [name], "The gradients")[name], f"d{name}"
        )


def fresh_cases(trial: Trial) -> list[Case]:
    """Several of the same sizes, so that a pattern in a single number, the loss, can be told from chance."""
    rng = trial.rng("cases")
    N, D, H, C = (int(rng.choice(sizes)) for sizes in ((7, 11, 13), (5, 9), (6, 8), (3, 4)))
    return [_case(rng, N, D, H, C) for _ in range(5)]


def fresh_rows(rng: np.random.Generator, count: int, inputs: int) -> np.ndarray:
    return _odd_eighths(rng, 15, count, inputs)


def _case(rng: np.random.Generator, N: int, D: int, H: int, C: int) -> Case:
    # A sum of an odd number of odd 64ths is an odd 64th, and the biases are even ones. So no hidden
    # unit's input is within 1/64 of the ReLU's kink, with its bias or without.
    W1, b1 = _odd_eighths(rng, 5, D, H), _odd_eighths(rng, 5, H)
    W1[:, :2], b1[[ALWAYS_OFF, ALWAYS_ON]] = _odd_eighths(rng, 1, D, 2), (-2.25, 2.25)
    W2 = rng.choice((-1, 1), (H, C)) * rng.uniform(0.1, 0.5, (H, C)).round(3)
    b2 = rng.permutation(np.linspace(-0.6, 0.7, C)) + rng.uniform(-0.05, 0.05, C).round(3)
    y = rng.permutation(np.concatenate([np.arange(C), rng.integers(C, size=N - C)]))
    reg = round(rng.uniform(0.2, 0.45), 3)
    return Case({"W1": W1, "b1": b1, "W2": W2, "b2": b2}, fresh_rows(rng, N, D), y, reg)


def _odd_eighths(rng: np.random.Generator, largest: int, *shape: int) -> np.ndarray:
    return (2 * rng.integers(largest + 1, size=shape) - largest) / 8
