"""CTA's network: predicts a grade from a content and a style thumbnail."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..cta.attention import DEFAULT_THRESHOLD
from ..cta.grade import Grade
from ..cta.thumbnail import Thumbnail
from ..image.repeat import Repeat
from .attention import KeyGroups
from .compose import DECODER_OUTPUT_CHANNELS, compose_grade
from .config import CtaConfig
from .decoder import Decoder
from .encoder import NEGATIVE_SLOPE, Encoder, Encoding
from .matching import (
    TokenStatistics,
    compute_color_moments,
    compute_token_statistics,
    match_tokens,
)
from .proposals import compute_proposals
from .transformer import TransformerLayer, compute_position_encoding

APPEARANCE_CHANNELS = 7
PIXEL_CHANNELS = 13  # The content and the proposals.


class ThumbnailFeatures(NamedTuple):
    """The features of one image that are independent of the other."""

    thumbnail: Thumbnail
    encoding: Encoding
    statistics: TokenStatistics

    @property
    def byte_count(self) -> int:
        return sum(level.nbytes for level in self.encoding.levels)


class Cta(nn.Module):
    thumbnail_side = 160
    batch_limit = 1

    def __init__(self, config: CtaConfig) -> None:
        super().__init__()
        self.config = config
        channels = config.token_channels
        self.encoder = Encoder(config)
        self.embed = nn.Linear(config.kind_channels + APPEARANCE_CHANNELS, channels)
        self.code_convolutions = nn.Sequential(
            nn.Conv2d(config.encoder_channels[-1], channels, 1),
            nn.LeakyReLU(NEGATIVE_SLOPE),
            nn.Conv2d(channels, channels, 3, padding=1),
            nn.LeakyReLU(NEGATIVE_SLOPE),
        )
        self.code_dense = nn.Linear(channels, channels)
        self.code_look = nn.Linear(APPEARANCE_CHANNELS, channels)
        self.transformer_encoder = TransformerLayer(channels, config.heads)
        self.content_decoder = TransformerLayer(channels, config.heads)
        self.code_decoder = TransformerLayer(channels, config.heads)
        self.mapping = nn.Sequential(
            nn.Linear(2 * channels, 2 * channels),
            nn.LeakyReLU(NEGATIVE_SLOPE),
            nn.Linear(2 * channels, config.code_channels),
        )
        self.decoder = Decoder(config, PIXEL_CHANNELS, sum(DECODER_OUTPUT_CHANNELS))

    def encode_thumbnail(self, thumbnail: Thumbnail) -> ThumbnailFeatures:
        """Pooled references are encoded as one image, side by side."""
        thumbnail = Thumbnail(*(torch.cat(x.split(1), 3) for x in thumbnail))
        encoding = self.encoder(thumbnail.color)
        statistics = compute_token_statistics(thumbnail, encoding.embeddings)
        return ThumbnailFeatures(thumbnail, encoding, statistics)

    encode_style = encode_thumbnail

    def predict_grade(
        self,
        thumbnail: Thumbnail,
        style: ThumbnailFeatures,
        threshold: float | None,
        repeat: Repeat,
    ) -> Grade:
        content = self.encode_thumbnail(thumbnail)
        color, encoding = thumbnail.color, content.encoding
        matches = match_tokens(content.statistics, style.statistics, threshold)
        proposals = compute_proposals(thumbnail, style.thumbnail, matches)
        tokens, content_code = self._encode_tokens(content, matches.within_content)
        style_tokens, style_code = self._encode_tokens(style, matches.within_style)

        tokens = self.content_decoder(tokens, style_tokens, matches.content_to_style)
        # The code's strong group consists of the style tokens that match any content token.
        matched_groups = KeyGroups(
            *(matches.content.weights[:, None] @ group for group in matches.content_to_style)
        )
        refined_code = self.code_decoder(style_code, style_tokens, matched_groups)
        code = self.mapping(torch.cat([refined_code, style_code - content_code], 2))[:, 0]
        # Without normalization the code stays small, and the modulation has almost no effect.
        code = F.layer_norm(code, code.shape[1:])

        *changes, presence = proposals
        pixels = torch.cat([color - 0.5, *changes, presence / 4], 1).mul_(4)
        pixels = pixels.to(tokens.dtype, memory_format=torch.channels_last)
        token_map = tokens.mT.unflatten(2, encoding.embeddings.shape[2:])
        token_output, pixel_output = self.decoder(
            token_map, [*encoding.levels[2::-1], pixels], code
        )
        token_values = token_output.float().flatten(2).mT
        output = content.statistics.unpool_values(token_values) + pixel_output
        threshold = DEFAULT_THRESHOLD if threshold is None else threshold
        return compose_grade(
            thumbnail, style.thumbnail, proposals, matches, output, repeat, threshold
        )

    def _encode_tokens(
        self, features: ThumbnailFeatures, groups: KeyGroups
    ) -> tuple[Tensor, Tensor]:
        """Return the transformer encoder's output tokens, and the image's [B,1,C] style code."""
        _, encoding, statistics = features
        deep_features = self.code_convolutions(encoding.levels[-1]).flatten(2).mT
        weights = statistics.weights[:, None]
        token_appearance = _compute_appearance(statistics.means)
        global_appearance = _compute_appearance(weights @ statistics.means)
        code = self.code_dense(weights.to(deep_features) @ deep_features) + self.code_look(
            global_appearance.to(deep_features)
        )
        tokens = self.embed(
            torch.cat([4 * statistics.embeddings, token_appearance], 2).to(deep_features)
        )
        height, width = encoding.embeddings.shape[2:]
        positions = compute_position_encoding(height, width, tokens.shape[2], tokens.device)
        tokens = tokens + positions.to(tokens)
        return self.transformer_encoder(tokens, tokens, groups), code


def _compute_appearance(means: Tensor) -> Tensor:
    """Return mean color, contrast and luma gradient, each roughly standardized."""
    moments = compute_color_moments(means)
    contrast = (moments.opponent_variances + 1e-4).log() / 2 + 2.5
    return torch.cat([4 * moments.mean - 2, contrast, 2 * (means[..., 12:] + 0.01).log() + 5], 2)
