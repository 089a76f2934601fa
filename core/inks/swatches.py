"""The swatch card: each ink with its number, code and coverage."""

import math

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

from .codes import format_hex_codes
from .fonts import render_text

SWATCH_SIZE = 160
CAPTION_HEIGHT = 64
GAP = 16
NAME_HEIGHT = 26
FONT_SIZE = 20


def draw_swatch_card(inks: np.ndarray, coverage: list[float], names: dict[int, str]) -> Tensor:
    """Return a [1,H,W,3] image. `coverage` is each ink's fraction of the design's area."""
    column_count = min(len(inks), 4 if len(inks) <= 16 else 8)
    row_count = math.ceil(len(inks) / column_count)
    row_height = SWATCH_SIZE + CAPTION_HEIGHT + NAME_HEIGHT * bool(names)
    size = (
        GAP + column_count * (SWATCH_SIZE + GAP),
        GAP + row_count * row_height,
    )
    card = Image.new("RGB", size, "white")
    draw, font = ImageDraw.Draw(card), ImageFont.load_default(FONT_SIZE)
    for index, (code, fraction) in enumerate(zip(format_hex_codes(inks), coverage, strict=True)):
        left = GAP + index % column_count * (SWATCH_SIZE + GAP)
        top = GAP + index // column_count * row_height
        draw.rectangle((left, top, left + SWATCH_SIZE - 1, top + SWATCH_SIZE - 1), code, "#888888")
        percent = format_coverage(fraction)
        draw.text((left, top + SWATCH_SIZE + 4), f"{index + 1}.  {code}\n{percent}", "black", font)
        if name := names.get(int(inks[index])):
            label = Image.fromarray(render_text(name, FONT_SIZE))
            label.thumbnail((SWATCH_SIZE, NAME_HEIGHT))
            card.paste("black", (left, top + row_height - NAME_HEIGHT - GAP // 2), label)
    return torch.from_numpy(np.array(card))[None] / 255


def format_coverage(fraction: float) -> str:
    return "under 0.1%" if 0 < fraction < 0.001 else f"{fraction:.1%}"
