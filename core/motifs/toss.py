"""Toss: scatter motifs in a seamless tile."""

import logging
import math
from collections.abc import Callable, Sequence

import numpy as np
from torch import Tensor

from ..base.errors import InputError, check_choice
from ..base.memory import check_pixel_count
from ..base.progress import Progress, ignore_progress, scale_progress
from ..base.settings import Setting, check_settings
from ..image.arrays import convert_to_array
from ..image.inputs import check_images, convert_to_channels_last
from ..image.repeat import LAYOUTS, get_repeat
from ..inks.codes import unpack_rgb
from ..inks.palette import parse_palette
from .arrangement import Arranger
from .packing import Packer
from .placements import Placements, Tile
from .render import render_tile
from .shapes import MIN_ALPHA, Shapes, find_alpha_window, measure_shape

logger = logging.getLogger(__name__)

TOSS_SETTINGS = {
    "width": Setting(2048, 16, 32768, "The tile's width in pixels."),
    "height": Setting(2048, 16, 32768, "The tile's height in pixels."),
    "density": Setting(
        0.35, 0.01, 1.0, "The fraction of the tile that motifs cover, if their outlines allow it."
    ),
    "seed": Setting(0, 0, 2**64 - 1, "Each value gives a different arrangement."),
    "min_size": Setting(
        0.17,
        0.005,
        1.0,
        "The least length of the largest motif, as a fraction of the tile's short side. "
        "The other motifs keep their relative sizes.",
    ),
    "max_size": Setting(0.22, 0.005, 1.0, "The greatest length of the largest motif."),
    "max_turn": Setting(
        20.0, 0.0, 180.0, "The most that a one-way or two-way motif tilts, in degrees."
    ),
    "spacing": Setting(
        0.004,
        -0.25,
        0.25,
        "The least gap between motifs, as a fraction of the tile's short side. "
        "Below 0, they may overlap.",
    ),
    "filler_size": Setting(
        0.35,
        0.0,
        1.0,
        "Motifs shorter than this fraction of the largest are fillers, and go only in the gaps.",
    ),
}
HEADING_COUNTS = {"all-over": 0, "one-way": 1, "two-way": 2}
DEFAULT_GROUND = "#F7F2E8"
TRANSPARENT_GROUNDS = ("", "none", "transparent")
TOSS_HELP = {
    "motifs": "Motifs with alpha, as from Cut Out.",
    "direction": "all-over turns motifs freely; one-way keeps them upright; two-way inverts half.",
    "ground": "The ground's hex code, or transparent.",
}
MAX_SHARP_SCALE = 1.5
# Coverage below this fraction of the density gets a notice.
DENSITY_TOLERANCE = 0.9
ANTIALIASING_PIXELS = 1.5


