// The part of the address after "#", such as `sightings?camera=north`. It says what is shown, so a reload keeps it.

import { queryOf } from "./api.js";

export function currentAddress() {
  const [path, query] = location.hash.slice(1).split("?");
  const [screen, id] = path.split("/");
  return { screen: screen || "review", id, path, parameters: Object.fromEntries(new URLSearchParams(query)) };
}

/** Show the same screen with some parameters changed. */
export function setParameters(changes) {
  const { path, parameters } = currentAddress();
  location.hash = `${path || "review"}${queryOf({ ...parameters, ...changes })}`;
}

/** Change the address without drawing anything, and without a step in the browser's history. */
export function replaceAddress(path, parameters = {}) {
  history.replaceState(null, "", `#${path}${queryOf(parameters)}`);
}
