// Undo for the edits that discard the model of the Plane view. Training is deterministic, so the
// data, η and the number of steps restore it.

import { $, say } from "./dom.js";
import { go, state } from "./state.js";

const undoStack = [];

// The browser's Back and Forward replace the state, after which the stack no longer leads up to it.
addEventListener("popstate", () => undoStack.length = 0);

// saveUndoPoint is called before an edit. Successive edits of one mergeKey, with no model between them, are undone together.
export function saveUndoPoint(mergeKey) {
  const { data, drawing, eta, trained } = state;
  if (mergeKey && undoStack.at(-1)?.mergeKey === mergeKey && trained === 0) return;
  undoStack.push({ mergeKey, patch: { data, drawing, eta, trained } });
}

// undoEdit restores the state before the last edit, if there is one.
export function undoEdit() {
  if (undoStack.length) go(undoStack.pop().patch);
}

export function renderUndo() {
  const restoresModel = undoStack.at(-1)?.patch.trained > 0 && state.trained === 0;
  $("undo").ariaDisabled = undoStack.length === 0;
  $("undo").classList.toggle("primary", restoresModel);
  say($("undo-notice"), restoresModel ? "This edit discarded the model. Undo restores it." : "");
}
