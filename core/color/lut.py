"""1D and 3D color lookup tables (LUTs), interpolated with OpenCV's vectorized `remap`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F

CUBE_SIZE = 33
# remap accepts up to this many rows or columns, and a 3D LUT takes its size squared in rows.
MAX_REMAP_LENGTH = 2**15 - 2
MAX_CUBE_SIZE = math.isqrt(MAX_REMAP_LENGTH)
MIN_CURVE_SIZE = 1025

type Planes = Sequence[np.ndarray]  # Red, green and blue, each float32 [H,W].


@dataclass(frozen=True, eq=False)
class Lut:
    """Float32 output colors for evenly spaced inputs, and the RGB inputs at the two ends."""

    table: np.ndarray  # [N,3] curves, or an [N,N,N,3] cube indexed by blue, green and red.
    domain: np.ndarray = field(default_factory=lambda: np.array([[0.0] * 3, [1.0] * 3]))

    def interpolate_colors(self, colors: np.ndarray) -> np.ndarray:
        """Map finite float32 [H,W,3 or 4] `colors` to RGB. Inputs are clamped to `domain`."""
        import cv2  # Slow to import, and the host loads this module at startup.

        last_index = self._remap_table.shape[-2] - 1
        indices = cv2.split(colors)[:3]
        for plane, (low, high) in zip(indices, self.domain.T.tolist(), strict=True):
            if low:
                plane -= low
            plane *= last_index / (high - low)
            plane.clip(0, last_index, out=plane)
        interpolate = _interpolate_curves if self.table.ndim == 2 else _interpolate_cube
        return interpolate(self._remap_table, indices)

    @cached_property
    def _remap_table(self) -> np.ndarray:
        """Subdivide a coarse table, because OpenCV 4 rounds coordinates to 1/32 of a cell."""
        cell_count = len(self.table) - 1
        min_size = MIN_CURVE_SIZE if self.table.ndim == 2 else CUBE_SIZE
        size = min(cell_count * math.ceil((min_size - 1) / cell_count) + 1, MAX_REMAP_LENGTH)
        channels = torch.from_numpy(self.table).movedim(-1, 0)[None]
        mode = "linear" if self.table.ndim == 2 else "trilinear"
        channels = F.interpolate(channels, size, mode=mode, align_corners=True)[0]
        if self.table.ndim == 2:
            return channels[:, None, :, None].repeat(1, 2, 1, 1).numpy()
        # remap is twice as fast with four channels as with three.
        return F.pad(channels.movedim(0, -1), (0, 1)).contiguous().numpy()


def create_identity_table(size: int) -> np.ndarray:
    """Return the input color of each entry of a 3D LUT."""
    levels = np.linspace(0, 1, size, dtype=np.float32)
    return np.stack(np.meshgrid(levels, levels, levels, indexing="ij")[::-1], -1)


def _interpolate_curves(curves: np.ndarray, indices: Planes) -> np.ndarray:
    import cv2

    rows = np.zeros_like(indices[0])
    return cv2.merge([_sample_bilinear(*pair, rows) for pair in zip(curves, indices, strict=True)])


def _interpolate_cube(cube: np.ndarray, indices: Planes) -> np.ndarray:
    """Interpolate trilinearly, by blending bilinear samples of two adjacent blue slices."""
    import cv2

    red, green, blue = indices
    size = len(cube)
    slices = cube.reshape(size * size, size, 4)
    rows = np.floor(blue)
    blue -= rows
    rows *= size
    rows += green
    lower = _sample_bilinear(slices, red, rows)
    upper = _sample_bilinear(slices[size:], red, rows)
    upper -= lower
    cv2.accumulateProduct(upper, cv2.cvtColor(blue, cv2.COLOR_GRAY2RGBA), lower)
    return cv2.cvtColor(lower, cv2.COLOR_RGBA2RGB)


def _sample_bilinear(table: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    import cv2

    return cv2.remap(table, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
