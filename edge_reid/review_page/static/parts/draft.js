// What a person has done to a question before the verdict. It outlasts a redraw, as when a name is refused, because
// a sighting that slipped back into its group unnoticed would be named with the rest.

let draft = null;

/** The draft for these sightings: the last one if it was about any of them, or else a blank one. */
export function draftFor(sightings) {
  const ids = new Set(sightings.map(({ id }) => id));
  const goesOn = draft && [...ids].some((id) => draft.ids.has(id) && !draft.takenOut.has(id));
  if (!goesOn) draft = { takenOut: new Set(), name: "", flank: "" };
  draft.ids = ids;
  draft.takenOut = new Set([...draft.takenOut].filter((id) => ids.has(id)));
  return draft;
}

export function dropDraft() {
  draft = null;
}
