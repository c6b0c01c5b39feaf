// What can be done to the open image's labels and suggestions.

import { area, contains } from "./geometry.js";

const isSuggestion = (box) => box?.confidence !== undefined;
const asLabel = ({ xyxy, classId, ignored = false }) => ({ xyxy, classId, ignored });

export class Editor {
  /** The open image, or null while there is none. */
  index = null;
  /** The class of the next box that is drawn. */
  classId = 0;
  threshold = 0.5;
  /** Best first, including those under the threshold. */
  suggestions = [];
  #selected = null;

  constructor(labels) {
    this.labels = labels;
  }

  open(index) {
    this.index = index;
    this.suggestions = [];
    this.#selected = null;
  }

  get boxes() {
    return this.labels.of(this.index)?.boxes ?? [];
  }

  get finished() {
    return this.labels.of(this.index)?.finished ?? false;
  }

  get shownSuggestions() {
    return this.suggestions.filter((box) => box.confidence >= this.threshold);
  }

  /** A label, a suggestion on show, or null. */
  get selected() {
    const among = isSuggestion(this.#selected) ? this.shownSuggestions : this.boxes;
    return among.includes(this.#selected) ? this.#selected : null;
  }

  set selected(box) {
    this.#selected = box ?? null;
  }

  get suggestionIsSelected() {
    return isSuggestion(this.selected);
  }

  /** Take fresh suggestions. The selected one stays selected if it is among them. */
  suggest(suggestions) {
    const place = this.suggestionIsSelected && String(this.selected.xyxy);
    this.suggestions = suggestions;
    if (place) this.selected = suggestions.find((box) => String(box.xyxy) === place);
  }

  /** Select the smallest box at a point; or if one there is selected, the next larger. */
  selectAt(point, margin) {
    const hits = [...this.boxes, ...this.shownSuggestions].filter((box) => contains(box.xyxy, point, margin));
    hits.sort((a, b) => area(a.xyxy) - area(b.xyxy));
    this.selected = hits[(hits.indexOf(this.selected) + 1) % hits.length];
  }

  selectNext(boxes) {
    this.selected = boxes[(boxes.indexOf(this.selected) + 1) % boxes.length];
  }

  /** The new box is not selected. If it were, choosing the next one's class would change its own. */
  add(xyxy) {
    this.selected = null;
    this.labels.change(this.index, { boxes: [...this.boxes, asLabel({ xyxy, classId: this.classId })] });
  }

  /** Change the selected box. A suggestion that is changed becomes a label. */
  modify(changes) {
    const old = this.selected;
    const box = asLabel({ ...old, ...changes });
    // An imported box may be ignored for every class, and so have none.
    if (box.classId < 0 && !box.ignored) box.classId = this.classId;
    const boxes = isSuggestion(old) ? [...this.boxes, box] : this.boxes.map((b) => (b === old ? box : b));
    this.suggestions = this.suggestions.filter((other) => other !== old);
    this.labels.change(this.index, { boxes });
    this.selected = box;
  }

  chooseClass(classId) {
    this.classId = classId;
    if (this.selected && (this.suggestionIsSelected || this.selected.classId !== classId)) this.modify({ classId });
  }

  /** Delete the selected label, or reject the selected suggestion. */
  remove() {
    const box = this.selected;
    if (isSuggestion(box)) this.reject([box]);
    else this.labels.change(this.index, { boxes: this.boxes.filter((other) => other !== box) });
  }

  accept(suggestions, more = {}) {
    this.#answer(suggestions, { boxes: [...this.boxes, ...suggestions.map(asLabel)], ...more });
  }

  reject(suggestions, more = {}) {
    const rejected = [...this.labels.of(this.index).rejected, ...suggestions.map((box) => box.xyxy)];
    this.#answer(suggestions, { rejected, ...more });
  }

  setFinished(finished) {
    if (finished !== this.finished) this.labels.change(this.index, { finished });
  }

  /** Save an answer, and move the selection on to the next suggestion. */
  #answer(suggestions, changes) {
    const place = this.shownSuggestions.indexOf(this.selected);
    const answered = new Set(suggestions);
    this.suggestions = this.suggestions.filter((box) => !answered.has(box));
    this.labels.change(this.index, changes);
    if (place >= 0) this.selected = this.shownSuggestions[place] ?? this.shownSuggestions[0];
  }
}
