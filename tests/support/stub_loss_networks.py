"""Small, randomly initialized replacements for the pretrained models, so tests need no download.

Run as a script, this module is the command line with the narrow VGG-16 installed.
"""

import runpy
import sys
from itertools import pairwise
from pathlib import Path

import pytest
import timm
import torch
from torch import nn

create_timm_model = timm.create_model


class StubFeaturePyramid(nn.Module):
    """Returns three feature maps, as Inception does for the metrics."""

    def __init__(self):
        super().__init__()
        self.stages = nn.ModuleList(nn.Conv2d(3, 8, stride, stride) for stride in (4, 16, 32))

    def forward(self, images):
        return [stage(images).relu() for stage in self.stages]


def create_untrained_model(name, pretrained=False, **options):
    torch.manual_seed(0)  # Pretrained weights are also the same on every call.
    if name.startswith("inception"):
        return StubFeaturePyramid()
    if "dinov2" in name:
        options |= {"depth": 1}
    return create_timm_model(name, pretrained=False, **options)


def install_narrow_vgg(monkeypatch):
    """Give VGG-16 an eighth of its channels, since it dominates the cost of a training step."""
    from styleloom.core.refinement import vgg
    from styleloom.training import job

    def create_seeded_vgg(_):
        generator, weights, index = torch.Generator().manual_seed(0), {}, 0
        for stage in vgg.STAGE_CHANNELS:
            for inputs, outputs in pairwise(stage):
                weight = torch.randn(outputs, inputs, 3, 3, generator=generator)
                weights[f"{index}.weight"] = weight * (2 / (9 * inputs)) ** 0.5
                weights[f"{index}.bias"] = torch.zeros(outputs)
                index += 2
            index += 1
        return vgg.Vgg(weights)

    channels = [[max(3, count // 8) for count in stage] for stage in vgg.STAGE_CHANNELS]
    monkeypatch.setattr(vgg, "STAGE_CHANNELS", channels)
    monkeypatch.setattr(job, "load_loss_network", create_seeded_vgg)


if __name__ == "__main__":
    runpy.run_path(Path(__file__).parents[1] / "conftest.py")  # Registers the styleloom package.

    from styleloom.cli import main

    install_narrow_vgg(pytest.MonkeyPatch())
    sys.exit(main())
