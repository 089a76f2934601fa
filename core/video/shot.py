"""Assign each pixel of a frame to the keyframe whose stylized result it reuses.

Pixels are always read from their keyframe, so they are resampled only once and stay sharp.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from ..image.filters import compute_gradient_norm
from ..image.repeat import Repeat
from .camera import estimate_camera_flow, regularize_flow
from .continuity import is_explained_by_motion, is_gradual_sequence, is_pose_change
from .motion import (
    apply_box_blurs,
    compute_coordinates,
    compute_distance,
    detect_changes,
    dilate_mask,
    estimate_backward_flow,
    has_lighting_change,
    is_inside,
    is_same_shot,
    sample_image,
)

MAX_KEYFRAMES = 6
# Pixels whose accumulated flow has a larger gradient are distorted, and are stylized again.
MAX_SHIFT_GRADIENT = 0.9
ENTERING_BAND_WIDTH = 48
MAX_STALLED_FRAMES = 8
MAX_CAMERA_DRIFT = 0.9  # Pixels of the view.
MIN_CONFIRMED_FRAMES = 2
# A larger mean difference between frames is a cut, so motion estimation is skipped.
MIN_CUT_DIFFERENCE = 0.2


@dataclass(frozen=True)
class Keyframe:
    frame_index: int
    view: Tensor
    shift: Tensor | None  # The flow from the current frame back to this one. None is no motion.
    coverage: Tensor  # 1 where the current frame reuses this one, otherwise 0.


class BlendSource(NamedTuple):
    frame_index: int
    shift: Tensor | None
    weight: Tensor


class Shot:
    """Consecutive frames of one scene, and the keyframes that the last frame reuses."""

    def __init__(self, repeat: Repeat, follows_motion: bool, view: Tensor) -> None:
        self._repeat, self._follows_motion = repeat, follows_motion
        self._keyframes: list[Keyframe] = []
        self._reference = view  # The last frame that changed, so that slow motion accumulates.
        self._camera_drift = torch.zeros_like(view[:, :2])
        self._entering_area = self._last_growth_index = 0
        self.confirmed_count = 0
        self.last_index = 0

    def try_append_frame(self, views: Sequence[Tensor]) -> bool:
        """Append the last of `views` and return True if it continues the shot. Else do nothing."""
        if torch.equal(views[-1], self._reference) or self._try_append_motion(views):
            return True
        if is_pose := is_pose_change(views[-1], self._reference):
            self._reference = views[-1]
        return is_pose

    def _try_append_motion(self, views: Sequence[Tensor]) -> bool:
        view, reference = views[-1], self._reference
        if (view - reference).abs().mean() > MIN_CUT_DIFFERENCE:
            return False
        has_changed = detect_changes(view, reference, self._repeat, has_moved=False).any()
        flow = (
            estimate_backward_flow(view, reference)
            if has_changed
            else torch.zeros_like(view[:, :2])
        )
        aligned = sample_image(reference, compute_coordinates(flow)) if has_changed else reference
        if has_lighting_change(view, aligned) or (has_changed and not is_same_shot(view, aligned)):
            return False
        # In a confirmed clip, a change that is not motion, such as a flame, does not end the shot.
        is_clip = self.confirmed_count >= MIN_CONFIRMED_FRAMES
        if not is_clip and not is_explained_by_motion(
            view, reference, flow, is_gradual_sequence(views)
        ):
            return False
        self.confirmed_count += 1
        if has_changed:
            self._apply_motion(view, flow)
            self._reference = view
        return True

    def _apply_motion(self, view: Tensor, flow: Tensor) -> None:
        camera_flow = estimate_camera_flow(view, flow)
        if self._follows_motion:
            flow = regularize_flow(view, self._reference, flow, camera_flow)
            self._keyframes = [_warp_keyframe(keyframe, flow) for keyframe in self._keyframes]
            return
        # Smooth areas look unchanged under a pan, but reusing them would cause ghosting.
        self._camera_drift += camera_flow
        if self._camera_drift.abs().sum(1).mean() > MAX_CAMERA_DRIFT:
            self._keyframes = []
            self._camera_drift.zero_()

    def assign_keyframes(self, index: int, view: Tensor) -> tuple[list[BlendSource], bool]:
        """Return the keyframes to blend in, and whether any pixel must be stylized again."""
        keyframes = [
            replace(x, coverage=x.coverage * self._compute_validity(x, view))
            for x in self._keyframes
        ]
        uncovered = 1 - _sum_coverage(keyframes, view)
        feathered = apply_box_blurs(uncovered, 3, self._repeat)
        new_weight = (6 * feathered - 0.1).clamp_(0, 1).maximum(uncovered)
        is_new = new_weight > 0
        if shifts := [x.shift for x in keyframes if x.shift is not None]:
            is_entering = (uncovered > 0) & ~torch.cat(
                [is_inside(compute_coordinates(x)) for x in shifts]
            ).all(0)
            band, is_deferred = self._plan_entering_band(index, is_entering)
            new_weight = new_weight.maximum(band)
            is_new = (new_weight > 0) & ~is_deferred
        sources = [
            BlendSource(x.frame_index, x.shift, x.coverage * (1 - new_weight)) for x in keyframes
        ]

        keyframes = [replace(x, coverage=x.coverage * ~is_new) for x in keyframes]
        keyframes = sorted(
            (x for x in keyframes if x.coverage.any()), key=lambda x: -float(x.coverage.sum())
        )
        # The current frame contains the pixels of the smallest keyframes, so it replaces them.
        coverage = is_new + _sum_coverage(keyframes[MAX_KEYFRAMES - 1 :], view)
        self._keyframes = keyframes[: MAX_KEYFRAMES - 1]
        if coverage.any():
            self._keyframes.append(Keyframe(index, view, None, coverage))
        self.last_index = index
        return [x for x in sources if x.weight.any()], bool(new_weight.any())

    def _plan_entering_band(self, index: int, is_entering: Tensor) -> tuple[Tensor, Tensor]:
        """Return the current frame's weight near entering content, and where to defer keyframing.

        One narrow strip per frame would accumulate into streaks, so the band is restylized until
        it is wide or stops growing. A wide feather prevents a visible straight seam.
        """
        width = min(ENTERING_BAND_WIDTH, min(is_entering.shape[2:]) / 6)
        band = (1 - compute_distance(is_entering) / (width / 2)).relu_()
        area = int(is_entering.sum())
        if area > self._entering_area:
            self._last_growth_index = index
        self._entering_area = area
        is_growing = index - self._last_growth_index < MAX_STALLED_FRAMES
        return band, (band > 0) & ~dilate_mask(~dilate_mask(band == 0, width), width) & is_growing

    def _compute_validity(self, keyframe: Keyframe, view: Tensor) -> Tensor:
        earlier, is_trackable = keyframe.view, torch.ones_like(view[:, :1], dtype=torch.bool)
        if keyframe.shift is not None:
            coordinates = compute_coordinates(keyframe.shift)
            is_in_frame = is_inside(coordinates)
            is_trackable = is_in_frame & (
                compute_gradient_norm(keyframe.shift).amax(1, keepdim=True) < MAX_SHIFT_GRADIENT
            )
            earlier = sample_image(earlier, coordinates).where(is_in_frame, view)
        if has_lighting_change(view, earlier):
            return torch.zeros_like(is_trackable)
        return is_trackable & ~detect_changes(
            view, earlier, self._repeat, keyframe.shift is not None
        )


def _warp_keyframe(keyframe: Keyframe, flow: Tensor) -> Keyframe:
    coordinates = compute_coordinates(flow)
    shift = flow if keyframe.shift is None else flow + sample_image(keyframe.shift, coordinates)
    return replace(
        keyframe, shift=shift, coverage=sample_image(keyframe.coverage, coordinates, "nearest")
    )


def _sum_coverage(keyframes: list[Keyframe], view: Tensor) -> Tensor:
    return sum((keyframe.coverage for keyframe in keyframes), torch.zeros_like(view[:, :1]))
