// A frame's whole name and source line, on demand and in a form that can be copied.
import { make } from "./dom.js";
import { fitName } from "../../web/assets/names.js";

const NAME_COLUMNS = 80;

/** @param {string} title @param {string} text */
function makeCopyable(title, text) {
  const value = make("pre", "code", text);
  const copy = make("button", "", "Copy");
  copy.ariaLabel = `Copy the ${title.toLowerCase()}`;
  copy.addEventListener("click", async () => {
    getSelection()?.selectAllChildren(value);
    try {
      await navigator.clipboard.writeText(text);
      copy.textContent = "Copied";
    } catch {
      // A page that is served by plain HTTP has no clipboard.
      copy.textContent = "Press Ctrl+C";
    }
  });
  return make("section", "", make("div", "heading", make("h2", "", title), copy), value);
}

/** @param {string} name @param {string | null} [source] Such as "cache.cc:41". */
export function showWholeName(name, source) {
  const close = make("button", "", "Close");
  const body = make("div", "", makeCopyable("Name", name), source ? makeCopyable("Source line", source) : "", close);
  const dialog = Object.assign(make("dialog", "", body), { id: "whole-name", ariaLabel: "Whole name" });
  // A click on the backdrop has the dialog itself as its target.
  dialog.addEventListener("click", ({ target }) => (target === dialog || target === close) && dialog.close());
  // Escape closes the dialog, and leaves the zoom alone.
  dialog.addEventListener("keydown", (event) => event.stopPropagation());
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

/**
 * A name that is shortened if it is long. A click shows the whole, and goes no further.
 * @param {string} name @param {string | null} [source] @param {number} [columns]
 */
export function makeName(name, source, columns = NAME_COLUMNS) {
  const button = make("button", "frame-name", fitName(name, columns));
  button.title = "Show the whole name, to copy";
  button.addEventListener("click", (event) => {
    event.stopPropagation();
    showWholeName(name, source);
  });
  return button;
}
