"""The 17 wallpaper groups. Unit coordinates are (x, y) fractions of the straight-repeat unit."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...base.errors import check_choice

# The top two rows of an affine matrix that acts on (x, y, 1).
Isometry = tuple[tuple[float, float, float], tuple[float, float, float]]
Polygon = tuple[tuple[float, float], ...]

FLIP_X: Isometry = ((-1, 0, 0), (0, 1, 0))
FLIP_Y: Isometry = ((1, 0, 0), (0, -1, 0))
FLIP_DIAGONAL: Isometry = ((0, 1, 0), (1, 0, 0))
ROTATE_180: Isometry = ((-1, 0, 0), (0, -1, 0))
ROTATE_90: Isometry = ((0, -1, 0), (1, 0, 0))
CENTERING: Isometry = ((1, 0, 0.5), (0, 1, 0.5))
# For a unit with height / width = sqrt(3), which contains two cells of the hexagonal lattice.
ROTATE_120: Isometry = ((-0.5, -1.5, 0), (0.5, -0.5, 0))
HEXAGONAL = (ROTATE_120, CENTERING)
SQRT_3 = math.sqrt(3)
TRIANGLE: Polygon = ((0, 0), (1 / 2, 1 / 6), (0, 1 / 3))
CORNERS = ((0, 0), (1, 0), (0, 1), (1, 1))
LATTICE_OFFSETS = range(-3, 4)


@dataclass(frozen=True)
class Group:
    generators: tuple[Isometry, ...]
    domain: Polygon  # The fundamental domain, clockwise with y pointing down.
    aspect_ratio: float | None = None  # The unit's height / width, if the rotations fix it.

    @cached_property
    def isometries(self) -> np.ndarray:
        """[N,3,3] matrices, identity first: one for each copy of the domain in the unit."""
        elements = [np.eye(3)]
        for element in elements:  # Grows until it is closed under composition.
            for generator in self.generators:
                isometry = np.vstack([generator, (0, 0, 1)]) @ element
                isometry[:2, 2] %= 1
                if not any(np.array_equal(isometry, other) for other in elements):
                    elements.append(isometry)
        return np.array(elements)

    @cached_property
    def lattice_isometries(self) -> np.ndarray:
        """`isometries` composed with integer translations, covering the unit and its neighbors."""
        translations = [make_translation(x, y) for x in LATTICE_OFFSETS for y in LATTICE_OFFSETS]
        return (np.array(translations)[:, None] @ self.isometries).reshape(-1, 3, 3)

    def is_mirror_axis(self, start: np.ndarray, end: np.ndarray) -> bool:
        endpoints = np.array([start, end])
        fixes_endpoints = np.isclose(
            transform_points(self.lattice_isometries, endpoints), endpoints
        ).all((1, 2))
        return bool(fixes_endpoints.sum() > 1)


def make_translation(x: float, y: float) -> np.ndarray:
    return np.array([(1, 0, x), (0, 1, y), (0, 0, 1)], float)


def make_scaling(x: float, y: float) -> np.ndarray:
    return np.diag([x, y, 1.0])


def transform_points(matrices: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply [...,3,3] affine `matrices` to [N,2] `points`."""
    return points @ matrices[..., :2, :2].swapaxes(-1, -2) + matrices[..., None, :2, 2]


def _make_rectangle(width: float, height: float) -> Polygon:
    return (0, 0), (width, 0), (width, height), (0, height)


GROUPS = {
    "p1": Group((), _make_rectangle(1, 1)),
    "p2": Group((ROTATE_180,), _make_rectangle(0.5, 1)),
    "pm": Group((FLIP_X,), _make_rectangle(0.5, 1)),
    "pg": Group((((-1, 0, 0), (0, 1, 0.5)),), _make_rectangle(1, 0.5)),
    "cm": Group((FLIP_X, CENTERING), _make_rectangle(0.5, 0.5)),
    "pmm": Group((FLIP_X, FLIP_Y), _make_rectangle(0.5, 0.5)),
    "pmg": Group((FLIP_X, ((-1, 0, 0.5), (0, -1, 0))), _make_rectangle(0.5, 0.5)),
    "pgg": Group((ROTATE_180, ((-1, 0, 0.5), (0, 1, 0.5))), _make_rectangle(0.5, 0.5)),
    "cmm": Group((FLIP_X, FLIP_Y, CENTERING), _make_rectangle(0.5, 0.25)),
    "p4": Group((ROTATE_90,), _make_rectangle(0.5, 0.5), 1),
    "p4m": Group((ROTATE_90, FLIP_DIAGONAL), ((0, 0), (0.5, 0.5), (0, 0.5)), 1),
    "p4g": Group((ROTATE_90, ((0, -1, 0.5), (-1, 0, 0.5))), ((0, 0), (0.5, 0), (0, 0.5)), 1),
    "p3": Group(
        HEXAGONAL,
        ((0, 0), (1 / 3, 0), (1 / 2, 1 / 6), (1 / 3, 1 / 3), (0, 1 / 3), (-1 / 6, 1 / 6)),
        SQRT_3,
    ),
    "p3m1": Group((*HEXAGONAL, FLIP_X), TRIANGLE, SQRT_3),
    "p31m": Group(
        (*HEXAGONAL, FLIP_Y), ((0, 0), (1 / 2, 0), (1 / 2, 1 / 6), (1 / 4, 1 / 4)), SQRT_3
    ),
    "p6": Group((*HEXAGONAL, ROTATE_180), TRIANGLE, SQRT_3),
    "p6m": Group((*HEXAGONAL, FLIP_X, FLIP_Y), ((0, 0), (1 / 2, 0), (1 / 2, 1 / 6)), SQRT_3),
}
GROUP_HELP = "The wallpaper group. 2, 3, 4 and 6 are rotations, m is a mirror and g a glide."


def get_group(name: str) -> Group:
    check_choice("group", name, GROUPS)
    return GROUPS[name]
