// People's verdicts, the newest first. Any that still stands can be undone.

import { setParameters } from "../address.js";
import { cropAddress, get } from "../api.js";
import { decisive, div, element, link, quiet, thumbnail } from "../dom.js";
import { pager } from "../parts/pager.js";
import { undoVerdict } from "../undo.js";
import { counted, deed, localTime, sentence } from "../words.js";

const MOST_PICTURES = 4;

export async function historyScreen({ parameters }) {
  const page = await get("history", { skip: parameters.skip });
  const pages = pager(page, (skip) => setParameters({ skip }));
  const entries = element("ol", { className: "history" }, page.items.map(entry));
  return { nodes: [element("h1", {}, counted(page.total, "verdict")), entries, pages.node], keys: pages.keys };
}

function entry(action) {
  const pictures = action.sightings.slice(0, MOST_PICTURES).map((id) => link(`#sightings/${id}`, picture(id)));
  const what = action.undoes ? `Took a verdict back, and so ${deed(action)}.` : sentence(deed(action));
  const words = div("words", element("span", {}, what), quiet(localTime(action.decided_at), action.undone && "undone"));
  const undo = !action.undone && decisive(action.undoes ? "Redo" : "Undo", () => undoVerdict(action));
  return element("li", { className: action.undone ? "undone" : "" }, words, div("pictures", pictures), undo);
}

/** The gallery may have dropped a crop since. */
function picture(id) {
  const image = thumbnail(cropAddress({ id }), "A sighting");
  image.onerror = () => image.replaceWith(div("no-picture", "no picture"));
  return image;
}
