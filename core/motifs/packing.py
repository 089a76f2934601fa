"""Rigid motifs that repel each other in a repeating tile. Points are complex, in tile pixels."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .placements import Placements, Tile
from .shapes import Shapes

CONTACTS_PER_PAIR = 4
STEPS_PER_SEARCH = 10
MOMENTUM = 0.6
TRACK_STRENGTH, TRACKS_PER_PITCH, MAX_TRACK_HARMONICS = 0.5, 2.0, 64
# The stiffness of the required spacing, relative to that of the even spacing.
COLLISION_STIFFNESS = 6
# A mirrored tile meets its own reflection, where a full gap would show as a track.
MIRROR_GAP_FRACTION = 0.25


class Pairs(NamedTuple):
    first: np.ndarray
    second: np.ndarray
    offsets: np.ndarray  # From the second motif to its copy that is near the first.
    distances: np.ndarray


class Contacts(NamedTuple):
    """The nearest circles of neighboring motifs, as [pair, contact] arrays."""

    pairs: Pairs
    first_circles: np.ndarray
    second_circles: np.ndarray
    gaps: np.ndarray


@dataclass(frozen=True)
class Packer:
    tile: Tile
    shapes: Shapes
    spacing: float  # The least gap between outlines. A negative value allows overlap.
    max_turn: float

    def get_circles(self, placed: Placements, growth: float = 1) -> tuple[np.ndarray, np.ndarray]:
        """Return circles relative to each position. At `growth` 0, a motif is one disk."""
        disk_radii = np.sqrt(self.shapes.cover_areas[placed.kinds, None] / np.pi)
        radii = disk_radii + growth * (self.shapes.radii[placed.kinds] - disk_radii)
        centers = self.shapes.centers[placed.kinds] * (growth * placed.transforms[:, None])
        circles = np.s_[:, : None if growth else 1]
        return (
            centers[circles].astype(np.complex64),
            (radii * placed.scales[:, None])[circles].astype(np.float32),
        )

    def find_pairs(self, positions: np.ndarray, reaches: np.ndarray) -> Pairs:
        """Return each pair of motifs, once, that is closer than the sum of its `reaches`."""
        from scipy.spatial import KDTree  # Slow to import.

        max_distance = 2 * reaches.max()
        indices, offsets = self.tile.list_copies(positions, max_distance)
        trees = (
            KDTree(np.column_stack([points.real, points.imag]))
            for points in (positions, positions[indices] + offsets)
        )
        found = KDTree.sparse_distance_matrix(*trees, max_distance, output_type="ndarray")
        first, second, offsets = found["i"], indices[found["j"]], offsets[found["j"]]
        is_kept = (first < second) | ((first == second) & (offsets > 0))
        is_kept &= found["v"] < reaches[first] + reaches[second]
        return Pairs(first[is_kept], second[is_kept], offsets[is_kept], found["v"][is_kept])

    def find_contacts(self, placed: Placements, max_gap: float, growth: float = 1) -> Contacts:
        placed.positions = self.tile.wrap_points(placed.positions)
        centers, radii = self.get_circles(placed, growth)
        pairs = self.find_pairs(placed.positions, (abs(centers) + radii).max(1) + max_gap / 2)
        first, second, offsets, _ = pairs
        shifts = (placed.positions[first] - placed.positions[second] - offsets).astype(np.complex64)
        gaps = abs((centers[first] + shifts[:, None])[..., None] - centers[second][:, None])
        gaps -= radii[second][:, None]
        nearest = gaps.argmin(2)
        gaps = np.take_along_axis(gaps, nearest[..., None], 2)[..., 0] - radii[first]
        is_near = gaps.min(1) < max_gap
        gaps, nearest = gaps[is_near], nearest[is_near]
        circles = gaps.argsort(1)[:, :CONTACTS_PER_PAIR]
        return Contacts(
            Pairs(*(values[is_near] for values in pairs)),
            circles,
            np.take_along_axis(nearest, circles, 1),
            np.take_along_axis(gaps, circles, 1),
        )

    def relax_(self, placed: Placements, gap: float, round_count: int, growth: float = 1) -> None:
        """Move and turn the motifs toward a distance of `gap` between neighboring outlines."""
        centers, radii = self.get_circles(placed, growth)
        sizes = (abs(centers) + radii).max(1)
        # Aim beyond the spacing, since an iterative solver only approaches its target.
        spacing = self.spacing + 0.03 * np.median(sizes)
        track_strength = TRACK_STRENGTH * (gap > spacing)
        gap = max(gap, spacing)
        velocities, spins = np.zeros(len(placed), complex), np.zeros(len(placed))
        for _, step in itertools.product(range(round_count), range(STEPS_PER_SEARCH)):
            if step == 0:
                contacts = self.find_contacts(placed, max(0, gap) + 0.3 * sizes.mean(), growth)
            forces, torques, stiffness = self._sum_forces(placed, contacts, gap, spacing, growth)
            velocities = MOMENTUM * velocities + 0.6 * forces / stiffness
            spins = MOMENTUM * spins + torques / (stiffness * sizes**2)
            if track_strength:
                velocities += track_strength * self._compute_track_shifts(placed)
            velocities -= placed.pins * (velocities * placed.pins.conj()).real
            placed.positions = placed.positions + velocities
            placed.turns += spins * (placed.pins == 0)
            placed.turns.clip(-self.max_turn, self.max_turn, out=placed.turns)

    def measure_violations(self, placed: Placements) -> tuple[Pairs, np.ndarray]:
        """Return the pairs that are closer than the spacing, and a mask of those past a wall."""
        pairs = self.find_contacts(placed, self.spacing).pairs
        is_outside = np.zeros(len(placed), bool)
        for _, _, gaps in self._measure_walls(placed, *self.get_circles(placed)):
            is_outside |= gaps[:, 0] < (self.spacing if self.tile.repeat.mirrored else 0)
        return pairs, is_outside

    def _compute_track_shifts(self, placed: Placements) -> np.ndarray:
        """Return shifts that break up rows and columns of motifs, which show as tracks.

        They are a Gauss-Newton step toward a flat spectrum of the coverage along each axis.
        """
        tile, areas = self.tile, placed.compute_paint_areas(self.shapes)
        weights = areas / areas.sum()
        pitch = np.sqrt(tile.width * tile.height * np.sum(weights**2))
        shifts = np.zeros(len(placed), complex)
        for axis, wraps, period in (
            (1, tile.repeat.wraps_x, tile.width / tile.repeat.slide.denominator),
            (1j, tile.repeat.wraps_y, tile.height / tile.repeat.drop.denominator),
        ):
            count = min(MAX_TRACK_HARMONICS, int(TRACKS_PER_PITCH * period / pitch)) * wraps
            frequencies = 2 * np.pi / period * np.arange(1, count + 1)
            phases = np.outer((placed.positions / axis).real, frequencies).astype(np.float32)
            sines, cosines = np.sin(phases), np.cos(phases)
            slopes = sines * (weights @ cosines) - cosines * (weights @ sines)
            shifts += axis * (slopes @ (1 / frequencies))
        return shifts

    def _measure_walls(
        self, placed: Placements, centers: np.ndarray, radii: np.ndarray
    ) -> list[tuple[complex, np.ndarray, np.ndarray]]:
        """Return per wall its normal, and each motif's nearest circle and gap to its reflection."""
        walls, rows = [], np.arange(len(placed))
        for normal, limit in self.tile.list_walls():
            distances = ((centers + placed.positions[:, None]) / normal).real - radii - limit
            nearest = distances.argmin(1)
            gaps = np.where(placed.pins == normal, np.inf, 2 * distances[rows, nearest])
            walls.append((normal, centers[rows, nearest, None], gaps[:, None]))
        return walls

    def _sum_forces(
        self, placed: Placements, contacts: Contacts, gap: float, spacing: float, growth: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the force, torque and total spring stiffness of each motif."""
        centers, radii = self.get_circles(placed, growth)
        first, second, offsets, _ = (values[:, None] for values in contacts.pairs)
        first_circles = first, contacts.first_circles
        second_circles = second, contacts.second_circles
        first_arms, second_arms = centers[first_circles], centers[second_circles]
        shifts = placed.positions[first] - placed.positions[second] - offsets
        vectors = shifts + first_arms - second_arms
        lengths = abs(vectors) + 1e-6
        gaps = lengths - radii[first_circles] - radii[second_circles]
        pushes, stiffness = _compute_springs(gaps, gap, spacing)
        forces = pushes / lengths * vectors
        terms = [(first, first_arms, forces, stiffness), (second, second_arms, -forces, stiffness)]

        wall_gap, wall_spacing = max(0, gap), max(spacing, spacing - self.spacing)
        if self.tile.repeat.mirrored:
            wall_gap, wall_spacing = spacing + MIRROR_GAP_FRACTION * (gap - spacing), spacing
        rows, weight = np.arange(len(placed))[:, None], contacts.gaps.shape[1]
        for normal, arms, gaps in self._measure_walls(placed, centers, radii):
            pushes, stiffness = _compute_springs(gaps, wall_gap, wall_spacing)
            terms.append((rows, arms, weight * pushes * normal, weight * stiffness))

        totals = np.zeros((3, len(placed)), complex)
        for indices, arms, forces, stiffness in terms:
            for total, values in zip(
                totals, (forces, arms.conj() * forces, stiffness), strict=True
            ):
                np.add.at(total, indices[:, 0], values.sum(1, dtype=complex))
        return totals[0], totals[1].imag, totals[2].real + 1


def _compute_springs(gaps: np.ndarray, gap: float, spacing: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the push and stiffness of a soft spring to `gap`, plus a stiff one to `spacing`."""
    pushes = np.maximum(gap - gaps, 0) + COLLISION_STIFFNESS * np.maximum(spacing - gaps, 0)
    return pushes, (gaps < gap) + COLLISION_STIFFNESS * (gaps < spacing)
