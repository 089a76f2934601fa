"""Combine the proposals and the decoder's output into a grade."""

import torch
from torch import Tensor

from ..color.spaces import compute_luma
from ..color.transfer import compute_non_blankness
from ..cta.attention import DEFAULT_THRESHOLD
from ..cta.thumbnail import Thumbnail
from ..image.filters import downsample_2x
from ..image.repeat import Repeat
from .bilateral_grid import fit_grid
from .color_limits import limit_change
from .detail import DetailGrade, compute_luma_gradient, fit_detail
from .matching import TokenMatches
from .proposals import Proposals
from .threshold_blend import apply_threshold_blend

# A luma gate and a chroma gate for each of the three proposals; an attenuation of the matched
# proposal's luma; an RGB residual; a detail gain.
DECODER_OUTPUT_CHANNELS = (2, 2, 2, 1, 3, 1)
MATCHED_GATE_BIAS = 2  # These gates start near 1; those of the two global proposals start at 0.5.
MAX_RESIDUAL = 0.25
# A mean palette change below this scales the decoder's own contribution toward 0.
PALETTE_CHANGE_SCALE = 0.03
# The range of the factor on detail. Below 1 it blurs texture, which soon looks unnatural.
MIN_DETAIL_FACTOR, MAX_DETAIL_FACTOR = 0.57, 2.1


def compose_grade(
    content: Thumbnail,
    style: Thumbnail,
    proposals: Proposals,
    matches: TokenMatches,
    decoder_output: Tensor,
    repeat: Repeat,
    blend_threshold: float,
) -> DetailGrade:
    decoder_output = decoder_output.to(torch.float32, memory_format=torch.contiguous_format)
    linear_gates, palette_gates, matched_gates, luma_attenuation, residual, gain = (
        decoder_output.split(DECODER_OUTPUT_CHANNELS, 1)
    )
    global_change = _apply_gates(proposals.linear, linear_gates)
    global_change = global_change + _apply_gates(proposals.palette, palette_gates)
    # A matched area always takes its chroma from the match; only its luma can be attenuated.
    matched_change = _apply_gates(proposals.matched, matched_gates + MATCHED_GATE_BIAS)
    correction = matched_change - proposals.presence * global_change
    change = global_change + correction - luma_attenuation.sigmoid() * compute_luma(correction)
    decoder_scale = (content.compute_mean(proposals.palette.abs()) / PALETTE_CHANGE_SCALE).tanh()
    change = limit_change(change + MAX_RESIDUAL * decoder_scale * residual.tanh(), content, style)

    if blend_threshold != DEFAULT_THRESHOLD:
        change = apply_threshold_blend(
            change, content.color, matches, blend_threshold, decoder_scale
        )
    # A blank frame gets a uniform change, because any added contrast would amplify its noise.
    samples = downsample_2x(downsample_2x(content.color)).flatten(2).mT
    non_blankness = compute_non_blankness(samples)[:, None, None, None]
    mean_change = torch.cat([content.compute_mean(x) for x in change.split(1, 1)], 1)
    change = mean_change.lerp(change, non_blankness)

    content_gradient, graded_gradient, style_gradient = (
        thumbnail.compute_mean(compute_luma_gradient(color)) + 0.01
        for color, thumbnail in (
            (content.color, content),
            (content.color + change, content),
            (style.color, style),
        )
    )
    gain = _limit_gain(decoder_scale * gain + 1.5 * (style_gradient / graded_gradient).log())
    # The gain multiplies the content's detail, which the grid may have attenuated.
    gain = non_blankness * gain * (graded_gradient / content_gradient).clamp_max(1)
    grid = fit_grid(content.color, change, content.weight, repeat)
    return DetailGrade(grid, repeat, detail=fit_detail(content.color, gain, repeat))


def _apply_gates(change: Tensor, gates: Tensor) -> Tensor:
    luma_gate, chroma_gate = gates.sigmoid().split(1, 1)
    return torch.addcmul((luma_gate - chroma_gate) * compute_luma(change), chroma_gate, change)


def _limit_gain(gain: Tensor) -> Tensor:
    limit = torch.where(gain < 0, 1 - MIN_DETAIL_FACTOR, MAX_DETAIL_FACTOR - 1)
    return limit * (gain / limit).tanh()
