"""The version of the running package."""

import tomllib
from importlib.metadata import version

from ..core.base.paths import PACKAGE_DIRECTORY


def read_version() -> str:
    """Read the version from pyproject.toml in a clone, or from an installed wheel's metadata."""
    project_file = PACKAGE_DIRECTORY / "pyproject.toml"
    if project_file.exists():
        return tomllib.loads(project_file.read_text("utf-8"))["project"]["version"]
    return version("styleloom")
