// Everything that a key or a button can do.

import { send } from "./api.js";
import { ask, byId, counted, write } from "./dom.js";

const ZOOM_STEP = 1.4;
const THRESHOLD_STEP = 0.05;

async function askName(question, name) {
  write("name-question", question);
  byId("name").value = name;
  const answer = ask(byId("name-dialog"));
  byId("name").select();
  return (await answer) ? byId("name").value : null;
}

export function actionsOf(page) {
  const { editor, labels, view, pointer } = page;
  const isOpen = () => editor.index !== null;
  const hasSelection = () => editor.selected !== null;
  const hasSuggestions = () => editor.shownSuggestions.length > 0;
  const thenReveal = (run) => () => {
    run();
    if (editor.selected) view.reveal(editor.selected.xyxy);
  };

  /** Mark the image as finished, once its suggestions are answered. Returns whether it was. */
  async function markFinished() {
    const open = editor.shownSuggestions;
    if (!open.length) {
      editor.setFinished(true);
      return true;
    }
    write("finish-question", `This image has ${counted(open.length, "suggestion")} that you have not answered.`);
    const answer = await ask(byId("finish-dialog"));
    if (answer) editor[answer](open, { finished: true });
    return Boolean(answer);
  }

  async function addClass() {
    const name = await askName(editor.selected ? "A new class, for the selected box" : "A new class", "");
    if (name === null) return;
    const { classId } = await send("POST", "classes", { name });
    await page.refresh();
    editor.chooseClass(classId);
  }

  async function renameClass() {
    const old = page.className(editor.classId);
    const name = await askName(`A new name for “${old}”`, old);
    if (name === null) return;
    await send("PATCH", "classes", { old, name });
    await page.refresh();
  }

  const step = (by) => () => page.open((page.index + by + page.folder.images.length) % page.folder.images.length);
  const slide = (by) => () => page.setThreshold(editor.threshold + by);
  const travel = (index) => (index === page.index ? null : page.open(index));

  return {
    finish: {
      keys: ["Enter"],
      enabled: isOpen,
      run: async () => (await markFinished()) && page.openNext(),
    },
    toggleFinished: {
      keys: ["F"],
      enabled: isOpen,
      run: () => (editor.finished ? editor.setFinished(false) : markFinished()),
    },
    skip: { keys: ["N"], run: () => page.openNext() },
    undo: { keys: ["Z", "Ctrl+Z"], enabled: () => labels.canUndo, run: () => travel(labels.undo()) },
    redo: { keys: ["Y", "Ctrl+Y", "Ctrl+Shift+Z"], enabled: () => labels.canRedo, run: () => travel(labels.redo()) },
    addClass: { keys: ["C"], run: addClass },
    renameClass: { keys: ["R"], run: renameClass },
    accept: {
      keys: ["A"],
      enabled: () => editor.suggestionIsSelected,
      run: thenReveal(() => editor.accept([editor.selected])),
    },
    acceptAll: { keys: ["Shift+A"], enabled: hasSuggestions, run: () => editor.accept(editor.shownSuggestions) },
    nextSuggestion: {
      keys: ["S"],
      enabled: hasSuggestions,
      run: thenReveal(() => editor.selectNext(editor.shownSuggestions)),
    },
    remove: { keys: ["X", "Delete", "Backspace"], enabled: hasSelection, run: thenReveal(() => editor.remove()) },
    toggleIgnored: {
      keys: ["I"],
      enabled: hasSelection,
      run: () => editor.modify({ ignored: !editor.selected.ignored }),
    },
    nextDoubt: { keys: ["D"], enabled: () => page.status.doubts.length > 0, run: () => page.openNextDoubt() },
    trainFinal: {
      keys: ["T"],
      enabled: () => page.boxCount > 0 && !page.status.final,
      run: () => send("POST", "final").then(() => page.refresh()),
    },

    zoomIn: { keys: ["+", "="], help: "Zoom in, out, fit", repeats: true, run: () => view.zoom(ZOOM_STEP) },
    zoomOut: { keys: ["-"], help: "Zoom in, out, fit", repeats: true, run: () => view.zoom(1 / ZOOM_STEP) },
    fit: { keys: ["0"], help: "Zoom in, out, fit", run: () => view.fit() },
    chooseClass: {
      keys: [..."123456789"],
      shown: "1–9",
      help: "Choose the class",
      run: (key) => key <= page.summary.classes.length && editor.chooseClass(key - 1),
    },
    previous: { keys: ["ArrowLeft"], help: "Previous, next file", run: step(-1) },
    following: { keys: ["ArrowRight"], help: "Previous, next file", run: step(1) },
    lower: { keys: [","], help: "Confidence down, up", repeats: true, run: slide(-THRESHOLD_STEP) },
    raise: { keys: ["."], help: "Confidence down, up", repeats: true, run: slide(THRESHOLD_STEP) },
    nextLabel: { keys: ["L"], help: "Next label, deselect", run: thenReveal(() => editor.selectNext(editor.boxes)) },
    deselect: { keys: ["Escape"], help: "Next label, deselect", run: () => (editor.selected = pointer.drag = null) },
    hide: { keys: ["H"], help: "Hide or show boxes", run: () => (page.boxesAreHidden = !page.boxesAreHidden) },
    // The pointer reads Space. Here it is only kept from scrolling.
    hold: { keys: [" "], run: () => {} },
  };
}
