// One sighting of the log, beside its whole frame.

import { get } from "../api.js";
import { div, element, link, quiet } from "../dom.js";
import { cropSide, frameSide } from "../parts/sides.js";
import { howDecided, reviewButton, statusBadge } from "../parts/sighting_card.js";
import { Viewer } from "../parts/viewer.js";
import { flank, localTime, sentence } from "../words.js";

export async function sightingScreen({ id }) {
  const sighting = await get(`sightings/${id}`);
  const individual = sighting.identity && (await get("individual", { name: sighting.identity }));
  const title = element("h1", {}, individual ? link(`#individuals/${individual.id}`, individual.name) : "A sighting");
  const decidedAt = sighting.decided_by === "human" && sighting.decided_at && localTime(sighting.decided_at);
  const answer = quiet(howDecided(sighting), decidedAt, sighting.reason && sentence(sighting.reason));
  const ownFields = Object.entries(sighting.fields).map(([name, value]) => `${name}: ${value}`);
  const viewer = new Viewer();
  return {
    nodes: [
      div(
        "bar",
        div("answer", title, statusBadge(sighting), answer),
        div("tools", viewer.zoomButtons, reviewButton(sighting)),
      ),
      viewer.node,
      quiet(sighting.species, flank(sighting.viewpoint), ...ownFields),
    ],
    keys: viewer.keys,
    ready: viewer.show(cropSide(sighting, "The crop"), frameSide(sighting)),
    fillsWindow: true,
  };
}
