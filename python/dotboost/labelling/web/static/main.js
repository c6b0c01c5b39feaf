// The page's state, and how it keeps up with the server.

import { actionsOf } from "./actions.js";
import { get, pixelsUrl, send } from "./api.js";
import { byId } from "./dom.js";
import { Editor } from "./editor.js";
import { clamp } from "./geometry.js";
import { bind } from "./keys.js";
import { Labels } from "./labels.js";
import { revealImage } from "./lists.js";
import { draw } from "./panels.js";
import { Pointer } from "./pointer.js";
import { View } from "./view.js";

const POLL_MS = 300;
const NOTICE_MS = 8000;

class Page {
  /** The image that was asked for last. The editor has it once it has loaded. */
  index = null;
  boxesAreHidden = false;
  // Messages: why the image cannot be shown, why polling fails, and anything else, for a while.
  unreadable = null;
  offline = null;
  notice = null;
  #noticeTimer;
  #frame = null;
  #thresholdIsChosen = false;
  /** The state of the server that the editor's suggestions were asked in, and their model. */
  #suggested = null;
  #suggestedBy = null;
  #beingDetected = new Set();
  #doubt = null;
  #doubtsSeen = new Set();

  constructor(folder, summary, status) {
    Object.assign(this, { folder, summary, status });
    const redraw = () => this.redraw();
    this.labels = new Labels({
      onSettled: () => (this.labels.failure ? redraw() : this.refresh()),
      onConflict: (message) => {
        this.#suggested = null;
        this.#notify(`${message}, so your last change to it was not saved.`);
      },
    });
    this.editor = new Editor(this.labels);
    this.view = new View(byId("stage"), redraw);
    this.pointer = new Pointer(this.view, this.editor, redraw);
    this.updateButtons = bind(actionsOf(this), (action) => this.perform(action));
    byId("images").onscroll = redraw;
    byId("threshold").min = folder.leastConfidence;
    byId("threshold").oninput = (event) => this.setThreshold(event.target.valueAsNumber);
    addEventListener("beforeunload", (event) => this.labels.unsaved.length && event.preventDefault());
  }

  get boxCount() {
    return this.summary.classes.reduce((sum, { count }) => sum + count, 0);
  }

  get finishedCount() {
    return Object.values(this.summary.images).filter((image) => image.finished).length;
  }

  /** The doubt on show, until its image is left or changed. */
  get doubt() {
    const { index } = this.editor;
    const holds = this.#doubt?.image === index && this.#doubt.revision === this.labels.revisionOf(index);
    return holds ? this.#doubt : null;
  }

  className(classId) {
    return this.summary.classes[classId]?.name ?? "";
  }

  setThreshold(threshold) {
    this.editor.threshold = clamp(Math.round(100 * threshold) / 100, this.folder.leastConfidence, 0.99);
    this.#thresholdIsChosen = true;
    this.redraw();
  }

  /** Carry out an action, show any error that it meets, and redraw. */
  async perform(action) {
    try {
      const result = action();
      this.redraw();
      await result;
    } catch (error) {
      this.#notify(error.message);
    }
    this.redraw();
  }

  redraw() {
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = null;
      draw(this);
      this.updateButtons();
    });
  }

  async open(index) {
    this.index = index;
    this.editor.open(null);
    this.pointer.drag = this.#doubt = this.#suggested = null;
    revealImage(index);
    history.replaceState(null, "", `#${index + 1}`);
    const image = new Image();
    let unreadable = null;
    try {
      [image.src] = await Promise.all([pixelsUrl(index), this.labels.load(index)]);
      await image.decode().finally(() => URL.revokeObjectURL(image.src));
    } catch (error) {
      unreadable = error.message;
    }
    if (this.index !== index) return;
    this.unreadable = unreadable;
    this.view.show(image);
    if (!unreadable) this.editor.open(index);
    await this.refresh();
  }

  async openNext() {
    const { image } = await send("POST", `next?after=${this.index ?? ""}`);
    if (image !== null || this.index === null) await this.open(image ?? 0);
  }

  async openNextDoubt() {
    const { doubts } = this.status;
    const key = ({ image, kind, xyxy }) => `${image} ${kind} ${xyxy}`;
    if (doubts.every((doubt) => this.#doubtsSeen.has(key(doubt)))) this.#doubtsSeen.clear();
    const doubt = doubts.find((doubt) => !this.#doubtsSeen.has(key(doubt)));
    this.#doubtsSeen.add(key(doubt));
    if (doubt.image !== this.editor.index) await this.open(doubt.image);
    if (doubt.image !== this.editor.index) return;
    this.#doubt = { ...doubt, revision: this.labels.revisionOf(doubt.image) };
    const isThere = (box) => box.xyxy.every((at, i) => Math.abs(at - doubt.xyxy[i]) < 0.1);
    this.editor.selected = [...this.editor.boxes, ...this.editor.suggestions].find(isThere);
    this.view.reveal(doubt.xyxy);
  }

  /** Fetch whatever has changed on the server. */
  async refresh() {
    try {
      this.status = await get("status");
      if (this.status.version > this.summary.version) {
        const summary = await get("summary");
        if (summary.version > this.summary.version) this.summary = summary;
      }
      this.redraw();
      if (this.editor.index !== null) await this.#refreshImage(this.editor.index);
      this.offline = null;
    } catch (error) {
      this.offline = error.message;
    }
    this.redraw();
  }

  async poll() {
    this.labels.retry();
    await this.refresh();
    setTimeout(() => this.poll(), POLL_MS);
  }

  async #refreshImage(index) {
    const { editor, labels, pointer } = this;
    const { model, version } = this.status;
    const wanted = `${index} ${version} ${labels.revisionOf(index)} ${model?.number}`;
    if (this.#suggested === wanted) return;
    await labels.load(index);
    // A new model's boxes wait until the user has answered the ones in hand.
    const isAnswering = editor.suggestionIsSelected || byId("finish-dialog").open;
    if (isAnswering && this.#suggestedBy !== model?.number) return;
    // Requests for a large image would pile up, and saves would have to wait behind them.
    if (this.#beingDetected.has(index)) return;
    this.#beingDetected.add(index);
    const answer = get(`images/${index}/suggestions`).finally(() => this.#beingDetected.delete(index));
    const { revision, suggestions } = await answer;
    if (editor.index !== index || revision !== labels.revisionOf(index) || pointer.drag?.box) return;
    if (model && !this.#thresholdIsChosen) editor.threshold = model.threshold;
    editor.suggest(suggestions);
    this.#suggested = wanted;
    this.#suggestedBy = model?.number;
  }

  #notify(message) {
    this.notice = message;
    clearTimeout(this.#noticeTimer);
    this.#noticeTimer = setTimeout(() => this.perform(() => (this.notice = null)), NOTICE_MS);
  }
}

const page = new Page(...(await Promise.all(["folder", "summary", "status"].map(get))));
document.title = `${page.folder.name} – dotboost label`;
const resumed = Number(location.hash.slice(1)) - 1;
await page.perform(() => (resumed in page.folder.images ? page.open(resumed) : page.openNext()));
page.poll();
