// The verdicts on a question, and the controls that give them.

import { asShown, post } from "../api.js";
import { button, decisive, div, element, select } from "../dom.js";
import { change, move } from "../steps.js";
import { counted } from "../words.js";
import { ask } from "./dialog.js";
import { dropDraft } from "./draft.js";
import { NameField, sendName } from "./names.js";

const FLANKS = [
  ["", "Flank?"],
  ["left", "Left"],
  ["right", "Right"],
];

/** `onPick` is called with a known name that the person picks while typing, and `onDone` after a verdict or a skip. */
export function verdictBar(group, draft, { onPick, onDone }) {
  const field = new NameField({ label: "Name", placeholder: "Type a name", onPick });
  const flank = select(FLANKS, draft.flank, { ariaLabel: "Flank", onchange: () => (draft.flank = flank.value) });
  field.input.value = draft.name;
  const kept = () => counted(group.keptCount, "sighting");

  async function rule(route, details) {
    await post(route, { ...asShown(group.sightings), without: group.without, ...details });
    dropDraft();
    onDone();
  }

  const giveName = (choice) =>
    change(async () => {
      const name = await sendName(choice, (meant) => rule("name", { ...meant, flank: flank.value }));
      return name && `Named ${kept()} as ${name}.`;
    });

  const reject = () =>
    change(async () => {
      await rule("reject");
      return `Rejected ${kept()}: kept in the log, with no name.`;
    });

  async function rejectAsOther() {
    const text = `The gallery learns that this is not its kind of animal, and drops the pixels of ${kept()}.`;
    const question = { title: "Another species, or a person?", text, agree: "Reject as another kind", danger: true };
    if (!(await ask(question))) return;
    await change(async () => {
      await rule("reject", { other: true });
      return `Rejected ${kept()} as another kind.`;
    });
  }

  const skip = () => move(() => post("skip", asShown(group.sightings)).then(onDone));

  const onsubmit = (event) => {
    event.preventDefault();
    draft.name = field.choice.name;
    giveName(field.choice);
  };
  const submit = element("button", { className: "primary" }, element("kbd", { ariaHidden: "true" }, "N"), "Name it");
  const node = div(
    "verdicts",
    element("form", { onsubmit }, field.node, flank, submit),
    decisive("Reject", reject, { key: "X" }),
    decisive("Another kind", rejectAsOther, { key: "O" }),
    button("Back", goBack, { key: "←" }),
    button("Skip", skip, { key: "→" }),
  );
  const keys = { n: () => field.begin(), x: reject, o: rejectAsOther, ArrowLeft: goBack, ArrowRight: skip };
  return { node, keys, typing: (text) => field.begin(text), confirm: (name) => giveName({ name, known: true }) };
}

/** Ask the question that was last skipped again. */
export function goBack() {
  return move(() => post("unskip", { last_only: true }));
}

export function askAllAgain() {
  return move(() => post("unskip"));
}
