// The main screen: one question at a time.

import { replaceAddress } from "../address.js";
import { get } from "../api.js";
import { button, div, element, empty, quiet } from "../dom.js";
import { candidateList } from "../parts/candidates.js";
import { Comparison } from "../parts/comparison.js";
import { draftFor } from "../parts/draft.js";
import { filterBar, filtersOf, isFiltered } from "../parts/filters.js";
import { askAllAgain, goBack, verdictBar } from "../parts/verdict_bar.js";
import { isBusy, redraw } from "../steps.js";
import { counted, percent, sentence } from "../words.js";

const STATUSES = ["uncertain", "new"];
const LOOK_AGAIN_MS = 2000;

/** With an `id`, the question is about that one sighting, and afterwards the queue goes on. */
export async function reviewScreen({ id, parameters }) {
  const asking = id ? get(`sightings/${id}/question`) : get("question", filtersOf(parameters));
  const [{ progress, question }, cameras] = await Promise.all([asking, get("cameras")]);
  if (progress) return groupingScreen(progress);
  const filters = foldedFilters(parameters, cameras);
  const onDone = () => {
    if (id) replaceAddress("review");
  };
  return question ? questionScreen(question, filters, onDone) : finishedScreen(parameters, filters);
}

function questionScreen(question, filters, onDone) {
  const draft = draftFor(question.sightings);
  const comparison = new Comparison(question, draft);
  const compare = (name) => {
    candidates.mark(name);
    comparison.compareWith(name);
  };
  const verdicts = verdictBar(comparison.group, draft, { onPick: compare, onDone });
  const candidates = candidateList(question.candidates, { compare, confirm: verdicts.confirm });
  const head = div("bar", answerOf(question), div("tools", comparison.tools, filters.button));
  const known = element("section", { className: "known" }, comparison.photos, candidates.node);
  return {
    nodes: [head, filters.node, comparison.viewer.node, div("beneath", comparison.group.node, known), verdicts.node],
    keys: { ...comparison.keys, ...candidates.keys, ...verdicts.keys, ...filters.keys },
    typing: verdicts.typing,
    ready: comparison.compareWith(question.candidates[0]?.identity),
    fillsWindow: true,
  };
}

/** The machine's answer, in the words that `identify` uses. */
function answerOf({ status, confidence, reason, candidates }) {
  const likely = candidates.length > 0 && `${percent(confidence)} likely ${candidates[0].identity}`;
  const badge = element("span", { className: `status ${status}` }, status);
  return div("answer", element("h1", {}, "Who is this?"), badge, quiet(likely, reason && sentence(reason)));
}

function groupingScreen({ done, total }) {
  const share = `${done.toLocaleString("en")} of ${counted(total, "sighting")}`;
  const node = empty("Grouping the sightings", `${share} are done. You can stop, and go on later.`);
  node.append(element("progress", { max: total, value: done }));
  return { nodes: node, onShown: redraw }; // each request for a question groups some more
}

async function finishedScreen(parameters, filters) {
  const { waiting } = await get("status");
  const why = isFiltered(parameters) ? "skipped, or outside the filters" : "skipped";
  const node = waiting
    ? empty("No more questions", `Still waiting, but ${why}: ${counted(waiting, "sighting")}.`)
    : empty("Nothing to review", "Sightings come from edge-reid watch, and from edge-reid identify --log.");
  if (waiting) node.append(button("Ask about the skipped ones again", askAllAgain, { key: "→" }));
  // `watch` may bring more.
  const lookAgain = async () => {
    const status = await get("status").catch(() => null);
    if (!node.isConnected) return;
    if (status && status.waiting !== waiting && !isBusy()) redraw();
    else onShown();
  };
  const onShown = () => setTimeout(lookAgain, LOOK_AGAIN_MS);
  const keys = { ArrowLeft: goBack, ArrowRight: askAllAgain, ...filters.keys };
  return { nodes: [div("bar", div("tools", filters.button)), filters.node, node], keys, onShown };
}

/** The filters stay out of the way until they are wanted. */
function foldedFilters(parameters, cameras) {
  const { node, focus } = filterBar(parameters, STATUSES, cameras);
  node.hidden = !isFiltered(parameters);
  const toggle = () => {
    node.hidden = !node.hidden && !isFiltered(parameters);
    focus();
  };
  return { node, button: button("Filter", toggle, { key: "/", className: "plain" }), keys: { "/": toggle } };
}
