"""Time every feature from Python, as a node in ComfyUI and as a command, in milliseconds.

Python and the node start from tensors, with a loaded model and a cached style. The command's time
is the whole process: imports, reading JPEG files and writing PNG files. The host is the one that
scripts/test installs, on the CPU.
"""

import argparse
import compileall
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from itertools import product
from pathlib import Path
from typing import Any

import torch
from feature_inputs import Input, Link, create_inputs
from features import Feature, create_features
from timing import write_header, write_row

from styleloom.core.base.paths import PACKAGE_DIRECTORY, SAMPLES_DIRECTORY

MAX_CALL_COUNT = 5
MAX_REPEAT_SECONDS = 0.5  # No further call starts after this long, including its set-up.
WARM_UP_SIDE = 128
IMAGE_FLAGS = {
    "photo": ("a photograph", "content_street.jpg"),
    "art": ("a painting or pattern, which is also the style", "style_klimt_the_kiss.jpg"),
    "sheet": ("motifs on plain paper", "motifs_floral.jpg"),
}

type Timer = Callable[[], float]  # Runs a feature once, and returns its seconds.


def measure_seconds(operation: Callable[[], object]) -> float:
    start_time = time.perf_counter()
    operation()
    return time.perf_counter() - start_time


def run_command(line: list[str]) -> None:
    """Keep the command's messages out of the table, unless it fails."""
    if (process := subprocess.run(line, capture_output=True, text=True)).returncode:
        raise RuntimeError(process.stderr)


def create_python_timer(feature: Feature, inputs: dict[str, Input]) -> Timer | None:
    if feature.function is None:
        return None
    values = [value.load() for value in inputs.values()]
    run_function = partial(feature.function, *values, **feature.settings)
    if "model" in inputs:
        run_function()
    return partial(measure_seconds, run_function)


def create_command_timer(
    directory: Path, feature: Feature, inputs: dict[str, Input]
) -> Timer | None:
    if feature.command is None:
        return None
    arguments = [argument for value in inputs.values() for argument in value.arguments]
    arguments += [f"--{name}={value}" for name, value in feature.settings.items()]
    command = [sys.executable, "-m", "styleloom", feature.command, *map(str, arguments)]

    def measure_command() -> float:
        with tempfile.TemporaryDirectory(dir=directory) as output_directory:
            line = [*command, "-o", f"{output_directory}/{feature.output}"]
            return measure_seconds(lambda: run_command(line))

    return measure_command


def create_node_timer(host: Any, feature: Feature, inputs: dict[str, Input]) -> Timer | None:
    if feature.node is None:
        return None
    node_values = {name: value.node_value for name, value in inputs.items()}
    target = Link(f"StyleLoom{feature.node}", {**node_values, **feature.settings})
    sources = [value for value in node_values.values() if isinstance(value, Link)]
    # This prompt caches the inputs, and evicts the last result of the target.
    sources.append(Link("PrimitiveInt", {"value": 0}))
    set_up = build_prompt(host.node_definitions, sources)
    prompt = build_prompt(host.node_definitions, [*sources, target])

    def measure_prompt() -> float:
        host.run_prompt(set_up)
        history = host.wait_for_history(host.queue_prompt(prompt))
        events = dict(history["status"]["messages"])
        if "execution_error" in events:
            raise RuntimeError(events["execution_error"]["exception_message"])
        start, end = (events[f"execution_{x}"]["timestamp"] for x in ("start", "success"))
        return (end - start) / 1000

    if "model" in inputs:
        measure_prompt()
    return measure_prompt


def build_prompt(definitions: dict[str, Any], links: list[Link]) -> dict[str, Any]:
    """Return a prompt that computes `links`, with default values for the other required inputs."""
    prompt: dict[str, Any] = {}

    def add_node(link: Link) -> list[object]:
        required = definitions[link.node_id]["input"]["required"]
        inputs = {
            name: spec[1].get("default", spec[0][0])  # A list of choices defaults to its first.
            for name, spec in required.items()
            if name not in link.inputs
        }
        inputs |= {k: add_node(v) if isinstance(v, Link) else v for k, v in link.inputs.items()}
        key = str(hash(repr(link[:2])))
        prompt[key] = {"class_type": link.node_id, "inputs": inputs}
        return [key, link.output_index]

    for link in links:
        definition = definitions[link.node_id]
        if definition["output_node"]:
            add_node(link)
        elif definition["output"][link.output_index] == "IMAGE":  # Printing a tensor takes 5 ms.
            add_node(Link("PreviewAny", {"source": Link("GetImageSize", {"image": link})}))
        else:
            add_node(Link("PreviewAny", {"source": link}))
    return prompt


def measure_median(timer: Timer | None) -> str:
    if timer is None:
        return ""
    deadline, durations = time.monotonic() + MAX_REPEAT_SECONDS, [timer()]
    while len(durations) < MAX_CALL_COUNT and time.monotonic() < deadline:
        durations.append(timer())
    return f"{1000 * statistics.median(durations):.0f}"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[512, 4096], help="sides in pixels")
    parser.add_argument("--features", nargs="+", default=[""], help="parts of the rows' names")
    interfaces = ["Python", "node", "command"]
    parser.add_argument("--interfaces", nargs="+", default=interfaces, choices=interfaces)
    for name, (help_text, sample) in IMAGE_FLAGS.items():
        parser.add_argument(
            f"--{name}", type=Path, default=SAMPLES_DIRECTORY / sample, help=help_text
        )
    return parser.parse_args()


@torch.inference_mode()
def main() -> None:
    options = parse_arguments()
    for name in ("cli", "core"):  # As pip does on installation.
        compileall.compile_dir(PACKAGE_DIRECTORY / name, quiet=1)
    sys.path.append(str(PACKAGE_DIRECTORY / "tests/support"))
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        factories: dict[str, Callable[..., Timer | None]] = {
            "Python": create_python_timer,
            "command": partial(create_command_timer, directory),
        }
        if "node" in options.interfaces:
            host = stack.enter_context(
                import_module("comfy_host").start_host(directory, "--cache-classic")
            )
            factories["node"] = partial(create_node_timer, host)
        paths = [getattr(options, name) for name in IMAGE_FLAGS]
        inputs = {
            side: create_inputs(directory / "input", side, *paths)
            for side in {WARM_UP_SIDE, *options.sizes}
        }

        def create_timer(feature: Feature, side: int, interface: str) -> Timer | None:
            values = {name: inputs[side][key] for name, key in feature.input_keys.items()}
            return factories[interface](feature, values)

        columns = list(product(options.sizes, options.interfaces))
        write_header("Feature", *(f"{side} px, {interface}" for side, interface in columns))
        for feature in create_features(directory):
            if any(part.lower() in feature.name.lower() for part in options.features):
                for interface in {"Python", "node"} & {*options.interfaces}:  # For lazy imports.
                    if warm_up := create_timer(feature, WARM_UP_SIDE, interface):
                        warm_up()
                write_row(
                    feature.name, *(measure_median(create_timer(feature, *x)) for x in columns)
                )


if __name__ == "__main__":
    main()
