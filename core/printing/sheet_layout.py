"""Draw the spec sheet. The layout is 210 units wide, so a unit is 1 mm on A4."""

import math
from string import ascii_uppercase
from typing import NamedTuple

from ..base.errors import InputError
from ..base.progress import Progress
from ..base.units import UNITS_PER_INCH
from .mockups import CUSHION_MM, WALL_MM, Pattern, draw_cushion, draw_pattern, draw_wall
from .pdf_page import BLACK, GRAY, Box, PdfPage

FIT_PAPER = "fit"
PAPER_SIZES = {
    "A4": (210.0, 297.0),
    "A3": (297.0, 420.0),
    "letter": (215.9, 279.4),
    "tabloid": (279.4, 431.8),
}
MAX_PAGE_MM = 5080  # The limit of PDF viewers.
PAGE_WIDTH, MARGIN, CONTENT_WIDTH = 210, 12, 186
HEADER_HEIGHT, RULER_SIZE, HEADING_HEIGHT, GAP = 27, 8, 6, 4
VIEW_WIDTH = CONTENT_WIDTH - 2 * RULER_SIZE
MIN_VIEW_HEIGHT = 30
CHIP_COLUMNS, CHIP_HEIGHT = 4, 10
COLORWAY_COLUMNS, THUMBNAIL_HEIGHT, COLORWAY_ROW_HEIGHT = 5, 20, 2.9
MOCKUP_HEIGHT = 50
TRUE_SCALE_DPI = 300
THUMBNAIL_PIXELS_PER_UNIT = 20
MIN_TICK_SPACING, MIN_NUMBER_SPACING = 0.6, 5.0


class Chip(NamedTuple):
    code: str
    name: str
    detail: str = ""


class ColorwayView(NamedTuple):
    pattern: Pattern
    chips: list[Chip]


class Sheet(NamedTuple):
    title: str
    facts: str
    pattern: Pattern
    ink_heading: str
    chips: list[Chip]
    colorways: list[ColorwayView]


def draw_sheet(sheet: Sheet, paper: str, progress: Progress) -> tuple[bytes, bool]:
    """Return the PDF, and whether its true-scale view holds the whole repeat."""
    ink_height = HEADING_HEIGHT + math.ceil(len(sheet.chips) / CHIP_COLUMNS) * CHIP_HEIGHT + GAP / 2
    colorway_height = _measure_colorways(sheet.colorways)
    view_top = HEADER_HEIGHT + HEADING_HEIGHT + RULER_SIZE
    footer_height = ink_height + colorway_height + HEADING_HEIGHT + MOCKUP_HEIGHT + MARGIN
    fixed_height = view_top + RULER_SIZE + GAP / 2 + footer_height
    unit_mm, page_height = _choose_page(sheet.pattern.size_mm, paper, fixed_height)
    chips = [*sheet.chips, *(chip for colorway in sheet.colorways for chip in colorway.chips)]
    user_text = " ".join([sheet.title, *(chip.name for chip in chips)])
    page = PdfPage((PAGE_WIDTH, page_height), unit_mm, sheet.title, user_text)

    page.draw_text(sheet.title, Box(MARGIN, MARGIN - 1, CONTENT_WIDTH, 6.5))
    page.draw_text(sheet.facts, Box(MARGIN, MARGIN + 8, CONTENT_WIDTH, 3.2))
    view = Box(MARGIN + RULER_SIZE, view_top, VIEW_WIDTH, page_height - fixed_height)
    is_whole = _draw_true_scale(page, sheet.pattern, view)
    progress(0.5)
    top = page_height - footer_height
    _draw_inks(page, sheet, top)
    if colorway_height:
        _draw_colorways(page, sheet.colorways, top + ink_height)
    progress(0.7)
    _draw_mockups(page, sheet.pattern, top + ink_height + colorway_height)
    progress(0.9)
    return page.encode_file(), is_whole


def _choose_page(
    repeat_mm: tuple[float, float], paper: str, fixed_height: float
) -> tuple[float, float]:
    """Return the layout unit in millimeters, and the page's height in units."""
    if paper != FIT_PAPER:
        width, height = PAPER_SIZES[paper]
        if height * PAGE_WIDTH / width < fixed_height + MIN_VIEW_HEIGHT:
            raise InputError(f"paper is {paper}, too short for these inks and colorways; use fit.")
        return width / PAGE_WIDTH, height * PAGE_WIDTH / width
    min_height = max(PAPER_SIZES["A4"][1], fixed_height + MIN_VIEW_HEIGHT)
    unit_mm = max(1, repeat_mm[0] / VIEW_WIDTH)
    unit_mm = min(unit_mm, MAX_PAGE_MM / max(min_height, fixed_height + VIEW_WIDTH))
    height = max(min_height, fixed_height + repeat_mm[1] / unit_mm)
    return unit_mm, min(height, MAX_PAGE_MM / unit_mm)


def _draw_heading(page: PdfPage, text: str, top: float, left: float = MARGIN) -> None:
    page.draw_text(text, Box(left, top + 0.8, PAGE_WIDTH - MARGIN - left, 3), GRAY)


def _draw_true_scale(page: PdfPage, pattern: Pattern, view: Box) -> bool:
    width, height = (length / page.unit_mm for length in pattern.size_mm)
    is_whole = width <= view.width + 1e-6 and height <= view.height + 1e-6
    subject = "The repeat (dashed)" if is_whole else "Part of the repeat"
    _draw_heading(
        page, f"{subject} at true scale. Print at 100%, and check a ruler.", HEADER_HEIGHT
    )
    pixels_per_unit = TRUE_SCALE_DPI / UNITS_PER_INCH["mm"] * page.unit_mm
    draw_pattern(page, pattern, view, page.unit_mm, pixels_per_unit)
    with page.clip_to(Box(view.left - 1, view.top - 1, view.width + 1.4, view.height + 1.4)):
        page.draw_dashed_outline(Box(view.left, view.top, width, height))
    for is_vertical in (False, True):
        _draw_ruler(page, view, "cm", is_vertical)
        _draw_ruler(page, view, "in", is_vertical)
    return is_whole


