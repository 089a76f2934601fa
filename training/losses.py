"""LiteStyleFusion's loss terms, some of which CTA also uses. Each returns one value per image."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..core.color.spaces import compute_luma
from ..core.image.filters import apply_box_blur, compute_central_differences, compute_gradient_norm

SSIM_C2 = 9e-4


def compute_mean_square(values: Tensor) -> Tensor:
    return values.square().mean((1, 2, 3), dtype=torch.float32)


def compute_content_loss(output: Tensor, content: Tensor) -> Tensor:
    """Return the paper's L_c: the squared distance between features, divided by C * H * W."""
    return compute_mean_square(output - content)


def compute_gram_matrix(samples: Tensor, weights: Tensor | None = None) -> Tensor:
    """Return the Gram matrix of [B,N,C] `samples`, divided by C * N. `weights` [B,N] sum to 1."""
    _, sample_count, channel_count = samples.shape
    if weights is None:
        return (samples.mT @ samples).float() / (channel_count * sample_count)
    return samples.mT @ (samples * weights[..., None]) / channel_count


def compute_gram_loss(output_gram: Tensor, style_gram: Tensor) -> Tensor:
    """Return one layer of the paper's L_s: the squared Frobenius distance."""
    return (output_gram - style_gram).square().sum((1, 2))


def compute_relative_gram_loss(output_gram: Tensor, style_gram: Tensor) -> Tensor:
    squared_norm = style_gram.square().sum((1, 2)) + 1e-12
    return (compute_gram_loss(output_gram, style_gram) / squared_norm + 1e-8).sqrt()


def compute_identity_loss(output: Tensor, content: Tensor) -> Tensor:
    """Return the paper's L_id as a mean, so that its weight does not depend on the crop size."""
    return compute_mean_square(output - content)


def compute_pattern_loss(output: Tensor, content: Tensor, mask: Tensor) -> Tensor:
    """Return the paper's L_pattern: the squared error of feature gradients, summed over `mask`."""
    error = output - content
    x_error = error.diff(dim=3).square().sum(1, True) * mask[..., :-1]
    y_error = error.diff(dim=2).square().sum(1, True) * mask[..., :-1, :]
    return x_error.sum((1, 2, 3)) + y_error.sum((1, 2, 3))


def compute_stroke_loss(output: Tensor, canvas: Tensor) -> Tensor:
    """Return the L1 error of color and gradient against the strokes in `canvas`.

    A Gram loss cannot distinguish strokes from a sharpened photograph. L1, unlike L2, lets each
    pixel follow either the stroke or the content, instead of their low-contrast average.
    """
    error = output - canvas
    total_error = _compute_total_variation(error) + error.abs().mean((1, 2, 3))
    return total_error / (_compute_total_variation(canvas) + 0.03)


def _compute_total_variation(images: Tensor) -> Tensor:
    return torch.stack([images.diff(dim=dim).abs().mean((1, 2, 3)) for dim in (2, 3)]).sum(0)


def sample_color_directions(count: int, seed: int, device: torch.device) -> Tensor:
    """Return [3,count] random unit vectors."""
    generator = torch.Generator(device).manual_seed(seed)
    return F.normalize(torch.randn(3, count, generator=generator, device=device), dim=0)


def compute_palette_loss(output: Tensor, target: Tensor, directions: Tensor) -> Tensor:
    """Return the sliced Wasserstein distance between two [B,N,3] sets of colors."""
    sorted_output, sorted_target = ((x @ directions).sort(1).values for x in (output, target))
    return (sorted_output - sorted_target).abs().mean((1, 2))


def compute_contour_loss(output: Tensor, content: Tensor) -> Tensor:
    """Return 1 minus the correlation between the two images' gradient magnitudes."""
    output_edges, content_edges = map(_compute_centered_edge_strength, (output, content))
    # The correlation is undefined on a uniform crop, so its weight tends to 0.
    weight = content_edges.std(1) / (content_edges.std(1) + 0.01)
    return weight * (1 - F.cosine_similarity(output_edges, content_edges, eps=1e-3))


def _compute_centered_edge_strength(images: Tensor) -> Tensor:
    dx, dy = compute_central_differences(apply_box_blur(compute_luma(images)))
    magnitude = (dx * dx + dy * dy + 1e-5).sqrt().flatten(1)
    return magnitude - magnitude.mean(1, keepdim=True)


def compute_blotch_loss(output: Tensor, guide: Tensor, content: Tensor) -> Tensor:
    """Penalize low-frequency color error against `guide`, and halos, where `content` is flat."""
    gradient_norm = compute_gradient_norm(apply_box_blur(compute_luma(content)))
    flatness = (F.avg_pool2d(gradient_norm, 8) / -0.03).exp()
    error = F.avg_pool2d(output - guide, 8)
    error = error - (error * flatness).sum((2, 3), True) / (flatness.sum((2, 3), True) + 1e-3)
    return apply_box_blur(error * flatness).abs().mean((1, 2, 3))


def compute_structure_loss(output: Tensor, content: Tensor) -> Tensor:
    """Return 1 minus the contrast-structure factor of SSIM, over 8 px windows."""
    x, y = compute_luma(output), compute_luma(content)
    means = F.avg_pool2d(torch.cat([x, y, x * x + y * y, x * y], 1), 8, 4)
    mean_x, mean_y, mean_squares, mean_product = means.unbind(1)
    covariance = mean_product - mean_x * mean_y
    variance_sum = mean_squares - mean_x**2 - mean_y**2
    return 1 - ((2 * covariance + SSIM_C2) / (variance_sum + SSIM_C2)).mean((1, 2))
