from typing import Any

from torch import Tensor

from ..core.image.repeat import REPEATS
from ..core.materials.equalize import EQUALIZE_HELP, EQUALIZE_SETTINGS, equalize_lighting
from . import host
from .base import ImageNode, NodeResult
from .widgets import InputTypes, declare_choice, declare_numbers, declare_socket


class EqualizeLighting(ImageNode):
    DESCRIPTION = "Removes gradients and vignetting from a photo of a surface, so it tiles evenly."
    SEARCH_ALIASES = ("delight", "flat field", "high pass", "remove vignette", "albedo")
    RETURN_TYPES = ("IMAGE",)
    RETURN_NAMES = ("image",)
    OUTPUT_TOOLTIPS = ("The evenly lit image, with the same mean color.",)

    @classmethod
    def declare_inputs(cls) -> InputTypes:
        return {
            "required": {
                "image": declare_socket("IMAGE", EQUALIZE_HELP["image"]),
                **declare_numbers(EQUALIZE_SETTINGS, "radius", "strength"),
                "repeat": declare_choice(REPEATS, EQUALIZE_HELP["repeat"]),
            }
        }

    def compute_outputs(self, image: Tensor, **settings: Any) -> NodeResult:
        result = equalize_lighting(image, progress=host.create_progress_bar(), **settings)
        return NodeResult((result,))
