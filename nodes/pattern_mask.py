from typing import Any

from torch import Tensor

from ..core.image.repeat import REPEAT_HELP, REPEATS
from ..core.models.specs import LITE_KIND
from ..core.stylize.pattern_mask import (
    MASK_SETTINGS,
    METHOD_HELP,
    METHODS,
    MODEL_HELP,
    pattern_mask,
)
from . import host
from .base import ImageNode, NodeResult
from .hosted_model import HostedModel, get_shipped_model
from .widgets import MODEL_TYPE, InputTypes, declare_choice, declare_numbers, declare_socket


class PatternMask(ImageNode):
    DESCRIPTION = "Detects an image's outlines, for LiteStyleFusion Stylize to preserve."
    SEARCH_ALIASES = ("edge mask", "outline", "pattern prior")
    RETURN_TYPES = ("MASK",)
    RETURN_NAMES = ("pattern_mask",)
    OUTPUT_TOOLTIPS = ("1 on outlines, 0 elsewhere.",)

    @classmethod
    def declare_inputs(cls) -> InputTypes:
        return {
            "required": {
                "image": declare_socket("IMAGE", "The image in which to detect outlines."),
                "method": declare_choice(METHODS, METHOD_HELP),
                **declare_numbers(MASK_SETTINGS, "coverage", "low", "high", "width", "feather"),
                "repeat": declare_choice(REPEATS, REPEAT_HELP),
            },
            "optional": {"model": declare_socket(MODEL_TYPE, MODEL_HELP)},
        }

    def compute_outputs(
        self, image: Tensor, model: HostedModel | None = None, **settings: Any
    ) -> NodeResult:
        if settings.get("method") == "learned":
            settings["model"] = (model or get_shipped_model(LITE_KIND)).load_model(LITE_KIND)
        return NodeResult((pattern_mask(image, progress=host.create_progress_bar(), **settings),))
