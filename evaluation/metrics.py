"""Metrics of style similarity and content fidelity. Images are [1,H,W,3]."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from torch import Tensor

from ..core.color.spaces import compute_luma, convert_to_opponent
from ..core.image.filters import compute_central_differences
from ..core.masks.outlines import detect_outlines
from ..training.dependencies import create_pretrained_model

INCEPTION_MODEL, INCEPTION_SIDE = "inception_v3.tv_in1k", 299
SIFID_STAGE, SEMANTIC_STAGE, FID_STAGE = 1, 3, 4
MATCHED_FRACTION = 0.25
BOUNDARY_WIDTH = 5
IDENTICAL_PSNR = 100.0  # Replaces infinity, which JSON cannot represent.


class InceptionFeatures(NamedTuple):
    spatial: Tensor  # [N,192], for single-image FID.
    pooled: Tensor  # [1,2048], for FID.


class InceptionExtractor:
    def __init__(self, device: torch.device) -> None:
        stages = SIFID_STAGE, SEMANTIC_STAGE, FID_STAGE
        network = create_pretrained_model(INCEPTION_MODEL, features_only=True, out_indices=stages)
        self.network, self.device = network.eval().to(device), device

    def extract_fid_features(self, image: Tensor) -> InceptionFeatures:
        pixels = 2 * image.movedim(3, 1).to(self.device) - 1
        resized = F.interpolate(pixels.cpu(), INCEPTION_SIDE, mode="bilinear", antialias=True)
        spatial, final = self.network(pixels)[0], self.network(resized.to(self.device))[2]
        return InceptionFeatures(spatial[0].flatten(1).T.cpu(), final.mean((2, 3)).cpu())

    def extract_embeddings(self, image: Tensor) -> Tensor:
        """Return [C,H,W] semantic features of the luma, so that matching ignores color."""
        gray = compute_luma(image.movedim(3, 1).to(self.device)).expand(-1, 3, -1, -1)
        return self.network(2 * gray - 1)[1][0].cpu()


def compute_hue_gap(
    output: Tensor, style: Tensor, content_embeddings: Tensor, style_embeddings: Tensor
) -> float:
    """Return the mean chroma distance between the best-matched output and style positions."""
    queries, keys = (F.normalize(x.flatten(1).T) for x in (content_embeddings, style_embeddings))
    similarities, match_indices = (queries @ keys.T).max(1)
    output_chroma, style_chroma = (
        F.adaptive_avg_pool2d(
            convert_to_opponent(x.movedim(3, 1))[0, 1:], content_embeddings.shape[1]
        ).flatten(1)
        for x in (output, style)
    )
    distances = (output_chroma - style_chroma[:, match_indices]).square().sum(0).sqrt()
    return float(distances[similarities >= similarities.quantile(1 - MATCHED_FRACTION)].mean())


def compute_frechet_distance(first: Tensor, second: Tensor) -> float:
    """Return the distance between Gaussians fitted to two [N,D] samples. N may be less than D."""
    first, second = first.double(), second.double()
    first_factor, second_factor = (
        torch.linalg.qr((x - x.mean(0)) / (len(x) - 1) ** 0.5, "r").R for x in (first, second)
    )
    cross_trace = torch.linalg.svdvals(first_factor @ second_factor.T).sum()
    covariance_term = first_factor.square().sum() + second_factor.square().sum() - 2 * cross_trace
    return float((first.mean(0) - second.mean(0)).square().sum() + covariance_term)


def compute_fidelity_metrics(output: Tensor, content: Tensor) -> dict[str, float]:
    lumas = [compute_luma(x.movedim(3, 1)) for x in (output, content)]
    return {
        "ssim": structural_similarity(lumas[0][0, 0].numpy(), lumas[1][0, 0].numpy(), data_range=1),
        "psnr": IDENTICAL_PSNR
        if torch.equal(output, content)
        else peak_signal_noise_ratio(content.numpy(), output.numpy(), data_range=1),
        "boundary": _compute_boundary_similarity(lumas, content),
    }


def _compute_boundary_similarity(lumas: list[Tensor], content: Tensor) -> float:
    """Return the cosine similarity of gradients on the content's outlines; NaN if it has none."""
    mask = detect_outlines(content.movedim(3, 1), width=BOUNDARY_WIDTH)
    first, second = ((torch.cat(compute_central_differences(x)) * mask).flatten() for x in lumas)
    return float(F.cosine_similarity(first, second, 0)) if mask.any() else float("nan")
