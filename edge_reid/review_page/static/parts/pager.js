// Lists that come from the server a page at a time, as `{ items, skip, size, total }`.

import { button, div, element } from "../dom.js";

/** The buttons for the pages before and after, and their keys. `turnTo` takes the number of items to skip. */
export function pager({ skip, size, total }, turnTo) {
  const hasEarlier = skip > 0;
  const hasLater = skip + size < total;
  const earlier = () => hasEarlier && turnTo(Math.max(skip - size, 0));
  const later = () => hasLater && turnTo(skip + size);
  const place = `${skip + 1}–${Math.min(skip + size, total)} of ${total.toLocaleString("en")}`;
  const node = div(
    "pager",
    button("Previous", earlier, { disabled: !hasEarlier }),
    element("span", { className: "quiet" }, place),
    button("Next", later, { disabled: !hasLater }),
  );
  node.hidden = !hasEarlier && !hasLater;
  return { node, keys: { ArrowLeft: earlier, ArrowRight: later } };
}
