"""Time the fine quality on one pair of samples, including the encoding of the style."""

import argparse
import time

import torch
from timing import STYLE_SIDE, load_square_samples, write_header, write_row

import styleloom


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--calls", type=int, default=1, help="a GPU needs 2 or more")
    options = parser.parse_args()
    model = styleloom.load_model(device=options.device)
    content = load_square_samples("content_castle*", STYLE_SIDE, options.device)[0]
    style = load_square_samples("style_van_gogh*", STYLE_SIDE, options.device)[0]
    styleloom.stylize(content, style, model)
    write_header("Call", f"Seconds at {STYLE_SIDE} px, with a new style")
    for index in range(options.calls):
        model.forget_styles()
        start_time = time.perf_counter()
        styleloom.stylize(content, style, model, quality="fine").cpu()
        write_row(index + 1, f"{time.perf_counter() - start_time:.2f}")


if __name__ == "__main__":
    main()
