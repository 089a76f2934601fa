from typing import Any

from torch import Tensor

from ..core.motifs.cut_out import CUT_OUT_HELP, CUT_OUT_SETTINGS, cut_out
from . import host
from .base import ImageNode, NodeResult
from .widgets import InputTypes, declare_boolean, declare_numbers, declare_socket


class CutOut(ImageNode):
    DESCRIPTION = "Lifts each motif from a sheet, with soft edges and no fringe of the ground."
    SEARCH_ALIASES = ("remove background", "extract motifs", "isolate", "split sheet")
    HAS_INTERMEDIATE_OUTPUT = True
    RETURN_TYPES = ("IMAGE",)
    RETURN_NAMES = ("motifs",)
    OUTPUT_TOOLTIPS = ("A batch of motifs with alpha, in reading order, at their original scale.",)

    @classmethod
    def declare_inputs(cls) -> InputTypes:
        return {
            "required": {"image": declare_socket("IMAGE", CUT_OUT_HELP["image"])},
            "optional": {
                "mask": declare_socket("MASK", CUT_OUT_HELP["mask"]),
                **declare_numbers(CUT_OUT_SETTINGS, "tolerance", "gap", "min_size"),
                "fill_holes": declare_boolean(CUT_OUT_HELP["fill_holes"]),
                "invert_mask": declare_boolean(CUT_OUT_HELP["invert_mask"]),
            },
        }

    def compute_outputs(self, image: Tensor, **settings: Any) -> NodeResult:
        motifs = cut_out(image, progress=host.create_progress_bar(), **settings)
        return NodeResult((motifs,), f"Motifs found: {len(motifs)}")
