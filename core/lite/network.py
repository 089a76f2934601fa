"""LiteStyleFusion's modules."""

from torch import Tensor, nn

from .attention import PatchAttention
from .config import LiteConfig
from .decoder import Decoder
from .encoder import Encoder
from .heads import ContourHead, FaceHead

# Probabilities up to the first value give exactly 0, and those from the second give 1.
FACE_PROBABILITY_RANGE = (0.35, 0.65)


class LiteStyleFusion(nn.Module):
    def __init__(self, config: LiteConfig) -> None:
        super().__init__()
        self.config = config
        self.encoder = Encoder()
        self.attention = PatchAttention()
        self.decoder = Decoder(config)
        # Each head has its own training run, so the stylizer's must not update it.
        self.face_head = FaceHead().requires_grad_(False)
        self.contour_head = ContourHead().requires_grad_(False)

    def detect_faces(self, overview: Tensor) -> Tensor:
        """Return a [B,1,H/8,W/8] map in 0..1 of the faces in the [B,3,H,W] `overview`."""
        _, _, shallow, _, deep = self.encoder(overview.clamp(0, 1))
        low, high = FACE_PROBABILITY_RANGE
        return ((self.face_head(shallow, deep).sigmoid() - low) / (high - low)).clamp_(0, 1)
