from typing import Any

from ..core.image.repeat import REPEAT_HELP, REPEATS
from ..core.looks.fit import fit_look
from ..core.models.specs import CTA_KIND
from ..core.stylize.photo import PHOTO_HELP, PHOTO_SETTINGS, stylize_photo
from ..core.stylize.settings import STYLE_BATCHES
from ..core.video.temporal_blend import VIDEO_MODES
from .base import NodeResult
from .hosted_model import HostedModel
from .looks import LOOK_TYPE
from .stylizer import StylizerNode
from .widgets import (
    MODEL_TYPE,
    REGIONS_TYPE,
    InputTypes,
    declare_boolean,
    declare_choice,
    declare_numbers,
    declare_socket,
)


class CtaStylize(StylizerNode):
    DESCRIPTION = "Transfers an image's lighting and color to a photograph, preserving detail."
    SEARCH_ALIASES = ("photo style transfer", "color match", "color grade", "photorealistic")
    RETURN_TYPES = ("IMAGE", LOOK_TYPE)
    RETURN_NAMES = ("image", "look")
    OUTPUT_TOOLTIPS = (
        "The stylized photograph, with the content's size and alpha.",
        "The grade as a function of color alone, for Apply Look and Save Look.",
    )

    model_kind = CTA_KIND
    stylize = staticmethod(stylize_photo)

    @classmethod
    def declare_inputs(cls) -> InputTypes:
        return {
            "required": {
                "content": declare_socket("IMAGE", PHOTO_HELP["content"]),
                "style": declare_socket("IMAGE", PHOTO_HELP["style"]),
                "model": declare_socket(MODEL_TYPE, "From Load Style Model (StyleLoom)."),
                **declare_numbers(PHOTO_SETTINGS, "strength", "keep_brightness", "threshold"),
                "repeat": declare_choice(REPEATS, REPEAT_HELP),
                "invert_mask": declare_boolean(PHOTO_HELP["invert_mask"]),
            },
            "optional": {
                "mask": declare_socket("MASK", PHOTO_HELP["mask"]),
                "regions": declare_socket(REGIONS_TYPE, PHOTO_HELP["regions"]),
                "auto_threshold": declare_boolean(PHOTO_HELP["auto_threshold"]),
                "video": declare_choice(VIDEO_MODES, PHOTO_HELP["video"]),
                "style_batch": declare_choice(STYLE_BATCHES, PHOTO_HELP["style_batch"]),
            },
        }

    def compute_outputs(self, model: HostedModel, **inputs: Any) -> NodeResult:
        (image,), notice = super().compute_outputs(model, **inputs)
        selection = {name: inputs[name] for name in ("mask", "invert_mask") if name in inputs}
        return NodeResult((image, fit_look(inputs["content"], image, **selection)), notice)
