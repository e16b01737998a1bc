"""Are a codebook's atoms localised, oriented and band-pass, like those that Olshausen and Field found?

Each measure runs from 0 to 1 and ignores an atom's sign and length. All three must hold of the same
atom: noise fails each, principal components are not localised, and few raw patches are all three.
"""

import math
from dataclasses import dataclass

import numpy as np

# What an atom must reach to have each property.
THRESHOLDS = {"localised": 0.3, "oriented": 0.5, "band-pass": 0.4}
# The share of atoms that must have all three. On the practice images, learned codebooks have over 0.7,
# raw patches under 0.2, and raw patches picked for their contrast, which are mostly edges, under 0.4.
REQUIRED_SHARE = 0.5

OCTAVES = 1.5  # the width of the band, which is typical of simple cells
BANDS = 8  # tried for each atom
MIN_WIDTH = 6  # a smaller patch has no room for such a band
PADDING = 2  # zeros around an atom sample its spectrum this much more finely


@dataclass(frozen=True)
class Fields:
    """The shares of a codebook's atoms that have each property, and that have all three."""

    shares: dict[str, float]
    share: float

    @property
    def passed(self) -> bool:
        return self.share >= REQUIRED_SHARE

    @property
    def weakest(self) -> str:
        """The property that the fewest atoms have."""
        return min(self.shares, key=self.shares.__getitem__)


def judge(codebook: np.ndarray) -> Fields:
    """Judge a d × L codebook whose columns are square patches."""
    has = {name: values >= THRESHOLDS[name] for name, values in measure(codebook).items()}
    shares = {name: float(atoms.mean()) for name, atoms in has.items()}
    return Fields(shares, float(np.all(list(has.values()), axis=0).mean()))


def measure(codebook: np.ndarray) -> dict[str, np.ndarray]:
    """Each property's measure for every atom. An atom that is blank or not finite gets zeros."""
    codebook = np.asarray(codebook, np.float64)
    width = math.isqrt(len(codebook)) if codebook.ndim == 2 and codebook.size else 0
    if width < MIN_WIDTH or width**2 != len(codebook):
        raise ValueError(
            f"Atoms must be square patches, {MIN_WIDTH} or more wide, not of shape {codebook.shape}."
        )
    peaks = np.abs(codebook).max(axis=0)
    usable = np.isfinite(peaks) & (peaks > 0)
    atoms = (codebook[:, usable] / peaks[usable]).T.reshape(-1, width, width)

    side = PADDING * width
    power = _normalised(np.abs(np.fft.fft2(atoms, (side, side))) ** 2)
    # Each frequency as a complex number: its length is in cycles a pixel, its angle is its direction.
    frequencies = np.add.outer(1j * np.fft.fftfreq(side), np.fft.fftfreq(side)).ravel()
    values = np.zeros((len(THRESHOLDS), len(usable)))
    values[:, usable] = (
        _localised(atoms),
        _oriented(power, frequencies),
        _band_pass(power, frequencies, width),
    )
    return dict(zip(THRESHOLDS, values, strict=True))


def _normalised(maps: np.ndarray) -> np.ndarray:
    """Flatten (N, side, side) into rows that sum to 1."""
    rows = maps.reshape(len(maps), maps.shape[1] * maps.shape[2])
    return rows / rows.sum(axis=1, keepdims=True)


def _localised(atoms: np.ndarray) -> np.ndarray:
    """1 minus the area of the energy's ellipse, as a share of that for energy spread evenly.

    An area, not a radius: a thin edge filter is localised even if it crosses the whole patch.
    """
    width = atoms.shape[-1]
    energy = _normalised(atoms**2)
    pixels = np.indices((width, width)).reshape(2, -1).T
    offsets = pixels - (energy @ pixels)[:, None]
    covariance = np.einsum("np,npi,npj->nij", energy, offsets, offsets)
    area = np.sqrt(np.abs(np.linalg.det(covariance)))
    return np.maximum(1 - area / np.arange(width).var(), 0)


def _oriented(power: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """The length of the power's mean direction. Angles are doubled, as opposite directions are one."""
    directions = np.exp(2j * np.angle(frequencies)) * (frequencies != 0)
    return np.abs(power @ directions)


def _band_pass(power: np.ndarray, frequencies: np.ndarray, width: int) -> np.ndarray:
    """The share of the power in the best band, on a scale from white noise's share to all of it.

    Bands lie between one cycle a patch and one cycle in two pixels, so a plain blob fits in none.
    """
    radii = np.abs(frequencies)[:, None]
    ratio = 2**OCTAVES
    lows = np.geomspace(1 / width, 0.5 / ratio, BANDS)
    bands = (lows <= radii) & (radii <= lows * ratio)
    by_chance = bands.mean(axis=0)
    return ((power @ bands - by_chance) / (1 - by_chance)).max(axis=1, initial=0)
