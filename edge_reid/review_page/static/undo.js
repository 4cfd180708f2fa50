// The Undo button. It says which verdict it will take back, and takes back that one and no other.

import { get, post } from "./api.js";
import { say } from "./messages.js";
import { change, unlessRepeated } from "./steps.js";
import { deed } from "./words.js";

// After an edit of the catalogue, "undo" would seem to mean that edit, and not the verdict before it. So that verdict
// is noted here, where a reload does not lose it, and is no longer offered.
const VERDICT_BEFORE_EDIT = "verdict before the last edit";

const undoButton = document.querySelector("#undo");
let lastVerdict = null;

export function offerUndo(verdict) {
  lastVerdict = verdict;
  undoButton.hidden = !verdict || verdict.id === sessionStorage.getItem(VERDICT_BEFORE_EDIT);
  document.querySelector("#undoable").textContent = verdict ? deed(verdict) : "";
}

export function undo() {
  if (!lastVerdict) say("There is no verdict to undo.");
  else if (undoButton.hidden) say("An edit of the catalogue cannot be undone. Earlier verdicts can, under History.");
  else undoVerdict(lastVerdict);
}

export function undoVerdict(verdict) {
  return change(async () => {
    await post("undo", { action: verdict.id });
    return `Undone: ${deed(verdict)}.`;
  });
}

/** Like `change`, for a change that is not a verdict: a rename, a merge, or an edit of a photo. */
export function edit(work) {
  return change(async () => {
    const message = await work();
    if (message) sessionStorage.setItem(VERDICT_BEFORE_EDIT, (await get("status")).last_verdict?.id);
    return message;
  });
}

undoButton.onclick = unlessRepeated(undo);
