"""Gradient (HOG) and local binary pattern (LBP) features of a slice.

Both read one pixel beyond the region.
"""

import numpy as np

from swarmdx.core.arrays import BoolArray, FloatArray
from swarmdx.imaging.intensity import entropy

_RING = [(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)]


def pattern_features(image: FloatArray, region: BoolArray) -> dict[str, float]:
    padded = np.pad(image, 1, mode="edge")
    rows, columns = np.argwhere(region).T + 1
    ring = np.array([padded[rows + down, columns + right] for down, right in _RING])
    rises = ring - image[region]
    return _gradient_features(rises) | _binary_pattern_features(rises)


def _gradient_features(rises: FloatArray) -> dict[str, float]:
    across, down = (rises[0] - rises[4]) / 2, (rises[6] - rises[2]) / 2
    magnitude = np.hypot(across, down)
    bins = (np.degrees(np.arctan2(down, across)) // 20).astype(int) % 9
    shares = np.bincount(bins, magnitude, minlength=9) / (magnitude.sum() or 1)
    return {
        "hog_entropy": float(entropy(shares)),
        "hog_max": float(shares.max()),
        "hog_sd": float(shares.std()),
        "hog_magnitude_mean": float(magnitude.mean()),
        "hog_magnitude_sd": float(magnitude.std()),
    }


def _binary_pattern_features(rises: FloatArray) -> dict[str, float]:
    """scikit-image's version takes pixels beyond the image as 0, and warns on floats."""
    # The diagonal points of a circle of radius 1 lie between pixels: bilinear interpolation.
    far = np.sqrt(0.5)
    sides = rises[::2] + np.roll(rises[::2], -1, axis=0)
    circle = rises.copy()
    circle[1::2] = far * far * rises[1::2] + far * (1 - far) * sides
    # The filter's rounding must not break up a flat area.
    bits = circle >= -1e-12
    changes = (bits != np.roll(bits, 1, axis=0)).sum(axis=0)
    shares = np.bincount(np.where(changes <= 2, bits.sum(axis=0), 9), minlength=10) / len(changes)
    return {
        "lbp_entropy": float(entropy(shares)),
        "lbp_energy": float(shares @ shares),
        "lbp_flat": float(shares[0] + shares[8]),
        "lbp_edge": float(shares[3:6].sum()),
        "lbp_non_uniform": float(shares[9]),
    }
