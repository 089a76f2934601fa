"""The settings that fix LiteStyleFusion's shape."""

from dataclasses import dataclass

from ..base.settings import check_layer_widths


@dataclass(frozen=True)
class LiteConfig:
    fine_channels: int = 24
    middle_channels: int = 48
    coarse_channels: int = 64

    def __post_init__(self) -> None:
        check_layer_widths(vars(self))
