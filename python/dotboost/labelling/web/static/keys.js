// Binds actions to their keys and buttons, and shows each key beside what it does.
// An action is {keys, run, enabled, repeats, help}. Without `help`, its button shows its first key.

import { byId, element } from "./dom.js";

const SYMBOLS = { ArrowLeft: "←", ArrowRight: "→", Escape: "Esc", Delete: "Del" };

const keyCap = (key) => element("kbd", {}, SYMBOLS[key] ?? key.replace("Shift+", "⇧"));

function keyOf(event) {
  // On a keyboard with another alphabet, a letter key counts by its place.
  const key = /^\p{L}$/u.test(event.key) && event.key > "z" ? event.code.replace("Key", "") : event.key;
  const control = event.ctrlKey || event.metaKey ? "Ctrl+" : "";
  // Which keyboards need Shift for a digit or a sign varies, so it counts only with letters.
  return control + (/^[a-z]$/i.test(key) ? (event.shiftKey ? "Shift+" : "") + key.toUpperCase() : key);
}

/** `perform` is given a function that carries out an action. Returns one that updates the buttons. */
export function bind(actions, perform) {
  const isEnabled = (action) => action.enabled?.() ?? true;
  const buttons = [...document.querySelectorAll("[data-action]")];
  for (const button of buttons) {
    const action = actions[button.dataset.action];
    button.append(keyCap(action.keys[0]));
    button.onclick = () => perform(() => isEnabled(action) && action.run());
  }

  const helped = Object.values(actions).filter((action) => action.help);
  for (const [help, group] of Map.groupBy(helped, (action) => action.help)) {
    const caps = group.map((action) => keyCap(action.shown ?? action.keys[0]));
    byId("keys").append(element("dt", {}, help), element("dd", {}, ...caps));
  }

  // A control that kept the focus after a click would take Enter, Space and the arrows.
  addEventListener("pointerup", () => document.querySelector("dialog[open]") || document.activeElement.blur());
  addEventListener("keydown", (event) => {
    const key = keyOf(event);
    const dialog = document.querySelector("dialog[open]");
    if (dialog) return [...dialog.querySelectorAll("[data-key]")].find((b) => b.dataset.key === key)?.click();
    const isForControl = event.target !== document.body && /^(Enter| |Arrow.*)$/.test(key);
    const action = Object.values(actions).find((action) => action.keys.includes(key));
    if (!action || isForControl || event.altKey) return;
    event.preventDefault();
    if (action.repeats || !event.repeat) perform(() => isEnabled(action) && action.run(key));
  });

  return () => buttons.forEach((button) => (button.disabled = !isEnabled(actions[button.dataset.action])));
}
