"""Free-memory queries and out-of-memory handling."""

from types import SimpleNamespace

import pytest
import torch

from styleloom import InputError, StyleLoomError
from styleloom.core.base import cgroups, memory

CPU = torch.device("cpu")
MIB = 2**20
CGROUP_V1 = {
    "memory.limit_in_bytes": 100 * MIB,
    "memory.usage_in_bytes": 90 * MIB,
    "memory.stat": f"rss 5\ntotal_active_file {10 * MIB}\ntotal_inactive_file {20 * MIB}\n",
}
CGROUP_V2 = {
    "memory.max": 100 * MIB,
    "memory.current": 90 * MIB,
    "memory.stat": f"anon 5\nactive_file {10 * MIB}\ninactive_file {20 * MIB}\n",
}


@pytest.fixture
def write_cgroups(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroups, "MEMBERSHIP_FILE", tmp_path / "cgroup")
    monkeypatch.setattr(cgroups, "MOUNT_DIRECTORY", tmp_path)

    def write_files(membership, directories):
        (tmp_path / "cgroup").write_text(membership)
        for directory, files in directories.items():
            (tmp_path / directory).mkdir(parents=True, exist_ok=True)
            for name, value in files.items():
                (tmp_path / directory / name).write_text(str(value))

    return write_files


@pytest.mark.parametrize(
    ("membership", "directories"),
    [
        ("0::/\n", {".": CGROUP_V2}),
        ("0::/pod/app\n", {"pod": CGROUP_V2, "pod/app": {"memory.max": "max\n"}}),
        ("4:memory:/docker/1f\n1:cpu:/\n0::/\n", {"memory": CGROUP_V1}),
        (
            "4:memory:/job\n",
            {"memory/job": CGROUP_V1, "memory": {"memory.limit_in_bytes": 2**63 - 4096}},
        ),
    ],
    ids=["v2", "v2-ancestor", "v1-container", "v1"],
)
def test_free_memory_is_cgroup_headroom_plus_page_cache(write_cgroups, membership, directories):
    write_cgroups(membership, directories)
    assert memory.get_free_bytes(CPU) == 40 * MIB
    with pytest.raises(InputError, match=r"1\.2 GB, and the limit is the 0\.0 GB"):
        memory.check_pixel_count("content", 1, 10_000, 10_000)


@pytest.mark.usefixtures("write_cgroups")
def test_free_memory_without_cgroups_is_available_memory(monkeypatch):
    monkeypatch.setattr(memory.psutil, "virtual_memory", lambda: SimpleNamespace(available=123))
    assert memory.get_free_bytes(CPU) == 123


def test_application_cache_is_released_before_a_result_is_rejected(write_cgroups, monkeypatch):
    write_cgroups("0::/", {".": CGROUP_V2 | {"memory.max": 2**33, "memory.current": 2**33}})
    monkeypatch.setattr(memory.psutil, "virtual_memory", lambda: SimpleNamespace(available=2**33))

    class CachingManager(memory.MemoryManager):
        def release_cache(self, byte_count):
            write_cgroups("0::/", {".": {"memory.current": 2**33 - byte_count}})

    monkeypatch.setattr(memory, "_manager", CachingManager())
    memory.check_pixel_count("content", 1, 10_000, 10_000)
    assert memory.get_free_bytes(CPU) > 1.2e9


@pytest.mark.parametrize("device_type", ["cuda", "xpu"])
def test_free_device_memory_includes_allocator_cache(monkeypatch, device_type):
    backend = getattr(torch, device_type)
    monkeypatch.setattr(backend, "mem_get_info", lambda _: (100, 1000))
    monkeypatch.setattr(backend, "memory_reserved", lambda _: 50)
    monkeypatch.setattr(backend, "memory_allocated", lambda _: 30)
    assert memory.get_free_bytes(torch.device(device_type)) == 120


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("Allocation on device"),
        MemoryError(),
        RuntimeError("MPS backend out of memory"),
        RuntimeError("DefaultCPUAllocator: can't allocate memory"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED"),
        RuntimeError("UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY"),
    ],
    ids=repr,
)
def test_out_of_memory_is_retried_then_raised_with_torch_type(monkeypatch, error):
    monkeypatch.setattr(memory, "get_free_bytes", lambda _: 2**40)
    pixel_counts = []

    def fail_allocation(pixel_count):
        pixel_counts.append(pixel_count)
        raise error

    with pytest.raises(torch.OutOfMemoryError, match="smallest windows") as raised:
        memory.retry_on_oom(fail_allocation, CPU)
    assert isinstance(raised.value, StyleLoomError)
    assert pixel_counts == [896**2, 448**2, 224**2]


def test_other_errors_propagate_unchanged():
    with pytest.raises(ZeroDivisionError):
        memory.retry_on_oom(lambda pixel_count: pixel_count / 0, CPU)
