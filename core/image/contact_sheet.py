"""A grid of images, each below its caption."""

import html
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

from .alpha import composite_on_white, premultiply_alpha, unpremultiply_alpha_
from .resample import resize_image
from .vips import import_pyvips

CAPTION_HEIGHT, FONT_SIZE, CAPTION_TOP = 30, 18, 4
GAP = 6

Cell = tuple[str, Tensor]


def resize_longer_side(image: Tensor, length: int) -> Tensor:
    """Resize one [1,H,W,C] image so that its longer side is `length` pixels."""
    scale = length / max(image.shape[1:3])
    height, width = (max(1, round(x * scale)) for x in image.shape[1:3])
    resized = resize_image(premultiply_alpha(image.movedim(3, 1)), (height, width))
    return unpremultiply_alpha_(resized.clone()).movedim(1, 3)


def draw_contact_sheet(cells: Sequence[Cell | None], columns: int) -> Tensor:
    """Arrange [1,H,W,C] images on white. Each row has the height of its tallest image."""
    width = max(cell[1].shape[2] for cell in cells if cell)
    rows = [cells[start : start + columns] for start in range(0, len(cells), columns)]
    heights = [CAPTION_HEIGHT + GAP + max(x[1].shape[1] for x in row if x) for row in rows]
    sheet = Image.new("RGB", (columns * (width + GAP), sum(heights)), "white")
    # Pillow's font is identical on every system, but covers only ASCII.
    is_ascii = all(cell[0].isascii() for cell in cells if cell)
    draw_caption, top = _draw_ascii_caption if is_ascii else _draw_unicode_caption, 0
    for row, height in zip(rows, heights, strict=True):
        for column, cell in enumerate(row):
            if cell:
                caption, image = cell
                cell_image = Image.new("RGB", (width, height), "white")
                if text := " ".join(caption.split()):
                    draw_caption(cell_image, text)
                rgb = composite_on_white(image.movedim(3, 1))[0].expand(3, -1, -1).movedim(0, 2)
                pixels = (rgb.clamp(0, 1) * 255).round().byte().cpu().numpy()
                cell_image.paste(Image.fromarray(pixels), (0, CAPTION_HEIGHT))
                sheet.paste(cell_image, (column * (width + GAP), top))
        top += height
    return torch.from_numpy(np.array(sheet))[None] / 255


def _draw_ascii_caption(cell: Image.Image, text: str) -> None:
    ImageDraw.Draw(cell).text((0, CAPTION_TOP), text, "black", ImageFont.load_default(FONT_SIZE))


def _draw_unicode_caption(cell: Image.Image, text: str) -> None:
    """Draw with Pango, which finds a system font for each script."""
    markup = html.escape(text.encode(errors="replace").decode())
    pyvips = import_pyvips()
    with suppress(pyvips.Error):  # The text has no visible glyph.
        glyphs = pyvips.Image.text(markup, font=f"sans {FONT_SIZE}px")
        mask = Image.fromarray(glyphs.numpy().reshape(glyphs.height, glyphs.width))
        cell.paste("black", (0, CAPTION_TOP + glyphs.yoffset), mask)
