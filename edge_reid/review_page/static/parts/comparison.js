// A question's group on the left, and on the right an individual's photos or the whole frame.

import { get } from "../api.js";
import { button, div, fill } from "../dom.js";
import { Group } from "./group.js";
import { PhotoStrip } from "./photo_strip.js";
import { cropSide, frameSide, photoSide } from "./sides.js";
import { Viewer } from "./viewer.js";

export class Comparison {
  viewer = new Viewer();
  photos = div("photos");
  #question;
  #strip = null;
  #match = null; // the chosen sighting's best photo in the strip, and the markings that the two share
  #showsFrame = false;
  #frameButton = button("Whole frame", () => this.#toggleFrame(), { key: "F", className: "plain" });

  constructor(question, draft) {
    this.#question = question;
    this.group = new Group(question.sightings, draft.takenOut, () => this.#showBestMatch());
    this.tools = [this.#frameButton, this.viewer.markingsButton, ...this.viewer.zoomButtons];
    this.keys = {
      ...this.viewer.keys,
      ...this.group.keys,
      f: () => this.#toggleFrame(),
      "[": () => this.#strip?.step(-1),
      "]": () => this.#strip?.step(1),
    };
  }

  /** Compare with an individual, at the best pair of pictures. With no name, show the whole frame. */
  async compareWith(name) {
    this.#showsFrame = !name;
    if (name) {
      this.#strip = new PhotoStrip(name, () => this.#showPhoto());
      this.group.mark(this.#question.compared[name]);
      fill(this.photos, this.#strip.node);
      await this.#strip.open();
    }
    await this.#showBestMatch();
  }

  async #showBestMatch() {
    const [sighting, strip] = [this.group.chosen, this.#strip];
    const match = strip && (await this.#matchOf(sighting, strip.name));
    if (sighting !== this.group.chosen || strip !== this.#strip) return; // the person has moved on
    this.#match = match;
    if (match?.photo) strip.mark(match.photo);
    await this.#show();
  }

  #matchOf(sighting, name) {
    const { candidates, compared } = this.#question;
    if (compared[name] === sighting.id) return candidates.find(({ identity }) => identity === name);
    // If the individual has gone meanwhile, the strip has said so.
    return get(`sightings/${sighting.id}/compare`, { name }).catch(() => null);
  }

  #showPhoto() {
    this.#showsFrame = false;
    this.#show();
  }

  #toggleFrame() {
    this.#showsFrame = !this.#showsFrame || !this.#strip;
    this.#show();
  }

  #show() {
    const { chosen, place, sightings } = this.group;
    const left = cropSide(chosen, sightings.length > 1 ? `Sighting ${place + 1} of ${sightings.length}` : "Sighting");
    this.#frameButton.ariaPressed = String(this.#showsFrame);
    if (this.#showsFrame) return this.viewer.show(left, frameSide(chosen));
    const points = this.#match?.photo === this.#strip.chosen ? this.#match?.points : [];
    return this.viewer.show(left, photoSide(this.#strip), points);
  }
}
