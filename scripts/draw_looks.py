"""Draw the figures, help images and template thumbnail for looks and color restoration."""

import torch
from figures import crop_square, draw_grid, load_sample, write_figure, write_thumbnail
from help_pages import HELP_DIRECTORY
from torch import Tensor

import styleloom

HELP_SIDE = 280
TILE_TINTS = (
    ((0.0, -0.05, 0.03), (-0.07, -0.02, -0.04)),
    ((0.06, 0.0, -0.03), (-0.02, 0.03, 0.08)),
)


def draw_looks() -> None:
    street, castle, lake = (load_sample(f"content_{name}") for name in ("street", "castle", "lake"))
    graded = styleloom.stylize_photo(street, castle, styleloom.load_model("cta"))
    look = styleloom.fit_look(street, graded)
    graded_lake = styleloom.apply_look(lake, look)
    fit_images = {"content": street, "CTA Stylize": graded}
    apply_images = {"another image": lake, "Apply Look": graded_lake}
    hues = _create_hue_chart()
    chart_images = {"all hues": hues, "through the .cube file": styleloom.apply_look(hues, look)}
    help_images = {
        "ApplyLook": apply_images,
        "SaveLook": chart_images,
        "LoadLook": {"image": street, "with a loaded look": styleloom.apply_look(street, look)},
        "RestoreColors": _create_restoration_example(castle),
    }
    for name, images in help_images.items():
        path = HELP_DIRECTORY / f"StyleLoom{name}.jpg"
        styleloom.write_image(draw_grid(images, 2, HELP_SIDE), path)
    write_figure("looks", draw_grid(fit_images | apply_images, 4, 240))
    before, after = (crop_square(image, 480) for image in (lake, graded_lake))
    write_thumbnail("saved_look", torch.cat([before[:, :, :240], after[:, :, 240:]], 2))


def _create_hue_chart() -> Tensor:
    steps = torch.linspace(0, 1, HELP_SIDE)
    hues = (2 * torch.pi * (steps[:, None] - torch.arange(3) / 3)).cos()
    lightness = steps[:, None, None]
    return (lightness + 1.4 * lightness * (1 - lightness) * hues).clamp(0, 1)[None]


def _create_restoration_example(image: Tensor) -> dict[str, Tensor]:
    tints = torch.tensor(TILE_TINTS).repeat_interleave(256, 0).repeat_interleave(256, 1)
    drifted = (crop_square(image, 512).clamp(0, 1) ** 1.2 + tints).clamp(0, 1)
    restored = styleloom.restore_colors(drifted, crop_square(image, 256))
    return {"drifted in four tiles": drifted, "Restore Colors": restored}


if __name__ == "__main__":
    draw_looks()
