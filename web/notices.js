// Shows the `notice` lines of a node's result. The host's progress text cannot be cleared, and is
// not resent with a cached result.
import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";
import { addDisplayWidget, appendCallback, extendNodes, findWidget, growNode } from "./widgets.js";

const NODE_TYPES = /^StyleLoom/;
const WIDGET_NAME = "styleloom_notice";
const LINE_HEIGHT = 14;
const MAX_VISIBLE_LINES = 6;
// The widget's margins, and one line that wraps.
const EXTRA_HEIGHT = 20 + LINE_HEIGHT;

function addNoticeWidget(node) {
  const element = document.createElement("div");
  element.className = "styleloom-notice";
  element.style.cssText = `font: 11px/${LINE_HEIGHT}px sans-serif; color: var(--input-text);
    max-height: ${(MAX_VISIBLE_LINES + 1) * LINE_HEIGHT}px; overflow: hidden auto;
    white-space: pre-wrap; overflow-wrap: anywhere; user-select: text`;
  function getHeight() {
    const lineCount = Math.min(element.textContent.split("\n").length, MAX_VISIBLE_LINES);
    return element.textContent ? lineCount * LINE_HEIGHT + EXTRA_HEIGHT : 0;
  }
  const options = { getMinHeight: getHeight, getMaxHeight: getHeight };
  return addDisplayWidget(node, WIDGET_NAME, element, options);
}

function setNotice(node, lines = []) {
  // An empty widget stays: recent front ends keep showing the element of one that was replaced.
  const widget = findWidget(node, WIDGET_NAME) ?? (lines.length && addNoticeWidget(node));
  if (!widget) return;
  widget.element.textContent = lines.join("\n");
  growNode(node);
}

// A failed or canceled run sends no result to replace the notice.
for (const type of ["execution_error", "execution_interrupted"]) {
  api.addEventListener(type, ({ detail }) => {
    const node = app.graph.getNodeById(detail.node_id);
    if (node) setNotice(node);
  });
}

extendNodes("Notices", NODE_TYPES, (node) =>
  appendCallback(node, "onExecuted", (output) => setNotice(node, output?.notice)),
);

// Recent front ends skip onExecuted for a result that precedes the response to POST /prompt.
let isQueueing = false;
api.addEventListener("promptQueueing", () => (isQueueing = true));
api.addEventListener("promptQueued", () => (isQueueing = false));
api.addEventListener("executed", ({ detail }) => {
  const node = isQueueing && app.graph.getNodeById(detail.display_node);
  if (node && NODE_TYPES.test(node.comfyClass)) setNotice(node, detail.output?.notice);
});
