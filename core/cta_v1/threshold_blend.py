"""An untrained blend that amplifies `threshold`, whose effect through the attention is small."""

from torch import Tensor

from ..color.spaces import compute_luma
from ..cta.attention import DEFAULT_THRESHOLD
from .attention import compute_presence
from .matching import TokenMatches

# At threshold 0: the (chroma, luma) weights of the mean color of a token's matches.
MATCHED_COLOR_WEIGHTS = 0.85, 0.25
# At threshold 1: the (chroma, luma) weights of the original color of an unmatched token.
ORIGINAL_COLOR_WEIGHTS = 0.8, 0.3


def apply_threshold_blend(
    change: Tensor, content: Tensor, matches: TokenMatches, threshold: float, decoder_scale: Tensor
) -> Tensor:
    """Blend toward the matches' mean color if `threshold` is low, or toward unmatched `content`."""
    if threshold > DEFAULT_THRESHOLD:
        weight = (threshold - DEFAULT_THRESHOLD) / (1 - DEFAULT_THRESHOLD)
        unmatched = 1 - matches.content.unpool_values(
            compute_presence(matches.content_to_style.strong)
        )
        return change - weight * unmatched * _scale_components(change, *ORIGINAL_COLOR_WEIGHTS)
    difference = matches.content.unpool_values(matches.compute_matched_colors()) - content - change
    weight_map = decoder_scale * (1 - threshold / DEFAULT_THRESHOLD)
    return change + weight_map * _scale_components(difference, *MATCHED_COLOR_WEIGHTS)


def _scale_components(change: Tensor, chroma_weight: float, luma_weight: float) -> Tensor:
    return chroma_weight * change + (luma_weight - chroma_weight) * compute_luma(change)
