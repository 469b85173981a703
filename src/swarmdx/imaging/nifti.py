"""NIfTI-1 files. ITK's reader fills the missing part of a cut-off file with zeros, unannounced."""

import gzip
import math
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from swarmdx.core.arrays import Array, FloatArray

_HEADER_BYTES = 348
_FIELDS = {
    "size": ("i4", 0),
    "dim": ("8i2", 40),
    "datatype": ("i2", 70),
    "pixdim": ("8f4", 76),
    "offset": ("f4", 108),
    "slope": ("f4", 112),
    "intercept": ("f4", 116),
    "units": ("u1", 123),
    "qform": ("i2", 252),
    "sform": ("i2", 254),
    "quaternion": ("3f4", 256),
    "qoffset": ("3f4", 268),
    "srow": ("(3,4)f4", 280),
    "magic": ("S4", 344),
}
_HEADER = np.dtype(_FIELDS)  # type: ignore[call-overload]
_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4"}
_TYPES |= {1024: "i8", 1280: "u8"}
_MILLIMETRES = {1: 1000.0, 3: 0.001}
_RAS_TO_LPS = np.array([[-1.0], [-1.0], [1.0]])


def read_nifti(path: Path, check_size: Callable[[list[int]], None]) -> tuple[Array, FloatArray]:
    """(slices, rows, columns), and the 3 × 4 matrix from (column, row, slice, 1) to LPS mm.

    `check_size` sees the header's sizes first. A file that is not sound raises `ValueError`.
    """
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            start = file.read(_HEADER_BYTES)
            order = "<" if int.from_bytes(start[:4], "little") == _HEADER_BYTES else ">"
            header = np.frombuffer(start, _HEADER.newbyteorder(order), 1)[0]
            rank, *sizes = header["dim"].tolist()
            sizes = [*sizes[:rank], 1, 1]
            if header["magic"] != b"n+1" or min(sizes) < 1 or header["offset"] < _HEADER_BYTES:
                raise ValueError("not NIfTI-1")
            check_size(sizes)
            dtype = np.dtype(order + _TYPES[int(header["datatype"])])
            file.seek(int(header["offset"]))
            # Asking for a byte more reaches the end, where gzip checks its sum.
            content = file.read(math.prod(sizes) * dtype.itemsize + 1)
    except (EOFError, KeyError, OverflowError, zlib.error) as error:
        raise ValueError("damaged") from error
    values = np.frombuffer(content, dtype, math.prod(sizes)).reshape(sizes[2::-1])
    slope, intercept = float(header["slope"]), float(header["intercept"])
    if math.isfinite(slope) and slope != 0 and (slope, intercept) != (1, 0):
        values = values * np.float32(slope) + np.float32(intercept)
    scale = _MILLIMETRES.get(int(header["units"]) & 7, 1.0)
    affine: FloatArray = scale * _affine(header)
    return values.astype(values.dtype.newbyteorder("="), copy=False), affine


def _affine(header: np.void) -> FloatArray:
    if header["sform"] > 0:
        return np.asarray(header["srow"] * _RAS_TO_LPS)
    handedness, *sides = header["pixdim"][:4].tolist()
    spacing = np.array([abs(side) or 1.0 for side in sides])
    if header["qform"] <= 0:
        return np.asarray(np.eye(3, 4) * spacing[:, None])
    vector = header["quaternion"].astype(float)
    # The standard's own code takes a smaller remainder as rounding in a half turn.
    remainder = 1 - vector @ vector
    turn = Rotation.from_quat([*vector, math.sqrt(remainder) if remainder > 1e-7 else 0])
    axes = turn.as_matrix() * spacing * [1, 1, -1 if handedness < 0 else 1]
    return np.asarray(np.column_stack([axes, header["qoffset"]]) * _RAS_TO_LPS)
