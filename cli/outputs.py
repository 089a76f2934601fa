"""Selection, validation and atomic writing of output paths."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from os.path import realpath
from pathlib import Path

from ..core.base.errors import InputError
from ..core.files.atomic_write import FileTransaction, check_replaceable
from ..core.files.file_names import sanitize_name
from ..core.files.image_formats import UNSUPPORTED_EXTENSIONS, get_output_format
from ..core.files.image_writer import translate_write_errors
from .listing import has_multiple_inputs, is_directory_name, is_image_name, list_image_paths

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class OutputPlan:
    paths: dict[Path, Path]  # The output path for each input path.
    is_derived: bool  # -o named a directory, so existing files must not be replaced.

    def write_files(
        self, results: Iterable[tuple[Path, bytes]], secondary: Mapping[Path, bytes]
    ) -> None:
        """Write each input's result and the `secondary` files, in one transaction."""
        outputs = ((self.paths[source], data) for source, data in results)
        destination = next(iter(self.paths.values()))
        names = (*secondary, destination.parent if self.is_derived else destination)
        with (
            translate_write_errors(" and ".join(map(str, names))),
            FileTransaction() as transaction,
        ):
            if not self.is_derived:
                transaction.replace_files({**secondary, **dict(outputs)})
                return
            staged = {path: transaction.stage_file(path.parent, data) for path, data in outputs}
            created = transaction.create_files(
                [*staged.values()], self._generate_candidates([*staged])
            )
            transaction.replace_files(secondary)
        if created != [*staged]:
            logger.warning("Saved as %s, so that no existing file is replaced.", created[0])

    def _generate_candidates(self, paths: list[Path]) -> Iterator[list[Path]]:
        """Yield `paths`, then numbered alternatives that collide with no other input's output."""
        yield paths
        reserved = {path.name.casefold() for path in self.paths.values()}
        for counter in count(2):
            numbered = [path.with_stem(f"{path.stem}_{counter}") for path in paths]
            if reserved.isdisjoint(path.name.casefold() for path in numbered):
                yield numbered


def plan_outputs(
    output: str,
    sources: list[Path],
    other_inputs: Iterable[Path | None],
    secondary: Path | None = None,
) -> OutputPlan:
    """Select an output path for each image in `sources`, rejecting paths that are also inputs."""
    paths = list_image_paths(sources)
    if has_multiple_inputs(sources) and secondary:
        raise InputError(f"{secondary} is a single file, so pass a single input image.")
    if has_multiple_inputs(sources) and is_image_name(output):
        raise InputError(
            f"{output} is an image file name. For several images, give -o a directory."
        )
    is_derived = has_multiple_inputs(sources) or is_directory_name(output)
    outputs = _derive_paths(paths, Path(output)) if is_derived else {paths[0]: Path(output)}
    derived, explicit = ([*outputs.values()], []) if is_derived else ([], [Path(output)])
    check_outputs([*explicit, secondary], [*paths, *other_inputs], derived)
    return OutputPlan(outputs, is_derived)


def _derive_paths(paths: list[Path], directory: Path) -> dict[Path, Path]:
    def select_name(path: Path) -> str:
        is_unique = path in readable and stem_counts[path.stem.casefold()] == 1
        return sanitize_name(f"{path.stem if is_unique else path.name}.png")

    readable = {path for path in paths if path.suffix.lower() not in UNSUPPORTED_EXTENSIONS}
    stem_counts = Counter(path.stem.casefold() for path in readable)
    outputs = {path: directory / select_name(path) for path in paths}
    name, use_count = Counter(path.name.casefold() for path in outputs.values()).most_common(1)[0]
    if use_count > 1:
        raise InputError(f"Two images would be written as {name}. Run one directory at a time.")
    return outputs


def check_outputs(
    explicit: Iterable[Path | None], inputs: Iterable[Path | None], derived: Iterable[Path] = ()
) -> None:
    """Reject an output that is an input, another output, or not writable."""
    explicit_paths = [path for path in explicit if path]
    paths_by_identity = {_get_file_identity(path): path for path in inputs if path}
    for output in (*derived, *explicit_paths):
        if conflict := paths_by_identity.get(identity := _get_file_identity(output)):
            raise InputError(f"Writing {output} would overwrite {conflict}. Choose another name.")
        paths_by_identity[identity] = output
    for output in explicit_paths:
        get_output_format(output)
        with translate_write_errors(output):
            check_replaceable(output)


def _get_file_identity(path: Path) -> object:
    """Return a value that is equal for two names of one file."""
    try:
        status = path.stat()
    except OSError:
        return realpath(path)
    return status.st_dev, status.st_ino
