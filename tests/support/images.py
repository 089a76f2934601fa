"""Test images and image metrics."""

import io
import math
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image

from styleloom import read_image

ROOT = Path(__file__).resolve().parents[2]
SAMPLES_DIRECTORY = ROOT / "samples"
SAMPLE_PAIRS = [
    ("content_castle", "style_hokusai_great_wave"),
    ("content_street", "style_van_gogh_starry_night"),
    ("content_lake", "style_signac_calanque"),
]


def resize_bicubic(image, size):
    resized = F.interpolate(image.permute(0, 3, 1, 2), size=size, mode="bicubic", antialias=True)
    return resized.clamp(0, 1).permute(0, 2, 3, 1).contiguous()


@cache
def _decode_sample(name):
    return read_image(SAMPLES_DIRECTORY / f"{name}.jpg")


@lru_cache(16)
def _resize_sample(name, size):
    return resize_bicubic(_decode_sample(name), size)


def load_sample(name, size=None):
    """Return a copy, which the caller may modify."""
    return (_resize_sample(name, tuple(size)) if size else _decode_sample(name)).clone()


def apply_jpeg_compression(image, quality):
    file = io.BytesIO()
    Image.fromarray((image[0] * 255).round().byte().numpy()).save(file, "JPEG", quality=quality)
    return torch.from_numpy(np.array(Image.open(file)))[None] / 255


def make_noise(*shape, seed=0):
    return torch.rand(*shape, generator=torch.Generator().manual_seed(seed))


def make_disk(side=128):
    """Return a dark disk on a light background."""
    axis = torch.arange(side) - side / 2
    is_inside = axis[:, None].hypot(axis) < side / 3
    return torch.where(is_inside, 0.1, 0.9)[None, ..., None].repeat(1, 1, 1, 3)


def make_smooth_tile(height, width):
    """Return a tile that is seamless in every wrapping layout: each offset divides 12 periods."""
    y = torch.arange(height)[:, None] * (2 * math.pi * 12 / height)
    x = torch.arange(width) * (2 * math.pi * 12 / width)
    sinusoids = [(y + phase).sin() + (x + 2 * phase).cos() for phase in (0.3, 1.0, 2.0)]
    return 0.5 + 0.2 * torch.stack(sinusoids, -1)[None]


def compute_mae(first, second):
    return float((first - second).abs().mean())


def compute_psnr(first, second):
    return float(-10 * (first - second).square().mean().log10())


def compute_palette_distance(first, second):
    quantiles = torch.linspace(0.02, 0.98, 49)
    return compute_mae(*(x.reshape(-1, 3).quantile(quantiles, dim=0) for x in (first, second)))


def compute_edge_correlation(first, second):
    def compute_edge_magnitude(image):
        gray = F.avg_pool2d(image.mean(3)[None], 3, 1)[0, 0]
        return torch.hypot(*torch.gradient(gray)).flatten()

    return float(
        torch.stack([compute_edge_magnitude(first), compute_edge_magnitude(second)]).corrcoef()[
            0, 1
        ]
    )


def compute_gradient_energy(image):
    return float(image.diff(dim=1).abs().mean() + image.diff(dim=2).abs().mean())
