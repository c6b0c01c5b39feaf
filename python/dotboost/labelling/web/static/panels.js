// Draws the page from its state.

import { byId, counted, percent, write } from "./dom.js";
import { widened } from "./geometry.js";
import { drawClasses, drawImages } from "./lists.js";
import { classColour } from "./view.js";

// Screen pixels between a doubted box and the frame that points to it.
const DOUBT_MARGIN = 7;

const button = (action) => document.querySelector(`[data-action="${action}"]`);

export function draw(page) {
  drawStage(page);
  drawBars(page);
  drawClasses(page);
  drawImages(page);
  drawSuggestions(page);
  drawModel(page);
}

function drawStage(page) {
  const { editor, pointer, doubt } = page;
  const { selected } = editor;
  const { drag } = pointer;
  const several = page.summary.classes.length > 1;
  const drawn = (box, kind, caption) => ({
    xyxy: (box === drag?.box && drag.xyxy) || box.xyxy,
    colour: box.ignored ? "#ddd" : classColour(box.classId),
    selected: box === selected,
    kind,
    caption,
  });
  const name = (box) => (several || box === selected ? page.className(box.classId) : "");
  const boxes = page.boxesAreHidden ? [] : [
    ...(doubt ? [{ xyxy: widened(doubt.xyxy, DOUBT_MARGIN / page.view.scale), kind: "doubt" }] : []),
    ...editor.boxes.map((box) => (box.ignored ? drawn(box, "ignored", "ignored") : drawn(box, "label", name(box)))),
    ...editor.shownSuggestions.map((box) => drawn(box, "suggestion", `${name(box)} ${percent(Math.min(box.confidence, 0.99))}`)),
  ];
  if (drag?.mode === "draw" && drag.xyxy) boxes.push(drawn({ xyxy: drag.xyxy, classId: editor.classId }, "draft"));
  page.view.draw(boxes, pointer.guide);
}

function drawBars(page) {
  const { editor, labels } = page;
  write("image-name", page.folder.images[page.index] ?? "");
  if (labels.unsaved.length) write("saved", labels.failure ? "Not saved" : "Saving…");
  else write("saved", page.summary.version ? "Saved" : "");
  button("toggleFinished").ariaPressed = String(editor.finished);
  byId("finished").classList.toggle("finished", editor.finished);
  const alert = (labels.failure && `Not saved yet; trying again. ${labels.failure}`) || page.offline || page.notice;
  write("alert", alert ?? "");
  byId("alert").hidden = !alert;
  write("unreadable", page.unreadable ?? "");
  byId("unreadable").hidden = !page.unreadable;

  write("hint", hint(page));
  write("remove-label", editor.suggestionIsSelected ? "Reject" : "Delete");
  button("accept").hidden = !editor.suggestionIsSelected;
  button("remove").hidden = button("toggleIgnored").hidden = !editor.selected;
  button("toggleIgnored").ariaPressed = String(Boolean(editor.selected?.ignored));
}

/** What to do next, or why a label is doubted. */
function hint(page) {
  const { editor, doubt } = page;
  const lacking = page.folder.fewestBoxes - page.boxCount;
  if (page.unreadable) return "Press N to go on to another image.";
  if (page.boxesAreHidden) return "The boxes are hidden. Press H to show them.";
  if (doubt) {
    const name = page.className(doubt.classId);
    return {
      "no object": "The model sees no object in this box. Is the label right?",
      "other class": `The model takes this for “${name}”. Is its class right?`,
      "other box": "The model would draw this box differently. Does it fit the object?",
      "no label": `The model sees “${name}” here, but there is no label. Is one missing?`,
    }[doubt.kind];
  }
  if (editor.suggestionIsSelected) return "Accept or reject this suggestion, or drag it to correct it.";
  if (editor.selected) return "Drag this box or its sides, or choose another class for it. Esc deselects.";
  if (editor.shownSuggestions.length) return "Dashed boxes are suggestions. Press S to review them, or accept them all.";
  if (page.finishedCount === page.folder.images.length) return "All finished. Press T to train and save the model.";
  if (editor.finished) return "This image is finished. Press N for the next.";
  if (!page.boxCount) return `Drag a box around an object. Suggestions start after ${page.folder.fewestBoxes} boxes.`;
  if (lacking > 0) return `Draw ${lacking} more, here or in other images, and suggestions start.`;
  if (!page.status.model) return "The model is learning from your boxes. You can keep drawing.";
  return "Draw any box that is missing. Press Enter once every object here has one.";
}

function drawSuggestions({ editor }) {
  const shown = editor.shownSuggestions.length;
  const weaker = editor.suggestions.length - shown;
  write("suggestion-counts", `${shown} shown${weaker ? `, ${weaker} weaker` : ""}`);
  byId("threshold").value = editor.threshold;
  write("threshold-value", percent(editor.threshold));
}

function drawModel({ status, folder, summary }) {
  const tasks = { final: "training the final model…", learning: "learning…", checking: "checking the labels…" };
  write("activity", tasks[status.final ? "final" : status.task] ?? (status.model ? "ready" : "waiting for boxes"));
  byId("progress").value = status.share;
  byId("progress").title = status.step;
  write("training-error", status.error ? `Training failed: ${status.error}` : "");
  write("doubts", status.doubtCount ? `Check ${counted(status.doubtCount, "doubted label")}` : "No doubted labels");
  drawEstimate(status.estimates);
  const isSaved = status.savedVersion !== null && !status.final;
  const isOutdated = status.savedVersion < summary.version;
  const advice = isOutdated ? "The labels have changed since." : "Run it with dotboost detect.";
  write("model-saved", isSaved ? `Saved ${folder.modelPath}\n${advice}` : "");
}

function drawEstimate(estimates) {
  const last = estimates.at(-1);
  byId("accuracy").hidden = !last;
  if (!last) return write("estimate", "An estimate of its accuracy appears once a few images are finished.");
  write("ap50", percent(last.ap50));
  write("ap50-range", last.ap50_range ? `likely ${last.ap50_range.map(percent).join(" to ")}` : "");
  write("estimate", `From ${counted(last.objects, "object")} in ${counted(last.images, "held-out image")}.`);
  const points = estimates.map(({ ap50 }, i) => `${(100 * i) / (estimates.length - 1 || 1)},${40 * (1 - ap50)}`);
  byId("curve").toggleAttribute("hidden", points.length < 2);
  byId("curve").lastChild.setAttribute("points", points.join(" "));
}
