// Typing a name, with the gallery's own names on offer.

import { get } from "../api.js";
import { div, element, fill } from "../dom.js";
import { complain } from "../messages.js";
import { choose } from "./dialog.js";

const MOST_SUGGESTIONS = 6;

export class NameField {
  #list = element("ul", { className: "suggestions", role: "listbox" });
  #names = [];
  #picked = null;
  #onPick;

  /** `onPick` is called with a known name that the person has picked from the list. */
  constructor({ label, placeholder = "", onPick = () => {} }) {
    this.#onPick = onPick;
    const properties = { ariaLabel: label, placeholder, required: true, autocomplete: "off", spellcheck: false };
    this.input = element("input", properties);
    this.input.oninput = () => this.#suggest().catch(complain);
    this.input.onkeydown = (event) => this.#arrow(event);
    this.node = div("name-field", this.input, this.#list);
  }

  /** The name, with `known` set if it was picked, so that the server refuses one that has gone meanwhile. */
  get choice() {
    return { name: this.input.value, known: this.input.value === this.#picked ? true : null };
  }

  /** Move the keyboard here, with the letters that were typed before it came. */
  begin(text) {
    this.input.focus();
    if (text) {
      this.input.value = text;
      this.input.oninput();
    }
  }

  async #suggest() {
    const search = this.input.value;
    const found = search.trim() ? (await get("individuals", { search })).items : [];
    if (search !== this.input.value) return; // a later letter's answer is on its way
    this.#names = found.slice(0, MOST_SUGGESTIONS).map((individual) => individual.name);
    this.#draw();
  }

  #arrow(event) {
    if (!["ArrowDown", "ArrowUp"].includes(event.key) || !this.#names.length) return;
    event.preventDefault();
    const current = this.#names.indexOf(this.#picked);
    const next = event.key === "ArrowDown" ? current + 1 : Math.max(current, 0) - 1;
    this.#pick(this.#names.at(next % this.#names.length));
  }

  #pick(name) {
    this.input.value = this.#picked = name;
    this.#draw();
    this.#onPick(name);
  }

  #draw() {
    const option = (name) => {
      const onmousedown = (event) => {
        event.preventDefault(); // the keyboard stays in the field
        this.#pick(name);
      };
      return element("li", { role: "option", ariaSelected: String(name === this.#picked), onmousedown }, name);
    };
    fill(this.#list, this.#names.map(option));
  }
}

/**
 * Call `send` with a name. If the server says that it is nearly a known one, ask which is meant, and send that.
 * Resolves to the name that was used, or to null if the person gave up.
 */
export async function sendName(choice, send) {
  try {
    await send(choice);
    return choice.name;
  } catch (error) {
    if (!error.similar) throw error;
    const known = error.similar.map((name) => [`Use ${name}`, { name, known: true }]);
    const anyway = [`Add ${choice.name} as another individual`, { name: choice.name, known: false }];
    const meant = await choose("That is nearly a known name", [...known, anyway]);
    return meant && sendName(meant, send);
  }
}
