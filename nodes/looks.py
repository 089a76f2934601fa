from datetime import datetime
from pathlib import Path
from typing import Any

from torch import Tensor

from ..core.base.errors import InputError
from ..core.files.cube_lut import CUBE_EXTENSION
from ..core.looks.files import load_look, save_numbered_look
from ..core.looks.look import LOOK_SETTINGS, Look, apply_look
from . import host
from .base import ImageNode, NodeResult
from .filename_tokens import BATCH_TOKEN, expand_tokens, get_widget_values
from .output_node import HIDDEN_INPUTS, OutputNode, create_file_entry
from .widgets import (
    CATEGORY,
    InputTypes,
    declare_choice,
    declare_numbers,
    declare_socket,
    declare_text,
)

LOOK_TYPE = "STYLELOOM_LOOK"
LOOK_INPUT = declare_socket(LOOK_TYPE, "From CTA Stylize or Load Look.")
LOOKS_DIRECTORY = "looks"
DEFAULT_PREFIX = f"{LOOKS_DIRECTORY}/StyleLoom"


class ApplyLook(ImageNode):
    DESCRIPTION = "Applies one color grade to any image, batch or video."
    SEARCH_ALIASES = ("apply lut", "color grade", "cube")
    RETURN_TYPES = ("IMAGE",)
    RETURN_NAMES = ("image",)
    OUTPUT_TOOLTIPS = ("The graded image, with its size and alpha.",)

    @classmethod
    def declare_inputs(cls) -> InputTypes:
        return {
            "required": {
                "image": declare_socket("IMAGE", "The images to grade."),
                "look": LOOK_INPUT,
                **declare_numbers(LOOK_SETTINGS, "strength"),
            }
        }

    def compute_outputs(self, image: Tensor, **inputs: Any) -> NodeResult:
        return NodeResult((apply_look(image, progress=host.create_progress_bar(), **inputs),))


class SaveLook(OutputNode):
    DESCRIPTION = "Saves a look as a .cube LUT, for photo and video editors and game engines."
    SEARCH_ALIASES = ("save lut", "export cube")

    @classmethod
    def INPUT_TYPES(cls) -> InputTypes:
        tooltip = (
            "The start of the file's name, inside ComfyUI's output directory. Tokens such as "
            "%date:yyyy-MM-dd% and %Node.widget% expand as in Save Image."
        )
        return {
            "required": {
                "look": LOOK_INPUT,
                "filename_prefix": declare_text(DEFAULT_PREFIX, tooltip),
            },
            "hidden": HIDDEN_INPUTS,
        }

    def run(
        self,
        look: Look,
        filename_prefix: str = DEFAULT_PREFIX,
        prompt: dict[str, Any] | None = None,
        extra_pnginfo: dict[str, Any] | None = None,
    ) -> dict[str, Any]:
        widget_values = get_widget_values(prompt or {}, (extra_pnginfo or {}).get("workflow") or {})
        prefix = expand_tokens(filename_prefix, 0, 0, datetime.now(), widget_values)
        path = save_numbered_look(
            look, host.get_directory("output"), prefix.replace(BATCH_TOKEN, "0")
        )
        return {
            "ui": {"files": [create_file_entry(path, "output")], "notice": [f"Saved {path.name}"]}
        }


class LoadLook:
    DESCRIPTION = "Loads a .cube LUT as a look."
    SEARCH_ALIASES = ("load lut", "import cube")
    CATEGORY = CATEGORY
    FUNCTION = "run"
    RETURN_TYPES = (LOOK_TYPE,)
    RETURN_NAMES = ("look",)
    OUTPUT_TOOLTIPS = ("For Apply Look.",)

    @classmethod
    def INPUT_TYPES(cls) -> InputTypes:
        tooltip = f"A .cube file in ComfyUI's input directory, or in output/{LOOKS_DIRECTORY}."
        return {"required": {"file": declare_choice(_list_look_files(), tooltip)}}

    @classmethod
    def VALIDATE_INPUTS(cls, file: str | None) -> bool | str:
        """Replace the host's list check, which rejects files in unlisted directories."""
        try:
            if file is not None:  # A linked input is None during validation.
                _get_look_path(file)
        except InputError as error:
            return str(error)
        return True

    @classmethod
    def IS_CHANGED(cls, file: str) -> str:
        return host.get_file_fingerprint(_get_look_path(file))

    def run(self, file: str) -> tuple[Look]:
        return (load_look(_get_look_path(file)),)


def _get_look_path(file: str) -> Path:
    try:
        return host.get_input_path(file)
    except InputError as error:
        raise InputError(
            f"file is {file!r}, which is not a file inside ComfyUI's directories. "
            "Put a .cube file in the input directory, and press R."
        ) from error


def _list_look_files() -> list[str]:
    def list_names(directory_type: str, pattern: str) -> list[str]:
        root = host.get_directory(directory_type)
        paths = root.glob(pattern + CUBE_EXTENSION, case_sensitive=False)
        return sorted(
            path.relative_to(root).as_posix()
            for path in paths
            if path.is_file() and not path.name.startswith(".")
        )

    if not host.IN_HOST:
        return []
    saved_names = list_names("output", f"{LOOKS_DIRECTORY}/**/*")
    return list_names("input", "**/*") + [f"{name} [output]" for name in saved_names]
