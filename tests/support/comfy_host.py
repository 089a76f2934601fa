"""A ComfyUI server on the loopback address, with this checkout installed as a node pack."""

import asyncio
import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cached_property
from urllib.error import URLError
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pytest
import torch
from images import ROOT

from styleloom import read_image

HOSTS_DIRECTORY = ROOT / ".host"
PACK_DIRECTORY_NAME = "Any_Directory-Name"
TIMEOUT_SECONDS = 240
MUTED_MODE = 2
WIDGET_TYPES = ("INT", "FLOAT", "STRING", "BOOLEAN")


def load_workflow(name, pack_directory=ROOT):
    return json.loads((pack_directory / f"workflows/{name}.json").read_text())


def make_node(class_type, **inputs):
    return {"class_type": class_type, "inputs": inputs}


def make_saver(source, **settings):
    defaults = {"filename_prefix": "test", "dpi": 300, "format": "png-16"}
    return make_node("StyleLoomSaveForPrint", images=[source, 0], **defaults | settings)


def iterate_declared_inputs(definition):
    for group in ("required", "optional"):
        for name in definition["input_order"].get(group, ()):
            input_type, *options = definition["input"][group][name]
            yield name, (input_type, options[0] if options else {})


class Host:
    def __init__(self, base_directory, port, process):
        self.base_directory, self.port, self.process = base_directory, port, process

    @cached_property
    def node_definitions(self):
        return self.request_json("/object_info")

    def request_json(self, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        request = Request(
            f"http://127.0.0.1:{self.port}{path}", data, {"Content-Type": "application/json"}
        )
        with build_opener(ProxyHandler({})).open(request, timeout=TIMEOUT_SECONDS) as response:
            return json.loads(response.read() or "null")

    def wait_until(self, condition):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while time.monotonic() < deadline and self.process.poll() is None:
            try:
                if result := condition():
                    return result
            except URLError:
                pass  # The server is not listening yet.
            time.sleep(0.05)
        raise AssertionError((self.base_directory / "log").read_text(errors="replace"))

    def queue_prompt(self, prompt):
        response = self.request_json("/prompt", {"prompt": prompt})
        assert response["node_errors"] == {}
        return response["prompt_id"]

    def wait_for_history(self, prompt_id):
        return self.wait_until(lambda: self.request_json(f"/history/{prompt_id}").get(prompt_id))

    def run_prompt(self, prompt):
        return self.wait_for_outputs(self.queue_prompt(prompt))

    def run_failing_prompt(self, prompt):
        """Return the data of the prompt's execution_error event."""
        history = self.wait_for_history(self.queue_prompt(prompt))
        event_type, error = history["status"]["messages"][-1]
        assert event_type == "execution_error"
        return error

    async def _cancel_on_progress(self, prompt, node_id):
        import aiohttp  # Installed with the host.

        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            aiohttp.ClientSession() as session,
            session.ws_connect(f"http://127.0.0.1:{self.port}/ws?clientId=test") as connection,
        ):
            self.request_json("/prompt", {"prompt": prompt, "client_id": "test"})
            async for message in connection:
                event = message.json()
                data = event["data"]
                if event["type"] == "progress" and data["node"] == node_id:
                    if 0 < data["value"] < data["max"]:
                        self.request_json("/interrupt", {})
                elif re.fullmatch("execution_(success|error|interrupted)", event["type"]):
                    return event["type"], data.get("node_id")
        return None

    def cancel_on_progress(self, prompt, node_id):
        """Interrupt once the node reports progress. Return the final event's type and node id."""
        return asyncio.run(self._cancel_on_progress(prompt, node_id))

    def wait_for_outputs(self, prompt_id):
        history = self.wait_for_history(prompt_id)
        assert history["status"]["status_str"] == "success", history["status"]
        return history["outputs"]

    def get_output_paths(self, output):
        entries = output.get("files") or output["images"]
        return [
            self.base_directory / entry["type"] / entry["subfolder"] / entry["filename"]
            for entry in entries
        ]

    def read_output(self, output):
        """Read the only file of a save node's `output`, an image or a video, as [B,H,W,C]."""
        import av  # Installed with the host.

        (path,) = self.get_output_paths(output)
        if path.suffix != ".mp4":
            return read_image(path)
        with av.open(path) as video:
            frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
        return torch.from_numpy(np.stack(frames)) / 255

    def load_template(self, name):
        return self.convert_workflow(load_workflow(name))

    def convert_workflow(self, workflow):
        """Return the prompt that the front end would send, matching widget values by position."""
        links = {link[0]: [str(link[1]), link[2]] for link in workflow["links"]}
        prompt = {}
        for node in workflow["nodes"]:
            if node["type"] == "MarkdownNote" or node["mode"] == MUTED_MODE:
                continue
            inputs = {slot["name"]: links[slot["link"]] for slot in node["inputs"] if slot["link"]}
            values = list(node.get("widgets_values", ()))
            definition = self.node_definitions[node["type"]]
            for name, (input_type, options) in iterate_declared_inputs(definition):
                is_widget = (
                    isinstance(input_type, list)
                    or "COMBO" in input_type
                    or input_type in WIDGET_TYPES
                )
                if is_widget and values:  # An older workflow lacks the newer widgets.
                    inputs.setdefault(name, values.pop(0))
                    if options.keys() & {"control_after_generate", "image_upload", "video_upload"}:
                        values.pop(0)
            assert values == []
            prompt[str(node["id"])] = {"class_type": node["type"], "inputs": inputs}
        return prompt


def report_missing(reason):
    """Skip the test on a developer's machine, and fail it in CI."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def get_host_directory(version="current"):
    if not (HOSTS_DIRECTORY / version).exists():
        report_missing(f"{HOSTS_DIRECTORY / version} is missing; scripts/test installs it")
    return HOSTS_DIRECTORY / version


@contextmanager
def start_host(base_directory, *flags, version="current"):
    host_directory = get_host_directory(version)
    if not (base_directory / "custom_nodes").exists():
        (base_directory / "custom_nodes").mkdir()
        (base_directory / "custom_nodes" / PACK_DIRECTORY_NAME).symlink_to(ROOT)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "main.py", "--cpu", "--disable-api-nodes", "--listen", "127.0.0.1"]
    command += ["--port", str(port), "--base-directory", base_directory, *flags]
    command += ["--database-url", "sqlite:///:memory:"]
    # Without cached bytecode, every start compiles the whole host again.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    with (
        (base_directory / "log").open("w") as log,
        subprocess.Popen(
            command, cwd=host_directory, env=environment, stdout=log, stderr=log
        ) as process,
    ):
        try:
            host = Host(base_directory, port, process)
            host.wait_until(lambda: host.request_json("/system_stats"))
            yield host
        finally:
            process.kill()
