// The path from the root to the zoomed frame.
import { byId, make } from "./dom.js";

/** @import {Graph} from "./graph.js" */

const FIRST_CRUMBS = 2;
const LAST_CRUMBS = 3;

/** @param {Graph} graph */
export function showCrumbs(graph) {
  const path = graph.tree.path(graph.focus);
  const skipped = path.splice(FIRST_CRUMBS, path.length - FIRST_CRUMBS - LAST_CRUMBS);
  const items = path.map((span) => {
    const button = make("button", "", graph.tree.name(span));
    button.title = graph.tree.name(span);
    if (span === graph.focus) button.ariaCurrent = "location";
    button.addEventListener("click", () => {
      graph.zoom(span);
      // The button is gone now, and the keyboard needs somewhere to be.
      graph.element.focus();
    });
    return make("li", "", button);
  });
  if (skipped.length) items.splice(FIRST_CRUMBS, 0, make("li", "muted", `${skipped.length} more`));
  byId("crumbs").replaceChildren(...items);
  byId("reset").toggleAttribute("disabled", graph.focus.first === 0);
}
