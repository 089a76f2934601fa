"""The format-1 network's modules. Attribute names are tensor names."""

import torch
from torch import Tensor, nn

from ..image.filters import downsample_2x
from ..image.resample import TRIANGLE, resize_image
from ..lite.heads import ContourHead
from .attention import GatedCrossAttention
from .config import THUMBNAIL_SIDE, LiteConfig
from .decoder import Decoder
from .descriptors import PROFILE_SIZE
from .encoder import Encoder
from .tokens import InverseTokenizer, Tokenizer

# Brings layer-normed tokens to the scale of the decoder's own features.
TOKEN_GAIN = 0.3
CONTENT_SKIP = 0.5


class LiteStyleFusion(nn.Module):
    def __init__(self, config: LiteConfig) -> None:
        super().__init__()
        self.config = config
        code = config.code_channels
        self.encoder = Encoder(config.pyramid_channels)
        self.tokenizer = Tokenizer(config)
        self.attention = GatedCrossAttention(config.token_channels, config.heads)
        self.norm = nn.LayerNorm(config.token_channels)
        self.inverse_tokenizer = InverseTokenizer(config)
        self.summarise = nn.Linear(config.token_channels, code)
        self.profile = nn.Sequential(
            nn.Linear(3 * PROFILE_SIZE, code), nn.SiLU(), nn.Linear(code, code)
        )
        self.decoder = Decoder(config)
        self.contour_head = ContourHead() if config.has_contour_head else None

    def tokenize_image(self, image: Tensor) -> Tensor:
        while min(image.shape[2:]) >= 2 * THUMBNAIL_SIDE:
            image = downsample_2x(image)
        thumbnail = resize_image(image, (THUMBNAIL_SIDE, THUMBNAIL_SIDE), kernel=TRIANGLE)
        return self.tokenizer(self.encoder(thumbnail))

    def forward(
        self,
        content: Tensor,
        keys_and_values: tuple[Tensor, Tensor],
        style_profile: Tensor,
        guide_profile: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Return the fused feature map, and the code that modulates the decoder."""
        tokens = self.tokenize_image(content)
        attended = self.norm(self.attention(tokens, *keys_and_values))
        fused = self.inverse_tokenizer(attended + CONTENT_SKIP * tokens)
        gap = style_profile - guide_profile
        profiles = torch.cat([style_profile, gap, (4 * gap).abs().tanh()], 1).to(attended.dtype)
        code = TOKEN_GAIN * self.summarise(attended.mean(1)) + self.profile(profiles)
        return TOKEN_GAIN * fused, code.tanh()
