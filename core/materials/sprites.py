"""Split a sprite sheet into a batch of cells, and join such a batch again."""

import math

from torch import Tensor

from ..base.errors import InputError
from ..base.memory import check_pixel_count
from ..base.settings import Setting, check_settings
from ..image.inputs import check_images

MAX_CELLS_PER_SIDE = 256
SPRITE_SETTINGS = {
    "columns": Setting(4, 1, MAX_CELLS_PER_SIDE, "The number of cells in each row of the sheet."),
    "rows": Setting(1, 1, MAX_CELLS_PER_SIDE, "The number of rows in the sheet."),
}
SPRITE_HELP = {
    "image": "A grid of equal cells, with no margin around it.",
    "images": "The cells, row by row.",
}


def split_sprites(
    image: Tensor,
    *,
    columns: int = int(SPRITE_SETTINGS["columns"].default),
    rows: int = int(SPRITE_SETTINGS["rows"].default),
) -> Tensor:
    """Return exact copies of the cells of [B,H,W,C] sheets as one batch, in reading order."""
    _check_pixels("image", image)
    check_settings(SPRITE_SETTINGS, columns=columns, rows=rows)
    _, height, width, _ = image.shape
    for name, count, side in (("columns", columns, width), ("rows", rows, height)):
        if side % count:
            divisors = [x for x in range(1, MAX_CELLS_PER_SIDE + 1) if side % x == 0]
            nearest = sorted(sorted(divisors, key=lambda x: abs(x - count))[:2])
            raise InputError(
                f"{name} is {count}, which does not divide the sheet of {width} x {height} px "
                f"into equal cells. Use {' or '.join(map(str, nearest))}, or crop its margin."
            )
    cells = image.unflatten(2, (columns, -1)).unflatten(1, (rows, -1)).transpose(2, 3)
    return image.new_empty(cells.shape).copy_(cells).flatten(0, 2)


def join_sprites(
    images: Tensor, *, columns: int = int(SPRITE_SETTINGS["columns"].default)
) -> Tensor:
    """Return one sheet of [B,H,W,C] cells. Unused cells are transparent, or black without alpha."""
    _check_pixels("images", images)
    check_settings(SPRITE_SETTINGS, columns=columns)
    count, height, width, channel_count = images.shape
    rows = math.ceil(count / columns)
    check_pixel_count("images and columns", 1, rows * height, columns * width)
    sheet = images.new_zeros(rows, height, columns, width, channel_count)
    for row, cells in zip(sheet, images.split(columns), strict=True):
        row[:, : len(cells)] = cells.transpose(0, 1)
    return sheet.view(1, rows * height, columns * width, channel_count)


def _check_pixels(name: str, images: Tensor) -> None:
    check_images(name, images)
    check_pixel_count(name, *images.shape[:3])
    if not all(extreme.isfinite() for extreme in images.aminmax()):
        raise InputError(f"{name} holds NaN or infinite values. Check what produced it.")
