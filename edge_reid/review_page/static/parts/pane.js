// One picture that can be zoomed and panned, by wheel, drag, pinch or call.

import { div, element } from "../dom.js";

const MOST_ZOOM = 12;
const ZOOM_A_WHEEL_PX = 1.002;
const DOUBLE_CLICK_ZOOM = 3;

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export class Pane {
  #image = element("img", { draggable: false, hidden: true });
  #note = element("p", { className: "note" });
  #outline = div("outline");
  #box = null;
  #zoom = 1;
  #centre = { x: 0.5, y: 0.5 }; // the point of the picture that is in the middle of the pane, in fractions
  #pointers = new Map();
  #requests = 0;
  #onMove;

  /** `onMove` is called whenever the picture has changed or moved. */
  constructor(onMove) {
    this.#onMove = onMove;
    this.node = div("pane", this.#image, this.#note);
    this.node.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    this.node.onpointerdown = (event) => {
      this.node.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, pointOf(event));
    };
    this.node.onpointermove = (event) => this.#drag(event);
    this.node.onlostpointercapture = (event) => this.#pointers.delete(event.pointerId);
    this.node.ondblclick = (event) => (this.#zoom > 1 ? this.fit() : this.zoomBy(DOUBLE_CLICK_ZOOM, pointOf(event)));
    new ResizeObserver(() => this.#place()).observe(this.node);
  }

  /** Show the picture at `src` once it has loaded, with a box on it if one is given, or else show the note. */
  async show({ src, alt, note, box = null }) {
    const request = ++this.#requests;
    const image = element("img", { alt, draggable: false });
    const loaded = Boolean(src) && (await load(image, src));
    if (request === this.#requests) {
      image.hidden = !loaded;
      this.#image.replaceWith(image);
      this.#image = image;
      this.#box = box;
      this.#note.textContent = loaded ? "" : note;
      this.fit();
    }
  }

  fit() {
    this.#zoom = 1;
    this.#place();
  }

  /** Zoom, keeping a point of the window where it is. The default is the middle of the pane. */
  zoomBy(factor, about) {
    const zoom = clamp(this.#zoom * factor, 1, MOST_ZOOM);
    if (about && !this.#image.hidden) {
      const pane = this.node.getBoundingClientRect();
      const { width, height } = this.#size();
      const pull = 1 - this.#zoom / zoom;
      this.#centre.x += (pull * (about.x - pane.left - pane.width / 2)) / width;
      this.#centre.y += (pull * (about.y - pane.top - pane.height / 2)) / height;
    }
    this.#zoom = zoom;
    this.#place();
  }

  panBy(rightPx, downPx) {
    if (this.#image.hidden) return;
    const { width, height } = this.#size();
    this.#centre.x += rightPx / width;
    this.#centre.y += downPx / height;
    this.#place();
  }

  /** Where a point of the picture, in fractions, is in the window. Null if it is out of view. */
  locate(x, y) {
    if (this.#image.hidden) return null;
    const picture = this.#image.getBoundingClientRect();
    const pane = this.node.getBoundingClientRect();
    const point = { x: picture.left + x * picture.width, y: picture.top + y * picture.height };
    const inView = point.x >= pane.left && point.x <= pane.right && point.y >= pane.top && point.y <= pane.bottom;
    return inView ? point : null;
  }

  #size() {
    const { naturalWidth, naturalHeight } = this.#image;
    const fitting = Math.min(this.node.clientWidth / naturalWidth, this.node.clientHeight / naturalHeight);
    return { width: naturalWidth * fitting * this.#zoom, height: naturalHeight * fitting * this.#zoom };
  }

  #place() {
    this.#outline.remove();
    if (!this.#image.hidden && this.node.clientWidth) {
      const { width, height } = this.#size();
      this.#centre.x = keptInside(this.#centre.x, this.node.clientWidth / width);
      this.#centre.y = keptInside(this.#centre.y, this.node.clientHeight / height);
      const left = this.node.clientWidth / 2 - this.#centre.x * width;
      const top = this.node.clientHeight / 2 - this.#centre.y * height;
      position(this.#image, left, top, width, height);
      if (this.#box) {
        const { x, y, w, h } = this.#box;
        position(this.#outline, left + x * width, top + y * height, w * width, h * height);
        this.node.append(this.#outline);
      }
    }
    this.node.classList.toggle("zoomed", this.#zoom > 1);
    this.#onMove();
  }

  #wheel(event) {
    if (this.#zoom === 1 && event.deltaY > 0) return; // nothing to zoom out of, so the page scrolls
    event.preventDefault();
    this.zoomBy(ZOOM_A_WHEEL_PX ** -event.deltaY, pointOf(event));
  }

  #drag(event) {
    const before = this.#pointers.get(event.pointerId);
    if (!before) return;
    const now = pointOf(event);
    const otherFinger = [...this.#pointers.values()].find((point) => point !== before);
    if (otherFinger) this.zoomBy(distance(now, otherFinger) / distance(before, otherFinger), otherFinger);
    else this.panBy(before.x - now.x, before.y - now.y);
    this.#pointers.set(event.pointerId, now);
  }
}

function load(image, src) {
  return new Promise((resolve) => {
    Object.assign(image, { onload: () => resolve(true), onerror: () => resolve(false), src });
  });
}

/** The nearest centre that leaves no gap at an edge, when this share of the picture is in view. */
function keptInside(centre, shareInView) {
  return shareInView >= 1 ? 0.5 : clamp(centre, shareInView / 2, 1 - shareInView / 2);
}

function position(node, left, top, width, height) {
  Object.assign(node.style, { left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px` });
}

const pointOf = (event) => ({ x: event.clientX, y: event.clientY });
const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y) || 1;
