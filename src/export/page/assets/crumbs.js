// The path from the root to the zoomed frame.
import { byId, make } from "./dom.js";
import { formatShare } from "../../web/assets/format.js";
import { fitName } from "../../web/assets/names.js";
import { showWholeName } from "./whole.js";

/** @import {Graph} from "./graph.js" */
/** @import {FrameLine} from "./lines.js" */

const FIRST_CRUMBS = 2;
const LAST_CRUMBS = 3;
const CRUMB_COLUMNS = 32;
const CRUMB_TITLE_COLUMNS = 140;

/** @param {string} name @param {FrameLine} line */
function makeLineButton(name, { source, share }) {
  const button = make("button", "source-tag", source.replace(/.*\//, ""), share < 0.995 ? ` ${formatShare(share, 1)}` : "");
  button.title = source;
  button.addEventListener("click", () => showWholeName(name, source));
  return button;
}

/** @param {Graph} graph @param {FrameLine[]} lines Those of the zoomed frame. */
export function showCrumbs(graph, lines) {
  const name = graph.tree.name(graph.focus);
  const path = graph.tree.path(graph.focus);
  const skipped = path.splice(FIRST_CRUMBS, path.length - FIRST_CRUMBS - LAST_CRUMBS);
  const items = path.map((span) => {
    const button = make("button", "", fitName(graph.tree.name(span), CRUMB_COLUMNS));
    button.title = fitName(graph.tree.name(span), CRUMB_TITLE_COLUMNS);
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
  byId("show-name").hidden = graph.focus.first === 0 || graph.tree.isRun(graph.focus);
  byId("show-name").onclick = () => showWholeName(name, lines[0]?.source);
  byId("frame-lines").replaceChildren(...lines.map((line) => makeLineButton(name, line)));
  byId("reset").toggleAttribute("disabled", graph.focus.first === 0);
}
