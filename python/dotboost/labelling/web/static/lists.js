// The lists of classes and of images.

import { byId, element, write } from "./dom.js";
import { classColour } from "./view.js";

// As --row in style.css.
const ROW_HEIGHT = 26;

function item(mark, name, isCurrent, onclick, count) {
  const properties = { className: "item", title: name, ariaCurrent: String(isCurrent), onclick };
  const text = element("span", { className: "name" }, name);
  return element("button", properties, mark, text, element("small", {}, count));
}

/** Replace a list's rows only if they differ: a row replaced under the mouse loses its click. */
function fill(list, rows) {
  const same = rows.length === list.children.length && rows.every((row, i) => row.isEqualNode(list.children[i]));
  if (!same) list.replaceChildren(...rows);
}

export function drawClasses(page) {
  const rows = page.summary.classes.map(({ name, count }, classId) => {
    const key = element("kbd", {}, classId < 9 ? classId + 1 : "·");
    Object.assign(key.style, { background: classColour(classId), color: "#000" });
    const choose = () => page.perform(() => page.editor.chooseClass(classId));
    return item(key, name, classId === page.editor.classId, choose, count);
  });
  fill(byId("classes"), rows);
}

/** Only the rows in sight exist, so a folder of any size costs the same. */
export function drawImages(page) {
  const list = byId("images");
  const names = page.folder.images;
  list.firstChild.style.height = `${names.length * ROW_HEIGHT}px`;
  const first = Math.floor(list.scrollTop / ROW_HEIGHT);
  const rows = names.slice(first, first + Math.ceil(list.clientHeight / ROW_HEIGHT) + 1).map((name, i) => {
    const index = first + i;
    const work = page.summary.images[index];
    const dot = element("span", { className: `dot ${work ? (work.finished ? "finished" : "started") : ""}` });
    const open = () => page.perform(() => page.open(index));
    const row = item(dot, name, index === page.index, open, work?.count ?? "");
    row.style.top = `${index * ROW_HEIGHT}px`;
    return row;
  });
  fill(list.firstChild, rows);
  write("image-counts", `${page.finishedCount.toLocaleString("en")} of ${names.length.toLocaleString("en")} finished`);
}

export function revealImage(index) {
  const list = byId("images");
  const top = index * ROW_HEIGHT;
  if (top < list.scrollTop || top + ROW_HEIGHT > list.scrollTop + list.clientHeight) {
    list.scrollTop = top - list.clientHeight / 2;
  }
}
