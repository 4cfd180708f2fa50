// Asking before a change that needs a value, or that cannot be undone.

import { button, div, element } from "../dom.js";

/** Show a dialog until it is closed. */
export function openDialog(title, ...content) {
  const dialog = element("dialog", { ariaLabel: title }, element("h2", {}, title), ...content);
  dialog.addEventListener("close", () => dialog.remove());
  // The second click of the double click that opened it must not answer it.
  dialog.addEventListener("click", (click) => click.detail > 1 && click.preventDefault());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Resolves to whether the person agreed. `fields` are controls whose values the caller reads afterwards. */
export function ask({ title, text, fields = [], agree, danger = false }) {
  const agreement = element("button", { className: danger ? "danger" : "primary", value: "yes" }, agree);
  const buttons = div(
    "row",
    agreement,
    button("Cancel", () => dialog.close()),
  );
  const form = element("form", { method: "dialog" }, text && element("p", {}, text), fields, buttons);
  const dialog = openDialog(title, form);
  return closed(dialog).then((answer) => answer === "yes");
}

/** Offer `[label, value]` pairs. Resolves to the value that was chosen, or to null. */
export function choose(title, choices) {
  const buttons = choices.map(([label], place) => element("button", { value: `${place}` }, label));
  buttons[0].className = "primary";
  const cancel = button("Cancel", () => dialog.close());
  const dialog = openDialog(title, element("form", { method: "dialog" }, div("row", buttons, cancel)));
  return closed(dialog).then((place) => (place ? choices[place][1] : null));
}

function closed(dialog) {
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue)));
}
