"""The matrices of Winograd's method, which convolves with fewer multiplications.

Convolving is multiplying polynomials, and that can be done by multiplying their values at a few points
(Toom and Cook; Winograd). Along one axis:

    output = A @ ((G @ filter) * (B @ pixels))

With channels, the `*` becomes a matrix product for each point. Those products are most of the work.
"""

import functools
from typing import NamedTuple

import numpy as np

# With more real points, float32 would round too coarsely. Further points are complex, and cost more.
REAL_POINTS = (0, np.inf, 1, -1, 1.7, -1.7, 1 / 1.7, -1 / 1.7)


class Matrices(NamedTuple):
    A: np.ndarray  # (places of the output, points)
    G: np.ndarray  # (points, extent of the filter)
    B: np.ndarray  # (points, pixels)


@functools.cache
def matrices(places: int, extent: int, dtype: np.dtype, least_complex_pairs: int = 0) -> Matrices:
    """Return the matrices for a filter of `extent` pixels at so many places, one pixel apart."""
    pixels = places + extent - 1  # and as many points are needed
    pairs = max(least_complex_pairs, (pixels - len(REAL_POINTS) + 1) // 2)
    A, G = (_evaluation(terms, pixels - 2 * pairs, pairs) for terms in (places, extent))
    # Solve for B: place i must get weight j times pixel i + j, and no other pixel.
    by_place_and_weight = np.einsum("pi,pj->ijp", A, G).reshape(places * extent, -1)
    wanted = np.eye(pixels)[[i + j for i, j in np.ndindex(places, extent)]]
    B = np.linalg.lstsq(by_place_and_weight, wanted, rcond=None)[0]
    return Matrices(*(np.ascontiguousarray(matrix, dtype) for matrix in (A.T, G, B)))


def _evaluation(terms: int, real_points: int, complex_pairs: int) -> np.ndarray:
    """Return the matrix from a polynomial's coefficients to its values. At infinity, that is the last one.

    Complex points lie on the unit circle, in conjugate pairs. Three real products make a complex one, so a
    pair gets three real rows: its value, as seen from three directions.
    """
    powers = np.arange(terms)
    rows = [powers == terms - 1 if point == np.inf else point**powers for point in REAL_POINTS[:real_points]]
    for angle in np.linspace(0, np.pi, complex_pairs + 2)[1:-1]:
        rows += [np.cos(angle * powers + direction) for direction in (0, np.pi / 3, -np.pi / 3)]
    return np.array(rows, float)


def times(matrix: np.ndarray, array: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Multiply the first axis of `array` by the matrix. The other axes of `out` must be contiguous."""
    rows = None if out is None else out.reshape(len(out), -1)
    return np.matmul(matrix, array.reshape(len(array), -1), out=rows).reshape(-1, *array.shape[1:])
