"""Writing files so that a failure or a crash never leaves a partial file under its final name."""

import errno
import os
import re
import stat
import time
import uuid
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

TEMPORARY_NAME = re.compile(r"\.[0-9a-f]{32}\.partial")
# A newer temporary file may belong to a save that is still running, even on another machine.
STALE_SECONDS = 24 * 3600


def write_atomically(path: Path, data: bytes) -> None:
    """Create or replace `path` atomically."""
    with FileTransaction() as transaction:
        transaction.replace_files({path: data})


class FileTransaction:
    """A context manager that writes all of its files or none: an exception rolls back renames."""

    def __init__(self) -> None:
        self._rollback = ExitStack()
        self._temporary_paths: list[Path] = []
        self._directories: set[Path] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if error_type:
                self._rollback.close()
        finally:
            for path in self._temporary_paths:
                path.unlink(missing_ok=True)

    def stage_file(
        self, directory: Path, data: bytes, original_status: os.stat_result | None = None
    ) -> Path:
        """Write `data` to a temporary file, with the mode and owner in `original_status`."""
        if directory not in self._directories:
            with suppress(FileExistsError):  # A regular file; the write below reports it.
                directory.mkdir(parents=True, exist_ok=True)
            _remove_stale_files(directory)
            self._directories.add(directory)
        path = directory / f".{uuid.uuid4().hex}.partial"
        path.touch(0o600 if original_status else 0o666, exist_ok=False)
        self._temporary_paths.append(path)
        path.write_bytes(data)
        if original_status:
            _copy_permissions(original_status, path)
        return path

    def create_files(self, staged: list[Path], candidates: Iterable[list[Path]]) -> list[Path]:
        """Rename `staged` to the first list in `candidates` of which no path exists."""
        for paths in candidates:
            with ExitStack() as reservations, suppress(FileExistsError):
                for path in paths:
                    path.touch(exist_ok=False)  # Atomic, so concurrent writers get other names.
                    reservations.callback(path.unlink)
                for temporary_path, path in zip(staged, paths, strict=True):
                    temporary_path.replace(path)
                self._rollback.push(reservations.pop_all())
                return paths
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))

    def replace_files(self, contents: Mapping[Path, bytes]) -> None:
        """Create or replace each path, through symlinks. This ends a transaction.

        The last file is not backed up, so it should be the largest.
        """
        targets = [Path(os.path.realpath(path)) for path in contents]
        statuses = [check_replaceable(target) for target in targets]
        staged = [
            self.stage_file(target.parent, data, status)
            for target, data, status in zip(targets, contents.values(), statuses, strict=True)
        ]
        for target, status, temporary_path in zip(targets, statuses, staged, strict=True):
            if status and target is not targets[-1]:
                backup = self.stage_file(target.parent, target.read_bytes(), status)
                temporary_path.replace(target)
                self._rollback.callback(backup.replace, target)
            else:
                temporary_path.replace(target)
                if not status:
                    self._rollback.callback(target.unlink)


def check_replaceable(path: Path) -> os.stat_result | None:
    """Return the status of `path`, if it exists. A rename would ignore that it is read-only."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "Not a regular file", str(path))
    if not (status.st_mode & 0o222 and os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, "The file is read-only", str(path))
    return status


def _copy_permissions(status: os.stat_result, path: Path) -> None:
    """Copy what is permitted: FAT has no modes, and only root can change an owner."""
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(path, -1, status.st_gid)
            os.chown(path, status.st_uid, -1)
    with suppress(OSError):
        path.chmod(stat.S_IMODE(status.st_mode))


def _remove_stale_files(directory: Path) -> None:
    """Remove the temporary files that killed processes left."""
    with suppress(OSError), os.scandir(directory) as entries:
        for entry in entries:
            if TEMPORARY_NAME.fullmatch(entry.name):
                with suppress(OSError):
                    if time.time() - entry.stat().st_mtime > STALE_SECONDS:
                        Path(entry).unlink()
