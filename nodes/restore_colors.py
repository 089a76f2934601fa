from typing import Any

from torch import Tensor

from ..core.image.repeat import REPEAT_HELP, REPEATS
from ..core.looks.restore import RESTORE_HELP, RESTORE_SETTINGS, restore_colors
from . import host
from .base import ImageNode, NodeResult
from .widgets import InputTypes, declare_choice, declare_numbers, declare_socket


class RestoreColors(ImageNode):
    DESCRIPTION = (
        "Removes the color drift of an upscaler, a VAE or a sampler, and keeps its detail."
    )
    SEARCH_ALIASES = ("color fix", "color match", "color shift", "wavelet color fix")
    HAS_INTERMEDIATE_OUTPUT = True
    RETURN_TYPES = ("IMAGE",)
    RETURN_NAMES = ("image",)
    OUTPUT_TOOLTIPS = ("The image in the source's colors, with its own size, detail and alpha.",)

    @classmethod
    def declare_inputs(cls) -> InputTypes:
        return {
            "required": {
                "image": declare_socket("IMAGE", RESTORE_HELP["image"]),
                "source": declare_socket("IMAGE", RESTORE_HELP["source"]),
                **declare_numbers(RESTORE_SETTINGS, "strength"),
            },
            "optional": {
                "mask": declare_socket("MASK", RESTORE_HELP["mask"]),
                "repeat": declare_choice(REPEATS, REPEAT_HELP),
            },
        }

    def compute_outputs(self, image: Tensor, **inputs: Any) -> NodeResult:
        notices: list[str] = []
        result = restore_colors(
            image, progress=host.create_progress_bar(), notify=notices.append, **inputs
        )
        return NodeResult((result,), "\n".join(dict.fromkeys(notices)))
