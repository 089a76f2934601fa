"""The camera-motion component of the optical flow between two [1,C,H,W] frames."""

import torch
from torch import Tensor

from ..image.filters import apply_periodic_box_blur, compute_gradient_norm
from .motion import MIN_MOTION, apply_box_blurs, compute_contrast, compute_coordinates, sample_image

SAMPLE_STRIDE = 6
MIN_SAMPLE_COUNT = 12
MIN_RELATIVE_GRADIENT = 0.06
INLIER_DISTANCE = 0.3
# Motion within a smaller fraction of both sides of the frame belongs to a subject, not the camera.
MIN_EXTENT = 0.7
RESIDUAL_TOLERANCE = 0.004


def estimate_camera_flow(frame: Tensor, flow: Tensor) -> Tensor:
    """Fit an affine flow to the textured pixels by RANSAC. A stationary camera gives zeros."""
    import cv2  # Slow to import, and the host loads this module at start-up.

    zero_flow = torch.zeros_like(flow)
    grid, step = compute_coordinates(zero_flow), slice(None, None, SAMPLE_STRIDE)
    samples = 0, ..., step, step
    gradients = compute_gradient_norm(apply_periodic_box_blur(frame[:, :3]))[samples].amax(0)
    is_textured = gradients > MIN_RELATIVE_GRADIENT * compute_contrast(frame)
    if is_textured.sum() < MIN_SAMPLE_COUNT:
        return zero_flow
    points, targets = (
        x[samples][:, is_textured].T.contiguous().cpu().numpy() for x in (grid, grid + flow)
    )
    matrix, inliers = cv2.estimateAffine2D(points, targets, ransacReprojThreshold=INLIER_DISTANCE)
    if matrix is None:
        return zero_flow
    inlier_points = points[inliers[:, 0] > 0]
    if ((inlier_points.max(0) - inlier_points.min(0)) / flow.shape[:1:-1]).max() < MIN_EXTENT:
        return zero_flow
    affine = flow.new_tensor(matrix)
    camera_flow = (affine[:, :2] @ grid.flatten(2) + affine[:, 2:]).view_as(grid) - grid
    return camera_flow if camera_flow.abs().mean() > MIN_MOTION / 2 else zero_flow


def regularize_flow(frame: Tensor, earlier: Tensor, flow: Tensor, camera_flow: Tensor) -> Tensor:
    """Use `camera_flow` wherever it fits as well as `flow`, which drifts in untextured areas."""
    residual, camera_residual = (
        (frame[:, :3] - sample_image(earlier[:, :3], compute_coordinates(x), "bicubic"))
        .abs_()
        .mean(1, keepdim=True)
        for x in (flow, camera_flow)
    )
    excess = apply_box_blurs(camera_residual - residual, 3)
    return camera_flow.lerp(flow, (excess / RESIDUAL_TOLERANCE - 1).clamp_(0, 1))
