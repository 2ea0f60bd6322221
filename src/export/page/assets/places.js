// Turns a place, as findings and sites name one, into the zoom and the switches that show it.
import { currentView } from "./view.js";

/** @import {Report} from "./profile.js" */
/** @import {Rows} from "./rows.js" */
/** @import {Place, View} from "./view.js" */

/**
 * The rows that pass through most of the names, grouped by their path to the last of those.
 * @param {Report} report @param {Rows} rows @param {Place} place
 */
function findTowers({ labelNames, states }, rows, { stack = [], state, tid, pid, thread }) {
  const { links, paths } = rows;
  const hasLane = rows.layer.lanes.some((lane) => lane.tid === tid);
  /** @type {Map<string, {path: number[], threads: Set<number>, weight: number, idle: number}>} */
  const towers = new Map();
  let most = 0;
  for (let row = 0; row < rows.weight.length; row++) {
    if (state && states[rows.state[row]] !== state) continue;
    if (thread && labelNames[paths.threadLabel[row]] !== thread) continue;
    if (hasLane ? rows.tid[row] !== tid : pid && rows.pid[row] !== pid) continue;
    const path = [];
    for (let link = paths.stack[row]; link; link = links.next[link]) path.push(links.label[link]);
    path.reverse();
    let count = 0;
    let length = 0;
    for (let at = 0; at < path.length && count < stack.length; at++)
      if (labelNames[path[at]] === stack[count]) [count, length] = [count + 1, at + 1];
    if (count < most) continue;
    if (count > most) towers.clear();
    most = count;
    path.length = length;
    const tower = towers.get(path.join()) ?? { path, threads: new Set(), weight: 0, idle: 0 };
    towers.set(path.join(), tower);
    tower.threads.add(paths.threadLabel[row]);
    tower.weight += rows.weight[row];
    tower.idle += rows.idle[row] * rows.weight[row];
  }
  return { rows, most, tower: [...towers.values()].sort((a, b) => b.weight - a.weight).at(0) };
}

/** @param {Report} report @param {Rows[]} layers @param {Place} place @returns {Partial<View>} */
export function viewOfPlace(report, layers, place) {
  const known = new Set(report.labelNames);
  const stack = place.stack?.filter((name) => known.has(name));
  const asked = layers.find(({ layer }) => layer.name === place.layer);
  const { rows, tower } = (asked ? [asked] : layers.filter(({ layer }, at) => !at || layer.name !== "path"))
    .map((candidate) => findTowers(report, candidate, { ...place, stack }))
    .reduce((best, other) => (other.most > best.most ? other : best));
  const hiding = [...report.states, "idle", "threads", "inverted", "path", "goroutines"];
  const switches = Object.fromEntries(Object.entries(currentView.switches).filter(([name]) => !hiding.includes(name)));
  if (rows !== layers[0]) switches[rows.layer.name] = true;
  if (tower && tower.idle > tower.weight / 2) switches.idle = false;
  if (!tower?.path.length) return { switches };
  if (tower.threads.size > 1) switches.threads = false;
  const labels = tower.threads.size > 1 ? tower.path : [...tower.threads, ...tower.path];
  return { switches, zoom: labels.map((label) => report.labelNames[label]) };
}
