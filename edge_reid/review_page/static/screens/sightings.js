// The log, with filters.

import { setParameters } from "../address.js";
import { get } from "../api.js";
import { div, element, quiet } from "../dom.js";
import { filterBar, filtersOf } from "../parts/filters.js";
import { pager } from "../parts/pager.js";
import { sightingCard } from "../parts/sighting_card.js";
import { counted } from "../words.js";

const STATUSES = ["waiting", "match", "uncertain", "new", "other", "rejected"];

export async function sightingsScreen({ parameters }) {
  const wanted = { ...filtersOf(parameters), skip: parameters.skip };
  const [page, cameras] = await Promise.all([get("sightings", wanted), get("cameras")]);
  const filters = filterBar(parameters, STATUSES, cameras);
  const pages = pager(page, (skip) => setParameters({ skip }));
  return {
    nodes: [
      div("bar", element("h1", {}, counted(page.total, "sighting")), filters.node),
      page.total ? div("cards", page.items.map(sightingCard)) : quiet("The log has no such sighting."),
      pages.node,
    ],
    keys: { ...pages.keys, "/": filters.focus },
  };
}
