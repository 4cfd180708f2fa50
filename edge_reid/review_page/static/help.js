// The list of keys.

import { button, element, table } from "./dom.js";
import { openDialog } from "./parts/dialog.js";

const KEYS = [
  ["1…9", "Confirm that candidate"],
  ["N", "Type a name, new or known"],
  ["X", "Reject: it stays in the log with no name"],
  ["O", "Reject as another species, or a person"],
  ["U", "Undo the last verdict"],
  ["← →", "Go back, or skip. In a list, turn the page"],
  ["↑ ↓", "Compare with another candidate"],
  [", .", "Another sighting of the group"],
  ["Delete", "Take that sighting out of the group, or put it back"],
  ["G", "See the whole group large"],
  ["[ ]", "Another photo of the candidate"],
  ["F", "The whole frame"],
  ["M", "The matched markings"],
  ["+ −", "Zoom. Shift and an arrow pans"],
  ["/", "Filter or search"],
  ["< >", "Another screen"],
  ["Esc", "Leave a field, or close a dialog"],
];

export function showHelp() {
  const rows = KEYS.map(([keys, meaning]) => [keys.split(" ").map((key) => element("kbd", {}, key)), meaning]);
  const dialog = openDialog(
    "Keys",
    table(["Key", "Action"], rows),
    button("Close", () => dialog.close()),
  );
}
