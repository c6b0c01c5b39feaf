// Building the page. Strings become text nodes, so a file's or a class's name is never markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** Set an element's text. The same text is left alone, so that a selection in it survives. */
export function write(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

export const percent = (share) => `${Math.round(100 * share)}%`;

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Show a dialog, and give the value of the button that closed it, or "". */
export function ask(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true });
  });
}
