// One individual: its photos, its visits or its sightings.

import { setParameters } from "../address.js";
import { get, photoAddress } from "../api.js";
import { button, div, element, link, quiet, table, thumbnail } from "../dom.js";
import { visitChart } from "../parts/charts.js";
import * as edits from "../parts/edits.js";
import { pager } from "../parts/pager.js";
import { sightingCard } from "../parts/sighting_card.js";
import { cameraName, cameraTime, counted, flank, lastPart } from "../words.js";

export async function individualScreen({ id, parameters }) {
  const individual = await get(`individuals/${id}`);
  const { name } = individual;
  const shown = ["visits", "sightings"].includes(parameters.show) ? parameters.show : "photos";
  const skipOf = (list) => (list === shown ? parameters.skip : 0);
  const [photos, visits, sightings] = await Promise.all([
    get("photos", { name, skip: skipOf("photos") }),
    get("visits", { name, skip: skipOf("visits") }),
    get("sightings", { individual: name, skip: skipOf("sightings") }),
  ]);
  const lists = {
    photos: { page: photos, noun: "enrolled photo", draw: (items) => div("cards", items.map(photoCard)) },
    visits: { page: visits, noun: "visit", draw: (items) => div("visits", visitTable(items), visitChart(items)) },
    sightings: { page: sightings, noun: "sighting", draw: (items) => div("cards", items.map(sightingCard)) },
  };
  const tabs = Object.entries(lists).map(([list, { page, noun }]) => {
    const properties = { href: `#individuals/${id}?show=${list}`, ariaCurrent: list === shown ? "page" : null };
    return element("a", properties, counted(page.total, noun));
  });
  const { page, draw } = lists[shown];
  const pages = pager(page, (skip) => setParameters({ skip }));
  return {
    nodes: [head(individual), div("tabs", tabs), page.total > 0 && draw(page.items), pages.node],
    keys: pages.keys,
  };
}

function head(individual) {
  const { name, species, fields } = individual;
  const ownFields = Object.entries(fields).map(([field, value]) => `${field}: ${value}`);
  const actions = div(
    "tools",
    button("Rename", () => edits.rename(name)),
    button("Species", () => edits.setSpecies(individual)),
    button("Merge", () => edits.mergeIntoAnother(name)),
    button("Link flanks", () => edits.linkFlanks(name)),
    button("Remove individual", () => edits.remove(name)),
  );
  return div("bar", div("answer", element("h1", {}, name), quiet(species, ...ownFields)), actions);
}

function photoCard(photo) {
  const address = photoAddress(photo.id);
  return div(
    "card",
    element("a", { href: address, target: "_blank", tabIndex: -1 }, thumbnail(address, "An enrolled photo")),
    quiet(photo.id.slice(0, 8), flank(photo.viewpoint)),
    quiet(cameraTime(photo.taken_at)),
    quiet(cameraName(photo.camera) ?? lastPart(photo.source)),
    div(
      "row",
      button("Flank", () => edits.setFlank(photo)),
      button("Move", () => edits.movePhoto(photo)),
      button("Remove", () => edits.removePhoto(photo)),
    ),
  );
}

function visitTable(visits) {
  const rows = visits.map((visit) => [
    link(`#sightings/${visit.sightings[0]}`, cameraTime(visit.start) ?? "no time"),
    cameraName(visit.camera) ?? "not known",
    `${visit.sightings.length}`,
    visit.confirmed ? "a person" : "the machine",
  ]);
  return table(["Time", "Camera", "Sightings", "Named by"], rows);
}
