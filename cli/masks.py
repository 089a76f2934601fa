"""Mask files, and the `--region` flag that pairs them with styles."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from torch import Tensor

from ..core.base.errors import InputError
from ..core.color.spaces import compute_luma
from ..core.files.image_reader import read_image
from ..core.stylize.regions import REGION_SETTINGS, Region, style_region

NO_MASK = "-"
REGION_SYNTAX = "STYLE [MASK [WEIGHT [STYLE_MASK]]]"


class RegionSpec(NamedTuple):
    style: Path
    mask: Path | None
    weight: float
    style_mask: Path | None

    @property
    def paths(self) -> tuple[Path | None, ...]:
        return self.style, self.mask, self.style_mask


def parse_region(arguments: list[str]) -> RegionSpec:
    """Parse the arguments of one `--region` flag."""
    defaults = [NO_MASK, str(REGION_SETTINGS["weight"].default), NO_MASK]
    try:
        style, mask, weight, style_mask = arguments + defaults[len(arguments) - 1 :]
        return RegionSpec(Path(style), _parse_mask(mask), float(weight), _parse_mask(style_mask))
    except ValueError as error:
        raise InputError(
            f"--region {' '.join(arguments)} does not match {REGION_SYNTAX}. "
            f"WEIGHT is a number, and {NO_MASK} omits a mask."
        ) from error


def read_regions(specs: Iterable[RegionSpec], snap: bool) -> tuple[Region, ...]:
    regions: tuple[Region, ...] = ()
    for spec in specs:
        regions = style_region(
            read_image(spec.style),
            weight=spec.weight,
            mask=read_mask(spec.mask),
            style_mask=read_mask(spec.style_mask),
            regions=regions,
            snap=snap,
        )
    return regions


def read_mask(path: Path | None) -> Tensor | None:
    """Read an image as a [1,H,W] mask: white is 1; black and transparent are 0."""
    if path is None:
        return None
    channels = read_image(path).permute(0, 3, 1, 2)
    gray = (compute_luma(channels[:, :3]) * 65535).round() / 65535  # Makes white exactly 1.
    mask = (gray * channels[:, 3:] if channels.shape[1] == 4 else gray)[:, 0]
    # An all-zero 64x64 mask would be interpreted as Load Image's placeholder.
    return mask if mask.any() else mask[:, :1, :1]


def _parse_mask(argument: str) -> Path | None:
    return None if argument == NO_MASK else Path(argument)
