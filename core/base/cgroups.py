"""Linux control group memory limits, which psutil does not report inside a container."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

MEMBERSHIP_FILE = Path("/proc/self/cgroup")
MOUNT_DIRECTORY = Path("/sys/fs/cgroup")
UNLIMITED_BYTES = 2**62  # Version 1 stores "no limit" as a number above this.


class Controller(NamedTuple):
    limit_file: str
    usage_file: str
    reclaimable_keys: tuple[str, ...]  # In memory.stat. The usage includes them.


# By name in MEMBERSHIP_FILE, which is also the subdirectory of the mount: version 1, then 2.
CONTROLLERS = {
    "memory": Controller(
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
    "": Controller(
        "memory.max", "memory.current", ("active_file", "inactive_file", "slab_reclaimable")
    ),
}


def get_cgroup_free_bytes() -> int:
    """Return the smallest headroom of this process's cgroup and its ancestors."""
    free_bytes = UNLIMITED_BYTES
    for directory, controller in _list_cgroups():
        # A container mounts only its own subtree, and the root cgroup has no limit file.
        with suppress(OSError):
            free_bytes = min(free_bytes, _read_free_bytes(directory, controller))
    return max(0, free_bytes)


def _list_cgroups() -> Iterator[tuple[Path, Controller]]:
    if not MEMBERSHIP_FILE.exists():
        return
    for line in MEMBERSHIP_FILE.read_text(errors="surrogateescape").splitlines():
        _, name, path = line.split(":", 2)
        if controller := CONTROLLERS.get(name):
            cgroup = PurePosixPath(path.lstrip("/"))
            for ancestor in (cgroup, *cgroup.parents):
                yield MOUNT_DIRECTORY / name / ancestor, controller


def _read_free_bytes(directory: Path, controller: Controller) -> int:
    limit = (directory / controller.limit_file).read_text().strip()
    if limit == "max" or int(limit) >= UNLIMITED_BYTES:
        return UNLIMITED_BYTES
    counters = dict(map(str.split, (directory / "memory.stat").read_text().splitlines()))
    reclaimable = sum(int(counters.get(key, 0)) for key in controller.reclaimable_keys)
    return int(limit) - int((directory / controller.usage_file).read_text()) + reclaimable
