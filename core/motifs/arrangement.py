"""Decide how many motifs a tile gets, which goes where, and where the fillers go."""

import math
from dataclasses import dataclass

import numpy as np

from ..base.errors import InputError
from ..base.progress import Progress, scale_progress
from .holes import find_holes
from .mixing import mix_kinds
from .packing import Packer
from .placements import Placements

MAX_MOTIF_COUNT = 3000
# Fractions of the tile that the outlines fill, once padded by half of the gap between them.
MAX_PACKING = 0.8  # With the required spacing.
EVEN_PACKING = 1.0  # With the gap at which motifs press on each other, and so spread evenly.
GOLDEN_ANGLE = 2.39996  # Any number of its multiples point evenly in all directions.
MAX_ATTEMPTS, MAX_ATTEMPTED_MOTIFS = 4, 150
MIN_SEPARABLE_KINDS = 4
ADJACENT_DISTANCE = 1.35  # Between centers, in cell diameters.
FILLERS_PER_MOTIF = 2
MAX_FILLER_SHARE = 0.2
# The weight of a pair of like motifs, by their distance in multiples of that between neighbors.
CLOSENESS_CURVE = (0, 1.25, 1.7, 3), (1.3, 1, 0.25, 0)
# Motifs grow from disks into their outlines, so that they do not start entangled.
GROWTH_STAGES = (0, 0, 0, 0.3, 0.6, 0.85, 1)
MAX_OVERLAP_GROWTH = 0.3  # Outlines that cross push in all directions, so rounder ones are used.
SWAP_TEMPERATURES = (0.3, 0.2, 0.1, 0.05, 0)
PINS_PER_PITCH = 0.4  # Motifs on a mirror line, per mean distance between motifs.


