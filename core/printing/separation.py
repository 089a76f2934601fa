"""Separate an image into inks: their names, their print order, and the ground."""

from dataclasses import dataclass

import numpy as np

from ..base.errors import InputError
from ..inks.codes import (
    MAX_INKS,
    NO_INK,
    compute_squared_distances,
    convert_to_lab,
    format_hex_codes,
    sort_light_to_dark,
)
from ..inks.palette import Palette, parse_palette, split_entries
from ..inks.selection import find_nearest_inks
from ..inks.unique_colors import UniqueColors

AUTO_GROUND = "auto"
ORDER_STEPS = {"light-to-dark": 1, "dark-to-light": -1}
# A typed code selects the nearest ink within this distance, since few users know the exact value.
MAX_CODE_DELTA_E = 10.0
SEPARATION_HELP = {
    "inks": "The image's inks and their names, from Reduce Colors or Colorway. If empty, they are "
    "the image's colors.",
    "ground": "The cloth's color, which gets no screen: an ink's name or code, or auto for the ink "
    "with the most coverage. If empty, every ink is printed.",
    "print_order": "Names or codes of the inks to print first, or light-to-dark or dark-to-light. "
    "The default is the order of inks, or else light to dark.",
}


@dataclass(frozen=True)
class Separation:
    labels: np.ndarray  # [H,W] indices into palette.inks, or NO_INK where the cloth shows.
    palette: Palette  # The printed inks, in print order.
    ground: int | None  # The cloth's color.
    is_exact: bool  # False if some colors were replaced by their nearest inks.

    def measure_coverage(self) -> list[float]:
        """Return each printed ink's fraction of the area."""
        areas = [np.count_nonzero(self.labels == index) for index in range(len(self.palette.inks))]
        return [area / self.labels.size for area in areas]


def separate_inks(
    unique_colors: UniqueColors, inks: Palette, ground: str, print_order: str
) -> Separation:
    """Separate one image. Inks that it does not use are omitted."""
    colors = unique_colors.printed_colors
    candidates = inks.unique_inks if len(inks.inks) else sort_light_to_dark(colors[:MAX_INKS])
    unlisted = colors[~np.isin(colors, candidates)]
    if len(unlisted) and not len(inks.inks):
        raise InputError(
            f"images has {len(colors)} colors, and screens support at most {MAX_INKS}. "
            "Put Reduce Colors last before saving, or set inks."
        )
    # Antialiasing adds colors to those of inks. A flat image with other colors is a mismatch.
    is_mismatch = len(colors) <= len(candidates) or len(unlisted) == len(colors) <= MAX_INKS
    if len(unlisted) and is_mismatch:
        raise InputError(
            f"inks lacks the image's colors {', '.join(format_hex_codes(unlisted))}. "
            "Take inks from the node that made the image, or leave it empty."
        )
    labels = unique_colors.map_pixels(lambda chunk: find_nearest_inks(chunk, candidates), np.uint8)[
        0
    ]
    if (printed_mask := unique_colors.printed_mask) is not None:
        labels[~printed_mask[0]] = NO_INK
    areas = np.array([np.count_nonzero(labels == index) for index in range(len(candidates))])
    palette = Palette(candidates, inks.names)
    ground_ink = _select_ground(ground, palette, areas, has_transparency=areas.sum() < labels.size)
    order = [
        index
        for index in _order_inks(print_order, palette)
        if areas[index] and candidates[index] != ground_ink
    ]
    new_labels = np.full(NO_INK + 1, NO_INK, np.uint8)
    new_labels[order] = np.arange(len(order))
    return Separation(
        look_up_labels(new_labels, labels),
        Palette(candidates[order], inks.names),
        ground_ink,
        not len(unlisted),
    )


def look_up_labels(table: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the uint8 `table[labels]`, without NumPy's conversion to 64-bit indices."""
    import cv2  # Slow to import, and the host loads this module at start-up.

    return cv2.LUT(labels, np.resize(table.astype(np.uint8), 256))


def _select_ground(
    ground: str, palette: Palette, areas: np.ndarray, has_transparency: bool
) -> int | None:
    entries = _split_references("ground", ground)
    if not entries:
        return None
    if [entry.casefold() for entry in entries] == [AUTO_GROUND]:
        # A cut-out's transparent area is already its ground.
        return None if has_transparency else int(palette.inks[areas.argmax()])
    inks = _resolve_references("ground", entries, palette, accepts_other_colors=has_transparency)
    if len(inks) > 1:
        raise InputError(f"ground is {ground!r}; name one color.")
    return inks[0] if inks else None


def _order_inks(print_order: str, palette: Palette) -> list[int]:
    """Return the indices of all inks of `palette`, in print order."""
    entries, inks = _split_references("print_order", print_order), palette.inks.tolist()
    if step := ORDER_STEPS.get("-".join(print_order.casefold().split())):
        first = sort_light_to_dark(palette.inks)[::step].tolist()
    else:
        first = _resolve_references("print_order", entries, palette)
    if len(set(first)) < len(first):
        raise InputError(f"print_order is {print_order!r}; list each ink once.")
    return [inks.index(ink) for ink in dict.fromkeys(first + inks)]


def _split_references(name: str, text: str) -> list[str]:
    if not isinstance(text, str):
        raise InputError(f"{name} is {text!r}; pass ink names or codes as text.")
    return split_entries(text)


def _resolve_references(
    name: str, entries: list[str], palette: Palette, accepts_other_colors: bool = False
) -> list[int]:
    """Return the inks of `palette` that `entries` give by name or by code."""
    choices = f"Choose from {', '.join(palette.format_inks(palette.inks))}."
    inks_by_name = {ink_name.casefold(): ink for ink, ink_name in palette.names.items()}
    inks = []
    for entry in entries:
        if entry.casefold() in inks_by_name:
            inks.append(inks_by_name[entry.casefold()])
            continue
        try:
            codes = parse_palette(name, entry).inks
        except InputError as error:
            raise InputError(f"{name} contains {entry!r}, which is no ink. {choices}") from error
        distances = compute_squared_distances(convert_to_lab(codes), convert_to_lab(palette.inks))
        nearest = palette.inks[find_nearest_inks(codes, palette.inks)]
        is_near = distances.min(1) <= MAX_CODE_DELTA_E**2
        if not (accepts_other_colors or is_near.all()):
            raise InputError(f"{name} contains {entry!r}, which is near no ink. {choices}")
        # White cloth under a cut-out must not remove its cream ink.
        inks += (codes if accepts_other_colors else nearest).tolist()
    return inks
