"""Select one set of inks for several images of any sizes, holding one image at a time."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from torch import Tensor

from ..base.errors import InputError
from ..base.progress import Progress, ignore_progress
from ..base.settings import check_settings
from .codes import (
    MAX_INKS,
    compute_squared_distances,
    convert_to_lab,
    format_hex_codes,
    pack_rgb,
    sort_light_to_dark,
    unpack_rgb,
)
from .flat_art import find_flat_inks
from .reduce import REDUCE_SETTINGS
from .samples import Samples
from .selection import (
    JUST_NOTICEABLE_DELTA_E,
    WeightedColors,
    cluster_inks,
    find_nearest_inks,
    weigh_samples,
)
from .tonal_map import LUMA_WEIGHTS
from .unique_colors import UniqueColors

# The number of inks that model a painting, if no palette gives one.
DEFAULT_INK_COUNT = 8
# Antialiased art with more colors than this is treated as a painting.
MAX_ANTIALIASED_INKS = 16
# A palette describes a design if its mean error is within this factor of the clustered inks'.
MAX_OWN_PALETTE_ERROR = 1.2
MIN_TAIL_LUMA = 0.025


class ImageInks(NamedTuple):
    """What ink selection needs from one image."""

    flat_inks: np.ndarray | None  # None for continuous tone.
    samples: WeightedColors

    @classmethod
    def from_unique_colors(cls, unique_colors: UniqueColors) -> Self:
        samples, colors = Samples.from_unique_colors(unique_colors), unique_colors.printed_colors
        is_reduced = len(colors) <= MAX_INKS
        flat_inks = colors if is_reduced else find_flat_inks(samples, MAX_ANTIALIASED_INKS)
        return cls(flat_inks, weigh_samples(samples))


def select_shared_inks(
    images: Iterable[Tensor],
    *,
    colors: int = int(REDUCE_SETTINGS["colors"].default),
    progress: Progress = ignore_progress,
) -> str:
    """Return at most `colors` codes, light to dark, for `inks` of `reduce_colors` or `colorway`.

    `images` are [B,H,W,C] tensors of any sizes, and each counts equally.
    """
    check_settings(REDUCE_SETTINGS, colors=colors)
    designs = analyze_images(images)
    inks = _merge_flat_inks(designs, colors)
    if inks is None:
        inks = cluster_inks(_pool_samples(designs), colors, progress)
    progress(1)
    return ", ".join(format_hex_codes(inks))


def analyze_images(images: Iterable[Tensor]) -> list[ImageInks]:
    designs = []
    for image in images:
        unique_colors = UniqueColors.from_image("images", image)
        if len(unique_colors.visible_colors):
            designs.append(ImageInks.from_unique_colors(unique_colors))
    if not designs:
        raise InputError("images has no readable, visible pixels. Pass at least one image.")
    return designs


def find_design_inks(
    designs: list[ImageInks], palette_inks: np.ndarray, progress: Progress = ignore_progress
) -> np.ndarray:
    """Return the inks that a colorway replaces: flat colors, or one per ink of `palette_inks`."""
    if (inks := _merge_flat_inks(designs, MAX_INKS)) is not None:
        return inks
    samples = _pool_samples(designs)
    inks = cluster_inks(samples, len(palette_inks) or DEFAULT_INK_COUNT, progress)
    if not len(palette_inks):
        return inks
    # Many palettes describe a painting equally well. Prefer the one that the user has measured.
    lab = convert_to_lab(samples.exact)
    palette_error, cluster_error = (
        np.sqrt(compute_squared_distances(lab, convert_to_lab(candidate)).min(1)).mean()
        for candidate in (palette_inks, inks)
    )
    is_own_palette = palette_error <= MAX_OWN_PALETTE_ERROR * cluster_error
    return sort_light_to_dark(palette_inks) if is_own_palette else _extend_range(inks, samples)


def _extend_range(inks: np.ndarray, samples: WeightedColors) -> np.ndarray:
    """Move the lightest and darkest of `inks` out to the design's highlights and shadows.

    A cluster's mean has half of its tones beyond it, where a colorway would compress them.
    """
    if len(inks) < 2:
        return inks
    rgb, inks = unpack_rgb(samples.exact), inks.copy()
    labels = find_nearest_inks(samples.exact, inks)
    for index, sign in ((0, 1), (len(inks) - 1, -1)):
        members = rgb[labels == index]
        excess = sign * (members - unpack_rgb(inks[index])) @ LUMA_WEIGHTS
        # A plain ground has no such tail, and must map to its ink exactly.
        if len(members) and (threshold := np.quantile(excess, 0.8)) > MIN_TAIL_LUMA:
            inks[index] = pack_rgb(members[excess >= threshold].mean(0))
    return inks


def _merge_flat_inks(designs: list[ImageInks], max_ink_count: int) -> np.ndarray | None:
    """Return the union of the flat inks, or None for continuous tone or too many inks."""
    inks = np.empty(0, np.int32)
    for design in designs:
        if design.flat_inks is None:
            return None
        # JPEG noise gives one ink slightly different values in different files.
        distances = compute_squared_distances(*map(convert_to_lab, (design.flat_inks, inks)))
        is_new = distances.min(1, initial=np.inf) > JUST_NOTICEABLE_DELTA_E**2
        inks = np.append(inks, design.flat_inks[is_new])
    return sort_light_to_dark(inks) if len(inks) <= max_ink_count else None


def _pool_samples(designs: list[ImageInks]) -> WeightedColors:
    largest_count = max(len(design.samples.weights) for design in designs)
    samples = [x._replace(weights=x.weights * (largest_count / len(x.weights))) for _, x in designs]
    return WeightedColors(*map(np.concatenate, zip(*samples, strict=True)))
