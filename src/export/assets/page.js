// Starts the page and joins its parts.
import { showChanges } from "./changes.js";
import { showCrumbs } from "./crumbs.js";
import { byId } from "./dom.js";
import { formatChange, formatCount, formatShare, formatWeight } from "./format.js";
import { Graph } from "./graph.js";
import { showCaption, showKinds, showStates } from "./header.js";
import { bindKeys } from "./keys.js";
import { compilePattern } from "./pattern.js";
import { readProfile } from "./profile.js";
import { Matches } from "./search.js";
import { sumChanges, Tree } from "./tree.js";

/** @import {Span} from "./tree.js" */

/** @param {Graph} graph */
function describeMatches({ matches, tree, focus }) {
  if (!matches) return "";
  const weight = matches.weightIn(tree.root);
  if (!weight) return "No match";
  if (tree.about.growthSteps) {
    const change = sumChanges(matches.outermost.map((frame) => tree.change(tree.span(frame))));
    return `Matched ${formatChange(change, tree.about.counted)}`;
  }
  const parts = [`${formatShare(weight, tree.total)} matched`, formatWeight(weight, tree.about.counted)];
  if (focus.first) parts.push(`${formatShare(matches.weightIn(focus), tree.weight(focus))} of this view`);
  return parts.join(" · ");
}

/** Returns what refreshes the result after a zoom. @param {Graph} graph @param {HTMLInputElement} box */
function bindSearch(graph, box) {
  let problem = "";
  /** The matches that Enter steps through. @type {Span[] | null} */
  let tour = null;
  let stop = -1;

  const report = () => {
    box.ariaInvalid = String(problem !== "");
    byId("matched").textContent = problem || describeMatches(graph);
    byId("matched").classList.toggle("problem", problem !== "");
  };
  const search = () => {
    const compiled = compilePattern(box.value);
    problem = compiled.problem;
    tour = null;
    stop = -1;
    graph.highlight(compiled.pattern && new Matches(graph.tree, compiled.pattern));
    report();
  };
  /** @param {boolean} backwards */
  const visit = (backwards) => {
    tour ??= graph.matches?.ranked() ?? [];
    if (!tour.length) return;
    stop = (backwards ? Math.max(stop, 0) + tour.length - 1 : stop + 1) % tour.length;
    graph.zoom(tour[stop]);
    byId("matched").textContent =
      `${formatCount(stop + 1)} of ${formatCount(tour.length)} · ${describeMatches(graph)}`;
  };

  box.addEventListener("input", search);
  box.addEventListener("keydown", ({ key, shiftKey }) => {
    if (key === "Enter") visit(shiftKey);
    if (key !== "Escape") return;
    box.value = "";
    search();
    graph.element.focus();
  });
  return report;
}

function start() {
  const { about, frames, stacks } = readProfile();
  const tree = new Tree(about, frames, stacks);
  showCaption(about);
  byId(tree.total ? "profile" : "empty").hidden = false;
  if (!tree.total) return;

  const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
  const graph = new Graph(tree, () => {
    showCrumbs(graph);
    reportMatches();
  });
  const reportMatches = bindSearch(graph, searchBox);
  byId("reset").addEventListener("click", () => {
    graph.zoom(tree.root);
    graph.element.focus();
  });
  bindKeys(graph, searchBox);
  if (about.growthSteps) {
    showChanges(tree, about.growthSteps);
  } else {
    showStates(tree);
    showKinds(about);
  }
  graph.zoom(tree.root);
}

start();
