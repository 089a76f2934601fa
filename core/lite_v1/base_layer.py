"""The closed-form base layer: the content in the style's palette, and its local contrast."""

from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor

from ..color.spaces import Moments, compute_luma, sample_colors
from ..color.transfer import PaletteMap, compute_non_blankness, fit_palette_map
from ..image.filters import apply_box_blur, compute_weighted_mean, downsample_2x, upsample_bilinear
from ..image.windows import Window, crop_window
from .atlas import Atlas, build_atlas
from .descriptors import compute_texture_profile

# Converts a difference in opponent-space contrast to a gain on unit detail.
DETAIL_GAIN = 1.3
# Areas are less saturated than pixels, and blending desaturates them further.
PALETTE_SPREAD = 1.14
BASE_RADIUS = 32
MIN_NON_BLANKNESS = 1e-3
MIN_DETAIL_STD = 0.015  # Fainter local contrast is not amplified in full.


@dataclass(frozen=True)
class StyleFeatures:
    atlas: Atlas
    colors: Tensor
    moments: Moments  # Of its true colors, which `colors` exaggerates.
    profile: Tensor
    contrast: Tensor


class BaseLayer(NamedTuple):
    guide: Tensor
    detail: Tensor
    enhanced: Tensor  # The guide, with its local contrast raised to the style's.

    def crop_window(self, window: Window) -> "BaseLayer":
        return BaseLayer(*(crop_window(x, *window) for x in self))


@dataclass(frozen=True)
class ContentStatistics:
    """Everything that the base layer needs from the whole image."""

    palette: PaletteMap
    detail_std: Tensor
    detail_gain: Tensor
    profile: Tensor
    non_blankness: float  # 0 for a blank frame.

    def compute_base_layer(self, content: Tensor) -> BaseLayer:
        """Valid from `BASE_RADIUS` inside the edges, which must be at multiples of 8."""
        detail = _compress_contrast_(_compute_local_contrast(content), self.detail_std)
        return _create_base_layer(self.palette(content), detail, self.detail_gain)


def sample_area_colors(image: Tensor, weight: Tensor | None = None) -> Tensor:
    """Sample the means of 4x4 areas, so that thin lines do not enter the palette."""
    if min(image.shape[2:]) < 4:
        return sample_colors(image, weight).cpu()
    if weight is None:
        return sample_colors(downsample_2x(downsample_2x(image))).cpu()
    weight = weight + 1e-6
    weights = downsample_2x(downsample_2x(weight))
    return sample_colors(downsample_2x(downsample_2x(image * weight)) / weights, weights).cpu()


def extract_style_features(style: Tensor, alpha: Tensor | None) -> StyleFeatures:
    atlas = build_atlas(style, alpha)
    colors = sample_area_colors(style, alpha)
    spread = colors.mean(0).lerp(colors, PALETTE_SPREAD).clamp_(0, 1)
    return StyleFeatures(
        atlas,
        spread,
        Moments.from_colors(colors),
        *compute_texture_profile(downsample_2x(style), alpha),
    )


def compute_statistics(
    content: Tensor,
    colors: Tensor,
    features: StyleFeatures,
    weight: Tensor | None,
    strength: float,
) -> tuple[ContentStatistics, BaseLayer]:
    """The sides of `content` are multiples of 32. `colors` are sampled from it."""
    # Any contrast that a blank frame got would come from its noise.
    non_blankness = max(MIN_NON_BLANKNESS, float(compute_non_blankness(colors)))
    palette = fit_palette_map(colors, features.colors).scale_contrast(
        features.colors.mean(0), non_blankness
    )
    # At a low strength, color is transferred more than strokes are.
    palette = palette.blend_with_identity(max(0.0, 1 - strength) ** 2)
    guide, contrasts = palette(content), _compute_local_contrast(content)
    detail_std = (
        compute_weighted_mean(contrasts.square(), weight).sqrt() + MIN_DETAIL_STD / non_blankness
    )
    profile, contrast = compute_texture_profile(downsample_2x(guide), weight)
    detail_gain = DETAIL_GAIN * (features.contrast - contrast).clamp_min(0)
    base_layer = _create_base_layer(guide, _compress_contrast_(contrasts, detail_std), detail_gain)
    return ContentStatistics(palette, detail_std, detail_gain, profile, non_blankness), base_layer


def _create_base_layer(guide: Tensor, detail: Tensor, detail_gain: Tensor) -> BaseLayer:
    return BaseLayer(guide, detail, guide.addcmul(detail, detail_gain).clamp_(0, 1))


def _compute_local_contrast(content: Tensor) -> Tensor:
    luma = compute_luma(content)
    blocks = downsample_2x(downsample_2x(luma))
    local_mean = apply_box_blur(blocks)
    broad = local_mean - upsample_bilinear(
        apply_box_blur(apply_box_blur(downsample_2x(local_mean))), 2
    )
    # Without fine contrast, broad contrast would be a halo.
    fine = apply_box_blur((blocks - local_mean).abs_())
    surround = local_mean - 0.7 * broad * fine / (fine + 0.5 * broad.abs() + 1e-4)
    return luma.sub_(upsample_bilinear(surround, 4))


def _compress_contrast_(contrasts: Tensor, detail_std: Tensor) -> Tensor:
    detail = contrasts.div_(detail_std).tanh_()
    # Attenuate the light side of each edge, which would glow.
    return detail.sub_(detail.clamp_min(0), alpha=0.35)
