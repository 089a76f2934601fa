"""The command-line entry point."""

import argparse
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from ..core.base.errors import StyleLoomError
from .commands import COMMANDS
from .version import read_version

EXIT_INTERRUPTED = 130
EXAMPLES = """\
examples:
  styleloom stylize photo.jpg painting.jpg -o stylized.png
  styleloom photo holiday/ sunset.jpg -o relit/
  styleloom sheet motifs/ --styles paintings/ -o sheet.jpg

Each command has its own --help."""


def run_process() -> int:
    """Run `main`, with settings that suit only a process of its own."""
    # Huge pages fill faster. PyTorch reads this at its first allocation.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # Collecting among PyTorch's objects, during its import and at exit, takes 0.4 s.
    gc.disable()
    options = _parse_arguments(sys.argv[1:])
    gc.freeze()
    gc.enable()
    return _run_command(options)


def main(arguments: Sequence[str] | None = None) -> int:
    return _run_command(_parse_arguments(sys.argv[1:] if arguments is None else arguments))


def _parse_arguments(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="styleloom",
        description="Fast, controllable style transfer.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {read_version()}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (module_name, suffix, summary) in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name in arguments[:2]:  # Only "--" can precede a command that runs.
            module = import_module(f".{module_name}", __name__)
            getattr(module, f"declare_{suffix}")(subparser)
            subparser.set_defaults(run_command=getattr(module, f"run_{suffix}"))
    return parser.parse_args(arguments)


def _run_command(options: argparse.Namespace) -> int:
    logging.basicConfig(format="%(message)s")
    logging.getLogger(__name__.partition(".")[0]).setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A Windows pipe cannot encode every file name.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        options.run_command(options)
    except (StyleLoomError, OSError) as error:
        sys.stderr.write(f"styleloom: {error}\n")
        return 1
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    return 0
