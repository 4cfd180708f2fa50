// The sightings of one question. One is chosen, to be seen large, and any may be taken out of the verdict.

import { cropAddress } from "../api.js";
import { button, div, element, fill, thumbnail } from "../dom.js";
import { counted } from "../words.js";
import { pager } from "./pager.js";

const PAGE_SIZE = 60;

export class Group {
  #grid = div("members");
  #heading = element("h2");
  #pager = div("");
  #spreadButton = button("See all large", () => this.#spread(), { key: "G", className: "plain" });
  #takenOut;
  #cards = new Map();
  #skip = null;
  #onChoose;

  /** `takenOut` is a set of ids, which the group changes in place. */
  constructor(sightings, takenOut, onChoose) {
    this.#takenOut = takenOut;
    // The server sends the least sure last. They need the closest look, so here they follow the most typical.
    this.sightings = [sightings[0], ...sightings.slice(1).reverse()];
    this.#onChoose = onChoose;
    const hint = element("span", { className: "quiet hint" }, "Take out any that is another animal.");
    const head = div("bar", this.#heading, sightings.length > 1 && [hint, this.#spreadButton], this.#pager);
    this.node = element("section", { className: "group" }, head, this.#grid);
    this.keys = {
      ",": () => this.#step(-1),
      ".": () => this.#step(1),
      g: () => this.#spread(),
      Delete: () => this.#toggle(this.chosen),
      Backspace: () => this.#toggle(this.chosen),
    };
    this.#turnTo(0);
    this.mark(sightings[0].id);
  }

  /** The ids of those that were taken out. */
  get without() {
    return [...this.#takenOut];
  }

  get keptCount() {
    return this.sightings.length - this.#takenOut.size;
  }

  /** Choose the sighting with this id, if it is in the group, without telling anyone or turning the page. */
  mark(sightingId) {
    this.chosen = this.sightings.find(({ id }) => id === sightingId) ?? this.chosen;
    this.place = this.sightings.indexOf(this.chosen);
    this.#refresh();
  }

  #step(by) {
    this.#choose(this.sightings.at((this.place + by) % this.sightings.length));
    this.#cards.get(this.chosen.id).scrollIntoView({ block: "nearest" });
  }

  #choose(sighting) {
    const place = this.sightings.indexOf(sighting);
    const skip = place - (place % PAGE_SIZE);
    if (skip !== this.#skip) this.#turnTo(skip);
    this.mark(sighting.id);
    this.#onChoose();
  }

  /** Give the group the viewer's room, or give it back. */
  #spread() {
    this.#spreadButton.ariaPressed = String(this.node.classList.toggle("spread"));
  }

  /** The last one that is left stays, because a verdict must be about something. */
  #toggle({ id }) {
    if (!this.#takenOut.delete(id) && this.keptCount > 1) this.#takenOut.add(id);
    this.#refresh();
  }

  #turnTo(skip) {
    this.#skip = skip;
    const shown = this.sightings.slice(skip, skip + PAGE_SIZE);
    this.#cards = new Map(shown.map((sighting, place) => [sighting.id, this.#card(sighting, skip + place + 1)]));
    fill(this.#grid, [...this.#cards.values()]);
    const page = { skip, size: PAGE_SIZE, total: this.sightings.length };
    fill(this.#pager, pager(page, (first) => this.#choose(this.sightings[first])).node);
  }

  #card(sighting, number) {
    const picture = sighting.has_crop ? thumbnail(cropAddress(sighting), `Sighting ${number}`) : "no picture";
    const look = button(picture, () => this.#choose(sighting), { className: "thumb", tabIndex: -1 });
    const properties = { className: "take-out", tabIndex: -1, ariaLabel: `Take out sighting ${number}` };
    const takeOut = this.sightings.length > 1 && button("", () => this.#toggle(sighting), properties);
    return div("member", look, takeOut);
  }

  #refresh() {
    for (const [id, card] of this.#cards) {
      card.querySelector(".thumb").ariaPressed = String(id === this.chosen.id);
      card.querySelector(".take-out")?.setAttribute("aria-pressed", this.#takenOut.has(id));
      card.classList.toggle("out", this.#takenOut.has(id));
    }
    const all = counted(this.sightings.length, "sighting");
    this.#heading.textContent = this.#takenOut.size ? `${this.keptCount} of ${all}` : all;
  }
}
