// The two charts. They are placed in percentages, so that their text keeps its size at any width.

import { div, element, svg } from "../dom.js";
import { cameraName, cameraTime } from "../words.js";

const TICKS = 4;

const percentage = (share) => `${100 * share}%`;

/** How many animals had been seen after how many sightings. `curve` is pairs of those, at each step. */
export function discoveryChart(curve) {
  const [sightings, animals] = curve.at(-1);
  const across = ticksUpTo(sightings);
  const up = ticksUpTo(animals);
  const x = (count) => percentage(count / across.at(-1));
  const y = (count) => percentage(1 - count / up.at(-1));
  const steps = curve.map(([seen, found]) => `H${seen}V${-found}`).join("");
  const space = { viewBox: `0 ${-up.at(-1)} ${across.at(-1)} ${up.at(-1)}`, preserveAspectRatio: "none" };
  const plot = svg(
    "svg",
    { role: "img", "aria-label": `${animals} animals after ${sightings} sightings` },
    up.map((tick) => svg("line", { x1: 0, x2: "100%", y1: y(tick), y2: y(tick) })),
    up.map((tick) => svg("text", { x: -8, y: y(tick), dy: 4, "text-anchor": "end" }, `${tick}`)),
    across.map((tick) => svg("text", { x: x(tick), y: "100%", dy: 18, "text-anchor": "middle" }, `${tick}`)),
    svg("text", { x: 0, y: -14 }, "Animals"),
    svg("text", { x: "50%", y: "100%", dy: 38, "text-anchor": "middle" }, "Named sightings, in order of time"),
    svg("svg", space, svg("path", { d: `M0 0${steps}` })),
  );
  return div("curve", plot);
}

/** Round whole numbers from 0, of which the last is at least `most`. */
function ticksUpTo(most) {
  const magnitude = 10 ** Math.max(Math.floor(Math.log10(most / TICKS)), 0);
  const step = [1, 2, 5, 10].map((digit) => digit * magnitude).find((size) => size * (TICKS + 1) >= most);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, place) => place * step);
}

/** A row for each camera, with a dot at the time of each visit. Null if no visit has a time. */
export function visitChart(visits) {
  const timed = visits.filter((visit) => visit.start);
  if (!timed.length) return null;
  const moment = (visit) => Date.parse(`${visit.start.slice(0, 19)}Z`);
  timed.sort((a, b) => moment(a) - moment(b));
  const span = moment(timed.at(-1)) - moment(timed[0]);
  const dot = (visit) => {
    const cx = percentage(span ? (moment(visit) - moment(timed[0])) / span : 0.5);
    return svg("circle", { cx, cy: "50%", r: 5 }, svg("title", {}, cameraTime(visit.start)));
  };
  const cameras = [...new Set(timed.map((visit) => visit.camera))].sort();
  const rows = cameras.flatMap((camera) => {
    const rule = svg("line", { x1: 0, x2: "100%", y1: "50%", y2: "50%" });
    const dots = timed.filter((visit) => visit.camera === camera).map(dot);
    return [element("span", {}, cameraName(camera) ?? "not known"), svg("svg", { "aria-hidden": "true" }, rule, dots)];
  });
  const ends = [timed[0], timed.at(-1)].map((visit) => element("span", {}, visit.start.slice(0, 10)));
  return div("timeline", rows, div("ends quiet", ends));
}
