// How values are put into words.

export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Rounded down, so that only certainty reads as 100%. */
export function percent(share) {
  return `${Math.floor(100 * share)}%`;
}

/** A camera's time, as its own clock showed it. */
export function cameraTime(time) {
  return time?.slice(0, 19).replace("T", " ");
}

/** A moment such as that of a verdict, on this computer's clock. */
export function localTime(time) {
  return new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
}

export function lastPart(path) {
  return path?.split(/[\\/]/).filter(Boolean).at(-1);
}

/** A camera is often named by its folder. The folders that it makes itself, such as DCIM/100RECNX, say nothing. */
export function cameraName(camera) {
  return lastPart(camera?.replace(/([\\/]DCIM)?[\\/][1-9]\d\d[A-Z_][\dA-Z_]{4}$/, ""));
}

export function flank(viewpoint) {
  return viewpoint === "left" || viewpoint === "right" ? `${viewpoint} flank` : viewpoint;
}

export function sentence(text) {
  const capitalised = text.charAt(0).toUpperCase() + text.slice(1);
  return /[.?!]$/.test(text) ? capitalised : `${capitalised}.`;
}

/** One entry of the history. */
export function deed(action) {
  const sightings = counted(action.sightings.length, "sighting");
  const deeds = {
    named: `named ${sightings} as ${action.name}`,
    rejected: `rejected ${sightings}`,
    other: `rejected ${sightings} as another kind`,
    undone: `sent ${sightings} back to review`,
    excluded: `took ${sightings} out of a group`,
    released: `left ${sightings} to the machine`,
  };
  return deeds[action.kind];
}
