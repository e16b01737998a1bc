"""Fresh, small inputs on which every mistake shows and no right answer is in doubt."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from grader.assignments.two_layer_net import probes
from grader.authoring import Failed, Solver, Trial, as_array, as_dict, as_items, as_number

ALWAYS_OFF, ALWAYS_ON, _LOUD = 0, 1, 2  # three of the hidden units
_ABSENT: dict[str, Any] = {}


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

    def with_classes_rotated(self) -> "Case":
        return self.with_params(W2=np.roll(self.params["W2"], 1, axis=1), b2=np.roll(self.params["b2"], 1))

    def with_other_labels(self) -> "Case":
        """Each class's count changes too, or the last bias's gradient would not."""
        return replace(self, y=np.full_like(self.y, self.y[0]))

    def scores(self, solver: Solver, **options: Any) -> np.ndarray:
        answer = solver.ask(probes.scores, self.params, self.X, **options)
        try:
            return as_array(answer, "loss(X)")
        except Failed as failure:
            if isinstance(answer, list | tuple) and len(answer) < len(self.X):
                failure.diagnosis = "Without y, `loss` should return only the scores, not a tuple."
            raise

    def loss(self, solver: Solver, reg: float = 0.0, **options: Any) -> tuple[Any, dict[str, Any]]:
        if (key := (solver, reg, *options.items())) not in self._losses:
            self._losses[key] = solver.ask(probes.loss, self.params, self.X, self.y, reg, **options)
        answer = self._losses[key]
        if isinstance(answer, float):  # a loss with no gradients yet still earns the loss's points
            return answer, _ABSENT
        if isinstance(answer, np.ndarray) and answer.shape == (len(self.X), self.sizes["C"]):
            message = f"loss(X, y): expected (loss, grads), got an array of shape {answer.shape}."
            raise Failed(message, "`loss` returns the scores even when it is given y.", cause=message)
        value, gradients = as_items(answer, 2, "loss(X, y)")
        if isinstance(value, dict):
            message = "loss(X, y): expected the loss first, got a dict."
            raise Failed(
                message, "`loss` returns (grads, loss). The order should be (loss, grads).", cause=message
            )
        return value, gradients

    def value(self, solver: Solver, reg: float = 0.0) -> float:
        value = self.loss(solver, reg)[0]
        if isinstance(value, np.ndarray) and value.size > 1:
            message = f"The loss: expected one number, got an array of shape {value.shape}."
            diagnosis = "A sum is missing, or it runs over one axis but should run over all axes."
            if value.size == len(self.X):
                diagnosis = "The array has one loss for each row. The loss should be their mean."
            raise Failed(message, diagnosis, cause=message)
        return as_number(value, "The loss")

    def gradients(self, solver: Solver, reg: float = 0.0, **options: Any) -> dict[str, Any]:
        if (gradients := self.loss(solver, reg, **options)[1]) is _ABSENT:
            message = "loss(X, y): expected (loss, grads), got one number."
            raise Failed(message, "The gradients are not returned.", cause=message)
        return gradients

    def gradient(self, solver: Solver, name: str, reg: float = 0.0, **options: Any) -> np.ndarray:
        gradients = as_dict(self.gradients(solver, reg, **options), [name], "The gradients")
        return as_array(gradients[name], f"d{name}")

    def unusual_batches(self) -> dict[str, "Case"]:
        """Batches that training meets, each with what it means if only that one goes wrong."""
        return {
            "The result is right only if the batch holds every class. Take the number of classes from the "
            "scores or the weights, not from the labels.": replace(self, y=self.y % 2),
            "The result is right for several rows, but not for one row: "
            "an axis of length 1 is lost.": replace(self, X=self.X[:1], y=self.y[:1]),
        }


@contextlib.contextmanager
def only_on(meaning: str) -> Iterator[None]:
    """Work that is right on the usual batch, and fails here, has this mistake."""
    try:
        yield
    except Failed as failure:
        failure.diagnosis = failure.cause = meaning
        raise


def fresh_cases(trial: Trial) -> list[Case]:
    """Draw this round's cases. The first round has several, since one number can be right by chance."""
    rng = trial.rng("cases")
    if trial.round:  # each size differs from all that the first round can have
        return [_with_extremes(_case(rng, N=12, D=7, H=4, C=5))]
    N, D, H, C = (int(rng.choice(sizes)) for sizes in ((7, 11, 13), (5, 9), (6, 8), (3, 4)))
    return [_case(rng, N, D, H, C) for _ in range(3)]


def other_inputs(trial: Trial) -> list[np.ndarray]:
    """Draw several more X for the first case."""
    rng, (rows, inputs) = trial.rng("other inputs"), trial.once(fresh_cases)[0].X.shape
    return np.split(fresh_rows(rng, 4 * rows, inputs), 4)


def even_start(inputs: int, hidden: int = 6) -> dict[str, np.ndarray]:
    """Every unit is on and every input has the same weights. All are exact in float32."""
    W2 = np.tile([1 / 8, -1 / 16, -1 / 8], (hidden, 1))
    return {
        "W1": np.full((inputs, hidden), 1 / 32),
        "b1": np.full(hidden, 1 / 16),
        "W2": W2,
        "b2": np.zeros(3),
    }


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


def _with_extremes(case: Case) -> Case:
    """One unit lifts all of a row's scores alike, from about −26 to about +25.

    A softmax that is not shifted is still right there, unless it adds a constant to its denominator.
    The scores' differences stay moderate, so a tiny constant inside the logarithm does no harm.
    """
    W1, W2, X = case.params["W1"].copy(), case.params["W2"].copy(), case.X.copy()
    W1[0, _LOUD], X[:2, 0] = 217 / 8, (15 / 8, -15 / 8)
    W2[_LOUD] = 1 + W2[_LOUD] / 32
    return replace(case.with_params(W1=W1, W2=W2, b2=case.params["b2"] - 26), X=X)


def _odd_eighths(rng: np.random.Generator, largest: int, *shape: int) -> np.ndarray:
    return (2 * rng.integers(largest + 1, size=shape) - largest) / 8
