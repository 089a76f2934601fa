"""The region that one copy of the motif may cover: its fundamental domain plus an overlap."""

from dataclasses import dataclass

import numpy as np

from .groups import Group

# Cuts run within this fraction of the domain's width. A mirror axis has no cut and no overlap.
OVERLAP_FRACTION = 0.15


@dataclass(frozen=True)
class PaddedDomain:
    """A convex polygon `normals @ point <= limits` within a box, in unit coordinates."""

    normals: np.ndarray  # [sides,2], pointing outward.
    limits: np.ndarray
    box_min: np.ndarray
    box_max: np.ndarray

    def contains_points(self, points: np.ndarray) -> np.ndarray:
        in_box = ((points >= self.box_min) & (points <= self.box_max)).all(-1)
        return in_box & (points @ self.normals.T <= self.limits).all(-1)


def compute_padded_domain(group: Group, has_overlap: bool = True) -> PaddedDomain:
    starts = np.array(group.domain, float)
    ends = np.roll(starts, -1, 0)
    # Lengths are Euclidean if the group fixes the aspect ratio; otherwise assume a square domain.
    scale = np.array([1, group.aspect_ratio]) if group.aspect_ratio else 1 / np.ptp(starts, axis=0)
    sides = (ends - starts) * scale
    lengths = np.linalg.norm(sides, axis=1)
    normals = sides[:, ::-1] * (1, -1) / lengths[:, None] * scale
    limits = (normals * starts).sum(1)
    overlap = OVERLAP_FRACTION * 2 * (limits @ lengths) / lengths.sum() if has_overlap else 0
    limits += [
        0 if group.is_mirror_axis(*side) else overlap for side in zip(starts, ends, strict=True)
    ]
    adjacent_sides = (np.stack([x, np.roll(x, -1, 0)], 1) for x in (normals, limits[:, None]))
    corners = np.linalg.solve(*adjacent_sides)[..., 0]
    # Clip acute corners, which would extend into parts of the motif that no cut uses.
    box_min = np.maximum(corners.min(0), starts.min(0) - overlap / scale)
    box_max = np.minimum(corners.max(0), starts.max(0) + overlap / scale)
    return PaddedDomain(normals, limits, box_min, box_max)
