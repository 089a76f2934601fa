"""Detect tensors on the wrong device with a fake accelerator."""

import json
import os
import subprocess
import sys

import pytest
from images import ROOT

pytestmark = pytest.mark.slow


def run_python(*arguments):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=ROOT / "tests/support",
        env=environment,
        capture_output=True,
        text=True,
    )


@pytest.fixture(scope="module")
def report():
    process = run_python("fake_device.py")
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


def test_fake_device_output_equals_cpu_output(report):
    assert all(case["operators"] > 100 for case in report.values())
    assert max(case["distance"] for case in report.values()) < 1e-4


@pytest.mark.parametrize("kind", ["litestylefusion", "cta"])
@pytest.mark.parametrize("case", ["plain", "batch", "print"])
def test_only_the_content_and_the_result_are_transferred(report, kind, case):
    counts = report[f"{kind}, {case}"]
    assert (counts["uploads"], counts["reads"]) == (1, 1)


@pytest.mark.parametrize("kind", ["litestylefusion", "cta"])
@pytest.mark.parametrize("case", ["batch", "print"])
def test_more_pixels_need_few_more_operations(report, kind, case):
    assert report[f"{kind}, {case}"]["operators"] < 1.1 * report[f"{kind}, plain"]["operators"]


def test_fake_device_rejects_mixed_device_operands():
    code = "from fake_device import *; FakeDeviceTensor(torch.ones(2)) + torch.ones(2)"
    assert "mixes devices" in run_python("-c", code).stderr
