from ..core.image.repeat import REPEAT_HELP, REPEATS
from ..core.models.specs import LITE_KIND
from ..core.stylize.painterly import (
    DEFAULT_QUALITY,
    QUALITIES,
    STYLIZE_HELP,
    STYLIZE_SETTINGS,
    stylize,
)
from ..core.stylize.settings import STYLE_BATCHES
from ..core.video.temporal_blend import VIDEO_MODES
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


class LiteStylize(StylizerNode):
    DESCRIPTION = "Stylizes an image with the colors and strokes of a painting or pattern."
    SEARCH_ALIASES = ("style transfer", "painterly", "neural style", "stylise")
    OUTPUT_TOOLTIPS = ("The stylized image, with the content's size and alpha.",)

    model_kind = LITE_KIND
    stylize = staticmethod(stylize)

    @classmethod
    def declare_inputs(cls) -> InputTypes:
        return {
            "required": {
                "content": declare_socket("IMAGE", STYLIZE_HELP["content"]),
                "style": declare_socket("IMAGE", STYLIZE_HELP["style"]),
                "model": declare_socket(MODEL_TYPE, "From Load Style Model (StyleLoom)."),
                **declare_numbers(
                    STYLIZE_SETTINGS, "strength", "stroke_scale", "outline_strength", "keep_color"
                ),
                "repeat": declare_choice(REPEATS, REPEAT_HELP),
                **declare_numbers(STYLIZE_SETTINGS, "seed", control_after_generate="fixed"),
                "invert_mask": declare_boolean(STYLIZE_HELP["invert_mask"]),
            },
            "optional": {
                "pattern_mask": declare_socket("MASK", STYLIZE_HELP["pattern_mask"]),
                "mask": declare_socket("MASK", STYLIZE_HELP["mask"]),
                "regions": declare_socket(REGIONS_TYPE, STYLIZE_HELP["regions"]),
                "video": declare_choice(VIDEO_MODES, STYLIZE_HELP["video"]),
                **declare_numbers(STYLIZE_SETTINGS, "keep_brightness"),
                "style_batch": declare_choice(STYLE_BATCHES, STYLIZE_HELP["style_batch"]),
                "quality": (
                    list(QUALITIES),
                    {"default": DEFAULT_QUALITY, "tooltip": STYLIZE_HELP["quality"]},
                ),
            },
        }
