"""Directories of the installed package."""

from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).resolve().parents[2]
SAMPLES_DIRECTORY = PACKAGE_DIRECTORY / "samples"
