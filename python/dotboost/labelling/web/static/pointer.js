// The mouse on the stage: a click selects, and a drag draws, moves, resizes or pans.

import { clamp, contains, ordered, shifted, shortSide, sidesNear } from "./geometry.js";

// Screen pixels: how near a side is grabbed, and how far a click may slip.
const REACH = 7;
const SLIP = 4;
const ZOOM_PER_WHEEL_PIXEL = 0.002;
const CURSORS = { 0: "ew", 2: "ew", 1: "ns", 3: "ns", "0,1": "nwse", "2,3": "nwse", "2,1": "nesw", "0,3": "nesw" };

export class Pointer {
  /** Where the pointer is in the image, while it could draw there. */
  guide = null;
  /** The drag in hand: {mode, start, box, sides, xyxy}. It has `xyxy` once it is no click. */
  drag = null;
  #spaceIsDown = false;

  constructor(view, editor, onChange) {
    this.view = view;
    this.editor = editor;
    const listen = (target, type, handler) => {
      const listener = (event) => {
        handler(event);
        onChange();
      };
      target.addEventListener(type, listener, { passive: false });
    };
    listen(view.stage, "pointerdown", (event) => this.#press(event));
    listen(view.stage, "pointermove", (event) => this.#move(event));
    listen(view.stage, "pointerup", (event) => this.#release(event));
    listen(view.stage, "pointercancel", () => (this.drag = null));
    listen(view.stage, "pointerleave", () => (this.guide = null));
    listen(view.stage, "contextmenu", (event) => event.preventDefault());
    listen(view.stage, "wheel", (event) => {
      event.preventDefault();
      view.zoom(Math.exp(-clamp(event.deltaY, -200, 200) * ZOOM_PER_WHEEL_PIXEL), event);
    });
    for (const type of ["keydown", "keyup"]) {
      listen(window, type, (event) => event.key === " " && (this.#spaceIsDown = type === "keydown"));
    }
    listen(window, "blur", () => (this.#spaceIsDown = false));
  }

  /** What a drag that starts with this event would do. */
  #intent(event) {
    const start = this.view.toImage(event);
    const box = this.editor.selected;
    if (this.#spaceIsDown || event.button > 0) return { mode: "pan", start };
    if (box && !event.shiftKey) {
      const sides = sidesNear(box.xyxy, start, REACH / this.view.scale);
      if (sides.length) return { mode: "resize", start, box, sides };
      if (contains(box.xyxy, start)) return { mode: "move", start, box };
    }
    return { mode: "draw", start };
  }

  #press(event) {
    if (this.editor.index === null) return;
    this.view.stage.setPointerCapture(event.pointerId);
    this.drag = this.#intent(event);
  }

  #move(event) {
    const point = this.view.toImage(event);
    const { mode, start, sides } = this.drag ?? this.#intent(event);
    const cursors = { pan: "grab", move: "move", draw: "crosshair", resize: `${CURSORS[sides]}-resize` };
    this.view.stage.style.cursor = cursors[mode];
    this.guide = mode === "draw" ? point : null;
    if (!this.drag) return;
    const shift = point.map((at, axis) => at - start[axis]);
    if (mode === "pan") this.view.pan(shift.map((d) => d * this.view.scale));
    else if (this.drag.xyxy || Math.hypot(...shift) * this.view.scale > SLIP) this.drag.xyxy = this.#dragged(shift);
  }

  #dragged(shift) {
    const { mode, start, box, sides = [2, 3] } = this.drag;
    const { size } = this.view;
    if (mode === "move") return shifted(box.xyxy, shift, size);
    const from = box?.xyxy ?? [...start, ...start];
    return ordered(from.map((at, i) => clamp(sides.includes(i) ? at + shift[i % 2] : at, 0, size[i % 2])));
  }

  #release(event) {
    const { drag, editor, view } = this;
    this.drag = null;
    if (!drag || drag.mode === "pan") return;
    if (!drag.xyxy) return editor.selectAt(view.toImage(event), SLIP / view.scale);
    const xyxy = drag.xyxy.map((at) => Math.round(at * 100) / 100);
    if (shortSide(xyxy) < Math.max(1, 2 / view.scale) && drag.mode !== "move") return;
    if (drag.mode === "draw") editor.add(xyxy);
    else if (drag.box === editor.selected) editor.modify({ xyxy });
  }
}
