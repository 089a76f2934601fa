"""Change detection, optical flow and warping for downsampled [1,C,H,W] frames."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..color.spaces import compute_luma
from ..image.arrays import convert_to_tensor
from ..image.filters import apply_periodic_box_blur, compute_gradient_norm
from ..image.repeat import NO_REPEAT, Repeat

MIN_FLOW_SIDE = 32
MIN_MOTION = 0.08  # In pixels. Smaller flow is estimation noise.
# Differences up to TOLERANCE are ignored. Sensor noise raises it, up to MAX_TOLERANCE.
TOLERANCE, MAX_TOLERANCE = 0.02, 0.06
LOW_FREQUENCY_TOLERANCE, LOW_FREQUENCY_CONTRAST_FRACTION = 0.007, 0.1
MASK_TOLERANCE = 0.002
MAX_LOG_CONTRAST_CHANGE, MAX_RELATIVE_DRIFT = 0.15, 0.04
MIN_RELATIVE_EDGE_GRADIENT = 0.2  # Relative to the contrast.
# Resampled edges never match exactly, so motion adds this fraction of the gradient as tolerance.
EDGE_TOLERANCE_FRACTION = 0.35
MIN_MATCH_FRACTION = 0.6


def detect_changes(frame: Tensor, earlier: Tensor, repeat: Repeat, has_moved: bool) -> Tensor:
    """Return [1,1,H,W]: where the frames differ by more than noise. Channels 3 and up are masks."""
    colors, masks = (frame - earlier).split([3, frame.shape[1] - 3], 1)
    edge_tolerance = EDGE_TOLERANCE_FRACTION * _compute_edge_strength(frame) if has_moved else 0
    difference = apply_periodic_box_blur(colors.abs().amax(1, keepdim=True), repeat)
    noise = difference.flatten()[::7].median()
    is_changed = difference > (TOLERANCE + 1.5 * noise).clamp_max(MAX_TOLERANCE) + edge_tolerance
    # The stylizers amplify a dim image, so the low-frequency tolerance scales with its contrast.
    tolerance = (
        LOW_FREQUENCY_TOLERANCE
        + LOW_FREQUENCY_CONTRAST_FRACTION * compute_contrast(frame)
        + edge_tolerance
    )
    is_changed |= apply_box_blurs(colors, 3, repeat).abs_().amax(1, keepdim=True) > tolerance
    return is_changed | (masks.abs() > MASK_TOLERANCE).any(1, keepdim=True)


def apply_box_blurs(image: Tensor, pass_count: int, repeat: Repeat = NO_REPEAT) -> Tensor:
    for _ in range(pass_count):
        image = apply_periodic_box_blur(image, repeat)
    return image


def compute_contrast(frame: Tensor) -> Tensor:
    return frame[:, :3, ::3, ::3].std((2, 3), correction=0).amax()


def has_lighting_change(frame: Tensor, earlier: Tensor) -> bool:
    """Detect a fade, in which even a nearly unchanged pixel maps to a different style color."""
    contrast, earlier_contrast = (
        compute_contrast(x) + LOW_FREQUENCY_TOLERANCE for x in (frame, earlier)
    )
    drift = (frame - earlier)[0, :3, ::3, ::3].flatten(1).median(1).values.abs().amax()
    return bool(
        (contrast / earlier_contrast).log().abs() > MAX_LOG_CONTRAST_CHANGE
        or drift > MAX_RELATIVE_DRIFT * contrast + LOW_FREQUENCY_TOLERANCE / 2
    )


def estimate_backward_flow(frame: Tensor, earlier: Tensor) -> Tensor:
    """Return [1,2,H,W]: the (x, y) offset from each pixel to its position in `earlier`."""
    import cv2  # Slow to import, and the host loads this module at start-up.

    if min(frame.shape[2:]) < MIN_FLOW_SIDE:
        return torch.zeros_like(frame[:, :2])
    luma, earlier_luma = (
        compute_luma(x[:, :3])[0, 0].mul_(255).round_().byte().cpu().numpy()
        for x in (frame, earlier)
    )
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow = convert_to_tensor(estimator.calc(luma, earlier_luma, None)).to(frame)  # type: ignore[call-overload]
    return flow * (flow.square().sum(1, keepdim=True) > MIN_MOTION**2)


def is_same_shot(frame: Tensor, aligned_earlier: Tensor) -> bool:
    """Require most pixels and most edges to match: two motifs can have the same background."""
    matches = ~detect_changes(frame[:, :3], aligned_earlier[:, :3], NO_REPEAT, has_moved=True)
    edges = _compute_edge_strength(frame).maximum(
        _compute_edge_strength(aligned_earlier)
    ) > MIN_RELATIVE_EDGE_GRADIENT * compute_contrast(frame)
    return bool(
        matches.float().mean() > MIN_MATCH_FRACTION
        and (matches & edges).sum() >= MIN_MATCH_FRACTION * edges.sum()
    )


def dilate_mask(mask: Tensor, radius: float) -> Tensor:
    return compute_distance(mask) <= radius


def compute_distance(mask: Tensor) -> Tensor:
    """Return each pixel's Chebyshev distance to the nearest true pixel of a [1,1,H,W] `mask`."""
    import cv2

    distances = cv2.distanceTransform((~mask)[0, 0].byte().cpu().numpy(), cv2.DIST_C, 3)
    return torch.from_numpy(distances).to(mask.device)[None, None]


def is_inside(coordinates: Tensor) -> Tensor:
    """Return [1,1,H,W]: whether each of the [1,2,H,W] `coordinates` lies within the frame."""
    size = coordinates.new_tensor(coordinates.shape[:1:-1])[:, None, None]
    return ((coordinates > -0.5) & (coordinates < size - 0.5)).all(1, keepdim=True)


def compute_coordinates(shift: Tensor) -> Tensor:
    """Return [1,2,H,W]: each pixel's (x, y) position plus its `shift`."""
    rows, columns = (torch.arange(side, device=shift.device) for side in shift.shape[2:])
    return shift + torch.stack(torch.meshgrid(columns, rows, indexing="xy"))


def sample_image(image: Tensor, coordinates: Tensor, mode: str = "bilinear") -> Tensor:
    size = coordinates.new_tensor(image.shape[:1:-1])
    return F.grid_sample(
        image, (2 * coordinates.movedim(1, 3) + 1) / size - 1, mode, "reflection", False
    )


def _compute_edge_strength(frame: Tensor) -> Tensor:
    return apply_periodic_box_blur(compute_gradient_norm(frame[:, :3]).amax(1, keepdim=True))
