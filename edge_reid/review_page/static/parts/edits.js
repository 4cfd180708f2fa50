// Correcting the catalogue. Each function asks what it needs to know, and then makes one change.

import { replaceAddress } from "../address.js";
import { post } from "../api.js";
import { element, labelled, select } from "../dom.js";
import { edit } from "../undo.js";
import { flank as flankInWords } from "../words.js";
import { ask, choose } from "./dialog.js";
import { NameField, sendName } from "./names.js";

const FOR_GOOD = "This cannot be undone.";

export async function rename(name) {
  const field = element("input", { value: name, required: true, onfocus: () => field.select() });
  if (!(await ask({ title: `Rename ${name}`, fields: [labelled("New name", field)], agree: "Rename" }))) return;
  const send = (insist) => post("rename", { name, new_name: field.value, insist });
  await edit(async () => {
    try {
      await send(false);
    } catch (error) {
      if (!error.similar) throw error;
      if (!(await choose(`The gallery already has ${error.similar.join(" and ")}`, [["Rename anyway", true]]))) return;
      await send(true);
    }
    return `Renamed ${name} to ${field.value}.`;
  });
}

export async function setSpecies({ name, species }) {
  const field = element("input", { value: species ?? "" });
  if (!(await ask({ title: `The species of ${name}`, fields: [labelled("Species", field)], agree: "Save" }))) return;
  await edit(async () => {
    await post("species", { name, species: field.value });
    return `Saved the species of ${name}.`;
  });
}

export async function mergeIntoAnother(name) {
  const field = new NameField({ label: "The name to keep", placeholder: "The name to keep" });
  const text = `All photos and sightings of ${name} go to the individual that you name here. ${FOR_GOOD}`;
  if (await ask({ title: `Merge ${name}`, text, fields: [field.node], agree: "Merge", danger: true })) {
    await sendMerge(name, field.choice.name);
  }
}

export async function merge(name, into) {
  const text = `All photos and sightings of ${name} go to ${into}. ${FOR_GOOD}`;
  if (await ask({ title: `Merge ${name} into ${into}?`, text, agree: "Merge", danger: true }))
    await sendMerge(name, into);
}

function sendMerge(name, into) {
  return edit(async () => {
    await post("merge", { name, other: into });
    return `Merged ${name} into ${into}.`;
  });
}

export async function linkFlanks(name) {
  const side = select(
    [
      ["left", "left flank"],
      ["right", "right flank"],
    ],
    "left",
  );
  const field = new NameField({ label: "The name of its other flank", placeholder: "The name of its other flank" });
  const text = `The two become one individual, named ${name}, whose photos say which flank they show. ${FOR_GOOD}`;
  const fields = [labelled(`${name} is known by its`, side), field.node];
  if (!(await ask({ title: "Link two flanks", text, fields, agree: "Link", danger: true }))) return;
  const other = field.choice.name;
  const [left, right] = side.value === "left" ? [name, other] : [other, name];
  await edit(async () => {
    await post("link-flanks", { left, right, keep: name });
    return `Linked ${other} as the other flank of ${name}.`;
  });
}

export async function remove(name) {
  const text = `Its photos are deleted, and its sightings go back to review. ${FOR_GOOD}`;
  if (!(await ask({ title: `Remove ${name}?`, text, agree: "Remove", danger: true }))) return;
  await edit(async () => {
    await post("remove", { name });
    replaceAddress("individuals");
    return `Removed ${name}.`;
  });
}

export async function setFlank(photo) {
  const flanks = [
    ["Left", "left"],
    ["Right", "right"],
    ["Not stated", ""],
  ];
  const flank = await choose("Which flank does this photo show?", flanks);
  if (flank === null) return;
  await edit(async () => {
    await post("flank", { photo: photo.id, flank });
    return flank ? `The photo shows the ${flankInWords(flank)}.` : "The photo's flank is no longer stated.";
  });
}

export async function movePhoto(photo) {
  const field = new NameField({ label: "Move to", placeholder: "A known name, or a new one" });
  if (!(await ask({ title: "Move this photo to another individual", fields: [field.node], agree: "Move" }))) return;
  await edit(async () => {
    const name = await sendName(field.choice, (meant) => post("move-photo", { photo: photo.id, ...meant }));
    return name && `Moved the photo to ${name}.`;
  });
}

export async function removePhoto(photo) {
  const text = `Sightings are no longer compared with it. ${FOR_GOOD}`;
  if (!(await ask({ title: "Remove this photo?", text, agree: "Remove", danger: true }))) return;
  await edit(async () => {
    await post("remove-photo", { photo: photo.id });
    return "Removed the photo.";
  });
}
