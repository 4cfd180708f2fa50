// All of one individual's photos in a row, of which one is chosen. More are fetched as they come into view.

import { get, photoAddress } from "../api.js";
import { button, div, thumbnail } from "../dom.js";
import { complain } from "../messages.js";

export class PhotoStrip {
  node = div("strip");
  photos = [];
  total = 0;
  chosen = null;
  #buttons = new Map();
  #loading = null;
  #onChoose;

  constructor(name, onChoose) {
    this.name = name;
    this.#onChoose = onChoose;
    this.node.onscroll = () => {
      const { scrollLeft, clientWidth, scrollWidth } = this.node;
      if (scrollLeft + 2 * clientWidth > scrollWidth) this.#loadMore();
    };
  }

  /** Fetch the first photos, and choose the first. */
  async open() {
    await this.#loadMore();
    this.mark(this.photos[0]?.id);
  }

  get chosenPhoto() {
    return this.photos.find((photo) => photo.id === this.chosen);
  }

  async step(by) {
    const place = this.photos.indexOf(this.chosenPhoto) + by;
    if (place >= this.photos.length) await this.#loadMore();
    if (this.photos.length) this.#choose(this.photos.at(Math.max(place, -1) % this.photos.length).id);
  }

  #choose(photoId) {
    this.mark(photoId);
    this.#onChoose();
  }

  /** Choose the photo with this id without telling anyone. */
  mark(photoId) {
    this.chosen = photoId;
    for (const [id, each] of this.#buttons) each.ariaPressed = String(id === photoId);
    const chosen = this.#buttons.get(photoId);
    if (chosen) this.node.scrollLeft = chosen.offsetLeft - this.node.clientWidth / 2;
  }

  #loadMore() {
    const hasAll = this.photos.length && this.photos.length >= this.total;
    if (!hasAll)
      this.#loading ??= this.#fetchPage()
        .catch(complain)
        .finally(() => (this.#loading = null));
    return this.#loading;
  }

  async #fetchPage() {
    const page = await get("photos", { name: this.name, skip: this.photos.length });
    this.total = page.total;
    for (const photo of page.items.filter(({ id }) => !this.#buttons.has(id))) {
      const picture = thumbnail(photoAddress(photo.id), `A photo of ${this.name}`);
      const properties = { className: "thumb", tabIndex: -1, ariaPressed: String(photo.id === this.chosen) };
      this.#buttons.set(
        photo.id,
        button(picture, () => this.#choose(photo.id), properties),
      );
      this.node.append(this.#buttons.get(photo.id));
      this.photos.push(photo);
    }
  }
}
