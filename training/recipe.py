"""Training hyperparameters. Field names are also command-line flags and checkpoint keys."""

from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from ..core.base.errors import InputError

MIN_IMAGE_SIDE = 256
WINDOW_MARGIN = 16
MULTIPLES = {"steps": 1, "batch": 2, "parts": 1, "crop": 16}
MULTIPLES |= {"echoes": 1, "style_crops": 1}
# Beyond these, the batch schedule or one batch cannot be allocated, or PyTorch rejects the value.
MAXIMUMS = {"steps": 10**7, "style_crops": 10**7, "seed": 2**64 - 1}
MAXIMUMS |= {"batch": 4096, "crop": 4096, "decay_share": 1}
MAX_VALUE = 10**12


def _define_flag(default: float, help_text: str) -> Any:
    return field(default=default, metadata={"help": help_text})


@dataclass(frozen=True)
class Recipe:
    steps: int = _define_flag(4000, "optimizer steps")
    batch: int = _define_flag(4, "content-style pairs per step; even")
    parts: int = _define_flag(1, "microbatches per step, accumulated or split among processes")
    echoes: int = _define_flag(1, "steps that reuse each batch, for when loading stalls a GPU")
    learning_rate: float = _define_flag(6e-4, "peak learning rate of Adam")
    decay_share: float = _define_flag(1.0, "final fraction of the steps with learning rate decay")
    seed: int = _define_flag(0, "random seed for initial weights, pairs and crops")

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if (multiple := MULTIPLES.get(name)) and (value < multiple or value % multiple):
                raise InputError(f"{name} is {value}; use a positive multiple of {multiple}.")
            if not 0 <= value <= (maximum := MAXIMUMS.get(name, MAX_VALUE)):
                raise InputError(f"{name} is {value}; use a number from 0 to {maximum}.")
        if self.batch % (2 * self.parts):
            raise InputError(
                f"batch is {self.batch}; use a multiple of twice parts ({self.parts})."
            )

    @property
    def microbatch_size(self) -> int:
        return self.batch // self.parts

    def apply_loss_weights(self, terms: dict[str, Tensor]) -> dict[str, Tensor]:
        return {name: getattr(self, f"{name}_weight") * x.mean() for name, x in terms.items()}


@dataclass(frozen=True)
class PairRecipe(Recipe):
    style_crops: int = _define_flag(128, "minimum number of distinct crops over all styles")


@dataclass(frozen=True)
class LiteRecipe(PairRecipe):
    steps: int = _define_flag(500, "optimizer steps")
    learning_rate: float = _define_flag(3e-3, "peak learning rate of Adam")
    crop: int = _define_flag(96, "side of the crop that losses are computed on; a multiple of 16")
    content_weight: float = _define_flag(0.25, "preserves the content's VGG features")
    style_weight: float = _define_flag(1.0, "matches Gram matrices")
    identity_weight: float = _define_flag(0.0, "reconstructs a content that is its own style")
    pattern_weight: float = _define_flag(0.3, "preserves masked outlines")
    patch_weight: float = _define_flag(5.0, "matches the nearest VGG features of the style")
    energy_weight: float = _define_flag(4.0, "matches each VGG channel's RMS")
    palette_weight: float = _define_flag(8.0, "matches the color distribution")
    stroke_weight: float = _define_flag(0.02, "preserves the strokes copied from the style")
    blotch_weight: float = _define_flag(3.0, "penalizes color variation in flat areas")
    contour_weight: float = _define_flag(0.15, "correlates edge strength with the content's")
    structure_weight: float = _define_flag(0.0, "preserves fine structure (SSIM)")
    has_paper_losses: bool = False  # Only the paper's four losses, unnormalized.

    @property
    def image_side(self) -> int:
        """As in inference, the palette and strokes are computed on a whole image."""
        return max(MIN_IMAGE_SIDE, self.window_side)

    @property
    def window_side(self) -> int:
        """The losses exclude a margin, so that the decoder learns no border artifacts."""
        return self.crop + 2 * WINDOW_MARGIN


@dataclass(frozen=True)
class CtaRecipe(PairRecipe):
    steps: int = _define_flag(1000, "optimizer steps")
    batch: int = _define_flag(8, "images per step; even")
    learning_rate: float = _define_flag(4e-3, "peak learning rate of Adam")


@dataclass(frozen=True)
class OutlineRecipe(Recipe):
    steps: int = _define_flag(3000, "optimizer steps")
    batch: int = _define_flag(6, "images per step; even")
    learning_rate: float = _define_flag(4e-3, "peak learning rate of Adam")
