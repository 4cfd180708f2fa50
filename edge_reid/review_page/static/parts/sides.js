// What the viewer shows on one side: a sighting's crop, its whole frame, or an individual's photo.

import { cropAddress, frameAddress, photoAddress } from "../api.js";
import { element, quiet } from "../dom.js";
import { cameraName, cameraTime, counted, flank, lastPart } from "../words.js";

const title = (text) => element("strong", {}, text);

export function cropSide(sighting, heading) {
  const facts = quiet(cameraTime(sighting.time), cameraName(sighting.camera), lastPart(sighting.path));
  facts.title = sighting.path;
  return {
    src: sighting.has_crop ? cropAddress(sighting) : null,
    alt: "The sighting",
    note: "The gallery keeps no picture of this sighting.",
    caption: [title(heading), facts],
  };
}

export function frameSide(sighting) {
  return {
    src: frameAddress(sighting),
    box: sighting.box,
    alt: "The whole frame",
    note: "The file of this frame cannot be reached from here.",
    caption: [title("The whole frame"), quiet(sighting.path)],
  };
}

/** The photo that is chosen in a `PhotoStrip`. */
export function photoSide(strip) {
  const photo = strip.chosenPhoto;
  const place = photo ? `photo ${strip.photos.indexOf(photo) + 1} of ${strip.total}` : counted(strip.total, "photo");
  return {
    src: strip.chosen && photoAddress(strip.chosen),
    alt: `A photo of ${strip.name}`,
    note: "There is no photo to show.",
    caption: [title(strip.name), quiet(place, flank(photo?.viewpoint), cameraTime(photo?.taken_at))],
  };
}
