from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..core.files.numbered_files import DEFAULT_PREFIX
from ..core.image.inputs import check_images, get_batch_size, get_frame
from ..core.image.repeat import LAYOUTS
from ..core.materials.save import MAP_FORMATS, SAVE_REPEAT_HELP, save_material
from ..core.printing.save import Saved
from .filename_tokens import PREFIX_TOOLTIP, expand_prefix
from .output_node import HIDDEN_INPUTS, OutputNode, create_file_entry, save_batch
from .widgets import InputTypes, declare_choice, declare_socket, declare_text

FLOAT16_NOTICE = (
    "height is float16, which has less than 16-bit precision. "
    "Start ComfyUI without --fp16-intermediates."
)


class SaveMaterial(OutputNode):
    DESCRIPTION = "Saves a color tile and its maps as PNG files for a game engine."
    SEARCH_ALIASES = ("export pbr", "save normal map", "16-bit height", "texture set")

    @classmethod
    def INPUT_TYPES(cls) -> InputTypes:
        sockets = {name: declare_socket("IMAGE", x.help) for name, x in MAP_FORMATS.items()}
        return {
            "required": {
                "color": sockets.pop("color"),
                "filename_prefix": declare_text(DEFAULT_PREFIX, PREFIX_TOOLTIP),
                "repeat": declare_choice(LAYOUTS, SAVE_REPEAT_HELP),
            },
            "optional": sockets,
            "hidden": HIDDEN_INPUTS,
        }

    def run(
        self,
        filename_prefix: str = DEFAULT_PREFIX,
        repeat: str = "straight",
        prompt: dict[str, Any] | None = None,
        extra_pnginfo: dict[str, Any] | None = None,
        **maps: Tensor,
    ) -> dict[str, Any]:
        for name, images in maps.items():
            check_images(name, images)

        def save_materials(indices: Tensor, directory: Path, **settings: Any) -> Saved:
            # `indices` is the whole batch or one frame, so views suffice.
            selected: dict[str, Any] = {
                name: x if len(indices) > 1 else get_frame(x, int(indices))
                for name, x in maps.items()
            }
            return save_material(directory=directory, repeat=repeat, **settings, **selected)

        prefix = expand_prefix(filename_prefix, maps["color"], prompt, extra_pnginfo)
        files, report = save_batch(save_materials, torch.arange(get_batch_size(**maps)), prefix)
        notice = [report, *(f"Saved {path.name}" for path in files)]
        if "height" in maps and maps["height"].dtype == torch.float16:
            notice.insert(0, FLOAT16_NOTICE)
        entries = [create_file_entry(path, "output") for path in files]
        return {"ui": {"images": entries, "text": [report], "notice": notice}}
