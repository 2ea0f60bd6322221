// Starts the page and joins its parts.
import { showChanges } from "./changes.js";
import { showCrumbs } from "./crumbs.js";
import { byId } from "./dom.js";
import { Explorer } from "./explorer.js";
import { showFindings } from "./findings.js";
import { Graph } from "./graph.js";
import { showCaption, showKinds, showStates } from "./header.js";
import { bindKeys } from "./keys.js";
import { findFrameLines } from "./lines.js";
import { viewOfPlace } from "./places.js";
import { readAbout, readDiff } from "./profile.js";
import { readLayers } from "./rows.js";
import { showSites } from "./sites.js";
import { bindSearch } from "./toolbar.js";
import { Tree } from "./tree.js";
import { changeView, currentView, findPlacesWith, showExplorer, watchView } from "./view.js";
import { bindWhere } from "./where.js";
import { findZoom, spellZoom } from "./zoom.js";

/** @import {About, GrowthStep, Report} from "./profile.js" */

/** @param {() => Tree} currentTree @param {Explorer | null} explorer A diff has none. */
function startGraph(currentTree, explorer) {
  const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
  /** The view's zoom that the graph last took. @type {string[] | null} */
  let zoom = null;
  const graph = new Graph(currentTree(), () => {
    zoom = spellZoom(graph.tree, graph.focus);
    changeView({ zoom });
  });
  const updateSearch = bindSearch(graph, searchBox, explorer);
  const update = () => {
    const tree = currentTree();
    if (tree !== graph.tree || zoom !== currentView.zoom) graph.show(tree, findZoom(tree, currentView.zoom));
    zoom = currentView.zoom;
    showCrumbs(graph, explorer ? findFrameLines(tree, graph.focus, explorer.rows, explorer.switches.isOn("inverted")) : []);
    updateSearch();
  };
  byId("reset").addEventListener("click", () => {
    graph.zoom(graph.tree.root);
    graph.element.focus();
  });
  bindKeys(graph, searchBox);
  watchView(update);
  update();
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
  startGraph(() => tree, null);
}

/** @param {Report} report */
function startReport(report) {
  const layers = readLayers(report);
  const [rows] = layers;
  if (!reveal(rows.total)) return;
  document.body.className = "report";
  showStates(report, rows.byState);
  showFindings(report);
  showKinds(report);
  showSites(report);
  const explorer = new Explorer(report, layers);
  findPlacesWith((place) => viewOfPlace(report, layers, place));
  startGraph(() => explorer.update(), explorer);
  bindWhere(report);
  // A link is to what the graph shows, which the findings would push out of sight.
  const { zoom, range, search, tid, pid, spot } = currentView;
  if (zoom.length || range || search || tid || pid || spot !== null) showExplorer();
}

function start() {
  const about = readAbout();
  showCaption(about);
  if (about.growthSteps) startDiff(about, about.growthSteps);
  else startReport(/** @type {Report} */ (about));
}

start();
