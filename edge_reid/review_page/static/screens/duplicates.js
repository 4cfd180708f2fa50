// Pairs of names that seem to be one animal, one pair at a time.

import { get, post } from "../api.js";
import { button, decisive, div, element, empty, quiet } from "../dom.js";
import { merge } from "../parts/edits.js";
import { PhotoStrip } from "../parts/photo_strip.js";
import { photoSide } from "../parts/sides.js";
import { Viewer } from "../parts/viewer.js";
import { move } from "../steps.js";
import { edit } from "../undo.js";
import { counted } from "../words.js";

let place = 0;
let pairsToTurn = null; // finding the pairs is slow, and turning to another pair does not change them

export async function duplicatesScreen() {
  const pairs = pairsToTurn ?? (await get("duplicates"));
  pairsToTurn = null;
  if (!pairs.length) return { nodes: empty("No likely duplicates", "No two individuals seem to be one animal.") };
  place = (place + pairs.length) % pairs.length;
  const { identity: left, other: right, photos } = pairs[place];

  const viewer = new Viewer();
  const show = () => viewer.show(...strips.map(photoSide));
  const strips = [left, right].map((name) => new PhotoStrip(name, show));
  await Promise.all(strips.map((strip) => strip.open()));

  const keepApart = () =>
    edit(async () => {
      await post("keep-apart", { name: left, other: right });
      return `${left} and ${right} stay two animals.`;
    });
  const turn = (by) =>
    move(() => {
      place += by;
      pairsToTurn = pairs;
    });
  const keys = {
    ...viewer.keys,
    1: () => merge(right, left),
    2: () => merge(left, right),
    x: keepApart,
    ArrowLeft: () => turn(-1),
    ArrowRight: () => turn(1),
    ",": () => strips[0].step(-1),
    ".": () => strips[0].step(1),
    "[": () => strips[1].step(-1),
    "]": () => strips[1].step(1),
  };
  const evidence = quiet(`Pair ${place + 1} of ${pairs.length}`, `matches between them: ${counted(photos, "photo")}`);
  const verdicts = div(
    "verdicts",
    decisive(`Merge as ${left}`, keys[1], { key: "1" }),
    decisive(`Merge as ${right}`, keys[2], { key: "2" }),
    decisive("Two animals", keepApart, { key: "X" }),
    button("Back", keys.ArrowLeft, { key: "←" }),
    button("Skip", keys.ArrowRight, { key: "→" }),
  );
  const head = div(
    "bar",
    div("answer", element("h1", {}, "Is this one animal?"), evidence),
    div("tools", viewer.zoomButtons),
  );
  const beneath = div(
    "beneath",
    strips.map((strip) => strip.node),
  );
  return { nodes: [head, viewer.node, beneath, verdicts], keys, ready: show(), fillsWindow: true };
}
