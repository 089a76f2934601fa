"""Match each image to its contour label."""

import logging
from collections import defaultdict
from pathlib import Path

from ...core.base.errors import InputError
from ...core.files.image_reader import read_image
from ..job import TrainingJob

logger = logging.getLogger(__name__)

REMEDY = "Give each label its image's relative path, such as labels/a/7.png for images/a/7.jpg."


def pair_labels(job: TrainingJob) -> list[tuple[Path, Path]]:
    """Match by relative path without the extension, or else by a stem that occurs only once."""
    images = _index_files(job.content_paths, job.content_directory, job.style_directory)
    labels = _index_files(job.style_paths, job.style_directory, job.content_directory)
    image_keys, label_keys = _group_by_stem(images), _group_by_stem(labels)
    pairs = []
    for key, image in images.items():
        candidates = (
            [key] if key in labels else [x for x in label_keys[key.name] if x not in images]
        )
        if not candidates:
            continue
        if key not in labels and len(image_keys[key.name]) + len(label_keys[key.name]) > 2:
            raise InputError(
                f"Cannot tell whether {labels[candidates[0]]} labels {image}. {REMEDY}"
            )
        _check_sizes(image, labels[candidates[0]])
        pairs.append((image, labels[candidates[0]]))
    if not pairs:
        raise InputError(
            f"No label in {job.style_directory} matches an image in {job.content_directory}. "
            f"{REMEDY}"
        )
    logger.info("%d of %d images have a label", len(pairs), len(images))
    return pairs


def _index_files(paths: list[Path], root: Path, other_root: Path) -> dict[Path, Path]:
    """Key `paths` by relative path without the extension, omitting a nested `other_root`."""
    resolved_root, other_root = root.resolve(), other_root.resolve()
    is_nested = other_root.is_relative_to(resolved_root)
    index: dict[Path, Path] = {}
    for path in paths:
        key = path.relative_to(root).with_suffix("")
        if is_nested and (resolved_root / key).parent.is_relative_to(other_root):
            continue
        if index.setdefault(key, path) != path:
            raise InputError(f"{index[key]} and {path} differ only in extension. Rename one.")
    return index


def _group_by_stem(index: dict[Path, Path]) -> dict[str, list[Path]]:
    groups = defaultdict(list)
    for key in index:
        groups[key.name].append(key)
    return groups


def _check_sizes(image: Path, label: Path) -> None:
    image_size, label_size = ("{2}x{1}".format(*read_image(path).shape) for path in (image, label))
    if image_size != label_size:
        raise InputError(
            f"{label} is {label_size} px and {image} is {image_size} px. Make the sizes equal."
        )
