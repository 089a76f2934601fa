// Load for Print's upload by button and by drop. The host's own file picker hides TIFF files,
// and its preview would show the file without color management.
import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";
import { extendNodes, findWidget } from "./widgets.js";

const LOADER_TYPE = "StyleLoomLoadForPrint";

async function uploadFile(node, file, widgetName = "image") {
  const body = new FormData();
  body.append("image", file);
  try {
    const response = await api.fetchApi("/upload/image", { method: "POST", body, timeoutMs: null });
    if (response.status === 413) throw new Error("it exceeds ComfyUI's --max-upload-size");
    if (!response.ok) throw new Error(response.statusText);
    const { name } = await response.json();
    const widget = findWidget(node, widgetName);
    if (!widget.options.values.includes(name)) widget.options.values.push(name);
    widget.value = name;
    widget.callback?.(name);
  } catch (error) {
    app.extensionManager.toast.add({
      severity: "error",
      summary: `Cannot upload ${file.name}`,
      detail: `${error.message}. Copy the file to ComfyUI's input directory, and press R.`,
    });
  }
}

function setFileDropHandler(node, listener) {
  node.onDragOver = (event) => event.dataTransfer.types.includes("Files");
  node.onDragDrop = (event) => {
    const [file] = event.dataTransfer.files;
    if (!file || file.name.endsWith(".json")) return false; // The host opens it as a workflow.
    listener(file);
    return true;
  };
}

/** Replace `node` with a Load for Print that takes over its links, and return the new node. */
function replaceWithLoader(node) {
  const { graph } = node;
  const loader = LiteGraph.createNode(LOADER_TYPE);
  loader.pos = [...node.pos];
  graph.add(loader);
  loader.setSize([...node.size]);
  for (const id of [...(node.outputs[0].links ?? [])]) {
    const link = graph.getLink(id);
    loader.connect(0, graph.getNodeById(link.target_id), link.target_slot);
  }
  graph.remove(node);
  return loader;
}

function createUploadWidget(node, name) {
  const picker = Object.assign(document.createElement("input"), { type: "file" });
  picker.onchange = () => {
    if (picker.files.length) uploadFile(node, picker.files[0]);
    picker.value = ""; // Lets the same file be selected again.
  };
  setFileDropHandler(node, (file) => uploadFile(node, file));
  const widget = node.addWidget("button", name, "image", () => picker.click(), { serialize: false });
  widget.label = "choose file to upload";
  return { widget };
}

app.registerExtension({
  name: "StyleLoom.Upload",
  getCustomWidgets: () => ({ STYLELOOM_UPLOAD: createUploadWidget }),
  beforeRegisterNodeDef(_, definition) {
    if (definition.name !== LOADER_TYPE) return;
    definition.input.required.upload = ["STYLELOOM_UPLOAD", {}];
  },
});

extendNodes("LookDrop", /^StyleLoomLoadLook$/, (node) =>
  setFileDropHandler(node, (file) => uploadFile(node, file, "file")),
);

extendNodes("SampleDrop", /^StyleLoomSampleImage$/, (node) =>
  setFileDropHandler(node, (file) => uploadFile(replaceWithLoader(node), file)),
);
