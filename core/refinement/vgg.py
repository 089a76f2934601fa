"""The frozen VGG-16 layers, up to relu4_1, whose features describe strokes and shapes."""

from itertools import islice, pairwise
from typing import Self

import torch
from torch import Tensor, nn

from ..base.paths import PACKAGE_DIRECTORY
from ..color.spaces import normalize_for_imagenet
from ..files.tensor_file import read_tensors

VGG_PATH = PACKAGE_DIRECTORY / "weights" / "vgg16.safetensors"
VGG_KIND = "vgg"
STAGE_CHANNELS = ((3, 64, 64), (64, 128, 128), (128, 256, 256, 256), (256, 512))
LAYER_INDICES = {
    "relu1_1": 1,
    "relu1_2": 3,
    "relu2_1": 6,
    "relu2_2": 8,
    "relu3_1": 11,
    "relu3_2": 13,
    "relu4_1": 18,
}


class Vgg(nn.Module):
    def __init__(self, weights: dict[str, Tensor]) -> None:
        """`weights` is the state dict of `layers`. It sets the device and the dtype."""
        super().__init__()
        self.layers = nn.Sequential()
        for channels in STAGE_CHANNELS:
            for in_channels, out_channels in pairwise(channels):
                convolution = nn.Conv2d(in_channels, out_channels, 3, padding=1, device="meta")
                self.layers.extend([convolution, nn.ReLU(inplace=True)])
            self.layers.append(nn.MaxPool2d(2))
        self.layers.load_state_dict(weights, assign=True)
        self.requires_grad_(False)

    def forward(self, images: Tensor, last_layer: str = "relu4_1") -> dict[str, Tensor]:
        """Return the named activations of [B,3,H,W] `images` in 0..1, up to `last_layer`."""
        x, outputs = normalize_for_imagenet(images).to(next(self.parameters()).dtype), []
        for layer in islice(self.layers, LAYER_INDICES[last_layer] + 1):
            outputs.append(x := layer(x))
        return {
            name: outputs[index] for name, index in LAYER_INDICES.items() if index < len(outputs)
        }

    @torch.inference_mode(False)
    def copy_for_autograd(self) -> Self:
        """Autograd rejects weights that were loaded or moved in inference mode, as a host's are."""
        return type(self)({name: x.clone() for name, x in self.layers.state_dict().items()})


def load_vgg(device: torch.device | str = "cpu", dtype: torch.dtype = torch.float32) -> Vgg:
    weights, _ = read_tensors(VGG_PATH, (VGG_KIND,), "Reinstall StyleLoom.")
    return Vgg(weights).to(device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
