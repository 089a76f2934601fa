"""Views of a pattern at a physical size: flat, on a cushion and on a wall."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ..image.arrays import convert_to_array, convert_to_tensor
from ..image.repeat import Repeat, read_pattern_window
from .pdf_page import WHITE, Box, PdfPage

CUSHION_MM = 450
WALL_MM = (6000, 2400)
MOCKUP_PIXELS = 900  # Along the height.
MAX_VIEW_PIXELS = 2**24
BARE_COLOR = "#F2F0EB"  # Beyond a border.
SOFA_LEFT_MM = 2400
# Left, top, width, height and corner radius, in millimeters on the wall, and the color.
SOFA_PARTS = (
    (880, 2250, 50, 150, 10, "#5A4634"),
    (2670, 2250, 50, 150, 10, "#5A4634"),
    (900, 1550, 895, 520, 90, "#D9D4CB"),
    (1805, 1550, 895, 520, 90, "#D9D4CB"),
    (830, 2120, 1940, 160, 40, "#BDB7AC"),
    (940, 1960, 855, 170, 50, "#E6E2DA"),
    (1805, 1960, 855, 170, 50, "#E6E2DA"),
    (800, 1780, 160, 500, 60, "#CBC5BA"),
    (2640, 1780, 160, 500, 60, "#CBC5BA"),
)


@dataclass(frozen=True)
class Pattern:
    tile: np.ndarray  # [H,W,3] uint8
    size_mm: tuple[float, float]  # The tile's width and height.
    repeat: Repeat

    def render_view(
        self, view_mm: tuple[float, float], pixels_per_mm: float
    ) -> tuple[Image.Image, tuple[float, float]]:
        """Return an image that covers `view_mm`, and its exact size in mm. A border ends early."""
        import cv2  # Slow to import, and the host loads this module at start-up.

        pixels_per_mm = min(pixels_per_mm, math.sqrt(MAX_VIEW_PIXELS / math.prod(view_mm)))
        tile_size, view_size, pixel_mm = [], [], []
        for side, tile_mm, length, wraps in zip(
            self.tile.shape[1::-1],
            self.size_mm,
            view_mm,
            (self.repeat.wraps_x, self.repeat.wraps_y),
            strict=True,
        ):
            tile_size.append(min(side, math.ceil(tile_mm * pixels_per_mm)))
            pixel_mm.append(max(tile_mm / tile_size[-1], 0.5 / pixels_per_mm))
            count = math.ceil(length / pixel_mm[-1])
            view_size.append(count if wraps or self.repeat.mirrored else min(count, tile_size[-1]))
        tile = cv2.resize(self.tile, tile_size, interpolation=cv2.INTER_AREA)
        repeat = self.repeat.round_to_pixels(*tile.shape[:2])
        view = read_pattern_window(
            convert_to_tensor(tile), repeat, range(view_size[1]), range(view_size[0])
        )
        size_mm = view_size[0] * pixel_mm[0], view_size[1] * pixel_mm[1]
        return Image.fromarray(convert_to_array(view)), size_mm


def draw_pattern(
    page: PdfPage, pattern: Pattern, box: Box, mm_per_unit: float, pixels_per_unit: float
) -> None:
    """Fill `box` with `pattern`, showing `mm_per_unit` of it in each layout unit."""
    view_mm = box.width * mm_per_unit, box.height * mm_per_unit
    image, (width, height) = pattern.render_view(view_mm, pixels_per_unit / mm_per_unit)
    with page.clip_to(box):
        page.draw_image(image, Box(box.left, box.top, width / mm_per_unit, height / mm_per_unit))


def draw_wall(page: PdfPage, pattern: Pattern, box: Box) -> None:
    """Draw a papered wall behind a sofa 2 m wide. `box` has the proportions of WALL_MM."""
    scale = box.height / WALL_MM[1]
    page.draw_box(box, BARE_COLOR)
    draw_pattern(page, pattern, box, 1 / scale, MOCKUP_PIXELS / box.height)
    baseboard = (-SOFA_LEFT_MM, WALL_MM[1] - 110, WALL_MM[0], 110, 0, WHITE)
    for left, top, width, height, radius, color in (baseboard, *SOFA_PARTS):
        part = Box(
            box.left + (SOFA_LEFT_MM + left) * scale,
            box.top + top * scale,
            width * scale,
            height * scale,
        )
        page.draw_box(part, color, "#8C867B", radius * scale)


def draw_cushion(page: PdfPage, pattern: Pattern, box: Box) -> None:
    """Draw a cushion whose corners are those of the square `box`."""
    scale = MOCKUP_PIXELS / CUSHION_MM
    view, (width, height) = pattern.render_view((CUSHION_MM, CUSHION_MM), scale)

    affine = view.width / (width * scale), 0, 0, 0, view.height / (height * scale), 0
    cloth = view.transform(
        (MOCKUP_PIXELS,) * 2,
        Image.Transform.AFFINE,
        affine,
        Image.Resampling.BILINEAR,
        fillcolor=BARE_COLOR,
    )
    x = np.linspace(-1, 1, MOCKUP_PIXELS, dtype=np.float32)
    # The filling pulls the middle of each side inward.
    depth = (1 - np.abs(x) / (0.93 + 0.07 * x[:, None] ** 2)).clip(0)
    shading = 0.55 + 0.45 * (3 * depth * depth.T).clip(max=1) ** 0.25
    alpha = (np.minimum(depth, depth.T) * MOCKUP_PIXELS / 2).clip(max=1)
    pixels = np.asarray(cloth) * (shading * alpha)[..., None] + 255 * (1 - alpha)[..., None]
    page.draw_image(Image.fromarray(pixels.round().astype(np.uint8)), box)
