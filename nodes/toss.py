from typing import Any

from torch import Tensor

from ..core.image.repeat import LAYOUT_HELP, LAYOUTS
from ..core.motifs.toss import DEFAULT_GROUND, HEADING_COUNTS, TOSS_HELP, TOSS_SETTINGS, toss
from . import host
from .base import ImageNode, NodeResult
from .widgets import InputTypes, declare_choice, declare_numbers, declare_socket, declare_text


class Toss(ImageNode):
    DESCRIPTION = "Scatters motifs evenly in a seamless tile, with small fillers in the gaps."
    SEARCH_ALIASES = ("scatter", "tossed repeat", "ditsy", "arrange motifs", "all-over print")
    HAS_INTERMEDIATE_OUTPUT = True
    RETURN_TYPES = ("IMAGE",)
    RETURN_NAMES = ("image",)
    OUTPUT_TOOLTIPS = ("One tile, seamless in the repeat layout.",)

    @classmethod
    def declare_inputs(cls) -> InputTypes:
        return {
            "required": {
                "motifs": declare_socket("IMAGE", TOSS_HELP["motifs"]),
                **declare_numbers(TOSS_SETTINGS, "width", "height"),
                "repeat": declare_choice(LAYOUTS, LAYOUT_HELP),
                **declare_numbers(TOSS_SETTINGS, "density"),
                **declare_numbers(TOSS_SETTINGS, "seed", control_after_generate="fixed"),
            },
            "optional": {
                **declare_numbers(TOSS_SETTINGS, "min_size", "max_size"),
                "direction": declare_choice(HEADING_COUNTS, TOSS_HELP["direction"]),
                **declare_numbers(TOSS_SETTINGS, "max_turn", "spacing"),
                "ground": declare_text(DEFAULT_GROUND, TOSS_HELP["ground"]),
                **declare_numbers(TOSS_SETTINGS, "filler_size"),
            },
        }

    def compute_outputs(self, motifs: Tensor, **settings: Any) -> NodeResult:
        notices: list[str] = []
        tile = toss(motifs, progress=host.create_progress_bar(), notify=notices.append, **settings)
        return NodeResult((tile,), "\n".join(notices))
