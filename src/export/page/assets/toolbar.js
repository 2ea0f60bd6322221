// The search box, and what it says of its matches.
import { byId } from "./dom.js";
import { formatCount } from "../../web/assets/format.js";
import { compilePattern } from "../../web/assets/pattern.js";
import { findOffer } from "./offers.js";
import { Matches } from "./search.js";
import { changeView, currentView } from "./view.js";

/** @import {Explorer} from "./explorer.js" */
/** @import {Graph} from "./graph.js" */
/** @import {Pattern} from "../../web/assets/pattern.js" */
/** @import {Span} from "./tree.js" */

/** @param {Graph} graph @param {Explorer | null} explorer @param {Pattern | null} pattern */
function offerHidden({ matches }, explorer, pattern) {
  const offer = explorer && pattern && findOffer(explorer, pattern, Boolean(matches?.any()));
  byId("hidden-matches").hidden = !offer;
  if (!offer) return;
  byId("hidden-matches").textContent = offer.text;
  byId("hidden-matches").onclick = () => changeView(offer.changes);
}

/** Scrolls the page no further than the search box and the graph need. */
function revealGraph() {
  byId("graph").scrollIntoView({ block: "nearest" });
  byId("toolbar").scrollIntoView({ block: "nearest" });
}

/**
 * Returns what to call after a change of the view.
 * @param {Graph} graph @param {HTMLInputElement} box @param {Explorer | null} explorer A diff has none.
 */
export function bindSearch(graph, box, explorer) {
  let problem = "";
  let searched = { text: "", tree: graph.tree };
  /** The matches that Enter steps through. @type {Span[] | null} */
  let tour = null;
  let stop = -1;

  const search = () => {
    const compiled = compilePattern(currentView.search, graph.tree.about.labelNames);
    searched = { text: currentView.search, tree: graph.tree };
    problem = compiled.problem;
    tour = null;
    stop = -1;
    graph.highlight(compiled.pattern && new Matches(graph.tree, compiled.pattern));
    offerHidden(graph, explorer, compiled.pattern);
  };
  /** @param {boolean} backwards */
  const visit = (backwards) => {
    tour ??= graph.matches?.ranked() ?? [];
    if (!tour.length) return;
    stop = (backwards ? Math.max(stop, 0) + tour.length - 1 : stop + 1) % tour.length;
    graph.zoom(tour[stop]);
    byId("matched").prepend(`${formatCount(stop + 1)} of ${formatCount(tour.length)} · `);
    revealGraph();
  };

  box.addEventListener("input", () => {
    changeView({ search: box.value }, currentView.search !== "" && box.value !== "");
    revealGraph();
  });
  box.addEventListener("keydown", ({ key, shiftKey }) => {
    if (key === "Enter") visit(shiftKey);
    if (key !== "Escape") return;
    changeView({ search: "" });
    graph.element.focus();
  });
  return () => {
    if (box.value !== currentView.search) box.value = currentView.search;
    if (searched.text !== currentView.search || searched.tree !== graph.tree) search();
    box.ariaInvalid = String(problem !== "");
    byId("matched").textContent = problem || (graph.matches?.describe(graph.focus) ?? "");
    byId("matched").classList.toggle("problem", problem !== "");
  };
}
