"""Fresh, small networks on which every mistake shows."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from grader.assignments.mnist_backprop import probes
from grader.authoring import Solver, Trial, as_array, as_items, as_number

DEPTHS = {0: "no hidden layer", 1: "one hidden layer", 3: "three hidden layers"}


@dataclass(frozen=True)
class Case:
    weights: list[np.ndarray]
    X: np.ndarray
    T: np.ndarray

    @property
    def sizes(self) -> dict[str, int]:
        return {"N": len(self.X), "outputs": self.T.shape[1]}

    @property
    def described(self) -> str:
        return f"With layers of {[self.X.shape[1], *map(len, self.weights)]} neurons"

    def outputs(self, solver: Solver) -> np.ndarray:
        return as_array(solver.ask(probes.call, "evaluate", self.weights, self.X), "evaluate")

    def error(self, solver: Solver) -> float:
        return as_number(solver.ask(probes.call, "error", self.weights, self.X, self.T), "error")


def fresh_cases(trial: Trial) -> dict[int, Case]:
    """Return a case for each number of hidden layers. No two sizes are alike, so no wrong transpose fits."""
    rng = trial.rng("cases")
    if trial.round:  # each size differs from all that the first round can have
        cases = {depth: _case(rng, [12, *[8, 2, 14][:depth], 10], 19) for depth in DEPTHS}
        for case in cases.values():
            case.X[:2, 0] = 8, -8
        return cases
    N, outputs = int(rng.choice((11, 13, 17))), 3
    return {depth: _case(rng, [7, *[5, 9, 6][:depth], outputs], N) for depth in DEPTHS}


def _case(rng: np.random.Generator, sizes: list[int], N: int) -> Case:
    weights = [
        (rng.choice((-1, 1), (n_out, n_in + 1)) * rng.uniform(0.4, 1.2, (n_out, n_in + 1))).round(3)
        for n_in, n_out in pairwise(sizes)
    ]
    X = rng.uniform(-1, 1, (N, sizes[0])).round(3)
    return Case(weights, X, np.eye(sizes[-1])[rng.permutation(N) % sizes[-1]])


def as_matrices(answer: Any, count: int, name: str) -> list[np.ndarray]:
    return [as_array(item, name) for item in as_items(answer, count, name)]


def joined(matrices: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.ravel(matrix) for matrix in matrices])
