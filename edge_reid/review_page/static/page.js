// Where the page starts. It chooses a screen by the address, and draws it again whenever the address changes.
//
// A screen is a function of the address that resolves to an object with:
// - `nodes`: what to show
// - `keys` and `typing`: its keys, and where a typed name goes (see keys.js)
// - `ready`: a promise that its main pictures have loaded
// - `onShown`: called once it is on the page
// - `fillsWindow`: true for a screen that compares two pictures

import { currentAddress } from "./address.js";
import { get } from "./api.js";
import { empty, fill } from "./dom.js";
import { showHelp } from "./help.js";
import { listenToKeys, setKeys } from "./keys.js";
import { complain } from "./messages.js";
import { duplicatesScreen } from "./screens/duplicates.js";
import { historyScreen } from "./screens/history.js";
import { individualScreen } from "./screens/individual.js";
import { individualsScreen } from "./screens/individuals.js";
import { reviewScreen } from "./screens/review.js";
import { sightingScreen } from "./screens/sighting.js";
import { sightingsScreen } from "./screens/sightings.js";
import { studyScreen } from "./screens/study.js";
import { isBusy, redraw, setPainter } from "./steps.js";
import { offerUndo, undo } from "./undo.js";
import { sentence } from "./words.js";

const LISTS = new Map([
  ["review", reviewScreen],
  ["sightings", sightingsScreen],
  ["individuals", individualsScreen],
  ["duplicates", duplicatesScreen],
  ["history", historyScreen],
  ["study", studyScreen],
]);
const DETAILS = new Map([
  ["sightings", sightingScreen],
  ["individuals", individualScreen],
]);
const COUNT_EVERY_MS = 5000;

const main = document.querySelector("main");
const tabs = [...document.querySelectorAll("nav a")];
const keysEverywhere = { u: undo, "?": showHelp, "<": () => turnTab(-1), ">": () => turnTab(1) };
let paintings = 0;
let paintedPlace = null;

async function paint() {
  const painting = ++paintings;
  const address = currentAddress();
  const draw = (address.id && DETAILS.get(address.screen)) || LISTS.get(address.screen) || reviewScreen;
  const screen = await draw(address).catch(failedScreen);
  const status = await get("status").catch(complain);
  if (painting !== paintings) return; // the person has moved on

  const focusedId = document.activeElement.id;
  const isSamePlace = paintedPlace === location.hash && !screen.fillsWindow;
  const scrolled = isSamePlace ? main.scrollTop : 0;
  paintedPlace = location.hash;
  fill(main, screen.nodes);
  main.className = screen.fillsWindow ? "workbench" : "";
  main.scrollTop = scrolled;
  (main.querySelector(`[id="${focusedId}"]`) ?? main).focus({ preventScroll: true });
  for (const tab of tabs) tab.ariaCurrent = tab.hash === `#${address.screen}` ? "page" : null;
  document.querySelector("nav [aria-current]")?.scrollIntoView({ inline: "center", block: "nearest" });
  setKeys({ ...keysEverywhere, ...screen.keys }, screen.typing);
  if (status) {
    showWaiting(status);
    offerUndo(status.last_verdict);
  }
  screen.onShown?.();
  await screen.ready;
}

function failedScreen(error) {
  return { nodes: empty("This cannot be shown", sentence(error.message)) };
}

function showWaiting({ waiting }) {
  document.querySelector("#waiting").textContent = waiting ? waiting.toLocaleString("en") : "";
}

function turnTab(by) {
  const current = tabs.findIndex((tab) => tab.ariaCurrent);
  tabs.at((current + by) % tabs.length).click();
}

setPainter(paint);
listenToKeys(isBusy);
document.querySelector("#help").onclick = showHelp;
window.onhashchange = redraw;
// `watch` may be adding sightings. Only the count follows, so that nothing moves under the person's hands.
setInterval(() => document.hidden || get("status").then(showWaiting, () => {}), COUNT_EVERY_MS);
redraw();
