"""Merge connected components that are too small to print into their neighbors, across seams too."""

from collections import deque

import numpy as np

from ..base.progress import Progress, scale_progress
from ..image.arrays import PIXELS_PER_BAND, convert_to_tensor, gather_rows
from ..image.repeat import Repeat, read_pattern_window
from ..image.windows import split_into_bands
from .codes import NO_INK, compute_squared_distances, convert_to_lab

# Inks grow into specks in stages of increasing CIELAB distance, so similar colors take priority.
DELTA_E_STAGES = (20.0, 40.0, 999.0)
REJECTED_COST = 1000
PIXELS_PER_STEP = 8 * PIXELS_PER_BAND
LABEL_BITS = NO_INK.bit_length()


def remove_specks(
    labels: np.ndarray, inks: np.ndarray, min_area: float, repeat: Repeat, progress: Progress
) -> np.ndarray:
    """Return [H,W] ink indices in which each 4-connected component has at least `min_area`."""
    height, width = labels.shape
    padded_labels = np.pad(labels, 1)  # Makes each neighbor a constant flat-index offset.
    source_indices = _compute_source_indices(height, width, repeat)
    row_bands = split_into_bands((range(1, height + 1), range(width)), PIXELS_PER_STEP)
    components, areas = _label_components(
        padded_labels, row_bands, scale_progress(progress, 0, 0.6)
    )
    roots = _merge_components(
        components, len(areas), padded_labels, source_indices, [rows[-1] for rows in row_bands]
    )
    areas = np.bincount(roots, areas)[roots]
    # If every component is below min_area, keep the largest.
    is_speck = areas < min(min_area, areas[1:].max(initial=0))
    is_speck[0] = False
    specks = np.flatnonzero(gather_rows(is_speck, components, scale_progress(progress, 0.6, 0.7)))
    neighbor_offsets = np.array([-1, 1, -width - 2, width + 2])
    _fill_specks_(
        padded_labels.ravel(),
        specks,
        inks,
        source_indices.ravel(),
        neighbor_offsets,
        scale_progress(progress, 0.7, 1),
    )
    return padded_labels[1:-1, 1:-1]


def _compute_source_indices(height: int, width: int, repeat: Repeat) -> np.ndarray:
    """Return the flat index of the tile pixel that each pixel of the 1 px padded map repeats."""
    shape = height + 2, width + 2
    source_indices = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    interior = convert_to_tensor(source_indices[1:-1, 1:-1])
    pixel_repeat = repeat.round_to_pixels(height, width)
    for edge, coordinate in ((0, -1), (-1, height)):
        source_indices[edge, 1:-1] = read_pattern_window(
            interior, pixel_repeat, range(coordinate, coordinate + 1), range(width)
        ).ravel()
    for edge, coordinate in ((0, -1), (-1, width)):
        source_indices[1:-1, edge] = read_pattern_window(
            interior, pixel_repeat, range(height), range(coordinate, coordinate + 1)
        ).ravel()
    return source_indices


