// Shows the selected file on Sample Image and Load for Print, before any run.
import { api } from "../../scripts/api.js";
import { addDisplayWidget, appendCallback, extendNodes, findWidget, growNode } from "./widgets.js";

const PREVIEW_HEIGHT = 140;
const MIN_VISIBLE_HEIGHT = 48;

function addPreview(node, widgetName, parameterName) {
  const fileWidget = findWidget(node, widgetName);
  const container = document.createElement("div");
  container.className = "styleloom-preview";
  // Containment keeps the image's own size out of the node's layout.
  container.style.cssText = `contain: strict; height: 100%; pointer-events: none;
    font: 11px sans-serif; color: var(--error-text)`;
  // No minimum height, so that nodes keep the size that a workflow stored.
  // A large workflow opens zoomed out, where the front end hides DOM widgets by default.
  const options = { getMinHeight: () => 0, margin: 6, hideOnZoom: false };
  addDisplayWidget(node, "styleloom_preview", container, options);

  let controller;
  async function updatePreview() {
    controller?.abort();
    const { signal } = (controller = new AbortController());
    if (!fileWidget.value) return container.replaceChildren();
    const query = new URLSearchParams({ [parameterName]: fileWidget.value });
    try {
      const response = await api.fetchApi(`/styleloom/preview?${query}`, { signal, timeoutMs: null });
      if (!response.ok) throw new Error(await response.text());
      const image = new Image();
      image.alt = fileWidget.value;
      image.style.cssText = "width: 100%; height: 100%; object-fit: contain";
      image.onload = () => URL.revokeObjectURL(image.src);
      image.src = URL.createObjectURL(await response.blob());
      container.replaceChildren(image);
    } catch (error) {
      if (!signal.aborted) container.textContent = error.message;
    }
  }

  appendCallback(fileWidget, "callback", () => {
    if (container.clientHeight < MIN_VISIBLE_HEIGHT) growNode(node, PREVIEW_HEIGHT);
    updatePreview();
  });
  appendCallback(node, "onConfigure", updatePreview);
  growNode(node, PREVIEW_HEIGHT);
  // Deferred, so that a stored node does not first decode the widget's default file.
  setTimeout(() => controller ?? updatePreview());
}

extendNodes("SamplePreview", /^StyleLoomSampleImage$/, (node) => addPreview(node, "name", "sample"));
extendNodes("FilePreview", /^StyleLoomLoadForPrint$/, (node) => addPreview(node, "image", "image"));
