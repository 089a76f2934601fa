from ..core.base.errors import check_choice
from ..core.base.paths import SAMPLES_DIRECTORY
from ..core.base.settings import Setting, check_settings
from ..core.files.image_reader import read_image
from ..core.video.sample_clip import create_pan_clip
from .base import ImageNode, NodeResult
from .widgets import InputTypes, declare_choice, declare_numbers

SAMPLE_SETTINGS = {
    "frames": Setting(1, 1, 240, "Above 1, outputs a small clip that pans across the image.")
}


class SampleImage(ImageNode):
    DESCRIPTION = "Loads one of StyleLoom's public-domain images. Use Load Image for your own."
    SEARCH_ALIASES = ("example image", "demo image", "test image")
    RETURN_TYPES = ("IMAGE",)
    RETURN_NAMES = ("image",)
    OUTPUT_TOOLTIPS = ("The sample image.",)

    @classmethod
    def declare_inputs(cls) -> InputTypes:
        return {
            "required": {
                "name": declare_choice(
                    list_sample_names(),
                    "content_*: photos and motifs. motifs_*: sheets to cut out. style_*: artworks. "
                    "texture_*: surfaces.",
                )
            },
            "optional": declare_numbers(SAMPLE_SETTINGS, "frames"),
        }

    def compute_outputs(self, name: str, frames: int = 1) -> NodeResult:
        check_choice("name", name, list_sample_names())
        check_settings(SAMPLE_SETTINGS, frames=frames)
        image = read_image(SAMPLES_DIRECTORY / name)
        return NodeResult((image if frames == 1 else create_pan_clip(image, frames),))


def list_sample_names() -> list[str]:
    return sorted(path.name for path in SAMPLES_DIRECTORY.glob("*.jpg"))
