"""CTA's architecture hyperparameters."""

from dataclasses import dataclass

from ..base.settings import check_layer_widths

THUMBNAIL_SIDE = 192
TOKEN_STRIDE = 16


@dataclass(frozen=True)
class CtaConfig:
    head_channels: int = 128
    embedding_channels: int = 64

    def __post_init__(self) -> None:
        check_layer_widths(vars(self))