@dataclass(frozen=True)
class Arranger:
    packer: Packer
    density: float
    scale_range: tuple[float, float]
    heading_count: int  # 1 for one-way, 2 for two-way, 0 for all-over.
    is_filler: np.ndarray  # Per motif.
    rng: np.random.Generator

    @property
    def tile_area(self) -> int:
        return self.packer.tile.width * self.packer.tile.height

    def arrange_motifs(self, progress: Progress) -> Placements:
        likeness = self.packer.shapes.compute_likeness()
        attempts = []
        for index in range(MAX_ATTEMPTS):
            start, stop = 0.75 * (1 - 0.5**index), 0.75 * (1 - 0.5 ** (index + 1))
            placed = self._arrange_main_motifs(likeness, scale_progress(progress, start, stop))
            attempts.append((self._measure_like_neighbors(placed, likeness), placed))
            # With many motifs, one attempt is as good as another.
            if not attempts[-1][0] or len(attempts) * len(placed) > MAX_ATTEMPTED_MOTIFS:
                break
        placed = min(attempts, key=lambda attempt: attempt[0])[1]
        progress(0.75)
        if len(placed) and len(fillers := self._find_fillers(placed)):
            placed = placed.append_rows(fillers)
            self._separate_like_motifs_(placed, likeness, np.flatnonzero(placed.is_filler), 0)
            self._spread_evenly_(placed, 3)
            placed = self._remove_collisions(placed)
        progress(1)
        return placed

    def _arrange_main_motifs(self, likeness: np.ndarray, progress: Progress) -> Placements:
        placed = self._scatter_main_motifs()
        for index, growth in enumerate(GROWTH_STAGES):
            progress(index / len(GROWTH_STAGES))
            self._spread_evenly_(placed, 2, growth)
            self._separate_like_motifs_(placed, likeness, np.arange(len(placed)), growth)
        self._spread_evenly_(placed, 5)
        return self._remove_collisions(placed)

    def _measure_like_neighbors(self, placed: Placements, likeness: np.ndarray) -> float:
        """Return the summed likeness of adjacent copies, or 0 if too few kinds can avoid them."""
        if len(np.unique(placed.kinds)) < MIN_SEPARABLE_KINDS:
            return 0
        first, second, _, _ = self.packer.find_pairs(
            placed.positions, ADJACENT_DISTANCE * self._compute_cell_radii(placed)
        )
        kinds = placed.kinds[first][placed.kinds[first] == placed.kinds[second]]
        return float(likeness[kinds, kinds].sum())

    def _compute_cell_radii(self, placed: Placements) -> np.ndarray:
        """Return the radii of disks that share the tile's area in the way the motifs do."""
        return np.sqrt(self._get_padded_areas(placed, self._compute_even_gap(placed, 0), 0) / np.pi)

    def _spread_evenly_(self, placed: Placements, round_count: int, growth: float = 1) -> None:
        if self.packer.spacing < 0 and self._compute_even_gap(placed) < 0:
            growth = min(growth, MAX_OVERLAP_GROWTH)
        self.packer.relax_(placed, self._compute_even_gap(placed, growth), round_count, growth)

    def _draw_placements(self, count: int, is_filler: bool) -> Placements:
        """Deal from shuffled decks, so that any prefix uses the motifs equally often."""
        deck = np.flatnonzero(self.is_filler == is_filler)
        kinds = self.rng.permuted(np.tile(deck, (count // len(deck) + 1, 1)), axis=1).ravel()
        headings = GOLDEN_ANGLE * np.arange(count) + self.rng.uniform(0, 2 * np.pi)
        if self.heading_count:
            headings = np.pi * (np.arange(count) % self.heading_count)
        max_turn = self.packer.max_turn if self.heading_count else 0
        return Placements(
            kinds[:count],
            np.zeros(count, complex),
            self.rng.uniform(*self.scale_range, count),
            headings,
            self.rng.uniform(-max_turn, max_turn, count),
            np.zeros(count, complex),
            np.full(count, is_filler),
        )

    def _get_padded_areas(
        self, placed: Placements, gap: float | np.ndarray, growth: float = 1
    ) -> np.ndarray:
        """Apply Steiner's formula, to outlines that are padded by half of `gap`."""
        shapes, scales = self.packer.shapes, placed.scales
        areas = shapes.cover_areas[placed.kinds] * scales**2
        perimeters = np.sqrt(4 * np.pi * areas)
        perimeters += growth * (shapes.perimeters[placed.kinds] * scales - perimeters)
        padded = np.maximum(areas + perimeters * gap / 2 + np.pi * gap * np.abs(gap) / 4, areas / 4)
        return padded * placed.visible_fractions

    def _compute_even_gap(self, placed: Placements, growth: float = 1) -> float:
        gaps = np.linspace(-0.5, 1.2, 69) * math.sqrt(self.tile_area / len(placed))
        totals = self._get_padded_areas(placed, gaps[:, None], growth).sum(1)
        return float(np.interp(EVEN_PACKING * self.tile_area, totals, gaps))

    def _scatter_main_motifs(self) -> Placements:
        tile, areas = self.packer.tile, self.packer.shapes.paint_areas
        filler_share = 0.0
        if self.is_filler.any():
            ratio = FILLERS_PER_MOTIF * areas[self.is_filler].mean() / areas[~self.is_filler].mean()
            filler_share = min(MAX_FILLER_SHARE, ratio / (1 + ratio))
        placed = self._draw_placements(MAX_MOTIF_COUNT + 1, is_filler=False)
        loads = np.maximum(
            placed.compute_paint_areas(self.packer.shapes).cumsum()
            / (self.density * (1 - filler_share)),
            self._get_padded_areas(placed, self.packer.spacing).cumsum() / MAX_PACKING,
        )
        count = 1 + int(abs(loads - self.tile_area).argmin())
        if count > MAX_MOTIF_COUNT:
            raise InputError(
                f"The tile would need more than {MAX_MOTIF_COUNT} motifs. "
                "Increase min_size and max_size, or decrease density."
            )
        points = self._sample_even_points(count)
        pins = np.zeros(count, complex)
        if tile.repeat.mirrored:
            points, pins = self._pin_to_mirror_lines(points)
        placed = placed.select_rows(np.arange(min(len(placed), len(points))))
        placed.positions, placed.pins = points[: len(placed)], pins[: len(placed)]
        is_pinned = placed.pins != 0
        placed.turns[is_pinned] = 0
        if not self.heading_count:  # An upright motif is most often symmetric from left to right.
            signs = self.rng.choice([-1, 1], len(placed))
            placed.headings[is_pinned] = np.angle(placed.pins * signs)[is_pinned]
        return placed

    def _sample_even_points(self, count: int) -> np.ndarray:
        """Return a random point in each of `count` cells of equal area."""
        width, height = self.packer.tile.width, self.packer.tile.height
        row_count = int(np.clip(round(math.sqrt(count * height / width)), 1, count))
        x = (np.arange(count) + self.rng.random(count)) * row_count / count
        y = (x // 1 + self.rng.random(count)) / row_count
        return self.rng.permutation(x % 1 * width + 1j * y * height)

    def _pin_to_mirror_lines(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Add motifs that straddle the edges, which would otherwise be empty lines."""
        tile = self.packer.tile
        pitch = math.sqrt(self.tile_area / len(points))
        pinned, pins = [], []
        for normal, limit in tile.list_walls():
            length, along = (tile.height, 1j) if normal.real else (tile.width, 1)
            count = int(length / pitch * PINS_PER_PITCH + 0.5)
            steps = (np.arange(count) + self.rng.uniform(0.35, 0.65, count)) / max(1, count)
            pinned += list(limit * normal + steps * length * along)
            pins += [normal] * count
        free = points[: max(1, len(points) - len(pins) // 2)]
        return np.append(free, pinned), np.append(np.zeros(len(free), complex), pins)

    def _separate_like_motifs_(
        self, placed: Placements, likeness: np.ndarray, rows: np.ndarray, growth: float
    ) -> None:
        """Swap the kinds within `rows`, so that neighbors are unlike."""
        movable = placed.select_rows(rows)
        movable.positions = self.packer.tile.wrap_points(movable.positions)
        radii = self._compute_cell_radii(movable)
        first, second, _, distances = self.packer.find_pairs(
            movable.positions, CLOSENESS_CURVE[0][-1] * radii
        )
        weights = np.zeros((len(rows), len(rows)), np.float32)
        steps = distances / (radii[first] + radii[second])  # 1 for motifs that press together.
        closeness = np.interp(steps, *CLOSENESS_CURVE)
        np.add.at(weights, (first, second), closeness * (first != second))
        if growth:  # Long motifs touch while their centers are far apart.
            gap = max(0, self._compute_even_gap(movable, growth)) + radii.mean() / 4
            first, second, _, _ = self.packer.find_contacts(movable, gap, growth).pairs
            weights[first, second] += first != second
        weights += weights.T
        temperatures = SWAP_TEMPERATURES[-1:] if growth > 0.5 else SWAP_TEMPERATURES
        # Once outlines interlock, only removing a like neighbor is worth disturbing them.
        placed.kinds[rows] = mix_kinds(
            movable.kinds, weights, likeness, temperatures, growth**2 / 2, self.rng
        )

    def _remove_collisions(self, placed: Placements) -> Placements:
        """Return a subset that keeps the spacing, removing only what cannot be pushed apart."""
        packer = self.packer
        while len(placed):
            for round_count in (1, 2, 2):
                packer.relax_(placed, -np.inf, round_count)
                pairs, is_outside = packer.measure_violations(placed)
                if not len(pairs.first) and not is_outside.any():
                    return placed
            # Removing one motif also frees its neighbors, so remove only the worst few.
            counts = is_outside + np.bincount(np.append(*pairs[:2]), minlength=len(placed))
            scores = counts + 4 * (placed.is_filler & (counts > 0)) + self.rng.random(len(placed))
            removed_count = 1 + np.count_nonzero(counts) // 8
            placed = placed.select_rows(np.sort(scores.argsort()[:-removed_count]))
            if len(placed):
                self._spread_evenly_(placed, 1)
        return placed

    def _find_fillers(self, placed: Placements) -> Placements:
        """Put a filler in each of the largest holes, up to the density."""
        if not self.is_filler.any():
            return placed.select_rows(np.arange(0))
        fillers = self._draw_placements(min(MAX_MOTIF_COUNT, 4 * len(placed)), is_filler=True)
        painted = placed.compute_paint_areas(self.packer.shapes).sum()
        areas = fillers.compute_paint_areas(self.packer.shapes)
        is_in_budget = painted + areas.cumsum() - areas / 2 <= self.density * self.tile_area
        count = max(int(is_in_budget.sum()), len(placed))
        radius = math.sqrt(self._get_padded_areas(fillers, self.packer.spacing, 0).mean() / np.pi)
        holes = find_holes(self.packer, placed, radius, count)
        fillers = fillers.select_rows(np.arange(min(len(fillers), len(holes))))
        fillers.positions = holes[: len(fillers)]
        return fillers
