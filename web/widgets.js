// Helpers for the other scripts. ComfyUI imports every script in this directory.
import { app } from "../../scripts/app.js";

/** Call `initializeNode(node)` for each new node whose type matches `typePattern`. */
export function extendNodes(name, typePattern, initializeNode) {
  app.registerExtension({
    name: `StyleLoom.${name}`,
    nodeCreated(node) {
      if (typePattern.test(node.comfyClass)) initializeNode(node);
    },
  });
}

/** Call `listener` after the existing `target[name]`, if any. */
export function appendCallback(target, name, listener) {
  const previous = target[name];
  target[name] = function (...parameters) {
    const result = previous?.apply(this, parameters);
    listener(...parameters);
    return result;
  };
}

export function findWidget(node, name) {
  return node.widgets?.find((widget) => widget.name === name);
}

/** Add a widget that is stored in neither the workflow nor the prompt. */
export function addDisplayWidget(node, name, element, options) {
  const widget = node.addDOMWidget(name, name, element, { serialize: false, ...options });
  widget.serialize = false;
  return widget;
}

/** Enlarge `node`, if necessary, to `extraHeight` pixels above its minimum height. */
export function growNode(node, extraHeight = 0) {
  node.setSize([node.size[0], Math.max(node.size[1], node.computeSize()[1] + extraHeight)]);
  node.setDirtyCanvas(true, true);
}
