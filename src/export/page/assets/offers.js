// What to change so that a search finds the frames that the view hides.
import { hasKind } from "./profile.js";
import { currentView } from "./view.js";

/** @import {Explorer} from "./explorer.js" */
/** @import {Pattern} from "../../web/assets/pattern.js" */
/** @import {View} from "./view.js" */
/** @typedef {{text: string, changes: Partial<View>}} Offer */

/** The switch that shows each kind of frame. */
const SWITCH_OF_KIND = { kernel: "kernel", object: "objects" };
/** What a switch hides, where its name does not say. @type {Record<string, string>} */
const HIDDEN_BY = { kernel: "kernel frames", idle: "idle time", threads: "thread names", path: "the critical path" };

/**
 * Each way of showing a match, as the switches that must be turned over, with the weight of its rows.
 * @param {Explorer} explorer @param {Pattern} pattern
 */
function findWays({ report, layers, switches, rows: shown }, pattern) {
  /** By label: null unless it matches, and then the switch that shows it, or "". */
  const needs = report.labelNames.map((name, label) =>
    pattern.test(name) ? (Object.entries(SWITCH_OF_KIND).find(([kind]) => hasKind(report, label, kind))?.[1] ?? "") : null,
  );
  /** @type {Map<string, number>} */
  const ways = new Map();
  if (needs.every((need) => need === null)) return ways;
  // The critical path has no frames but those of the threads.
  for (const rows of layers.filter((each, at) => !at || each === shown || each.layer.name !== "path")) {
    const { links, paths } = rows;
    const layer = rows === shown ? "" : (rows === layers[0] ? shown : rows).layer.name;
    /** @param {number} row @param {number} label @param {string} part The switch for that part of the row. */
    const consider = (row, label, part) => {
      const need = needs[label];
      if (need === null) return;
      const off = [report.states[rows.state[row]], part, need].filter((name) => name && !switches.isOn(name));
      const way = [layer, rows.idle[row] && switches.isOn("idle") ? "idle" : "", ...off].filter(Boolean).join();
      ways.set(way, (ways.get(way) ?? 0) + rows.weight[row]);
    };
    for (let row = 0; row < rows.weight.length; row++) {
      consider(row, paths.threadLabel[row], "threads");
      consider(row, paths.stateLabel[row], "");
      for (let link = paths.stack[row]; link; link = links.next[link]) consider(row, links.label[link], "");
      for (let link = paths.waker[row]; link; link = links.next[link]) consider(row, links.label[link], "wakers");
    }
  }
  return ways;
}

/** @param {Explorer} explorer @param {string} start @param {string[]} names @returns {Offer} */
function offerSwitches({ switches }, start, names) {
  const leaves = (/** @type {string} */ name) => name !== "idle" && switches.isOn(name);
  const places = names.map((name) => (leaves(name) ? "all threads" : (HIDDEN_BY[name] ?? name)));
  return { text: `${start} ${places.join(", ")}`, changes: switches.turnOver(names) };
}

/** @param {Explorer} explorer @param {Pattern} pattern @param {boolean} matched Whether the graph has a match. @returns {Offer | null} */
export function findOffer(explorer, pattern, matched) {
  const { report, switches } = explorer;
  if (matched) {
    const found = Object.entries(SWITCH_OF_KIND).find(
      ([kind, name]) =>
        !switches.isOn(name) && report.labelNames.some((text, label) => hasKind(report, label, kind) && pattern.test(text)),
    );
    return found ? offerSwitches(explorer, "Also in", [found[1]]) : null;
  }
  const ways = findWays(explorer, pattern);
  if (ways.has("") && (currentView.range || currentView.tid || currentView.pid))
    return { text: "Show it in the whole recording", changes: { range: null, tid: null, pid: null } };
  ways.delete("");
  // A function's own time says more than its place in a waker's stack.
  const cost = (/** @type {string} */ way) => way.split(",").length + (way.includes("wakers") ? 2 : 0);
  const best = [...ways].sort(([a, aWeight], [b, bWeight]) => cost(a) - cost(b) || bWeight - aWeight).at(0);
  return best ? offerSwitches(explorer, "Show it in", best[0].split(",")) : null;
}
