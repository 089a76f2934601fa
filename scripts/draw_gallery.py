"""Draw the gallery's figures: the three qualities, every sample pair, and the failure cases."""

from typing import Any, NamedTuple

from figures import ROOT, crop_square, draw_grid, load_sample, write_figure

import styleloom
from styleloom.core.image.contact_sheet import Cell, draw_contact_sheet
from styleloom.core.lite.geometry import WORKING_SIDE
from styleloom.core.stylize.painterly import QUALITIES


class FailureCase(NamedTuple):
    caption: str
    content_name: str
    style_name: str
    remedy_settings: dict[str, Any]
    model_name: str = "litestylefusion"


CONTENT_NAMES = sorted(path.stem for path in ROOT.glob("samples/content_*.jpg"))
STYLE_NAMES = sorted(path.stem for path in ROOT.glob("samples/style_*.jpg"))
CELL_SIDE = 300
FAILURE_CASES = (
    FailureCase("Mottled background", "butterfly_motif", "hokusai_great_wave", {"strength": 0.5}),
    FailureCase("Low contrast from a pale style", "street", "monet_cliff_walk", {"strength": 0.6}),
    FailureCase("Ornament hides the subject", "castle", "morris_wandle", {"strength": 0.4}),
    FailureCase("CTA: haze", "street", "klimt_the_kiss", {"keep_brightness": 1}, "cta"),
)


def draw_gallery() -> None:
    _draw_qualities()
    _draw_all_pairs()
    _draw_failure_cases()


def _draw_qualities() -> None:
    model = styleloom.load_model()
    content, style = (
        crop_square(load_sample(name), WORKING_SIDE).clamp(0, 1)
        for name in ("content_castle", "style_van_gogh_starry_night")
    )
    results = {name: styleloom.stylize(content, style, model, quality=name) for name in QUALITIES}
    inputs = {"content": content, "style": style}
    write_figure("qualities", draw_grid(inputs | results, len(inputs | results), WORKING_SIDE))


def _draw_all_pairs() -> None:
    model = styleloom.load_model()
    contents = {name: load_sample(name) for name in CONTENT_NAMES}
    cells: list[Cell | None] = [None]
    cells += [(name, crop_square(content, CELL_SIDE)) for name, content in contents.items()]
    for style_name in STYLE_NAMES:
        style = load_sample(style_name)
        results = (styleloom.stylize(content, style, model) for content in contents.values())
        cells.append((style_name, crop_square(style, CELL_SIDE)))
        cells += [("", crop_square(result, CELL_SIDE)) for result in results]
    write_figure("every_pair", draw_contact_sheet(cells, 1 + len(contents)))


def _draw_failure_cases() -> None:
    default_results, remedy_results = {}, {}
    for case in FAILURE_CASES:
        stylize = styleloom.stylize_photo if case.model_name == "cta" else styleloom.stylize
        model = styleloom.load_model(case.model_name)
        pair = load_sample(f"content_{case.content_name}"), load_sample(f"style_{case.style_name}")
        default_results[case.caption] = stylize(*pair, model)
        caption = ", ".join(f"{name} {value}" for name, value in case.remedy_settings.items())
        remedy_results[caption] = stylize(*pair, model, **case.remedy_settings)
    write_figure("failures", draw_grid(default_results | remedy_results, len(FAILURE_CASES), 448))
