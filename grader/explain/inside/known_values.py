"""The values that are known to be right for one question: the reference's, and the arguments."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from grader.closeness import matches
from grader.explain.inside.parts import largest_error_allowed


class KnownValues:
    def __init__(self, values: Iterable[np.ndarray]) -> None:
        distinct: dict[tuple[object, ...], np.ndarray] = {}
        for value in values:
            distinct.setdefault((value.shape, (value.astype(np.float32) + 0).tobytes()), value)
        self._by_size: dict[int, list[tuple[np.ndarray, float]]] = defaultdict(list)
        for value in distinct.values():
            self._by_size[value.size].append((value, _largest(value)))

    def __iter__(self) -> Iterator[np.ndarray]:
        return (value for some in self._by_size.values() for value, _ in some)

    def of_size(self, size: int) -> list[np.ndarray]:
        return [value for value, _ in self._by_size.get(size, ())]

    def include(self, value: np.ndarray | None, factors: Sequence[float] = (1,)) -> bool:
        """Whether the value, times one of these factors, is among them, perhaps in another shape."""
        if value is None or not value.size:
            return False
        forms, own_largest = (value, value.T) if value.ndim > 1 else (value,), _largest(value)
        return any(
            matches(factor * form.ravel(), other.ravel())
            for other, largest in self._by_size.get(value.size, ())
            for factor in factors
            # Their largest entries tell most arrays apart, and far sooner than all entries do.
            if abs(abs(factor) * own_largest - largest) <= largest_error_allowed(largest)
            for form in forms
        )


def _largest(value: np.ndarray) -> float:
    return float(np.abs(value).max(initial=0))
