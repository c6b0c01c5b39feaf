// The image on the stage: zoom, pan, and the boxes drawn over it.

import { clamp } from "./geometry.js";

const COLOURS = ["#22d3ee", "#facc15", "#f472b6", "#4ade80", "#fb923c", "#a78bfa", "#60a5fa", "#bef264", "#fda4af"];
const MARGIN = 12;
const MOST_SCALE = 64;
// Screen pixels: a narrower box has no caption, unless it is selected.
const CAPTIONED_WIDTH = 28;

export const classColour = (classId) => COLOURS[classId % COLOURS.length] ?? "#ccc";

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export class View {
  /** The image's width and height. */
  size = [1, 1];
  /** Screen pixels per image pixel. */
  scale = 1;
  #offset = [0, 0];
  #fitted = true;

  constructor(stage, onChange) {
    this.stage = stage;
    this.onChange = onChange;
    new ResizeObserver(() => (this.#fitted ? this.fit() : onChange())).observe(stage);
  }

  get #room() {
    return [this.stage.clientWidth, this.stage.clientHeight];
  }

  get #fittingScale() {
    return Math.min(MOST_SCALE, ...this.#room.map((side, axis) => (side - 2 * MARGIN) / this.size[axis]));
  }

  /** Show a decoded image element, whole. */
  show(image) {
    image.draggable = false;
    this.stage.querySelector("img").replaceWith(image);
    this.size = [image.naturalWidth || 1, image.naturalHeight || 1];
    this.fit();
  }

  fit() {
    this.#centre([0, 0, ...this.size], this.#fittingScale);
    this.#fitted = true;
  }

  /** Zoom by a factor, about a pointer event's place or else the middle of the stage. */
  zoom(factor, event) {
    const anchor = event ? this.#onStage(event) : this.#room.map((side) => side / 2);
    const scale = clamp(this.scale * factor, this.#fittingScale / 2, MOST_SCALE);
    this.#place(scale, anchor.map((at, axis) => at - ((at - this.#offset[axis]) * scale) / this.scale));
  }

  pan(shift) {
    this.#place(this.scale, this.#offset.map((at, axis) => at + shift[axis]));
  }

  /** Pan to a box if any of it is out of sight. */
  reveal(box) {
    const hidden = this.#toScreen(box).some((at, i) => at < 0 || at > this.#room[i % 2]);
    if (hidden) this.#centre(box, this.scale);
  }

  /** Where a pointer event is, in the image's pixels. */
  toImage(event) {
    return this.#onStage(event).map((at, axis) => (at - this.#offset[axis]) / this.scale);
  }

  /** Draw boxes, each {xyxy, kind, colour, caption, selected}, and guides through a point. */
  draw(boxes, pointer) {
    const image = this.stage.querySelector("img");
    image.style.transform = `translate(${this.#offset[0]}px, ${this.#offset[1]}px) scale(${this.scale})`;
    image.classList.toggle("magnified", this.scale > 3);
    const layer = new DocumentFragment();
    for (const box of boxes) layer.append(this.#drawBox(box));
    if (pointer) {
      const [x, y] = this.#toScreen(pointer).map((at) => Math.round(at) + 0.5);
      layer.append(shape("path", { class: "guide", d: `M${x} 0V${this.#room[1]}M0 ${y}H${this.#room[0]}` }));
    }
    this.stage.querySelector("svg").replaceChildren(layer);
  }

  #drawBox({ xyxy, kind, colour, caption, selected }) {
    const [x, y, right, bottom] = this.#toScreen(xyxy);
    const place = { x, y, width: right - x, height: bottom - y };
    const group = shape("g", { class: `box ${kind}${selected ? " selected" : ""}`, color: colour });
    group.append(shape("rect", { class: "halo", ...place }), shape("rect", { class: "edge", ...place }));
    if (caption && (selected || place.width >= CAPTIONED_WIDTH)) {
      group.append(shape("text", { x: x + 2, y: y < 18 ? y + 15 : y - 6 }, caption));
    }
    for (const [cx, cy] of selected ? [[x, y], [right, y], [x, bottom], [right, bottom]] : []) {
      group.append(shape("rect", { class: "handle", x: cx - 4, y: cy - 4, width: 8, height: 8 }));
    }
    return group;
  }

  #centre(box, scale) {
    this.#place(scale, this.#room.map((side, axis) => (side - (box[axis] + box[axis + 2]) * scale) / 2));
  }

  #place(scale, offset) {
    this.scale = scale;
    // Some of the image always stays in sight.
    const limits = (axis) => [4 * MARGIN - this.size[axis] * scale, this.#room[axis] - 4 * MARGIN];
    this.#offset = offset.map((at, axis) => clamp(at, ...limits(axis)));
    this.#fitted = false;
    this.onChange();
  }

  #onStage(event) {
    const { left, top } = this.stage.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  #toScreen(coordinates) {
    return coordinates.map((at, i) => at * this.scale + this.#offset[i % 2]);
  }
}
