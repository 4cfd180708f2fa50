// Two pictures side by side, with lines between the markings that matched.

import { button, div, element, fill, svg } from "../dom.js";
import { Pane } from "./pane.js";

const ZOOM_STEP = 1.5;
const PAN_STEP_PX = 60;
// More than this many would hide the very markings that they point at.
const MOST_RINGS = 30;
const MOST_LINES = 10;
// Turning the hue by the golden angle keeps neighbouring colours far apart.
const HUE_STEP = 137.5;

let showsMarkings = true; // the choice outlasts the question

export class Viewer {
  #overlay = svg("svg", { class: "markings", "aria-hidden": "true" });
  #panes = [new Pane(() => this.#draw()), new Pane(() => this.#draw())];
  #captions = [element("figcaption"), element("figcaption")];
  #points = [];
  #shown = [{}, {}];
  #requests = 0;
  markingsButton = button("Markings", () => this.#toggleMarkings(), { key: "M", className: "plain" });

  constructor() {
    const sides = this.#panes.map((pane, side) => element("figure", {}, this.#captions[side], pane.node));
    this.node = div("viewer", sides, this.#overlay);
    this.zoomButtons = [
      button("−", () => this.#zoomBy(1 / ZOOM_STEP), { className: "plain", ariaLabel: "Zoom out" }),
      button("+", () => this.#zoomBy(ZOOM_STEP), { className: "plain", ariaLabel: "Zoom in" }),
    ];
    this.keys = {
      m: () => this.#toggleMarkings(),
      "+": () => this.#zoomBy(ZOOM_STEP),
      "=": () => this.#zoomBy(ZOOM_STEP),
      "-": () => this.#zoomBy(1 / ZOOM_STEP),
      "Shift+ArrowLeft": () => this.#panBy(-PAN_STEP_PX, 0),
      "Shift+ArrowRight": () => this.#panBy(PAN_STEP_PX, 0),
      "Shift+ArrowUp": () => this.#panBy(0, -PAN_STEP_PX),
      "Shift+ArrowDown": () => this.#panBy(0, PAN_STEP_PX),
    };
  }

  /**
   * Each side is what `Pane.show` takes, and a `caption`. A side that is the same as before keeps its zoom.
   * Each of `points` is x and y in the left picture and then in the right one, in fractions.
   */
  async show(left, right, points = []) {
    const request = ++this.#requests;
    this.#setPoints([]);
    const loading = [left, right].map((picture, side) => {
      fill(this.#captions[side], picture.caption);
      const isSame = picture.src && picture.src === this.#shown[side].src;
      if (!isSame) this.#shown[side] = { src: picture.src, loaded: this.#panes[side].show(picture) };
      return this.#shown[side].loaded;
    });
    await Promise.all(loading);
    if (request === this.#requests) this.#setPoints(points);
  }

  #setPoints(points) {
    this.#points = points;
    this.#draw();
  }

  #zoomBy(factor) {
    for (const pane of this.#panes) pane.zoomBy(factor);
  }

  #panBy(rightPx, downPx) {
    for (const pane of this.#panes) pane.panBy(rightPx, downPx);
  }

  #toggleMarkings() {
    showsMarkings = !showsMarkings;
    this.#draw();
  }

  #draw() {
    this.markingsButton.ariaPressed = String(showsMarkings);
    const ringEvery = Math.ceil(this.#points.length / MOST_RINGS);
    const points = showsMarkings ? this.#points.filter((_, number) => number % ringEvery === 0) : [];
    const origin = this.#overlay.getBoundingClientRect();
    const onOverlay = (point) => point && { x: point.x - origin.left, y: point.y - origin.top };
    const lineEvery = Math.ceil(points.length / MOST_LINES);
    const marks = points.map(([leftX, leftY, rightX, rightY], number) => {
      const from = onOverlay(this.#panes[0].locate(leftX, leftY));
      const to = onOverlay(this.#panes[1].locate(rightX, rightY));
      const rings = [from, to].map((point) => point && svg("circle", { cx: point.x, cy: point.y, r: 5 }));
      const hasLine = from && to && number % lineEvery === 0;
      const line = hasLine && svg("line", { x1: from.x, y1: from.y, x2: to.x, y2: to.y });
      return svg("g", { stroke: `hsl(${number * HUE_STEP} 100% 60%)` }, line, rings);
    });
    fill(this.#overlay, marks);
  }
}
