"""Measure what Restore Colors leaves of simulated color drifts."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from timing import load_images, write_header, write_row
from torch import Tensor

import styleloom
from styleloom.core.base.paths import SAMPLES_DIRECTORY

CPU = torch.device("cpu")


def resize_image(image: Tensor, size: tuple[int, ...], mode: str) -> Tensor:
    return F.interpolate(image.movedim(3, 1), size, mode=mode).movedim(1, 3).contiguous()


def add_tile_tints(image: Tensor) -> Tensor:
    tints = 0.04 * torch.randn(1, 3, 4, 3, generator=torch.Generator().manual_seed(0))
    return image + resize_image(tints, image.shape[1:3], "nearest")


DRIFTS: dict[str, Callable[[Tensor], Tensor]] = {
    "Gamma": lambda x: x**0.85,
    "Channel curves": lambda x: x ** torch.tensor([0.8, 1.1, 1.25]),
    "Saturation": lambda x: x.mean(3, keepdim=True).lerp(x, 1.35),
    "Lower contrast and a cast": lambda x: 0.88 * x + torch.tensor([0.1, 0.06, 0.02]),
    "A tint per tile": add_tile_tints,
}


@torch.inference_mode()
def main() -> None:
    originals = torch.cat(load_images(SAMPLES_DIRECTORY.glob("content_*"), (768, 1024), CPU))
    sources = resize_image(originals, (192, 256), "area")
    write_header("Drift of an 8-bit 4x upscale", "Mean error /255", "After Restore Colors")
    for name, drift in DRIFTS.items():
        drifted = (255 * drift(originals).clamp(0, 1)).round() / 255
        images = drifted, styleloom.restore_colors(drifted, sources)
        write_row(name, *(f"{255 * (image - originals).abs().mean():.2f}" for image in images))


if __name__ == "__main__":
    main()
