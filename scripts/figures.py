"""Load samples and write figures, for the scripts that draw the documentation's images."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

import styleloom
from styleloom.core.image.contact_sheet import draw_contact_sheet
from styleloom.core.image.resample import crop_center_square

ROOT = Path(__file__).resolve().parent.parent


def load_sample(name: str) -> Tensor:
    return styleloom.read_image(ROOT / "samples" / f"{name}.jpg")


def convert_to_tensor(image: Image.Image) -> Tensor:
    """Convert an 8-bit Pillow image to [1,H,W,C] in 0..1."""
    return torch.from_numpy(np.array(image))[None] / 255


def crop_square(image: Tensor, side: int) -> Tensor:
    """Return the center square of a [B,H,W,C] image, resized to `side` pixels."""
    return crop_center_square(image.permute(0, 3, 1, 2), side).permute(0, 2, 3, 1)


def draw_grid(images: dict[str, Tensor], column_count: int, side: int) -> Tensor:
    """Return a contact sheet of the images' center squares, captioned with their keys."""
    cells = [(caption, crop_square(image, side)) for caption, image in images.items()]
    return draw_contact_sheet(cells, column_count)


def write_figure(name: str, image: Tensor) -> None:
    styleloom.write_image(image, ROOT / "docs/images" / f"{name}.jpg")


def write_thumbnail(template_name: str, image: Tensor) -> None:
    styleloom.write_image(image, ROOT / "workflows" / f"{template_name}.jpg")
