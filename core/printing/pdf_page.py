"""One PDF page, with text in any script. Lengths are in layout units, from the top left."""

import io
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from PIL import Image

from ..files.image_encoder import LOSSY_QUALITY, create_srgb_profile
from ..inks.fonts import select_fonts

POINTS_PER_MM = 72 / 25.4
PRINTABLE_ASCII = "".join(map(chr, range(32, 127)))
BLACK, GRAY, WHITE = "#1A1A1A", "#6B6B6B", "#FFFFFF"


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float


class PdfPage:
    """`unit_mm` is the length of a layout unit. `user_text` has all characters beyond ASCII."""

    def __init__(
        self, size: tuple[float, float], unit_mm: float, title: str, user_text: str
    ) -> None:
        import fpdf  # Slow to import.

        logging.getLogger("fontTools").setLevel(logging.ERROR)  # It logs each table at INFO.
        self.unit_mm = unit_mm
        self._pdf = fpdf.FPDF(unit=unit_mm * POINTS_PER_MM, format=size)
        self._pdf.set_title(title)
        self._pdf.set_creator("StyleLoom")
        self._pdf.viewer_preferences = fpdf.ViewerPreferences(print_scaling="None")
        self._pdf.set_auto_page_break(False)
        self._pdf.set_margin(0)
        self._pdf.c_margin = 0
        self._pdf.alias_nb_pages(None)  # type: ignore[arg-type]  # A name may contain "{nb}".
        self._pdf.add_page()
        self._font_directory = TemporaryDirectory(ignore_cleanup_errors=True)
        self._add_fonts(user_text + PRINTABLE_ASCII)

    def draw_text(self, text: str, box: Box, color: str = BLACK, align: str = "L") -> None:
        """Draw one line whose font size is the box's height, reduced to fit its width."""
        size = box.height * self.unit_mm * POINTS_PER_MM
        self._pdf.set_font_size(size)
        self._pdf.set_font_size(size * min(1, box.width / (self._pdf.get_string_width(text) or 1)))
        self._pdf.set_text_color(color)
        self._pdf.set_xy(box.left, box.top)
        self._pdf.cell(box.width, box.height, text, align=align)

    def draw_line(
        self, start: tuple[float, float], end: tuple[float, float], width: float = 0.12
    ) -> None:
        with self._pdf.local_context(draw_color=BLACK, line_width=width):
            self._pdf.line(*start, *end)

    def draw_box(
        self, box: Box, fill: str | None, outline: str | None = None, radius: float = 0
    ) -> None:
        style = ("D" if outline else "") + ("F" if fill else "")
        with self._pdf.local_context(
            fill_color=fill or WHITE, draw_color=outline or BLACK, line_width=0.15
        ):
            self._pdf.rect(*box, style, round_corners=bool(radius), corner_radius=radius)

    def draw_dashed_outline(self, box: Box) -> None:
        """Draw black dashes on a white line, which show on any design."""
        with self._pdf.local_context(draw_color=WHITE, line_width=0.7):
            self._pdf.rect(*box)
        with self._pdf.local_context(draw_color=BLACK, line_width=0.35):
            self._pdf.set_dash_pattern(2, 1.2)
            self._pdf.rect(*box)

    def draw_image(self, image: Image.Image, box: Box) -> None:
        file = io.BytesIO()
        image.save(
            file, "JPEG", quality=LOSSY_QUALITY, subsampling=0, icc_profile=create_srgb_profile()
        )
        self._pdf.image(file, *box)

    @contextmanager
    def clip_to(self, box: Box) -> Iterator[None]:
        with self._pdf.rect_clip(*box):
            yield

    def encode_file(self) -> bytes:
        with self._font_directory:
            return bytes(self._pdf.output())

    def _add_fonts(self, text: str) -> None:
        families = []
        for index, font in enumerate(select_fonts(text)):
            subset_path = Path(self._font_directory.name) / f"font{index}.otf"
            subset_path.write_bytes(_subset_font(font, text))
            self._pdf.add_font(subset_path.stem, fname=subset_path)
            families.append(subset_path.stem)
        self._pdf.set_font(families[0])
        self._pdf.set_fallback_fonts(families[1:])
        self._pdf.set_text_shaping(True, direction="ltr")


def _subset_font(font: bytes, text: Sequence[str]) -> bytes:
    """Keep only the glyphs of `text`: fpdf2 takes seconds to load a whole CJK font."""
    import uharfbuzz

    request = uharfbuzz.SubsetInput()
    request.unicode_set.update(set(map(ord, text)))
    return uharfbuzz.subset(uharfbuzz.Face(font), request).blob.data
