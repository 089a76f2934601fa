"""A repeating tile, and the motifs placed in it. Points are complex, in tile pixels."""

from dataclasses import dataclass

import numpy as np

from ..image.repeat import Repeat
from .shapes import Shapes


@dataclass(frozen=True)
class Tile:
    width: int
    height: int
    repeat: Repeat

    def list_offsets(self, reach: float) -> np.ndarray:
        """Return the offsets of the tiles that come within `reach` of this one, and 0."""
        column_count = int(reach / self.width + 2) if self.repeat.wraps_x else 0
        row_count = int(reach / self.height + 2) if self.repeat.wraps_y else 0
        columns, rows = np.mgrid[-column_count : column_count + 1, -row_count : row_count + 1]
        x = (columns + rows * float(self.repeat.slide) % 1) * self.width
        y = (rows + columns * float(self.repeat.drop) % 1) * self.height
        return (x + 1j * y)[(abs(x) <= self.width + reach) & (abs(y) <= self.height + reach)]

    def wrap_points(self, points: np.ndarray) -> np.ndarray:
        """Translate `points` into the tile, along each axis that wraps."""
        across = complex(self.width, self.repeat.drop * self.height) * self.repeat.wraps_x
        down = complex(self.repeat.slide * self.width, self.height) * self.repeat.wraps_y
        points = points - points.real // self.width * across
        points = points - points.imag // self.height * down
        return points - points.real // self.width * across

    def list_copies(self, points: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the index and offset of every copy of `points` within `reach` of the tile."""
        offsets = self.list_offsets(reach)
        centered = points[:, None] + offsets - complex(self.width, self.height) / 2
        indices, offset_indices = np.nonzero(
            (abs(centered.real) <= self.width / 2 + reach)
            & (abs(centered.imag) <= self.height / 2 + reach)
        )
        return indices, offsets[offset_indices]

    def list_walls(self) -> list[tuple[complex, float]]:
        """Return (normal, limit) per edge that does not wrap: inside, point . normal >= limit."""
        x_walls: list[tuple[complex, float]] = [(1, 0), (-1, -self.width)]
        y_walls: list[tuple[complex, float]] = [(1j, 0), (-1j, -self.height)]
        return x_walls * (not self.repeat.wraps_x) + y_walls * (not self.repeat.wraps_y)


@dataclass
class Placements:
    """One row per placed motif."""

    kinds: np.ndarray  # Indices into `Shapes`.
    positions: np.ndarray
    scales: np.ndarray
    headings: np.ndarray  # The angle, in radians, around which `turns` varies.
    turns: np.ndarray
    pins: np.ndarray  # The normal of the mirror line on which the motif is centered, or 0.
    is_filler: np.ndarray

    def __len__(self) -> int:
        return len(self.kinds)

    @property
    def transforms(self) -> np.ndarray:
        return self.scales * np.exp(1j * (self.headings + self.turns))

    @property
    def visible_fractions(self) -> np.ndarray:
        return np.where(self.pins, 0.5, 1)

    def compute_paint_areas(self, shapes: Shapes) -> np.ndarray:
        return shapes.paint_areas[self.kinds] * self.scales**2 * self.visible_fractions

    def select_rows(self, index: np.ndarray) -> "Placements":
        return Placements(*(values[index] for values in vars(self).values()))

    def append_rows(self, other: "Placements") -> "Placements":
        return Placements(
            *map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True))
        )
