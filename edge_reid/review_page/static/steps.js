// One change at a time, and none until the person can have seen what it is about.

import { setKeys } from "./keys.js";
import { complain, say } from "./messages.js";

// A second press this soon after the first is the same press twice, however fast the next screen came.
const SETTLE_MS = 400;

const main = document.querySelector("main");
const underWay = { work: 0, settling: 0 };
let paint = null;

export function setPainter(painter) {
  paint = painter;
}

/** While this is true, no single key or click may give a verdict. */
export function isBusy() {
  return underWay.work > 0 || underWay.settling > 0;
}

/** A click handler that calls `action`, except for a click that may have been meant for the screen before. */
export function unlessRepeated(action) {
  return (click) => {
    const isSecondOfDoubleClick = click.detail > 1;
    if (!isSecondOfDoubleClick && !isBusy()) action();
  };
}

/** Draw the current screen afresh. */
export function redraw() {
  return during("work", paint);
}

/** Make a change, show the message that `work` resolves to, and draw the screen afresh. */
export async function change(work) {
  if (underWay.work) return;
  during("settling", () => new Promise((resolve) => setTimeout(resolve, SETTLE_MS)));
  await move(work);
}

/** The same for a step that decides nothing, such as skipping, after which a verdict may follow at once. */
export async function move(work) {
  if (underWay.work) return;
  await during("work", async () => {
    // Keys go nowhere until the next screen is there.
    main.focus({ preventScroll: true });
    setKeys({});
    try {
      const message = await work();
      if (message) say(message);
    } catch (error) {
      complain(error);
    }
    await paint();
  });
}

async function during(kind, task) {
  underWay[kind] += 1;
  main.ariaBusy = "true";
  try {
    await task();
  } finally {
    underWay[kind] -= 1;
    main.ariaBusy = String(isBusy());
  }
}
