// Building the page. Children are nodes or text, never markup, so that a name stays text.

import { unlessRepeated } from "./steps.js";

/** An HTML element. Children that are null, false or empty are left out. */
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  fill(node, ...children);
  return node;
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
}

export function svg(tag, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  fill(node, ...children);
  return node;
}

export function div(className, ...children) {
  return element("div", { className }, ...children);
}

export function link(href, ...children) {
  return element("a", { href }, ...children);
}

/** A line of small print, from the parts that are there. */
export function quiet(...parts) {
  return element("p", { className: "quiet" }, parts.filter(Boolean).join(" · "));
}

export function thumbnail(src, alt = "") {
  return element("img", { src, alt, loading: "lazy", draggable: false });
}

export function labelled(text, control) {
  return element("label", {}, element("span", {}, text), control);
}

/** A drop-down list of `[value, text]` pairs. */
export function select(choices, chosen, properties = {}) {
  const options = choices.map(([value, text]) =>
    element("option", { value, selected: value === (chosen ?? "") }, text),
  );
  return element("select", properties, options);
}

/** A button that shows its key. A click may be repeated, as for paging; see `decisive` for those that must not be. */
export function button(label, onclick, { key, ...properties } = {}) {
  const hint = key && element("kbd", { ariaHidden: "true" }, key);
  return element("button", { type: "button", onclick, ...properties }, hint, label);
}

/** A button that changes the gallery. The second click of a double click would land on whatever is shown next. */
export function decisive(label, action, properties) {
  return button(label, unlessRepeated(action), properties);
}

export function table(headings, rows) {
  const head = element(
    "tr",
    {},
    headings.map((text) => element("th", {}, text)),
  );
  const body = rows.map((cells) =>
    element(
      "tr",
      {},
      cells.map((cell) => element("td", {}, cell)),
    ),
  );
  return element("table", {}, element("thead", {}, head), element("tbody", {}, body));
}

export function empty(title, advice) {
  return div("empty", element("h1", {}, title), element("p", {}, advice));
}
