"""The tone curves and primaries of an ICC matrix profile, such as Adobe RGB or Gray Gamma 2.2.

For gray and 16-bit samples, libvips approximates a profile with a 33-point table, which is off by
up to 15 levels in shadows and at the edge of the gamut. These values give the exact conversion.
"""

import struct
from typing import NamedTuple

import numpy as np

D50_XYZ = np.array([0.9642, 1.0, 0.8249])
HEADER_LENGTH = 128
FIXED_POINT = 2**16
PARAMETER_COUNTS = (1, 3, 4, 5, 7)  # For each type of parametric curve.


class MatrixProfile(NamedTuple):
    curves: np.ndarray  # [level_count, 3]: the linear value of each sample value.
    to_xyz: np.ndarray  # [3, 3], relative to D50.


def parse_matrix_profile(profile: bytes, level_count: int) -> MatrixProfile | None:
    """Return None for a profile that is based on lookup tables."""
    (tag_count,) = struct.unpack_from(">I", profile, HEADER_LENGTH)
    entries = struct.iter_unpack(">4sII", profile[HEADER_LENGTH + 4 :][: 12 * tag_count])
    tags = {name: profile[offset : offset + length] for name, offset, length in entries}
    if b"A2B0" in tags or profile[20:24] != b"XYZ ":
        return None
    if profile[16:20] == b"GRAY":
        curve_tags, to_xyz = [b"kTRC"] * 3, np.diag(D50_XYZ)
    else:
        curve_tags = [b"rTRC", b"gTRC", b"bTRC"]
        primaries = [struct.unpack_from(">3i", tags[x], 8) for x in (b"rXYZ", b"gXYZ", b"bXYZ")]
        to_xyz = np.transpose(primaries) / FIXED_POINT
    levels = np.linspace(0, 1, level_count)
    return MatrixProfile(
        np.stack([_evaluate_curve(tags[x], levels) for x in curve_tags], 1), to_xyz
    )


def _evaluate_curve(tag: bytes, x: np.ndarray) -> np.ndarray:
    """Evaluate a curveType or parametricCurveType, with the parameter names of ICC.1:2022."""
    if tag.startswith(b"curv"):
        table = np.frombuffer(tag, ">u2", int.from_bytes(tag[8:12]), 12)
        if len(table) > 1:
            return np.interp(x, np.linspace(0, 1, len(table)), table / 65535)
        return x ** (table[0] / 256) if len(table) else x
    function_type = int.from_bytes(tag[8:10])
    parameters = np.array([1.0, 1, 0, 0, 0, 0, 0])
    stored = np.frombuffer(tag, ">i4", PARAMETER_COUNTS[function_type], 12) / FIXED_POINT
    parameters[: len(stored)] = stored
    g, a, b, c, d, e, f = parameters
    power = (a * x + b).clip(0) ** g
    return power + c if function_type < 3 else np.where(x >= d, power + e, c * x + f)
