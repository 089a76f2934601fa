from typing import Any

from torch import Tensor

from ..core.image.repeat import LAYOUT_HELP, LAYOUTS
from ..core.pattern.padding import PAD_SETTINGS, Padding, repeat_crop, repeat_pad
from .base import ImageNode, NodeResult
from .widgets import InputTypes, declare_choice, declare_numbers, declare_socket

PADDING_TYPE = "STYLELOOM_PADDING"


class RepeatPad(ImageNode):
    DESCRIPTION = "Pads a tile with its own pattern, before an upscaler, a VAE or any other node."
    SEARCH_ALIASES = ("wrap pad", "circular padding", "seamless upscale")
    RETURN_TYPES = ("IMAGE", PADDING_TYPE)
    RETURN_NAMES = ("image", "padding")
    OUTPUT_TOOLTIPS = (
        "The tile with its margin. Both sides are multiples of 64.",
        "Connect this to Repeat Crop.",
    )

    @classmethod
    def declare_inputs(cls) -> InputTypes:
        return {
            "required": {"image": declare_socket("IMAGE", "One seamless tile.")},
            "optional": {
                "repeat": declare_choice(LAYOUTS, LAYOUT_HELP),
                **declare_numbers(PAD_SETTINGS, "margin"),
            },
        }

    def compute_outputs(self, image: Tensor, **settings: Any) -> NodeResult:
        return NodeResult(repeat_pad(image, **settings))


class RepeatCrop(ImageNode):
    DESCRIPTION = "Crops Repeat Pad's margin, at any scale, and returns a seamless tile."
    SEARCH_ALIASES = ("unpad", "seamless upscale", "crop tile")
    RETURN_TYPES = ("IMAGE",)
    RETURN_NAMES = ("image",)
    OUTPUT_TOOLTIPS = ("The seamless tile, at the new scale.",)

    @classmethod
    def declare_inputs(cls) -> InputTypes:
        return {
            "required": {
                "image": declare_socket("IMAGE", "The padded image, after processing."),
                "padding": declare_socket(PADDING_TYPE, "From Repeat Pad."),
            }
        }

    def compute_outputs(self, image: Tensor, padding: Padding) -> NodeResult:
        return NodeResult((repeat_crop(image, padding),))
