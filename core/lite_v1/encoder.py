"""The shared MobileNetV3-Large encoder and its feature pyramid (paper, section 3.2)."""

from torch import Tensor, nn

from ..backbones.mobilenet import MobileNet
from ..image.filters import upsample_bilinear
from ..lite.encoder import extract_stages, normalize_channels

# Strides 8, 16 and 32. The paper gives 96 for the middle one; MobileNetV3-Large has 112.
STAGE_CHANNELS, STAGES = (40, 112, 960), (2, 4, 6)


class FeaturePyramid(nn.Module):
    """Upsample, concatenate, project. Projecting first gives the same sum for far less work."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.shallow = nn.Conv2d(STAGE_CHANNELS[0], channels, 1)
        self.middle = nn.Conv2d(STAGE_CHANNELS[1], channels, 1, bias=False)
        self.deep = nn.Conv2d(STAGE_CHANNELS[2], channels, 1, bias=False)

    def forward(self, shallow: Tensor, middle: Tensor, deep: Tensor) -> Tensor:
        upper = self.middle(middle) + upsample_bilinear(self.deep(deep), 2)
        return self.shallow(shallow) + upsample_bilinear(upper, 2)


class Encoder(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.backbone = MobileNet()
        self.pyramid = FeaturePyramid(channels)

    def forward(self, thumbnail: Tensor) -> Tensor:
        stages = extract_stages(self.backbone, thumbnail, STAGES[-1] + 1)
        return self.pyramid(*(normalize_channels(stages[index]) for index in STAGES))
