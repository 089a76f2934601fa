"""Settings and help texts common to both stylizers."""

from ..base.settings import Setting
from ..video.temporal_blend import VIDEO_HELP

STRENGTH = Setting(
    1.0, 0.0, 2.0, "0 returns the content, 1 is the default, 2 exaggerates the style."
)
STYLE_BATCHES = ("paired", "pooled")
PIPELINE_HELP = {
    "mask": "Where to stylize: 1 (white) stylizes, 0 keeps the content, intermediate values blend.",
    "invert_mask": "Stylize where the mask is 0. Load Image's mask of a cutout needs this.",
    "regions": "Other styles for parts of the image, from Style Region.",
    "video": VIDEO_HELP,
    "style_batch": (
        "paired gives each content image its own style from a batch. "
        "pooled uses the whole batch as one style, such as several works by one painter."
    ),
}
