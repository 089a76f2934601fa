"""Distilling DINOv2's semantic embeddings into CTA's head, without labels.

Style losses alone learn no semantics, and the attention threshold needs a semantic similarity.
"""

from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...core.base.precision import disable_autocast
from ...core.color.spaces import compute_luma, normalize_for_imagenet
from ...core.cta.network import Cta
from ...core.image.resample import resize_image
from ..cache import Features, get_or_extract_features
from ..dataset import Batch
from ..dependencies import create_pretrained_model
from ..trainer import make_preview_grid

TEACHER_MODEL = "vit_small_patch14_dinov2.lvd142m"
TEACHER_GRID_SIDE = 14
TEACHER_IMAGE_SIDE = 14 * TEACHER_GRID_SIDE
MIN_CROP_SCALE = 0.6
PCA_CHUNK_SIZE = 16  # Bounds the teacher's memory.


class Teacher(nn.Module):
    def __init__(self, cache_directory: Path | None) -> None:
        super().__init__()
        self.model = create_pretrained_model(TEACHER_MODEL, img_size=TEACHER_IMAGE_SIDE)
        self.cache_directory = cache_directory
        self.eval().requires_grad_(False)

    def forward(self, images: Tensor) -> Tensor:
        return get_or_extract_features(self._extract_tokens, images, self.cache_directory)["tokens"]

    def _extract_tokens(self, images: Tensor) -> Features:
        images = resize_image(images, (TEACHER_IMAGE_SIDE, TEACHER_IMAGE_SIDE))
        pixels = normalize_for_imagenet(images)
        tokens = self.model.forward_features(pixels)[:, 1:]  # type: ignore[operator]
        return {"tokens": tokens.mT.unflatten(2, (TEACHER_GRID_SIDE, -1)).half().contiguous()}


class DistillationObjective:
    """The cosine distance to the teacher's tokens, projected onto their principal components."""

    def __init__(self, network: Cta, teacher: Teacher, pca_images: Tensor) -> None:
        self.network, self.teacher = network, teacher
        features = torch.cat([teacher(x) for x in pca_images.split(PCA_CHUNK_SIZE)])
        self.mean = features.mean((0, 2, 3), keepdim=True)
        samples = (features - self.mean).movedim(1, 0).flatten(1)
        eigenvectors = torch.linalg.eigh(samples.cov().cpu()).eigenvectors.to(samples)
        components = eigenvectors.flip(1)[:, : network.config.embedding_channels]
        # An eigenvector's sign is arbitrary, and must be the same in a resumed run.
        self.projection = (components * components.pow(3).sum(0).sign()).T[..., None, None]

    def get_parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": [x for x in self.network.parameters() if x.requires_grad]}]

    def compute_losses(self, batch: Batch) -> dict[str, Tensor]:
        _, embeddings, targets = self._compute_embeddings(batch)
        return {"embedding": 1 - (embeddings * targets).sum(1).mean()}

    def render_preview(self, batch: Batch) -> Tensor:
        """Return rows of the image and the first three components of student and teacher."""
        images, *embeddings = self._compute_embeddings(batch)
        maps = [F.interpolate(x[:, :3] + 0.5, images.shape[2:]).clamp(0, 1) for x in embeddings]
        return make_preview_grid(images, *maps)

    def _compute_embeddings(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Return the augmented images, the network's embeddings and their targets."""
        # Use the styles: only their crops repeat, as the cache requires.
        generator, styles = torch.Generator().manual_seed(batch.seed), batch.styles
        transforms = _sample_affine_transforms(len(styles), generator).to(styles.device)
        with disable_autocast(transforms):
            images = _jitter_colors(_warp_maps(styles, transforms, styles.shape[2]), generator)
        embeddings = self.network(images)
        with disable_autocast(transforms):
            targets = F.conv2d(self.teacher(styles) - self.mean, self.projection)
            targets = _warp_maps(targets, transforms, embeddings.shape[2])
            return images, embeddings, F.normalize(targets, dim=1)


def _sample_affine_transforms(count: int, generator: torch.Generator) -> Tensor:
    """Return [count,2,3] matrices, each a random crop with a random horizontal flip."""
    scale, position, flip = torch.rand(3, count, 2, generator=generator)
    scale = MIN_CROP_SCALE + (1 - MIN_CROP_SCALE) * scale
    center = (1 - scale) * (2 * position - 1)
    scale[:, 0] *= (flip[:, 0] - 0.5).sign()
    return torch.cat([scale.diag_embed(), center[..., None]], 2)


def _warp_maps(maps: Tensor, transforms: Tensor, side: int) -> Tensor:
    grid = F.affine_grid(transforms, [len(maps), 1, side, side], align_corners=False)
    return F.grid_sample(maps, grid, padding_mode="border", align_corners=False)


def _jitter_colors(images: Tensor, generator: torch.Generator) -> Tensor:
    """Randomize saturation, gamma and gain, to make the embeddings invariant to lighting."""
    noise = torch.randn(3, len(images), 3, 1, 1, generator=generator).to(images.device)
    saturation = (0.9 + 0.5 * noise[0, :, :1]).clamp_min(0)
    gamma = (0.4 * noise[0, :, 1:2] + 0.12 * noise[1]).exp()
    gain = (0.12 * noise[0, :, 2:] + 0.12 * noise[2]).exp()
    images = compute_luma(images).lerp(images, saturation).clamp(0, 1)
    return (images**gamma * gain).clamp(0, 1)
