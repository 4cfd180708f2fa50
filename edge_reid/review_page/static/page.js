"use strict";

const main = document.querySelector("main");
const message = document.querySelector("#message");
const undoButton = document.querySelector("#undo");
const ruled = [];
let place = 0;
let keys = {};
let busy = false;

// Children are nodes or text, never markup, so that a name stays text.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child));
  return node;
}

const quiet = (...parts) => element("p", { className: "quiet" }, parts.filter((part) => part).join(" · "));
const picture = (src, alt) => element("img", { src, alt, loading: "lazy" });
const when = (time) => time?.replace("T", " ");
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function keyButton(key, label, action, shown = key.toUpperCase()) {
  keys[key] = action;
  return element("button", { type: "button", onclick: action }, element("kbd", {}, shown), ` ${label}`);
}

async function request(route, body) {
  const response = await fetch(route, body && { method: "POST", body: JSON.stringify(body) });
  if (response.status === 403) throw new Error(await response.text());
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

// One step at a time, so that a key pressed twice cannot rule on a sighting that has not been seen.
async function step(work) {
  if (busy) return;
  busy = true;
  try {
    const said = await work();
    await render();
    Object.assign(message, { className: "", textContent: said ?? "" });
  } catch (error) {
    const lost = error instanceof TypeError;
    Object.assign(message, { className: "error", textContent: lost ? "The server has stopped." : error.message });
  } finally {
    undoButton.hidden = !ruled.length;
    busy = false;
  }
}

function rule(sighting, action, body, said) {
  return step(async () => {
    const done = await request(`sightings/${sighting.id}/${action}`, { ...body, version: sighting.version });
    ruled.push({ id: done.action, place });
    return said;
  });
}

function undo() {
  if (!ruled.length) return;
  step(async () => {
    await request(`actions/${ruled.at(-1).id}/undo`, {});
    place = ruled.pop().place;
    return "Undone.";
  });
}

async function queuePage() {
  const { waiting, sighting, ...queue } = await request(`queue/${place}`);
  if (!waiting) {
    return [element("h1", {}, "Nothing to review"), quiet("Sightings come from edge-reid watch, and from edge-reid identify --log.")];
  }
  place = queue.place;
  const name = (text, known) => rule(sighting, "name", { name: text, known }, `Enrolled as ${text}.`);
  const move = (by) => () => step(async () => void (place += by));
  const field = element("input", { placeholder: "A new name, or one not shown", ariaLabel: "Name", maxLength: 200, required: true });
  const submit = (event) => {
    event.preventDefault();
    name(field.value);
  };
  keys.n = () => field.focus();
  const left = element("section", { className: "sighting" },
    element("h1", {}, `Sighting ${place + 1} of ${waiting}: ${sighting.status}`),
    picture(`sightings/${sighting.id}`, "The sighting"),
    quiet(when(sighting.time), sighting.path),
    sighting.reason && quiet(`Uncertain because ${sighting.reason}.`),
    element("form", { className: "row", onsubmit: submit }, field, element("button", {}, element("kbd", {}, "N"), " Name it")),
    element("div", { className: "row" },
      keyButton("x", "Reject", () => rule(sighting, "reject", {}, "Rejected: it stays in the log with no name.")),
      keyButton("arrowleft", "Back", move(-1), "←"),
      keyButton("arrowright", "Skip", move(1), "→")));
  const candidates = sighting.candidates.map((candidate, rank) =>
    element("div", { className: "candidate" },
      element("div", {},
        element("strong", {}, candidate.identity),
        quiet(`similarity ${candidate.similarity.toFixed(2)}`, !rank && `${Math.round(100 * sighting.confidence)}% likely`),
        keyButton(`${rank + 1}`, "Confirm", () => name(candidate.identity, true))),
      ...candidate.photos.map((photo) => picture(`photos/${photo}`, candidate.identity))));
  const right = element("section", {}, element("h1", {}, candidates.length ? "Candidates" : "The gallery is empty"), ...candidates);
  return [element("div", { className: "review" }, left, right)];
}

function grid(items, figure) {
  const node = element("div", { className: "grid" });
  for (const item of items) node.append(element("figure", {}, ...figure(item).filter((part) => part)));
  return node;
}

async function individualsPage() {
  const individuals = await request("individuals");
  return [
    element("h1", {}, counted(individuals.length, "individual")),
    grid(individuals, (each) => [
      element("a", { href: `#individuals/${each.id}` }, each.cover && picture(`photos/${each.cover}`, ""), each.name),
      quiet(each.species, counted(each.photos, "photo"), counted(each.sightings, "sighting")),
    ]),
  ];
}

async function individualPage(route) {
  const { name, photos, sightings } = await request(route);
  const how = (each) => (each.decided_by === "human" ? "confirmed" : `matched, ${Math.round(100 * each.confidence)}%`);
  return [
    element("h1", {}, name),
    element("h2", {}, counted(photos.length, "enrolled photo")),
    grid(photos, (each) => [picture(`photos/${each.id}`, name), quiet(each.id.slice(0, 8), each.viewpoint, when(each.taken_at))]),
    element("h2", {}, counted(sightings.length, "sighting")),
    grid(sightings, (each) => [
      picture(`sightings/${each.id}`, name),
      quiet(how(each), when(each.time), each.camera),
      element("button", { onclick: () => rule(each, "undo", {}, "It is back in the queue.") }, "Review again"),
    ]),
  ];
}

async function render() {
  const route = location.hash.slice(1);
  keys = { u: undo };
  const page = /^individuals\/[\w-]+$/.test(route) ? individualPage : route === "individuals" ? individualsPage : queuePage;
  main.replaceChildren(...(await page(route)));
  if (route !== location.hash.slice(1)) await render();
}

document.addEventListener("keydown", (event) => {
  if (event.target instanceof HTMLInputElement) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const action = keys[event.key.toLowerCase()];
  if (action && !event.repeat && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    action();
  }
});
undoButton.onclick = undo;
window.onhashchange = () => step(async () => {});
window.onhashchange();
