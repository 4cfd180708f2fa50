// Choosing sightings by camera, date and status. The choice lives in the address.

import { setParameters } from "../address.js";
import { button, div, element, labelled, select } from "../dom.js";
import { cameraName } from "../words.js";

const NO_FILTERS = { status: "", camera: "", first_day: "", last_day: "" };

export function filtersOf({ status, camera, first_day, last_day }) {
  return { status, camera, first_day, last_day };
}

export function isFiltered(parameters) {
  return Object.values(filtersOf(parameters)).some(Boolean);
}

/** The controls, and a function that moves the keyboard to them. */
export function filterBar(parameters, statuses, cameras) {
  const choose = (changes) => setParameters({ ...changes, skip: "" });
  const control = (name) => ({ id: `filter-${name}`, onchange: ({ target }) => choose({ [name]: target.value }) });
  const status = select([["", "any"], ...statuses.map((each) => [each, each])], parameters.status, control("status"));
  const camera = select([["", "any"], ...cameraChoices(cameras)], parameters.camera, control("camera"));
  const day = (name) => dayField(parameters[name] ?? "", (value) => choose({ [name]: value }));
  const node = div(
    "filters",
    labelled("Status", status),
    labelled("Camera", camera),
    labelled("From", day("first_day")),
    labelled("To", day("last_day")),
    isFiltered(parameters) && button("Clear", () => choose(NO_FILTERS)),
  );
  return { node, focus: () => status.focus() };
}

/** A date that is being typed changes with each digit, so that one counts only once the person has finished. */
function dayField(value, choose) {
  const field = element("input", { type: "date", value, max: "9999-12-31" });
  let isTyping = false;
  const finish = () => field.value !== value && choose(field.value);
  field.addEventListener("pointerdown", () => (isTyping = false));
  field.addEventListener("keydown", ({ key }) => (key === "Enter" ? finish() : (isTyping = true)));
  field.addEventListener("change", () => isTyping || finish());
  field.addEventListener("blur", () => isTyping && finish());
  return field;
}

/** Each camera by the last part of its name, unless that would make two of them alike. */
function cameraChoices(cameras) {
  const areDistinct = new Set(cameras.map(cameraName)).size === cameras.length;
  return cameras.map((camera) => [camera, areDistinct ? cameraName(camera) : camera]);
}
