from typing import Any

from torch import Tensor

from ..core.image.repeat import LAYOUT_HELP, LAYOUTS
from ..core.pattern.seamless import (
    BATCH_MODES,
    PERIOD_MODES,
    SEAMLESS_HELP,
    SEAMLESS_SETTINGS,
    make_seamless,
)
from . import host
from .base import ImageNode, NodeResult
from .widgets import InputTypes, declare_choice, declare_numbers, declare_socket


class MakeSeamless(ImageNode):
    DESCRIPTION = "Converts an image to a seamless tile."
    SEARCH_ALIASES = ("tileable", "seamless texture", "remove seam", "put in repeat")
    RETURN_TYPES = ("IMAGE",)
    RETURN_NAMES = ("image",)
    OUTPUT_TOOLTIPS = ("The tile, at the input's size or cropped to whole periods.",)

    @classmethod
    def declare_inputs(cls) -> InputTypes:
        return {
            "required": {
                "image": declare_socket("IMAGE", "Any image."),
                "repeat": declare_choice(LAYOUTS, LAYOUT_HELP),
            },
            "optional": {
                **declare_numbers(SEAMLESS_SETTINGS, "band"),
                "period": declare_choice(PERIOD_MODES, SEAMLESS_HELP["period"]),
                "batch": declare_choice(BATCH_MODES, SEAMLESS_HELP["batch"]),
            },
        }

    def compute_outputs(self, image: Tensor, **settings: Any) -> NodeResult:
        return NodeResult((make_seamless(image, progress=host.create_progress_bar(), **settings),))
