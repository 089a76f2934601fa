"""Static checks of the package's declarations and imports."""

import ast
import re
import tomllib

from images import ROOT

DATA_PACKAGES = ("samples", "weights")
HOST_MODULES = {"comfy", "comfy_api", "comfy_execution", "comfy_extras", "folder_paths", "server"}
SOURCE_PATHS = [
    path.relative_to(ROOT)
    for name in ("cli", "core", "evaluation", "nodes", "training")
    for path in (ROOT / name).rglob("*.py")
]


def get_absolute_imports(path):
    """Yield the top-level name of each module that `path` imports."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield node.module.partition(".")[0]


def test_declared_packages_match_source_tree():
    """A directory that is missing from the list is silently omitted from the wheel."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    subpackages = {".".join(path.parent.parts) for path in SOURCE_PATHS} | {*DATA_PACKAGES}
    expected = ["styleloom", *(f"styleloom.{name}" for name in sorted(subpackages))]
    assert sorted(project["tool"]["setuptools"]["packages"]) == expected


def test_only_host_module_imports_comfyui():
    importers = [
        path.as_posix()
        for path in SOURCE_PATHS
        if HOST_MODULES.intersection(get_absolute_imports(ROOT / path))
    ]
    assert importers == ["nodes/host.py"]


def test_requirements_have_no_torch_constraint_or_upper_bound():
    lines = re.findall(r"^[^#].*", (ROOT / "requirements.txt").read_text(), re.M)
    assert [line for line in lines if "torch" in line] == ["torch"]
    assert not any("<" in line or "==" in line for line in lines)
