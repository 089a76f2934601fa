// Input behavior that a node's declaration cannot express.
import { app } from "../../scripts/app.js";
import { extendNodes } from "./widgets.js";

// nodes/widgets.py declares finer steps, because the step also limits the decimals typed.
const ARROW_STEP = 0.01;

/** Return the index of the input for a MASK link dropped on the node's body, or -1. */
function findMaskInput(node, type) {
  if (type !== "MASK") return -1;
  const source = app.canvas.linkConnector?.renderLinks[0]?.fromSlot;
  if (source?.name === "pattern_mask") return node.findInputSlot("pattern_mask");
  const index = node.findInputSlot("mask");
  return node.isInputConnected(index) ? -1 : index;
}

// The host picks the first free input of a type: pattern_mask, whose index cannot change.
extendNodes("MaskLinks", /^StyleLoomLiteStylize$/, (node) => {
  const { findInputByType, findSlotByType } = node;
  node.findInputByType = (type) => {
    const index = findMaskInput(node, type);
    return index < 0 ? findInputByType.call(node, type) : { index, slot: node.inputs[index] };
  };
  node.findSlotByType = (isInput, type, returnsSlot, ...options) => {
    const index = isInput ? findMaskInput(node, type) : -1;
    if (index < 0) return findSlotByType.call(node, isInput, type, returnsSlot, ...options);
    return returnsSlot ? node.inputs[index] : index;
  };
});

extendNodes("Numbers", /^StyleLoom/, (node) => {
  for (const input of node.inputs ?? []) {
    if (input.name === "dpi") input.type = "INT,FLOAT"; // Load for Print's dpi is a FLOAT.
  }
  for (const { options } of node.widgets ?? []) {
    if (options.step2 < ARROW_STEP) options.step2 = ARROW_STEP;
  }
});
