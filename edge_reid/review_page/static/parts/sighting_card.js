// A sighting in a list.

import { asShown, cropAddress, post } from "../api.js";
import { button, decisive, div, element, link, quiet, thumbnail } from "../dom.js";
import { change } from "../steps.js";
import { cameraName, cameraTime, lastPart, percent } from "../words.js";

export function sightingCard(sighting) {
  const picture = sighting.has_crop ? thumbnail(cropAddress(sighting)) : div("no-picture", "no picture");
  return div(
    "card",
    link(`#sightings/${sighting.id}`, picture, div("title", statusBadge(sighting), sighting.identity)),
    quiet(howDecided(sighting)),
    quiet(cameraTime(sighting.time)),
    quiet(cameraName(sighting.camera) ?? lastPart(sighting.path)),
    reviewButton(sighting),
  );
}

export function statusBadge({ status, verdict }) {
  const word = verdict === "rejected" ? "rejected" : status;
  return element("span", { className: `status ${word}` }, word);
}

export function howDecided(sighting) {
  if (isWaiting(sighting)) return "waits for review";
  if (sighting.decided_by === "human") return "decided by a person";
  return sighting.status === "match" ? `by the machine, ${percent(sighting.confidence)} likely` : "by the machine";
}

/** One that waits can be reviewed at once. Any other can be sent back to the queue. */
export function reviewButton(sighting) {
  if (isWaiting(sighting)) return button("Review now", () => (location.hash = `review/${sighting.id}`));
  const reviewAgain = () =>
    change(async () => {
      await post("review-again", asShown([sighting]));
      return "It waits for review again.";
    });
  return decisive("Review again", reviewAgain);
}

function isWaiting({ status, verdict }) {
  return (status === "new" || status === "uncertain") && verdict !== "rejected";
}