def toss(
    motifs: Tensor | Sequence[Tensor],
    *,
    width: int = int(TOSS_SETTINGS["width"].default),
    height: int = int(TOSS_SETTINGS["height"].default),
    repeat: str = "straight",
    density: float = TOSS_SETTINGS["density"].default,
    seed: int = 0,
    min_size: float = TOSS_SETTINGS["min_size"].default,
    max_size: float = TOSS_SETTINGS["max_size"].default,
    direction: str = "all-over",
    max_turn: float = TOSS_SETTINGS["max_turn"].default,
    spacing: float = TOSS_SETTINGS["spacing"].default,
    ground: str = DEFAULT_GROUND,
    filler_size: float = TOSS_SETTINGS["filler_size"].default,
    progress: Progress = ignore_progress,
    notify: Callable[[str], None] = logger.info,
) -> Tensor:
    """Return a [1,height,width,C] tile. `motifs` is a [N,H,W,4] batch, or a list of batches."""
    check_settings(TOSS_SETTINGS, width=width, height=height, density=density, seed=seed)
    check_settings(TOSS_SETTINGS, min_size=min_size, max_size=max_size, max_turn=max_turn)
    check_settings(TOSS_SETTINGS, spacing=spacing, filler_size=filler_size)
    check_choice("direction", direction, HEADING_COUNTS)
    if min_size > max_size:
        raise InputError(f"min_size is {min_size}, above max_size {max_size}. Swap them.")
    tile, ground_color = Tile(width, height, get_repeat(repeat, LAYOUTS)), _parse_ground(ground)
    check_pixel_count("width and height", 1, height, width)

    images, shapes = _read_motifs(motifs, scale_progress(progress, 0, 0.15))
    short_side, longest = min(width, height), shapes.lengths.max()
    heading_count = HEADING_COUNTS[direction]
    turn_limit = math.radians(max_turn) if heading_count else math.inf
    packer = Packer(tile, shapes, spacing * short_side + ANTIALIASING_PIXELS, turn_limit)
    placed = Arranger(
        packer,
        density,
        (min_size * short_side / longest, max_size * short_side / longest),
        heading_count,
        shapes.lengths < filler_size * longest,
        np.random.default_rng(seed),
    ).arrange_motifs(scale_progress(progress, 0.15, 0.6))
    if not len(placed):
        raise InputError(
            f"No motif fits the tile at min_size {min_size} and spacing {spacing}. Decrease them."
        )
    notify(_describe_result(placed, shapes, width * height, density))
    if all(image[..., 3].min() == 1 for image in images):
        notify("The motifs are opaque rectangles. Use Cut Out to remove their ground.")
    result = render_tile(packer, images, placed, ground_color, scale_progress(progress, 0.6, 1))
    return result.to(motifs[0].device)


def _parse_ground(ground: str) -> np.ndarray | None:
    if isinstance(ground, str) and ground.strip().lower() in TRANSPARENT_GROUNDS:
        return None
    if len(inks := parse_palette("ground", ground).inks) != 1:
        raise InputError(f"ground is {ground!r}; use one color, such as {DEFAULT_GROUND}.")
    return unpack_rgb(inks)[0]


def _read_motifs(
    motifs: Tensor | Sequence[Tensor], progress: Progress
) -> tuple[list[np.ndarray], Shapes]:
    """Return the visible motifs as cropped, premultiplied [H,W,4] images, and their shapes."""
    import cv2  # Slow to import, and the host loads this module at startup.

    batches = list(motifs) if isinstance(motifs, Sequence) else [motifs]
    for batch in batches:
        check_images("motifs", batch)
    frames = [frame for batch in batches for frame in batch.detach()]
    images, rows = [], []
    for index, frame in enumerate(frames):
        progress(index / len(frames))
        if frame.shape[2] == 4:
            # Negated, so that NaN counts as visible and is reported.
            if not (window := find_alpha_window(~(frame[..., 3] <= MIN_ALPHA).cpu().numpy())):
                continue
            frame = frame[window]
        image = convert_to_array(convert_to_channels_last("motifs", frame[None]))
        if image.shape[2] == 4:
            alpha = np.ascontiguousarray(image[..., 3])
            image *= cv2.cvtColor(alpha, cv2.COLOR_GRAY2RGBA)
        else:
            image = cv2.cvtColor(np.repeat(image, 3 // image.shape[2], 2), cv2.COLOR_RGB2RGBA)
        images.append(image)
        rows.append(measure_shape(image))
    if not images:
        raise InputError("motifs is empty or fully transparent. Connect the output of Cut Out.")
    return images, Shapes(*map(np.array, zip(*rows, strict=True)))


def _describe_result(placed: Placements, shapes: Shapes, tile_area: int, density: float) -> str:
    coverage = placed.compute_paint_areas(shapes).sum() / tile_area
    lines = [f"{len(placed)} motifs cover {min(1, coverage):.0%} of the tile."]
    if coverage < DENSITY_TOLERANCE * density:
        lines.append(f"For a density of {density:.0%}, decrease spacing; below 0, motifs overlap.")
    if unused_count := len(shapes.lengths) - len(np.unique(placed.kinds)):
        lines.append(f"{unused_count} of the motifs found no room. Decrease max_size.")
    if (scale := placed.scales.max()) > MAX_SHARP_SCALE:
        lines.append(f"Motifs are enlarged {scale:.1f} times. Scan them larger for a sharp print.")
    return "\n".join(lines)
