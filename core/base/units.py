"""Conversion between pixels and physical lengths."""

from dataclasses import replace

from .errors import check_choice
from .settings import Setting, check_settings

UNITS_PER_INCH = {"cm": 2.54, "in": 1.0, "mm": 25.4}
UNITS = (*UNITS_PER_INCH, "px")
UNITS_HELP = "The unit of width and height."
MAX_LENGTH = 1_000_000.0
DPI = Setting(300, 1, 9600, "Print resolution in pixels per inch, as your printer specifies.")
FRACTIONAL_DPI = replace(DPI, default=float(DPI.default))

type Resolution = tuple[float, float]  # Horizontal and vertical DPI.


def check_dpi(dpi: object) -> None:
    """Accept fractions too, such as the 299.72 of a file with 118 dots per centimeter."""
    check_settings({"dpi": FRACTIONAL_DPI}, dpi=dpi)


def convert_to_resolution(dpi: float | Resolution) -> Resolution:
    horizontal, vertical = dpi if isinstance(dpi, tuple) and len(dpi) == 2 else (dpi, dpi)
    check_dpi(horizontal)
    check_dpi(vertical)
    return float(horizontal), float(vertical)


def convert_to_pixels(length: float, units: str, dpi: float) -> float:
    check_choice("units", units, UNITS)
    return length if units == "px" else round(length * dpi / UNITS_PER_INCH[units], 9)


def round_pixel_count(pixels: float) -> int:
    return max(1, round(pixels))


def describe_size(height: int, width: int, dpi: float | Resolution) -> str:
    x_dpi, y_dpi = convert_to_resolution(dpi)
    centimeters, inches = (
        f"{width / x_dpi * UNITS_PER_INCH[units]:.2f} x "
        f"{height / y_dpi * UNITS_PER_INCH[units]:.2f} {units}"
        for units in ("cm", "in")
    )
    resolution = f"{x_dpi:g}" if x_dpi == y_dpi else f"{x_dpi:g} x {y_dpi:g}"
    return f"{width} x {height} px at {resolution} DPI: {centimeters}, {inches}"
