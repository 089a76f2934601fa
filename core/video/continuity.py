"""Distinguish the next frame of a clip from another still that has some of the same pixels.

Motion explains the changes between frames. Between stills, areas are replaced or recolored.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor

from ..image.filters import compute_central_differences, compute_gradient_norm
from ..image.repeat import NO_REPEAT
from .camera import estimate_camera_flow
from .motion import (
    TOLERANCE,
    apply_box_blurs,
    compute_coordinates,
    detect_changes,
    dilate_mask,
    sample_image,
)

ROUNDING_ERROR = 1e-5
# Sensor noise changes nearly every pixel, but a letterbox or a clipped sky has no noise.
MIN_NOISY_FRACTION = 0.3
# The fraction of the change that motion must explain. Other evidence of a clip lowers it.
MIN_EXACT_SCORE, MIN_NOISY_SCORE, MIN_GRADUAL_SCORE = 0.95, 0.75, 0.4
GRADUAL_FRAME_COUNT = 4
MIN_GROWTH, MAX_STEP_RATIO = 1.08, 2.0
MAX_RELATIVE_RESIDUAL = 0.4
# Noise has zero mean. A fade or a recolored background does not.
MAX_BIAS = 0.5
MIN_CHANGED_FRACTION = 5e-4
SURROUND_RADII = 3, 8
# The fraction of a sprite's edge pixels that another pose of it leaves exactly equal.
MIN_STATIC_EDGE_FRACTION = 0.25


def is_explained_by_motion(frame: Tensor, earlier: Tensor, flow: Tensor, is_gradual: bool) -> bool:
    """Return whether `frame` is `earlier` plus motion and noise. Mask channels are ignored."""
    colors, earlier_colors = frame[:, :3], earlier[:, :3]
    is_changed = detect_changes(colors, earlier_colors, NO_REPEAT, has_moved=False)
    is_different = (colors - earlier_colors).abs().amax(1, keepdim=True) > ROUNDING_ERROR
    is_noisy = (is_different & ~is_changed).sum() > MIN_NOISY_FRACTION * (~is_changed).sum()
    if is_noisy:
        aligned = sample_image(
            earlier_colors, compute_coordinates(estimate_camera_flow(frame, flow))
        )
        residual = (colors - aligned)[0][:, ~is_changed[0, 0]]
        if (residual.mean(1).abs() > MAX_BIAS * residual.abs().mean(1) + ROUNDING_ERROR).any():
            return False
    if is_changed.float().mean() < (MIN_CHANGED_FRACTION if is_noisy else ROUNDING_ERROR):
        return bool(is_noisy) or is_gradual
    min_score = (
        MIN_GRADUAL_SCORE if is_gradual else MIN_NOISY_SCORE if is_noisy else MIN_EXACT_SCORE
    )
    return _has_motion_score(colors, earlier_colors, is_changed, flow, min_score)


def is_pose_change(frame: Tensor, earlier: Tensor) -> bool:
    """Return whether two cut-outs differ in outline but share a part, as a sprite's poses do.

    Limbs jump too far between poses for optical flow. Transparent pixels are 0 in channels 0 to 3.
    """
    if frame.shape[1] < 4:
        return False
    pixels, earlier_pixels = frame[:, :4], earlier[:, :4]
    if torch.equal(pixels.amax(1) == 0, earlier_pixels.amax(1) == 0):
        return False
    gradients = compute_gradient_norm(torch.cat([pixels, earlier_pixels], 1))
    is_edge = gradients.amax(1, keepdim=True) > TOLERANCE
    is_different = (pixels - earlier_pixels).abs().amax(1, keepdim=True) > ROUNDING_ERROR
    is_static_edge = is_edge & ~dilate_mask(is_different, 1)
    return bool(is_static_edge.sum() > MIN_STATIC_EDGE_FRACTION * is_edge.sum())


def is_gradual_sequence(frames: Sequence[Tensor]) -> bool:
    """Return whether the difference between `frames` grows with their distance, unlike stills."""
    if len(frames) < GRADUAL_FRAME_COUNT:
        return False
    differences = [
        [
            float((a[:, :3] - b[:, :3]).abs().mean())
            for a, b in zip(frames, frames[gap:], strict=False)
        ]
        for gap in range(1, len(frames))
    ]
    return max(differences[0]) < MAX_STEP_RATIO * min(differences[0]) and all(
        far > MIN_GROWTH * max(near_pair)
        for nearer, farther in pairwise(differences)
        for far, near_pair in zip(farther, pairwise(nearer), strict=True)
    )


def _has_motion_score(
    frame: Tensor, earlier: Tensor, is_changed: Tensor, flow: Tensor, min_score: float
) -> bool:
    weights = (frame - earlier).abs().amax(1, keepdim=True) * is_changed
    inner, outer = (dilate_mask(is_changed, radius) for radius in SURROUND_RADII)
    is_flat = compute_gradient_norm(apply_box_blurs(frame, 2)).amax(1, keepdim=True) < TOLERANCE / 2
    surround = outer & ~inner
    flatness = float((is_flat & surround).sum() / surround.sum().clamp_min(1))

    def compute_score(shift: Tensor) -> float:
        matches_backward, matches_forward = (
            (target - sample_image(source, compute_coordinates(x))).abs().amax(1, keepdim=True)
            <= MAX_RELATIVE_RESIDUAL * weights + TOLERANCE / 4
            for target, source, x in ((frame, earlier, shift), (earlier, frame, -shift))
        )
        # An occluded texture matches in one direction only. A flat background matches in both,
        # and must: any glyph on it would match in one.
        matches = (
            (matches_backward | matches_forward)
            .float()
            .lerp((matches_backward & matches_forward).float(), flatness**4)
        )
        return float((matches * weights).sum() / weights.sum())

    return (
        compute_score(flow) >= min_score
        or compute_score(_find_translation(frame, earlier, is_changed).expand_as(flow)) >= min_score
    )


def _find_translation(frame: Tensor, earlier: Tensor, is_changed: Tensor) -> Tensor:
    """Return the [1,2,1,1] shift that aligns the changed edges; optical flow misses fast motion."""
    size = frame.new_tensor(frame.shape[2:])
    gradients = [
        torch.cat(compute_central_differences(x), 1) * is_changed for x in (frame, earlier)
    ]
    # A static edge would correlate with itself.
    change = (gradients[0] - gradients[1]).abs().sum(1)
    current, previous = (
        torch.fft.rfft2((x * (2 * change > x.abs().sum(1))).cpu()) for x in gradients
    )
    correlation = torch.fft.irfft2((previous * current.conj()).sum((0, 1)), frame.shape[2:])
    correlation[0, 0] = 0
    peak = frame.new_tensor(divmod(int(correlation.argmax()), frame.shape[3]))
    return ((peak + size // 2) % size - size // 2).flip(0).view(1, 2, 1, 1)
