"""CTA's architecture hyperparameters."""

from dataclasses import dataclass

from ..base.errors import InputError
from ..base.settings import check_layer_widths


@dataclass(frozen=True)
class CtaConfig:
    first_channels: int = 16  # Doubled by each later downsampling block.
    kind_channels: int = 32  # The width of the semantic embeddings.
    token_channels: int = 64
    heads: int = 4
    code_channels: int = 64

    def __post_init__(self) -> None:
        check_layer_widths(vars(self) | {"deepest_channels": self.first_channels * 8})
        if self.token_channels % (4 * self.heads):
            raise InputError(
                f"token_channels ({self.token_channels}) must be a multiple of "
                f"4 * heads ({4 * self.heads})."
            )

    @property
    def encoder_channels(self) -> list[int]:
        return [self.first_channels * 2**level for level in range(4)]
