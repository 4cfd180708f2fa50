// The individuals that a question may be about. One is being compared, and any may be confirmed.

import { photoAddress } from "../api.js";
import { button, decisive, div, element, quiet, thumbnail } from "../dom.js";

/** `compare` and `confirm` take a name. */
export function candidateList(candidates, { compare, confirm }) {
  let compared = 0;

  function look(rank) {
    compared = rank;
    cards[rank].scrollIntoView({ block: "nearest", inline: "nearest" });
    compare(candidates[rank].identity);
  }

  function mark(name) {
    cards.forEach((card, rank) => (card.ariaCurrent = String(candidates[rank].identity === name)));
  }

  const cards = candidates.map(({ identity, similarity, photo }, rank) => {
    const cover = [photo && thumbnail(photoAddress(photo)), element("strong", { title: identity }, identity)];
    return div(
      "candidate",
      button(cover, () => look(rank), { className: "look", tabIndex: -1 }),
      quiet(`similarity ${similarity.toFixed(2)}`),
      decisive("Confirm", () => confirm(identity), { key: `${rank + 1}`, ariaLabel: `Confirm ${identity}` }),
    );
  });
  mark(candidates[0]?.identity);

  const keys = Object.fromEntries(candidates.map(({ identity }, rank) => [`${rank + 1}`, () => confirm(identity)]));
  if (candidates.length) {
    keys.ArrowDown = () => look((compared + 1) % candidates.length);
    keys.ArrowUp = () => look((compared + candidates.length - 1) % candidates.length);
  }
  const none = element("p", { className: "quiet" }, "There is no candidate. Give this animal a name of its own.");
  return { node: div("candidates", cards.length ? cards : none), keys, mark };
}
