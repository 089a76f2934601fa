"""Choose the unit's size for a motif, and the part of the motif that fills the domain."""

import itertools
from typing import NamedTuple

import numpy as np

from .fundamental_domain import PaddedDomain, compute_padded_domain
from .groups import Group, transform_points

SAMPLE_GRID_SIZE = 256
# A background is plain if enough of the image's border is within this distance of one color.
BACKGROUND_TOLERANCE = 0.04
MIN_BACKGROUND_FRACTION = 0.7
MAX_BORDER_CONTACTS = 6
MARGIN_SCALE = 1.06


class MotifFit(NamedTuple):
    """Sizes and positions are (x, y), in motif pixels."""

    unit_size: np.ndarray  # Width and height, both even.
    origin: np.ndarray  # Integral, so that a copy that is only flipped needs no resampling.
    domain: PaddedDomain
    background_color: tuple[float, ...] | None  # None unless the background is plain.


def fit_motif(motif: np.ndarray, group: Group, rotation: np.ndarray) -> MotifFit:
    """Fit a motif on a plain background inside the domain. Crop any other image to fill it.

    `rotation` is the [3,3] matrix that rotates the [H,W,C] `motif` about its center.
    """
    size = np.array(motif.shape[1::-1])
    stride = max(1, int(size.max()) // SAMPLE_GRID_SIZE)
    color = _detect_background_color(motif)
    domain = compute_padded_domain(group, has_overlap=color is None)
    unit_size = size / (domain.box_max - domain.box_min)
    if group.aspect_ratio:
        shape = np.array([1, group.aspect_ratio])
        unit_size = shape * (unit_size / shape).min()
    origin = size / 2 - unit_size * (domain.box_min + domain.box_max) / 2
    if color is not None:
        points = np.argwhere(~_match_color(motif[::stride, ::stride], np.array(color)))[:, ::-1]
        # Dilate slightly, so that a motif that touches the image border gets a margin.
        points = (
            transform_points(rotation, (points * stride + 0.5 - size / 2) * (1 + 2 * stride / size))
            + size / 2
        )
        if not domain.contains_points((points - origin) / unit_size).all():
            unit_size, origin = _fit_enclosing_unit(points, domain, unit_size)
    return MotifFit(_round_unit_size(unit_size, group), origin.round(), domain, color)


def _round_unit_size(unit_size: np.ndarray, group: Group) -> np.ndarray:
    """Round to even sides, choosing the nearby width that best preserves the aspect ratio."""
    half_size = np.maximum(1, (unit_size + 1e-6) // 2)
    if group.aspect_ratio:
        widths = half_size[0] - np.arange(1 + min(4, half_size[0] // 16))
        heights = widths * group.aspect_ratio
        best_index = abs(heights - heights.round()).argmin()
        half_size = np.array([widths[best_index], heights[best_index].round()])
    return 2 * half_size


def _detect_background_color(motif: np.ndarray) -> tuple[float, ...] | None:
    border = np.concatenate([motif[0], motif[:, -1], motif[-1, ::-1], motif[::-1, 0]])
    color = np.median(border, axis=0)
    is_background = _match_color(border, color)
    is_uniform = (
        is_background.mean() >= MIN_BACKGROUND_FRACTION
        and abs(border[is_background] - color).mean() < BACKGROUND_TOLERANCE / 4
    )
    # A trimmed motif touches the border in a few runs, and an all-over design in many.
    contact_count = np.count_nonzero(is_background & ~np.roll(is_background, 1))
    is_transparent = len(color) == 4 and not color[3]
    is_plain = is_transparent or (
        is_uniform and (contact_count <= MAX_BORDER_CONTACTS or is_background.mean() > 0.95)
    )
    return tuple(color.tolist()) if is_plain else None


def _match_color(pixels: np.ndarray, color: np.ndarray) -> np.ndarray:
    return abs(pixels - color).max(-1) <= BACKGROUND_TOLERANCE


def _fit_enclosing_unit(
    points: np.ndarray, domain: PaddedDomain, unit_size: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the scaled `unit_size` and the origin of the smallest domain containing `points`."""
    # A linear program: minimize scale, with normal . origin + limit * scale >= bound for each side.
    # Three constraints define a vertex. Averaging tied vertices centers the motif.
    constraints = np.column_stack([domain.normals / unit_size, domain.limits])
    lower_bounds = (points @ constraints[:, :2].T).max(0)
    vertices = np.array(
        [
            np.linalg.lstsq(constraints[indices], lower_bounds[indices], rcond=None)[0]
            for indices in map(list, itertools.combinations(range(len(constraints)), 3))
        ]
    )
    vertices = vertices[(vertices @ constraints.T >= lower_bounds - 1e-6).all(1)]
    *origin, scale = vertices[vertices[:, 2] <= vertices[:, 2].min() + 1e-6].mean(0)
    padded_scale = max(1, MARGIN_SCALE * scale)
    center = np.linalg.lstsq(domain.normals, domain.limits, rcond=None)[0]
    return unit_size * padded_scale, origin - (padded_scale - scale) * unit_size * center
