// The one state of the view. The URL's fragment keeps it, for reload, Back and a shared link.
import { byId } from "./dom.js";

/**
 * What the user has asked for. Each part shows the nearest thing that exists, and leaves the rest
 * here, so that a zoom comes back when the switch or the range that hid it is undone.
 * @typedef {object} View
 * @property {string[]} zoom The names of frames below the root, outermost first.
 * @property {{fromNs: number, toNs: number} | null} range From the start of the recording.
 * @property {string} search
 * @property {Record<string, boolean>} switches Only those that have been set.
 * @property {number | null} tid The thread that is shown alone.
 * @property {number | null} pid The process that is shown alone.
 * @property {number | null} spot The one of the report's `spots` whose lines are above the timeline.
 *
 * Somewhere to go. Every part may be left out.
 * @typedef {object} Place
 * @property {string[]} [stack] Names of frames as the graph has them, outermost first. Any may be
 *   missing between them, so one function's name is enough. The graph zooms to the last.
 * @property {string} [state] One of the report's `states`, to tell a wait from running in one stack.
 * @property {string} [thread] The name of the threads in which to look for the stack.
 * @property {"threads" | "path" | "goroutines"} [layer] By default, whichever has the stack.
 * @property {number} [tid] A thread to show alone.
 * @property {number} [pid] A process to show alone.
 * @property {number} [fromNs] From the start of the recording, as the report's `fromNs` is.
 * @property {number} [toNs]
 */

/** @param {string | null} text */
function parseAmount(text) {
  return text && /^\d{1,10}(\.\d+)?$/.test(text) ? Number(text) : null;
}

/** What cannot be read is left out. @returns {View} */
function readFragment() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const [from, to] = [parseAmount(fields.get("from")), parseAmount(fields.get("to"))];
  const [fromNs, toNs] = [Math.round((from ?? 0) * 1e9), Math.round((to ?? 0) * 1e9)];
  /** @param {string} field @returns {[string, boolean][]} */
  const setTo = (field) => fields.getAll(field).map((name) => [name, field === "on"]);
  return {
    zoom: fields.getAll("z"),
    range: fromNs < toNs ? { fromNs, toNs } : null,
    search: fields.get("search") ?? "",
    switches: Object.fromEntries([...setTo("on"), ...setTo("off")]),
    tid: parseAmount(fields.get("tid")),
    pid: parseAmount(fields.get("pid")),
    spot: parseAmount(fields.get("spot")),
  };
}

/** The zoom is last, so that a link that was cut short loses only its deepest frames. @param {View} view */
function spellFragment({ zoom, range, search, switches, tid, pid, spot }) {
  const fields = new URLSearchParams();
  /** @param {number} ns */
  const seconds = (ns) => (ns / 1e9).toFixed(9).replace(/\.?0+$/, "");
  if (spot !== null) fields.set("spot", String(spot));
  if (pid !== null) fields.set("pid", String(pid));
  if (tid !== null) fields.set("tid", String(tid));
  if (range) fields.set("from", seconds(range.fromNs));
  if (range) fields.set("to", seconds(range.toNs));
  for (const [name, on] of Object.entries(switches)) fields.append(on ? "on" : "off", name);
  if (search) fields.set("search", search);
  for (const name of zoom) fields.append("z", name);
  return `#${fields}`;
}

/** Change it only through `changeView`. */
export const currentView = readFragment();

/** @type {(() => void)[]} */
const viewWatchers = [];
/** @type {(place: Place) => Partial<View>} */
let findPlace = () => ({});

/** Calls `watcher` after every change, Back and Forward among them. @param {() => void} watcher */
export function watchView(watcher) {
  viewWatchers.push(watcher);
}

/**
 * @param {Partial<View>} changes
 * @param {boolean} amend Whether to rewrite the latest step of the history, as typing does.
 */
export function changeView(changes, amend = false) {
  const before = spellFragment(currentView);
  const fragment = spellFragment(Object.assign(currentView, changes));
  if (fragment !== before) history[amend ? "replaceState" : "pushState"](null, "", fragment);
  for (const watcher of viewWatchers) watcher();
}

/** Scrolls to a spot's lines, or else to the timeline or as far past it as the top of the graph needs. */
export function showExplorer() {
  if (byId("where").hidden) {
    byId("timeline-title").scrollIntoView();
    scrollBy(0, Math.max(0, byId("graph").getBoundingClientRect().top - 0.6 * innerHeight));
  } else {
    byId("where").scrollIntoView();
  }
  byId("graph").dispatchEvent(new Event("reveal"));
}

/** For the part that knows the stacks. @param {typeof findPlace} finder */
export function findPlacesWith(finder) {
  findPlace = finder;
}

/**
 * Takes the graph and the timeline to a site or a stall, as one step of the history, and scrolls
 * them into sight. It undoes any earlier zoom, range, search and choice of thread, and sets the
 * switches that would hide the place.
 * @param {Place} place @param {number} spot
 */
export function goTo(place, spot) {
  const { tid = null, pid = null, fromNs, toNs } = place;
  const range = fromNs === undefined || toNs === undefined ? null : { fromNs, toNs: Math.max(toNs, fromNs + 1) };
  changeView({ zoom: [], search: "", range, tid, pid, spot, ...findPlace(place) });
  showExplorer();
}

addEventListener("popstate", () => {
  const { spot } = currentView;
  Object.assign(currentView, readFragment());
  for (const watcher of viewWatchers) watcher();
  // The browser puts its own scroll position back after this event.
  if (currentView.spot !== null && currentView.spot !== spot) requestAnimationFrame(showExplorer);
});