def _label_components(
    padded_labels: np.ndarray, row_bands: list[range], progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """Return each band's connected components and their areas; 0 labels unprinted and padding."""
    import cv2  # Slow to import, and the host loads this module at start-up.

    components, areas = np.zeros(padded_labels.shape, np.int32), [np.zeros(1, np.intp)]
    for rows in row_bands:
        band = np.s_[rows.start : rows.stop, 1:-1]
        labels = padded_labels[band]
        is_printed = labels != NO_INK
        # OpenCV labels binary images. A 2x grid that links equal pixels labels all inks at once.
        grid = np.zeros((2 * len(labels), 2 * len(labels.T)), np.uint8)
        grid[::2, ::2] = is_printed
        grid[::2, 1:-1:2] = (labels[:, 1:] == labels[:, :-1]) & is_printed[:, 1:]
        grid[1:-1:2, ::2] = (labels[1:] == labels[:-1]) & is_printed[1:]
        local = cv2.connectedComponents(grid, connectivity=4)[1][::2, ::2].astype(np.intp)
        components[band] = (local + sum(map(len, areas)) - 1) * is_printed
        areas.append(np.bincount(local.ravel())[1:])
        progress(rows[-1] / row_bands[-1][-1])
    return components, np.concatenate(areas)


def _merge_components(
    components: np.ndarray,
    component_count: int,
    padded_labels: np.ndarray,
    source_indices: np.ndarray,
    last_rows: list[int],
) -> np.ndarray:
    """Return each component's root after merging across the seams and below `last_rows`."""
    first = np.concatenate([*source_indices[last_rows, 1:-1], source_indices[1:-1, -2]])
    second = np.concatenate([*source_indices[1:][last_rows, 1:-1], source_indices[1:-1, -1]])
    is_same_ink = padded_labels.flat[first] == padded_labels.flat[second]
    pixel_pairs = np.stack([first[is_same_ink], second[is_same_ink]])
    pairs = np.unique(components.ravel()[pixel_pairs], axis=1)
    roots = np.arange(component_count, dtype=np.int32)
    while (roots[pairs[0]] != roots[pairs[1]]).any():
        np.minimum.at(roots, pairs.ravel(), roots[pairs[::-1]].ravel())
    return roots


def _fill_specks_(
    labels: np.ndarray,
    specks: np.ndarray,
    inks: np.ndarray,
    source_indices: np.ndarray,
    neighbor_offsets: np.ndarray,
    progress: Progress,
) -> None:
    """Grow the remaining components into `specks`. Each pixel takes the label of a neighbor."""
    lab = convert_to_lab(inks)
    distances = np.full((len(inks), NO_INK + 1), np.inf, np.float32)
    distances[:, : len(inks)] = np.sqrt(compute_squared_distances(lab, lab))
    settled_labels, is_pending = labels.copy(), np.zeros(len(labels), bool)
    settled_labels[specks], is_pending[specks] = NO_INK, True
    speck_area, filled_area = len(specks), 0
    for tolerance in DELTA_E_STAGES:
        # Pack the cost above the label, so that one minimum selects both.
        costs = np.where(distances <= tolerance, distances, REJECTED_COST).astype(np.uint16)
        packed_costs = ((costs << LABEL_BITS) + np.arange(NO_INK + 1, dtype=np.uint16)).ravel()
        specks = specks[is_pending[specks]]
        queue = deque([specks])
        while queue:
            frontier = queue.popleft()
            if len(frontier) > PIXELS_PER_STEP:
                queue.appendleft(frontier[PIXELS_PER_STEP:])
            frontier = frontier[:PIXELS_PER_STEP]
            frontier = frontier[is_pending.take(frontier)]
            neighbors = [source_indices.take(frontier + offset) for offset in neighbor_offsets]
            rows = labels.take(frontier).astype(np.intp) * (NO_INK + 1)
            best = np.minimum.reduce(
                [packed_costs.take(rows + settled_labels.take(indices)) for indices in neighbors]
            )
            accepted = np.flatnonzero(best < REJECTED_COST << LABEL_BITS)
            frontier = frontier.take(accepted)
            labels[frontier] = settled_labels[frontier] = best.take(accepted) & (2**LABEL_BITS - 1)
            is_pending[frontier] = False
            if len(accepted):
                neighbors = [indices.take(accepted) for indices in neighbors]
                queue.append(_collect_pending_indices(neighbors, is_pending))
            filled_area += len(accepted)
            progress(filled_area / max(1, speck_area))


def _collect_pending_indices(neighbors: list[np.ndarray], is_pending: np.ndarray) -> np.ndarray:
    """Return the pending `neighbors`, deduplicated without sorting: each array has no repeats."""
    groups = []
    for indices in neighbors:
        groups.append(indices[is_pending.take(indices)])
        is_pending[groups[-1]] = False
    frontier = np.concatenate(groups)
    is_pending[frontier] = True
    return frontier
