"""Time a complete call of a stylize node, and of peer implementations in the same run.

A peer is a Python file that defines `load(device, dtype)`. That returns a callable which takes
content and style as channels-last [1,3,H,W] tensors in 0..1. Each peer is timed in float32 and
in the device's reduced precision, and the fastest time counts. Its conversions are not timed.

Every call has new content. The style is cached, except in the cases named "new".
In "small-strokes", strokes are as small in pixels as at 512 px. Regions are quadrants.
"batch" has 8 frames.
"""

import argparse
import runpy
import sys
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from timing import (
    STYLE_SIDE,
    Case,
    format_size,
    load_images,
    load_square_samples,
    measure_median_times,
    parse_size,
    write_header,
    write_row,
)
from torch import Tensor

import styleloom
from styleloom.core.base.paths import SAMPLES_DIRECTORY
from styleloom.core.base.precision import select_fastest_dtype
from styleloom.core.models.model import select_dtype
from styleloom.core.models.specs import CTA_KIND, LITE_KIND
from styleloom.core.models.weights import SHIPPED_WEIGHTS
from styleloom.nodes.cta_stylize import CtaStylize
from styleloom.nodes.lite_stylize import LiteStylize
from styleloom.nodes.load_model import LoadModel

BATCH_SIZE = 8
SLOW_CASES = ("fine-new", "batch")


def create_stylizer_cases(
    kind: str, contents: list[Tensor], styles: list[Tensor], device: torch.device
) -> dict[str, Case]:
    node = CtaStylize() if kind == CTA_KIND else LiteStylize()
    height, width = contents[0].shape[1:3]

    def create_case(
        case_styles: list[Tensor] = styles[:1], batch_size: int = 1, **settings: Any
    ) -> Case:
        # One model per case, since one case's styles would evict another's from the cache.
        (model,) = LoadModel().run(SHIPPED_WEIGHTS[kind].name)
        network = model.load_model(kind).network
        network.to(device, select_dtype(network, device))
        return lambda call_index: node.run(
            content=contents[call_index % len(contents)].expand(batch_size, -1, -1, -1),
            style=case_styles[call_index % len(case_styles)],
            model=model,
            **settings,
        )

    regions: tuple[styleloom.Region, ...] = ()
    for index, style in enumerate(styles[1:5]):
        mask = contents[0].new_zeros(height, width)
        top, left = index // 2 * height // 2, index % 2 * width // 2
        mask[top : top + height // 2, left : left + width // 2] = 1
        regions = styleloom.style_region(style, mask=mask, regions=regions)
    cases = {
        "same": create_case(),
        "new": create_case(styles),
        "batch": create_case(batch_size=BATCH_SIZE, video="off"),
        "half-drop": create_case(repeat="half-drop"),
        "mask": create_case(mask=torch.linspace(0, 1, width).to(contents[0]).expand(height, width)),
        "1-region": create_case(regions=regions[:1]),
        "4-regions": create_case(regions=regions),
    }
    if kind == LITE_KIND:
        cases |= {
            "draft": create_case(quality="draft"),
            "draft-new": create_case(styles, quality="draft"),
            "fine-new": create_case(styles, quality="fine"),
        }
        if (scale := STYLE_SIDE / min(height, width)) < 1:
            cases["small-strokes-new"] = create_case(styles, stroke_scale=scale)
            cases["small-strokes-draft-new"] = create_case(
                styles, stroke_scale=scale, quality="draft"
            )
    return cases


def create_peer_case(peer: Path, dtype: torch.dtype, contents: list[Tensor], style: Tensor) -> Case:
    network = runpy.run_path(str(peer))["load"](style.device, dtype)
    style, *contents = (x.permute(0, 3, 1, 2).to(style.device, dtype) for x in (style, *contents))
    return lambda call_index: network(contents[call_index % len(contents)], style)


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stylizer", choices=SHIPPED_WEIGHTS, default=LITE_KIND)
    parser.add_argument("--peer", type=Path, nargs="+", default=[], help="peers' Python files")
    parser.add_argument(
        "--sizes", type=parse_size, nargs="+", default=[(512, 512)], help="such as 512 1920x1080"
    )
    parser.add_argument(
        "--contents", type=Path, nargs="+", default=list(SAMPLES_DIRECTORY.glob("content_*"))
    )
    parser.add_argument("--cases", nargs="+", help="default: all but fine-new and batch")
    parser.add_argument("--calls", type=int, default=20, help="timed calls for each case")
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument(
        "--inputs", type=torch.device, help="the device of our images; default: --device"
    )
    parser.add_argument(
        "--float32", action="store_true", help="use float32 for the stylizer and for the peers"
    )
    arguments = parser.parse_args()
    device, inputs_device = arguments.device, arguments.inputs or arguments.device
    styles = load_square_samples("style_*", STYLE_SIDE, inputs_device)
    dtype = torch.float32 if arguments.float32 else select_fastest_dtype(device)
    patch("styleloom.core.models.model.select_fastest_dtype", lambda _: dtype).start()
    patch("styleloom.nodes.host.get_output_device", lambda: inputs_device).start()

    sys.stdout.write(
        f"{device}, {dtype}, images on {inputs_device}, {torch.get_num_threads()} threads\n\n"
    )
    write_header("Size", "Case", "Median ms", "Peer's time / this")
    for size in arguments.sizes:
        contents = load_images(arguments.contents, size, inputs_device)
        peers = {
            f"{peer.stem}, {x}": create_peer_case(peer, x, contents, styles[0].to(device))
            for peer in arguments.peer
            for x in {torch.float32, dtype}
        }
        stylizer_cases = create_stylizer_cases(arguments.stylizer, contents, styles, device)
        names = arguments.cases or [name for name in stylizer_cases if name not in SLOW_CASES]
        cases = peers | {name: stylizer_cases[name] for name in names if name in stylizer_cases}
        times = measure_median_times(cases, arguments.calls, device)
        for name, seconds in times.items():
            ratio = f"{min(times[peer] for peer in peers) / seconds:.2f}" if peers else ""
            write_row(format_size(size), name, f"{1000 * seconds:.1f}", ratio)


if __name__ == "__main__":
    main()
