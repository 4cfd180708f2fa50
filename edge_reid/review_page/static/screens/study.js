// Where the study stands.

import { get } from "../api.js";
import { div, element, quiet } from "../dom.js";
import { discoveryChart } from "../parts/charts.js";
import { counted } from "../words.js";

export async function studyScreen() {
  const study = await get("overview");
  const tiles = div(
    "tiles",
    tile(study.individuals, "individuals", "#individuals"),
    tile(study.waiting, "sightings still wait", "#sightings?status=waiting"),
    tile(study.named_by_people, "named by people", "#sightings?status=match"),
    tile(study.named_by_machine, "named by the machine", "#sightings?status=match"),
    tile(study.rejected, "rejected", "#sightings?status=rejected"),
    tile(study.other, "of another kind", "#sightings?status=other"),
  );
  const totals = quiet(`${counted(study.sightings, "sighting")} in the log`, counted(study.photos, "enrolled photo"));
  const curve = study.curve.length
    ? [quiet("While this curve climbs, the study is still finding new animals."), discoveryChart(study.curve)]
    : [quiet("The curve begins with the first named sighting.")];
  const head = div("answer", element("h1", {}, "The study"), totals);
  return { nodes: [head, tiles, element("h2", {}, "New animals against sightings"), ...curve] };
}

function tile(count, meaning, href) {
  return element("a", { className: "tile", href }, element("strong", {}, count.toLocaleString("en")), meaning);
}
