"""ComfyUI's front end in Chromium, controlled with Playwright."""

import shutil
from contextlib import contextmanager
from uuid import uuid4

from comfy_host import PACK_DIRECTORY_NAME, TIMEOUT_SECONDS, report_missing
from images import ROOT

CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",  # Software rasterization is faster than an emulated GPU.
    "--disable-sync",
]
# The frame rate limit keeps redrawing from competing with the host for the CPU.
FRONT_END_SETTINGS = {"Comfy.TutorialCompleted": True, "LiteGraph.Canvas.MaximumFps": 5}
GET_NODE_BOUNDS = """() => app.graph.nodes.map(node => {
    const [left, top, width, height] = node.getBounding()
    return {title: node.title, left, top, right: left + width, bottom: top + height}
})"""

LOAD_PROMPT = """async prompt => {
    app.graph.clear()
    const entries = Object.entries(prompt)
    entries.forEach(([id, {class_type}], index) => {
        const node = LiteGraph.createNode(class_type)
        node.id = Number(id)
        node.pos = [150 + 340 * (index % 4), 180 + 380 * Math.floor(index / 4)]
        // The pinned front end restores the widget values of an earlier node with the same id.
        const defaults = (node.widgets ?? []).map(widget => [widget, widget.value])
        app.graph.add(node)
        for (const [widget, value] of defaults) if (widget.value !== value) widget.value = value
    })
    for (const [id, {inputs}] of entries) {
        const node = app.graph.getNodeById(id)
        for (const [name, value] of Object.entries(inputs)) {
            if (Array.isArray(value))
                app.graph.getNodeById(value[0]).connect(value[1], node, node.findInputSlot(name))
            else node.widgets.find(widget => widget.name == name).value = value
        }
    }
    Object.assign(app.canvas.ds, {scale: 1, offset: [0, 0]})
}"""


class Page:
    def __init__(self, host, tab):
        self.host, self.tab = host, tab

    def open_template_browser(self):
        """Return the dialog, showing this pack's templates."""
        self.tab.evaluate("app.extensionManager.command.execute('Comfy.BrowseTemplates')")
        dialog = self.tab.get_by_role("dialog")
        dialog.get_by_text(PACK_DIRECTORY_NAME, exact=True).first.click()
        return dialog

    def open_template(self, name):
        """Open the template's file, which is much faster than the template browser."""
        self.open_file(ROOT / f"workflows/{name}.json")

    def open_file(self, path):
        self.tab.locator("#comfy-file-input").set_input_files(path)
        self.wait_for_workflow(path.stem)

    def wait_for_workflow(self, name):
        self.tab.wait_for_function(
            "name => app.extensionManager.workflow.activeWorkflow?.filename.startsWith(name)",
            arg=name,
        )
        self.tab.wait_for_timeout(300)

    def set_widgets(self, node_id, **values):
        self.tab.evaluate(
            """([id, values]) => {
                for (const widget of app.graph.getNodeById(id).widgets)
                    if (widget.name in values) widget.value = values[widget.name]
            }""",
            [node_id, values],
        )

    def get_prompt_inputs(self):
        prompt = self.tab.evaluate("app.graphToPrompt().then(result => result.output)")
        return {node_id: node["inputs"] for node_id, node in prompt.items()}

    def load_prompt(self, prompt):
        """Replace the graph with `prompt`, whose keys are integers, laid out in a grid."""
        self.tab.evaluate(LOAD_PROMPT, prompt)

    def get_position(self, node_id, expression):
        """Return the page coordinates of `expression`, a graph position in terms of `node`."""
        self.tab.evaluate("() => app.canvas.draw(true, true)")
        return self.tab.evaluate(
            f"""id => {{
                const node = app.graph.getNodeById(id)
                return app.canvasPosToClientPos({expression})
            }}""",
            node_id,
        )

    def get_widget_position(self, node_id, name):
        widget = f"node.widgets.find(widget => widget.name == '{name}')"
        return self.get_position(
            node_id, f"[node.pos[0] + node.size[0] / 2, node.pos[1] + {widget}.last_y + 10]"
        )

    def drag_link(self, source_id, output_index, target_id, input_name=None):
        """Drop the link on an input, or by default on the target's title."""
        target = "[node.pos[0] + 100, node.pos[1] - 15]"
        if input_name:
            target = f"node.getInputPos(node.findInputSlot('{input_name}'))"
        self.tab.mouse.move(*self.get_position(source_id, f"node.getOutputPos({output_index})"))
        self.tab.mouse.down()
        self.tab.mouse.move(*self.get_position(target_id, target), steps=3)
        self.tab.mouse.up()

    def drop_file(self, node_id, path):
        x, y = self.get_position(node_id, "[node.pos[0] + 100, node.pos[1] + 40]")
        session = self.tab.context.new_cdp_session(self.tab)
        data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
        for event in ("dragEnter", "dragOver", "drop"):
            session.send("Input.dispatchDragEvent", {"type": event, "x": x, "y": y, "data": data})

    def get_node_bounds(self):
        return self.tab.evaluate(GET_NODE_BOUNDS)

    def run_workflow(self):
        """Press Run, and return each output node's result."""
        with self.tab.expect_response(
            lambda response: response.url.endswith("/prompt") and response.request.method == "POST"
        ) as response_info:
            self.tab.get_by_test_id("queue-button").click()
        response = response_info.value.json()
        assert response["node_errors"] == {}
        return self.host.wait_for_outputs(response["prompt_id"])

    def run_workflow_after_response(self):
        """Like `run_workflow`, but execute only once the page has registered the job.

        Recent front ends drop a save node's images that arrive before the response to POST /prompt.
        """
        response = {"prompt_id": str(uuid4()), "number": 0, "node_errors": {}}
        self.tab.route("**/api/prompt", lambda route: route.fulfill(json=response), times=1)
        with self.tab.expect_request("**/api/prompt") as request:
            self.tab.evaluate("app.queuePrompt(0)")
        self.host.request_json("/prompt", request.value.post_data_json | response)
        return self.host.wait_for_outputs(response["prompt_id"])


@contextmanager
def open_page(host):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        report_missing("chromium is not on the PATH")
    host.request_json("/settings", FRONT_END_SETTINGS)
    origin = f"http://127.0.0.1:{host.port}"
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        tab = browser.new_page(viewport={"width": 1600, "height": 900}, reduced_motion="reduce")
        tab.set_default_timeout(1000 * TIMEOUT_SECONDS / 4)
        # Block the front end's requests to the registry for releases and missing models.
        tab.route(lambda url: not url.startswith((origin, "blob:")), lambda route: route.abort())
        tab.goto(origin)
        tab.get_by_test_id("queue-button").wait_for()
        tab.wait_for_function("window.app?.extensionManager?.workflow.activeWorkflow")
        yield Page(host, tab)
        browser.close()
