"""A smooth color map that transfers the palette of one image to another."""

from dataclasses import dataclass
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from ..base.chunks import join_chunks
from ..base.tensor_cache import cache_tensors, get_constant, get_fixed_noise, get_identity
from .spaces import RGB_TO_OPPONENT, Moments, compute_luma

OPPONENT_TO_RGB = tuple(map(tuple, torch.tensor(RGB_TO_OPPONENT).inverse().tolist()))
# Added to both covariances, so that the noise in a uniform image is not amplified.
VARIANCE_FLOOR = (8e-3, 1.5e-3, 1.5e-3)
BLANK_STD_RANGE = (0.015, 0.055)
RIDGE_PENALTY = 0.002
BLEND_WEIGHT = 0.02
JITTER_STD = 0.018
REFIT_COUNT = 6
PIXELS_PER_CPU_PASS = 1 << 15
# Clamped linear basis functions, one standard deviation wide in whitened opponent space.
# Each row is a direction, then a center.
RAMPS = (
    *((1.0, 0.0, 0.0, center / 2) for center in range(-3, 4)),
    *((0.0, 1.0, 0.0, center) for center in (-0.8, 0.0, 0.8)),
    *((0.0, 0.0, 1.0, center) for center in (-0.8, 0.0, 0.8)),
    (0.0, 0.707, 0.707, 0.0),
    (0.0, 0.707, -0.707, 0.0),
)


