"""Fonts and raster text for ink names in any script."""

import html
import os
import unicodedata
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import cast

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..base.errors import InputError
from ..image.vips import fetch_samples, import_pyvips

FONT_DIRECTORIES = (
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "~/.local/share/fonts",
    "~/.fonts",
    "/System/Library/Fonts",
    "/Library/Fonts",
    "~/Library/Fonts",
    "$WINDIR/Fonts",
    "$LOCALAPPDATA/Microsoft/Windows/Fonts",
)
REGULAR_WEIGHT = 400


def select_fonts(text: str) -> list[bytes]:
    """Return the contents of font files that together have every character of `text`.

    ASCII uses Pillow's bundled font, so it needs no system font. Other text uses system fonts.
    """
    visible_text = _remove_control_characters(text)
    if visible_text.isascii():
        return [_load_bundled_font(1).font_bytes]
    missing = set(visible_text)
    coverage = {path: _select_covered_characters(path, missing) for path in _list_system_fonts()}
    fonts = []
    while missing:
        best = max(coverage, key=lambda path: len(coverage[path] & missing), default=None)
        if best is None or not coverage[best] & missing:
            characters = "".join(sorted(x for x in missing if not x.isascii()) or sorted(missing))
            raise InputError(
                f"No installed font has the characters {characters!r} of a name or title. "
                "Install a font for them, such as one of the Noto family, and restart."
            )
        fonts.append(best.read_bytes())
        missing -= coverage[best]
    return fonts


def render_text(text: str, size: int) -> np.ndarray:
    """Return the [H,W] uint8 coverage of one line of shaped `text`, at `size` pixels per em."""
    visible_text = _remove_control_characters(text)
    if visible_text.isascii():
        font = _load_bundled_font(size)
        left, top, right, bottom = map(int, font.getbbox(visible_text))
        canvas = Image.new("L", (max(1, right - left), max(1, bottom - top)))
        ImageDraw.Draw(canvas).text((-left, -top), visible_text, 255, font)
        return np.array(canvas)
    # The left-to-right mark keeps a right-to-left name from reordering the text around it.
    image = import_pyvips().Image.text(f"\u200e{html.escape(text)}", font=f"sans {size}px")
    return fetch_samples(image)[..., 0]


def _remove_control_characters(text: str) -> str:
    """Remove the characters that have no glyph, such as direction marks."""
    return "".join(x for x in text if unicodedata.category(x) not in ("Cf", "Cc"))


def _load_bundled_font(size: int) -> ImageFont.FreeTypeFont:
    return cast(ImageFont.FreeTypeFont, ImageFont.load_default(size))


def _select_covered_characters(path: Path, characters: set[str]) -> set[str]:
    import uharfbuzz

    code_points = uharfbuzz.Face(uharfbuzz.Blob.from_file_path(path)).unicodes
    return {character for character in characters if ord(character) in code_points}


@cache
def _list_system_fonts() -> list[Path]:
    """List upright outline fonts, with regular weights and sans-serif families first."""
    import uharfbuzz

    ranks = {}
    for path in _find_font_files():
        face = uharfbuzz.Face(uharfbuzz.Blob.from_file_path(path))
        # macOS's LastResort maps every character to a placeholder.
        if {"glyf", "CFF "} & set(face.table_tags) and "LastResort" not in path.name:
            font = uharfbuzz.Font(face)
            ranks[path] = (
                font.get_style_value(uharfbuzz.StyleTag.ITALIC),
                abs(font.get_style_value(uharfbuzz.StyleTag.WEIGHT) - REGULAR_WEIGHT),
                "Sans" not in path.name,
                len(path.name),
                path,
            )
    return sorted(ranks, key=ranks.__getitem__)


def _find_font_files() -> Iterator[Path]:
    for directory in FONT_DIRECTORIES:
        for path in Path(os.path.expanduser(os.path.expandvars(directory))).rglob("*"):  # noqa: PTH111
            if path.suffix.lower() in (".ttf", ".otf", ".ttc") and os.access(path, os.R_OK):
                yield path
