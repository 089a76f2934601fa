"""Find the colors of flat art, excluding those that antialiasing and JPEG add at its edges."""

import numpy as np

from .codes import pack_rgb, unpack_bytes
from .edge_inks import EdgePixels
from .neighborhoods import (
    INK_DISTANCE,
    NOISE_DISTANCE,
    OFFSETS,
    RADIUS_0,
    RADIUS_1,
    RADIUS_2,
    find_peaks,
    find_transitions,
    gather_windows,
    measure_blend_distance,
    measure_contrast,
    measure_ink_distance,
)
from .samples import Samples

PROBE_SAMPLE_COUNT = 2**13
MAX_EDGE_COUNT = 2**14
# Minimum fractions of pixels that lie inside solid areas, and that match such an area's color.
MIN_SOLID_FRACTION = 0.02
MIN_INK_FRACTION = 0.3
# Upscaled art has wider edges, so the windows are tried at each scale that the image allows.
WINDOW_SCALES = (1, 3, 9)
MIN_SIDE_PER_SCALE = 128
# A blend is within this many levels of its segment, and enough of its pixels are transitions.
MAX_BLEND_ERROR = 2.0
MIN_TRANSITION_FRACTION = 0.8
# A posterized photo has narrow bands of in-between inks too, but fewer constant pixels than this.
MIN_CONSTANT_FRACTION = 0.5


def find_flat_inks(samples: Samples, max_ink_count: int) -> np.ndarray | None:
    """Return the inks of flat art, or None for continuous tone or over `max_ink_count` inks."""
    probe = gather_windows(samples.select_subset(slice(PROBE_SAMPLE_COUNT)), OFFSETS[RADIUS_2])
    is_solid = measure_contrast(probe) <= NOISE_DISTANCE
    solids = find_peaks(probe[0, is_solid], MIN_SOLID_FRACTION * is_solid.sum(), INK_DISTANCE)
    if is_solid.mean() < MIN_SOLID_FRACTION or not 0 < len(solids) <= max_ink_count:
        return None
    if (measure_ink_distance(probe[0], solids) <= 2 * INK_DISTANCE).mean() < MIN_INK_FRACTION:
        return None

    distances = measure_ink_distance(gather_windows(samples, OFFSETS[RADIUS_0])[0], solids)
    edge_samples = samples.select_subset(np.flatnonzero(distances > INK_DISTANCE)[:MAX_EDGE_COUNT])
    max_scale = max(1, min(samples.unique_colors.colors.shape[1:]) // MIN_SIDE_PER_SCALE)
    for scale in (x for x in WINDOW_SCALES if x <= max_scale):
        edges = EdgePixels(gather_windows(edge_samples, scale * OFFSETS))
        inks = edges.add_shape_inks(solids)
        if len(inks) <= max_ink_count and edges.is_flat_art(inks):
            inks = edges.add_line_inks(inks, max_ink_count)
            return np.unique(pack_rgb(inks / 255)) if len(inks) <= max_ink_count else None
    return None


def remove_edge_blends(samples: Samples, colors: np.ndarray) -> np.ndarray:
    """Return the image's unique `colors`, excluding the levels of coarse antialiasing."""
    probe = gather_windows(samples.select_subset(slice(PROBE_SAMPLE_COUNT)), OFFSETS[RADIUS_1])
    if (measure_contrast(probe) == 0).mean() < MIN_CONSTANT_FRACTION:
        return colors
    sampled = samples.gather_colors(OFFSETS[RADIUS_0])[0]
    palette, is_blend = unpack_bytes(colors).astype(np.float32), np.zeros(len(colors), bool)
    for index, color in enumerate(colors):
        members = samples.select_subset(np.flatnonzero(sampled == color)[:256])
        transitions = find_transitions(gather_windows(members, OFFSETS[RADIUS_2]))
        if transitions.sum() > MIN_TRANSITION_FRACTION * len(transitions):
            others = np.delete(palette, index, 0)
            errors = (measure_blend_distance(palette[[index]], x, others) for x in others)
            is_blend[index] = any(error < MAX_BLEND_ERROR for error in errors)
    # Antialiasing gives several levels. A single one is an outline in a color of its own.
    return colors[~is_blend] if is_blend.sum() > 1 else colors
