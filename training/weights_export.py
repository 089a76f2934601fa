"""Exporting a run's weights file, with its settings and step counts as metadata."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.files.image_writer import translate_write_errors
from ..core.files.tensor_file import read_tensors
from ..core.models.specs import Network, get_kind
from ..core.models.weights import save_network
from .checkpoint import Elapsed, RunSettings
from .outputs import create_overwrite_error

METADATA_ERRORS = (AttributeError, KeyError, TypeError, ValueError)


def export_weights(
    network: Network, path: Path, settings: RunSettings, initial_steps: int, elapsed: Elapsed
) -> None:
    """Write `path` unless it is up to date. `initial_steps` were trained before this run."""
    if path.exists() and _read_exported_steps(path, network, settings) == elapsed.steps:
        return
    progress = {
        "steps_done": elapsed.steps,
        "total_steps": initial_steps + elapsed.steps,
        "seconds": round(elapsed.seconds),
    }
    with translate_write_errors(path):
        save_network(network, path, settings.values | progress)


def read_total_steps(path: Path) -> int:
    """Return the steps that a weights file records. A 0.1.0 file records only its last run's."""
    with suppress(*METADATA_ERRORS):
        metadata = _read_training_metadata(path, None)
        return int(metadata.get("total_steps", metadata["steps_done"]))
    return 0


def _read_training_metadata(path: Path, kinds: tuple[str, ...] | None) -> Any:
    return json.loads(read_tensors(path, kinds, remedy="")[1]["training"])


def _read_exported_steps(path: Path, network: Network, settings: RunSettings) -> int:
    """Return this run's step count in `path`, and refuse a file from any other source."""
    try:
        saved = _read_training_metadata(path, (get_kind(type(network)),))
        step_count, *_ = saved.pop("steps_done"), saved.pop("seconds"), saved.pop("total_steps", 0)
    except METADATA_ERRORS as error:
        raise create_overwrite_error(path) from error
    if settings.find_mismatches(saved):
        raise create_overwrite_error(path)
    return step_count
