"""The files that training and scoring write, and the checks that protect all other files."""

import json
import re
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from torch import Tensor

from ..core.base.errors import InputError
from ..core.files.atomic_write import FileTransaction
from ..core.files.image_writer import encode_image, translate_write_errors

CHECKPOINT_NAME = "checkpoint.safetensors"
LOG_NAME = "losses.jsonl"
SCORES_NAME = "scores.json"
TRAINING_SHEET_PATTERN = re.compile(r"sheet-\d{6,}\.png")
SCORING_SHEET_PATTERN = re.compile(r"(sheet|.+-seed-\d)\.jpg")


def is_generated_sheet(path: Path) -> bool:
    """Return whether a run wrote `path`, judging by its name and the files beside it."""
    if TRAINING_SHEET_PATTERN.fullmatch(path.name):
        return path.with_name(CHECKPOINT_NAME).exists() or path.with_name(LOG_NAME).exists()
    return bool(SCORING_SHEET_PATTERN.fullmatch(path.name)) and path.with_name(SCORES_NAME).exists()


def create_overwrite_error(path: Path) -> InputError:
    return InputError(
        f"{path} is from another run or program, or is damaged, and would be overwritten. "
        "Move it away, or give -o a directory of another name."
    )


def check_new_run(directory: Path) -> None:
    """Refuse a log or sheets in a `directory` that has no checkpoint, which is written first."""
    for path in sorted(directory.glob("*")):
        if path.name == LOG_NAME or TRAINING_SHEET_PATTERN.fullmatch(path.name):
            raise create_overwrite_error(path)


def check_report_files(directory: Path, names: list[str], score_key: str) -> None:
    """Refuse existing `names` unless the same command wrote scores.json, with `score_key`."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        json.loads((directory / SCORES_NAME).read_bytes())[score_key]
        return
    for name in (SCORES_NAME, *names):
        if (directory / name).exists():
            raise create_overwrite_error(directory / name)


def write_scores(directory: Path, scores: object, sheet_name: str, sheet: Tensor) -> None:
    """Write scores.json and a sheet; if either fails, both files stay as they were."""
    contents = {
        directory / SCORES_NAME: f"{json.dumps(scores, indent=1)}\n".encode(),
        directory / sheet_name: encode_image(sheet, Path(sheet_name)),
    }
    with translate_write_errors(f"the scores in {directory}"), FileTransaction() as transaction:
        transaction.replace_files(contents)


def create_output_directory(directory: Path) -> None:
    """Create `directory` and test that it is writable, before any long computation."""
    with translate_write_errors(directory):
        directory.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=directory).close()
