"""Count the device operations and reads back to the host of one stylize call, without a GPU.

The model is on a fake accelerator. Views and allocations are not counted. With "host" inputs,
as in ComfyUI, the result returns to the host too, which is one read.
"""

import argparse
import runpy
from functools import partial

import torch
from timing import STYLE_SIDE, format_size, load_images, parse_size, write_header, write_row

import styleloom
from styleloom.core.base.paths import PACKAGE_DIRECTORY, SAMPLES_DIRECTORY

CASES = {
    "draft": ("litestylefusion", partial(styleloom.stylize, quality="draft")),
    "standard": ("litestylefusion", partial(styleloom.stylize)),
    "CTA": ("cta", partial(styleloom.stylize_photo)),
}
CPU = torch.device("cpu")


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=parse_size, nargs="+", default=[(512, 512), (2160, 3840)])
    parser.add_argument("--batch", type=int, default=8, help="batch size at the first size")
    arguments = parser.parse_args()
    fake = runpy.run_path(str(PACKAGE_DIRECTORY / "tests/support/fake_device.py"))
    device, counts = fake["DEVICE"], fake["counts"]
    fake["patch_tensor_factories"]()
    (style,) = load_images(SAMPLES_DIRECTORY.glob("style_klimt*"), (STYLE_SIDE,) * 2, CPU)
    write_header(
        "Size", "Case", "Operations", "With a new style", "Reads, host", "Reads, on the device"
    )
    for count, size in [*((1, x) for x in arguments.sizes), (arguments.batch, arguments.sizes[0])]:
        content = torch.cat(load_images(SAMPLES_DIRECTORY.glob("content_lake*"), size, CPU) * count)
        with fake["FakeDeviceMode"]():
            for name, (kind, stylize) in CASES.items():
                model, calls = styleloom.load_model(kind, device, torch.float32), []
                for inputs_device in (CPU, CPU, device, device):
                    inputs = content.to(inputs_device), style.to(inputs_device)
                    counts.clear()
                    stylize(*inputs, model, video="off")
                    calls.append(counts.copy())
                _, host, new, cached = calls  # The first call creates the constants.
                cells = cached["operators"], new["operators"], host["reads"], cached["reads"]
                write_row(f"{count} x {format_size(size)}", name, *cells)


if __name__ == "__main__":
    main()
