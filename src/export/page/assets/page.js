// Starts the page and joins its parts.
import { showChanges } from "./changes.js";
import { showCrumbs } from "./crumbs.js";
import { byId } from "./dom.js";
import { Explorer } from "./explorer.js";
import { showFindings } from "./findings.js";
import { formatCount } from "../../web/assets/format.js";
import { Graph } from "./graph.js";
import { showCaption, showKinds, showStates } from "./header.js";
import { bindKeys } from "./keys.js";
import { compilePattern } from "../../web/assets/pattern.js";
import { readAbout, readDiff } from "./profile.js";
import { Rows } from "./rows.js";
import { Matches } from "./search.js";
import { showSites } from "./sites.js";
import { Tree } from "./tree.js";

/** @import {About, GrowthStep, Report} from "./profile.js" */
/** @import {Span} from "./tree.js" */

/** @param {Graph} graph */
function describeMatches({ matches, focus }) {
  return matches?.describe(focus) ?? "";
}

/** Returns what to call after a zoom, and for a new tree. @param {Graph} graph @param {HTMLInputElement} box */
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
    const compiled = compilePattern(box.value, graph.tree.about.labelNames);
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
  return { report, search };
}

/** @param {Tree} tree */
function startGraph(tree) {
  const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
  const graph = new Graph(tree, () => {
    showCrumbs(graph);
    report();
  });
  const { report, search } = bindSearch(graph, searchBox);
  byId("reset").addEventListener("click", () => {
    graph.zoom(graph.tree.root);
    graph.element.focus();
  });
  bindKeys(graph, searchBox);
  graph.zoom(tree.root);
  return (/** @type {Tree} */ next) => {
    graph.replace(next);
    search();
  };
}

/** Says whether there is anything to show. @param {number} total */
function reveal(total) {
  byId(total ? "profile" : "empty").hidden = false;
  return total > 0;
}

/** @param {About} about @param {GrowthStep[]} steps */
function startDiff(about, steps) {
  const { frames, stacks } = readDiff();
  const tree = new Tree(about, frames, stacks);
  if (!reveal(tree.total)) return;
  showChanges(tree, steps);
  startGraph(tree);
}

/** @param {Report} report */
function startReport(report) {
  const rows = new Rows(report);
  if (!reveal(rows.total)) return;
  document.body.className = "report";
  showStates(report, rows.byState);
  showFindings(report);
  showKinds(report);
  showSites(report);
  const explorer = new Explorer(report, rows, () => showTree(explorer.makeTree()));
  const showTree = startGraph(explorer.makeTree());
}

function start() {
  const about = readAbout();
  showCaption(about);
  if (about.growthSteps) startDiff(about, about.growthSteps);
  else startReport(/** @type {Report} */ (about));
}

start();