def _draw_ruler(page: PdfPage, view: Box, units: str, is_vertical: bool) -> None:
    """Draw centimeters above or left of `view`, and inches below or right of it."""
    left, top, width, height = view
    start, length, edge, depth = (
        (top, height, left, width) if is_vertical else (left, width, top, height)
    )
    direction, divisions = (-1, (10, 2, 1)) if units == "cm" else (1, (8, 2, 1))
    edge += direction * 0.6 + depth * (direction > 0)
    unit = UNITS_PER_INCH["mm"] / UNITS_PER_INCH[units] / page.unit_mm
    tick_count = next((x for x in divisions if unit / x >= MIN_TICK_SPACING), 1)
    number_step = next(x for x in (1, 2, 5, 10, 20) if unit * x >= MIN_NUMBER_SPACING)
    for tick in range(int(length / unit * tick_count + 1e-6) + 1):
        position, (number, remainder) = start + tick * unit / tick_count, divmod(tick, tick_count)
        is_numbered = not remainder and not number % number_step
        size = 2.8 if is_numbered else 1.1 if 2 * remainder % tick_count else 1.9
        ends = [(position, edge), (position, edge + direction * size)]
        page.draw_line(*(end[::-1] if is_vertical else end for end in ends))  # type: ignore[arg-type]
        if is_numbered:
            center = edge + direction * (5.2 if is_vertical else 4.5)
            x, y = (center, position) if is_vertical else (position, center)
            page.draw_text(str(number or units), Box(x - 2.2, y - 1.1, 4.4, 2.2), align="C")


def _draw_inks(page: PdfPage, sheet: Sheet, top: float) -> None:
    _draw_heading(page, sheet.ink_heading, top)
    width = CONTENT_WIDTH / CHIP_COLUMNS
    for index, chip in enumerate(sheet.chips):
        row, column = divmod(index, CHIP_COLUMNS)
        x, y = MARGIN + column * width, top + HEADING_HEIGHT + row * CHIP_HEIGHT
        page.draw_box(Box(x, y, 8, 8), chip.code, GRAY)
        page.draw_text(chip.name or chip.code, Box(x + 10, y + 0.4, width - 12, 3))
        detail = f"{chip.detail}, {chip.code}" if chip.name else chip.detail
        page.draw_text(detail, Box(x + 10, y + 4.8, width - 12, 2.4), GRAY)


def _measure_colorways(colorways: list[ColorwayView]) -> float:
    if len(colorways) == 1:  # The rest of the page shows it.
        return 0
    row_count = math.ceil(len(colorways) / COLORWAY_COLUMNS)
    return HEADING_HEIGHT + row_count * _measure_colorway_row(colorways)


def _measure_colorway_row(colorways: list[ColorwayView]) -> float:
    chip_count = max(len(colorway.chips) for colorway in colorways)
    return THUMBNAIL_HEIGHT + 1 + chip_count * COLORWAY_ROW_HEIGHT + GAP / 2


def _draw_colorways(page: PdfPage, colorways: list[ColorwayView], top: float) -> None:
    _draw_heading(page, "Colorways", top)
    pitch = (CONTENT_WIDTH + GAP) / min(COLORWAY_COLUMNS, max(3, len(colorways)))
    for index, (pattern, chips) in enumerate(colorways):
        row, column = divmod(index, COLORWAY_COLUMNS)
        x = MARGIN + column * pitch
        y = top + HEADING_HEIGHT + row * _measure_colorway_row(colorways)
        box = Box(x, y, pitch - GAP, THUMBNAIL_HEIGHT)
        draw_pattern(page, pattern, box, pattern.size_mm[0] / box.width, THUMBNAIL_PIXELS_PER_UNIT)
        page.draw_box(Box(x, y, 4, 4), "#FFFFFF")
        page.draw_text(ascii_uppercase[index], Box(x, y + 0.5, 4, 3), align="C")
        for number, chip in enumerate(chips):
            chip_top = y + THUMBNAIL_HEIGHT + 1 + number * COLORWAY_ROW_HEIGHT
            page.draw_box(Box(x, chip_top, 4, 2.3), chip.code, GRAY)
            page.draw_text(chip.code, Box(x + 5, chip_top, 10, 2.2), GRAY)
            page.draw_text(chip.name, Box(x + 15.5, chip_top, box.width - 15.5, 2.2), BLACK)


def _draw_mockups(page: PdfPage, pattern: Pattern, top: float) -> None:
    wall_width = MOCKUP_HEIGHT * WALL_MM[0] / WALL_MM[1]
    wall_left = PAGE_WIDTH - MARGIN - wall_width
    _draw_heading(page, f"Cushion, {CUSHION_MM / 10:g} cm square", top)
    _draw_heading(page, f"Wall, {WALL_MM[0] / 1000:g} x {WALL_MM[1] / 1000:g} m", top, wall_left)
    draw_cushion(page, pattern, Box(MARGIN, top + HEADING_HEIGHT, MOCKUP_HEIGHT, MOCKUP_HEIGHT))
    draw_wall(page, pattern, Box(wall_left, top + HEADING_HEIGHT, wall_width, MOCKUP_HEIGHT))
