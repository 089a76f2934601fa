from typing import Any

from torch import Tensor

from ..core.stylize.regions import REGION_HELP, REGION_SETTINGS, style_region
from .base import ImageNode, NodeResult
from .widgets import REGIONS_TYPE, InputTypes, declare_boolean, declare_numbers, declare_socket


class StyleRegion(ImageNode):
    DESCRIPTION = "Applies another style to part of an image, or blends one in. Can be chained."
    SEARCH_ALIASES = ("regional style", "mix styles", "blend styles", "style by mask")
    RETURN_TYPES = (REGIONS_TYPE,)
    RETURN_NAMES = ("regions",)
    OUTPUT_TOOLTIPS = ("Connect this to a stylize node, or to another Style Region.",)

    @classmethod
    def declare_inputs(cls) -> InputTypes:
        return {
            "required": {
                "style": declare_socket("IMAGE", REGION_HELP["style"]),
                **declare_numbers(REGION_SETTINGS, "weight"),
            },
            "optional": {
                "mask": declare_socket("MASK", REGION_HELP["mask"]),
                "style_mask": declare_socket("MASK", REGION_HELP["style_mask"]),
                "regions": declare_socket(REGIONS_TYPE, REGION_HELP["regions"]),
                "snap": declare_boolean(REGION_HELP["snap"], default=True),
            },
        }

    def compute_outputs(self, style: Tensor, **settings: Any) -> NodeResult:
        return NodeResult((style_region(style, **settings),))
