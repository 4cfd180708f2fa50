// One change at a time, and none until the person can have seen what it is about.

import { setKeys } from "./keys.js";
import { complain, say } from "./messages.js";

// A second press this soon after the first is the same press twice, however fast the next screen came.
const SETTLE_MS = 400;

const main = document.querySelector("main");
let paint = null;
let stepsRunning = 0;

export function setPainter(painter) {
  paint = painter;
}

export function isBusy() {
  return stepsRunning > 0;
}

/** Draw the current screen afresh. */
export function redraw() {
  return whileBusy(paint);
}

/** Make a change, show the message that `work` resolves to, and draw the screen afresh. Ignored while busy. */
export function change(work) {
  return step(work, SETTLE_MS);
}

/** The same for a step that decides nothing, such as skipping, and so may be repeated at once. */
export function move(work) {
  return step(work, 0);
}

async function step(work, settleMs) {
  if (isBusy()) return;
  await whileBusy(async () => {
    const settled = new Promise((resolve) => setTimeout(resolve, settleMs));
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
    await settled;
  });
}

async function whileBusy(work) {
  stepsRunning += 1;
  main.ariaBusy = "true";
  try {
    await work();
  } finally {
    stepsRunning -= 1;
    main.ariaBusy = String(isBusy());
  }
}
