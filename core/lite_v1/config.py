"""The settings that fix LiteStyleFusion's shape."""

from dataclasses import dataclass

from ..base.errors import InputError
from ..base.settings import check_layer_widths

THUMBNAIL_SIDE = 256
PYRAMID_SIDE = THUMBNAIL_SIDE // 8


@dataclass(frozen=True)
class LiteConfig:
    pyramid_channels: int = 256
    token_side: int = 16
    token_channels: int = 512
    heads: int = 8
    code_channels: int = 64
    fine_channels: int = 32
    middle_channels: int = 48
    coarse_channels: int = 64
    narrow_channels: int = 16
    has_contour_head: bool = False

    def __post_init__(self) -> None:
        check_layer_widths(
            {name: x for name, x in vars(self).items() if name != "has_contour_head"}
        )
        if self.token_channels % self.heads:
            raise InputError(f"heads ({self.heads}) must divide {self.token_channels} channels.")
        if PYRAMID_SIDE % self.token_side:
            raise InputError(f"token_side ({self.token_side}) must divide {PYRAMID_SIDE}.")