@dataclass(frozen=True)
class PaletteMap:
    """rgb -> linear(rgb) + ramp_weights @ ramps(rgb), for each image of a batch.

    The fields are [B,rows,columns] matrices. An affine matrix has its bias last.
    """

    linear: Tensor
    ramps: Tensor
    ramp_weights: Tensor

    def __call__(self, images: Tensor) -> Tensor:
        input_matrix, output_matrix = (x.to(images)[:, None] for x in self._layer_matrices)

        # A batched matmul over pixel rows is twice as fast as one large matmul.
        def map_rows(rows: Tensor) -> Tensor:
            hidden = input_matrix @ F.pad(rows.transpose(1, 2), (0, 0, 0, 1), value=1)
            return (output_matrix @ hidden.clamp_(0, 1)).clamp_(0, 1).transpose(1, 2)

        height, width = images.shape[2:]
        bands = images.split(max(1, PIXELS_PER_CPU_PASS // width) if images.is_cpu else height, 2)
        return join_chunks(map(map_rows, bands), 2, height).contiguous()

    @cached_property
    def _layer_matrices(self) -> tuple[Tensor, Tensor]:
        """The map as two layers on (r, g, b, 1), which the clamp between them leaves unchanged."""
        offsets = _get_layer_offsets(self.ramps.device)
        output_matrix = torch.cat([self.ramp_weights, self.linear], 2)
        output_matrix[..., -1].sub_(self.ramp_weights.sum(2), alpha=0.5)
        return F.pad(self.ramps, (0, 0, 0, 4)) + offsets, output_matrix

    @cached_property
    def contrast(self) -> float:
        """The luma difference between mapped white and mapped black."""
        return float(compute_luma(self(torch.arange(2.0).expand(1, 3, 1, 2))).diff())

    def scale_contrast(self, color: Tensor, contrast: Tensor | float) -> "PaletteMap":
        """Return this map with its deviation from `color` scaled by `contrast`."""
        linear = F.pad(color[:, None], (3, 0)).lerp(self.linear, contrast)
        return PaletteMap(linear, self.ramps, contrast * self.ramp_weights)

    def scale_chroma(self, color: Tensor, gain: Tensor) -> "PaletteMap":
        """Return this map with the chroma of its deviation from `color` scaled by `gain`."""
        offset = F.pad(color[:, None], (3, 0))
        linear, ramp_weights = (
            x.mean(1, keepdim=True).lerp(x, gain) for x in (self.linear - offset, self.ramp_weights)
        )
        return PaletteMap(linear + offset, self.ramps, ramp_weights)

    def blend_with_identity(self, weight: float) -> "PaletteMap":
        linear = self.linear.lerp(get_identity(4, self.linear.device)[:3], weight)
        return PaletteMap(linear, self.ramps, (1 - weight) * self.ramp_weights)


def match_moments(source: Moments, target: Moments, variance_floor: Tensor) -> Tensor:
    """Return the [...,3,4] affine matrices that map the moments of `source` to those of `target`.

    `variance_floor` [...,3] is added to the variances of both along the opponent axes.
    """
    whitening = _compute_whitening_matrix(source, variance_floor)
    return _append_coloring(whitening, target, variance_floor)


def compute_non_blankness(colors: Tensor) -> Tensor:
    """Score [...,N,3] colors from 0, for a blank frame with only noise or banding, to 1."""
    # The range detects a small motif on a large background, whose variance is low.
    std = colors.std(-2).maximum((colors.amax(-2) - colors.amin(-2)) / 5).amax(-1)
    blank_std, non_blank_std = BLANK_STD_RANGE
    return ((std - blank_std) / (non_blank_std - blank_std)).clamp(0, 1) ** 2


def fit_palette_map(
    source: Tensor, target: Tensor, linear: Tensor | None = None, weights: Tensor | None = None
) -> PaletteMap:
    """Fit maps from [N,3] or [B,N,3] colors to [N,3] `target`; equal sets give the identity.

    `linear` is the initial affine map. The default matches their means and covariances.
    `weights` [B,N] are the relative masses of the `source` colors.
    """
    source = source.reshape(-1, *source.shape[-2:])
    weights = torch.ones_like(source[..., 0]) if weights is None else weights
    weights = weights / weights.mean(1, keepdim=True)
    floor = get_constant(VARIANCE_FLOOR, source)
    whitening = _compute_whitening_matrix(Moments.from_colors(source, weights[..., None]), floor)
    if linear is None:
        linear = _append_coloring(whitening, Moments.from_colors(target), floor)
    else:
        linear = linear.repeat(len(source), 1, 1)
    ramps = get_constant(RAMPS, source)[:, :3] @ whitening
    ramps[..., 3].sub_(get_constant(RAMPS, source)[:, 3])

    basis = _evaluate_basis(ramps, source)
    regression = _compute_regression_matrix(ramps, source)
    linear_output = torch.baddbmm(linear[..., 3:], linear[..., :3], source.mT)
    axes = _create_random_rotations(source.device)
    sorted_targets = (axes @ target.T).sort().values
    ramp_weights = source.new_zeros(len(source), 3, basis.shape[1])
    # Refitting after each iteration keeps the transport smooth. A full transport would scatter
    # each tone of a gray image over all hues, which the regression would average to gray.
    for rotations, sorted_target in zip(axes, sorted_targets, strict=True):
        transported = _transport_points(
            torch.baddbmm(linear_output, ramp_weights, basis), weights, rotations, sorted_target
        )
        ramp_weights = (transported - linear_output) @ regression
    linear[..., 3].add_(ramp_weights[..., -1])
    return PaletteMap(linear, ramps, ramp_weights[..., :-1])


def _append_coloring(whitening: Tensor, target: Moments, floor: Tensor) -> Tensor:
    coloring = get_constant(OPPONENT_TO_RGB, floor) @ _compute_cholesky_factor(target, floor)
    matrix = coloring @ whitening
    matrix[..., 3].add_(target.mean)
    return matrix


def _compute_whitening_matrix(moments: Moments, floor: Tensor) -> Tensor:
    axes = get_constant(RGB_TO_OPPONENT, floor)
    whitening = torch.linalg.solve_triangular(
        _compute_cholesky_factor(moments, floor), axes, upper=False
    )
    return torch.cat([whitening, -whitening @ moments.mean[..., None]], -1)


def _evaluate_basis(ramps: Tensor, colors: Tensor) -> Tensor:
    values = torch.baddbmm(ramps[..., 3:], ramps[..., :3], colors.mT).clamp_(-0.5, 0.5)
    return F.pad(values, (0, 0, 0, 1), value=1)


def _compute_regression_matrix(ramps: Tensor, colors: Tensor) -> Tensor:
    """Return the [B,N,ramps + 1] ridge regression from color displacements to ramp weights."""
    color_count, pair_offset = colors.shape[1], colors.shape[1] // 3
    # Jitter gives similar displacements to colors that differ only by noise.
    noise = get_fixed_noise(colors.shape[1:], colors.device)
    jittered = _evaluate_basis(ramps, colors.add(noise, alpha=JITTER_STD))
    # The midpoint of two colors gets their mean displacement, which prevents fringes at soft edges.
    blends = _evaluate_basis(ramps, colors.lerp(colors.roll(pair_offset, 1), 0.5))
    identity = get_identity(blends.shape[1], colors.device)
    normal_matrix = torch.baddbmm(identity, jittered, jittered.mT, beta=RIDGE_PENALTY * color_count)
    normal_matrix.baddbmm_(blends, blends.mT, alpha=BLEND_WEIGHT)
    projection = jittered.add(blends + blends.roll(-pair_offset, 2), alpha=BLEND_WEIGHT / 2)
    return projection.mT @ torch.linalg.inv_ex(normal_matrix).inverse


def apply_affine(matrix: Tensor, pixels: Tensor) -> Tensor:
    return torch.addmm(matrix[:, 3:], matrix[:, :3], pixels)


def _compute_cholesky_factor(moments: Moments, floor: Tensor) -> Tensor:
    """Factor the opponent covariance. A triangular factor makes output luma depend on luma alone.

    Unlike `torch.linalg.cholesky`, this clamps a pivot that rounding has taken below `floor`.
    """
    residual, columns = moments.opponent_covariance + floor.diag_embed(), []
    for axis in range(3):
        pivot = residual[..., axis, axis, None].maximum(floor[..., axis, None])
        residual[..., axis, axis, None] = pivot
        columns.append(column := residual[..., axis] / pivot.sqrt())
        residual = residual.addcmul(column[..., None], column[..., None, :], value=-1)
    return torch.stack(columns, -1).tril()


def _transport_points(
    points: Tensor, weights: Tensor, rotations: Tensor, sorted_targets: Tensor
) -> Tensor:
    """Move [B,3,N] `points` to the target's sorted projections, by sliced optimal transport."""
    weights = weights[:, None].expand_as(points)
    for rotation, sorted_target in zip(rotations, sorted_targets, strict=True):
        matrices = rotation.expand(len(points), -1, -1)
        order = (matrices @ points).argsort(2)
        masses = weights.gather(2, order)
        ranks = masses.cumsum(2).sub_(masses, alpha=0.5).long().clamp_(0, points.shape[2] - 1)
        targets = sorted_target.expand(len(points), -1, -1).gather(2, ranks)
        points = matrices.mT @ points.scatter_(2, order, targets)
    return points


@cache_tensors(4)
def _get_layer_offsets(device: torch.device) -> Tensor:
    """Rows that center each ramp on 0.5, then rows that copy (r, g, b, 1)."""
    return torch.cat([torch.tensor([[0, 0, 0, 0.5]] * len(RAMPS)), torch.eye(4)]).to(device)


@cache_tensors(4)
def _create_random_rotations(device: torch.device) -> Tensor:
    generator = torch.Generator().manual_seed(0)
    return torch.linalg.qr(torch.randn(REFIT_COUNT, 2, 3, 3, generator=generator)).Q.to(device)
