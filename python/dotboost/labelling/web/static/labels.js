// The labels of the images that this tab has opened: saving them, undo and redo.
// An image's labels are {boxes, rejected, finished}. They are replaced, never changed in place.

import { get, send } from "./api.js";

const CONFLICT = 409;

export class Labels {
  #images = new Map();
  #undo = [];
  #redo = [];
  /** Why the last save failed, while anything is unsaved. */
  failure = null;

  constructor({ onSettled, onConflict }) {
    this.onSettled = onSettled;
    this.onConflict = onConflict;
  }

  of(index) {
    return this.#images.get(index)?.labels;
  }

  revisionOf(index) {
    return this.#images.get(index)?.revision;
  }

  get unsaved() {
    return [...this.#images.values()].filter((image) => image.saved < image.revision);
  }

  get canUndo() {
    return this.#undo.length > 0;
  }

  get canRedo() {
    return this.#redo.length > 0;
  }

  /** Take the server's labels if another tab has written newer ones. */
  async load(index) {
    const { revision, ...labels } = await get(`images/${index}/labels`);
    const known = this.#images.get(index);
    const outdated = !known || known.refused || (known.saved === known.revision && known.revision < revision);
    if (!outdated) return;
    const editor = crypto.randomUUID();
    this.#images.set(index, { index, labels, editor, base: revision, revision, saved: revision });
    // Undoing this tab's older steps would undo the other tab's work too.
    this.#undo = this.#undo.filter((step) => step.index !== index);
    this.#redo = this.#redo.filter((step) => step.index !== index);
  }

  change(index, changes) {
    const before = this.of(index);
    const after = { ...before, ...changes };
    this.#undo.push({ index, before, after });
    this.#redo = [];
    this.#set(index, after);
  }

  /** Returns the image that it changed, as does `redo`. */
  undo() {
    const step = this.#undo.pop();
    this.#redo.push(step);
    return this.#set(step.index, step.before);
  }

  redo() {
    const step = this.#redo.pop();
    this.#undo.push(step);
    return this.#set(step.index, step.after);
  }

  retry() {
    if (this.failure) this.unsaved.forEach((image) => this.#save(image));
  }

  #set(index, labels) {
    const image = this.#images.get(index);
    image.labels = labels;
    image.revision += 1;
    this.#save(image);
    return index;
  }

  async #save(image) {
    const { index, labels, editor, base, revision } = image;
    try {
      await send("PUT", `images/${index}/labels`, { ...labels, editor, base, revision });
      image.saved = Math.max(image.saved, revision);
    } catch (error) {
      if (error.status !== CONFLICT) {
        this.failure = error.message;
      } else if (image.saved < revision && !image.refused) {
        Object.assign(image, { refused: true, saved: Infinity });
        this.onConflict(error.message);
      }
    }
    if (!this.unsaved.length) this.failure = null;
    this.onSettled();
  }
}
