// A lane for each thread, with its total, and the choice of one thread or process alone.
import { byId, make } from "./dom.js";
import { formatCount, formatDuration, formatWeight } from "../../web/assets/format.js";
import { NumberReader } from "./numbers.js";
import { changeView, currentView } from "./view.js";

/** @import {Layer, Report} from "./profile.js" */
/** @import {Rows} from "./rows.js" */
/** @typedef {{name: string, command: string, pid: number, tid: number}} Lane */

/** As HEIGHT_PARTS of lanes.c, and one for the gap. */
const LANE_PARTS = 32;

/** @param {Layer} layer */
function countLanes({ lanes, sharingLane }) {
  return lanes.length + Math.min(sharingLane, 1);
}

/** A pixel for each bucket, which the style sheet stretches. @param {Report} report @param {Layer} layer */
function paintLanes({ states, buckets, layers }, layer) {
  const canvas = /** @type {HTMLCanvasElement} */ (byId("lane-canvas"));
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const style = getComputedStyle(canvas);
  const fills = [...states.map((state) => `--${state}-3`), "--neutral-1"].map((name) => style.getPropertyValue(name));
  const numbers = new NumberReader("lanes");
  const earlier = layers.slice(0, layers.indexOf(layer)).reduce((sum, other) => sum + countLanes(other), 0);
  canvas.width = buckets;
  canvas.height = countLanes(layer) * LANE_PARTS;
  // The lanes of earlier layers are read, and fall above the canvas.
  for (let lane = -earlier; lane < countLanes(layer); lane++) {
    for (let bucket = 0; bucket < buckets; bucket++) {
      const shown = numbers.next();
      let y = (lane + 1) * LANE_PARTS;
      fills.forEach((fill, band) => {
        if (!(shown & (1 << band))) return;
        const height = numbers.next();
        pen.fillStyle = fill;
        pen.fillRect(bucket, (y -= height), 1, height);
      });
    }
    pen.clearRect(0, lane * LANE_PARTS, buckets, 2);
  }
}

/** A second click undoes the first. @param {number | null} tid @param {number | null} pid */
function showAlone(tid, pid) {
  const again = tid === null ? currentView.tid === null && currentView.pid === pid : currentView.tid === tid;
  changeView(again ? { tid: null, pid: null } : { tid, pid });
}

/** @param {Lane} lane */
function makeLane({ name, command, pid, tid }) {
  const button = make("button", "", make("span", "name", name), " ", make("span", "muted", String(tid)));
  button.title = `Show alone: ${name}, thread ${tid} of process ${pid}\n${command}`.trim();
  button.addEventListener("click", () => showAlone(tid, null));
  return make("li", "", button, make("span", "total"));
}

/** @param {Report} report @param {Layer} layer */
function describeLanes({ buckets, durationNs }, { lanes, sharingLane, steps, detailsDropped }) {
  const notes = ["Colours are states; grey is idle. Totals follow the range and the switches."];
  if (sharingLane) notes.push(`The ${lanes.length} busiest threads have their own lanes, and the others share the last.`);
  if (steps < buckets) notes.push(`To keep this page small, ranges move in steps of ${formatDuration(durationNs / steps)}.`);
  if (detailsDropped) notes.push("There are too many stacks: some lack their waker and object, and count for no lane or process.");
  return notes.join(" ");
}

export class Lanes {
  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    /** @type {Layer | null} */
    this.layer = null;
    /** @type {HTMLElement[]} */
    this.items = [];
    byId("all-threads").addEventListener("click", () => changeView({ tid: null, pid: null }));
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.layer && paintLanes(report, this.layer));
  }

  /** @param {Layer} layer */
  show(layer) {
    if (layer === this.layer) return;
    this.layer = layer;
    this.items = layer.lanes.map(makeLane);
    const shared = layer.sharingLane ? [make("li", "muted", `${formatCount(layer.sharingLane)} more`)] : [];
    byId("lane-names").replaceChildren(...this.items, ...shared);
    byId("timeline-note").textContent = describeLanes(this.report, layer);
    paintLanes(this.report, layer);
  }

  /** @param {number} clientY */
  clickAt(clientY) {
    const item = this.items.find((candidate) => clientY < candidate.getBoundingClientRect().bottom);
    item?.querySelector("button")?.click();
  }

  /**
   * Samples are fitted to the total of a process's threads of one name, so one such thread's part is an estimate.
   * @param {Map<number, number>} byTid
   */
  showTotals(byTid) {
    this.layer?.lanes.forEach(({ tid, pid, name }, at, lanes) => {
      const mark = lanes.some((other) => other.tid !== tid && other.pid === pid && other.name === name) ? "~" : "";
      this.items[at].lastElementChild?.replaceChildren(mark + formatWeight(byTid.get(tid) ?? 0, this.report.counted));
    });
  }

  /**
   * Marks the view's thread or else its process, if the layer has it, and returns a test for its rows.
   * @param {Rows} rows @returns {(row: number) => boolean}
   */
  choose(rows) {
    const { lanes } = rows.layer;
    const thread = lanes.find(({ tid }) => tid === currentView.tid);
    // A process's first thread has the same number.
    const wanted = thread?.pid ?? currentView.pid ?? currentView.tid;
    const pid = wanted && rows.pid.includes(wanted) ? wanted : null;
    const family = lanes.filter((lane) => lane.pid === pid);
    const chosen = thread ? [thread] : family;
    const what = thread ? `thread ${thread.tid}` : `process ${pid}`;
    const text = thread || pid ? `Only ${what}: ${chosen[0]?.name ?? "no lane"}` : "";
    byId("alone").hidden = !text;
    byId("alone-name").replaceChildren(make("b", "", text), " ", make("span", "code muted", chosen[0]?.command ?? ""));
    byId("alone-name").title = chosen[0]?.command ?? "";
    byId("whole-process").hidden = !thread || family.length < 2 || rows.pid.every((other) => other === pid);
    byId("whole-process").onclick = () => showAlone(null, pid);
    this.items.forEach((item, at) => {
      item.classList.toggle("left-out", text !== "" && !chosen.includes(lanes[at]));
      item.firstElementChild?.setAttribute("aria-pressed", String(chosen.includes(lanes[at])));
    });
    if (chosen.length) this.bringIntoSight(lanes.indexOf(chosen[0]));
    return thread ? (row) => rows.tid[row] === thread.tid : (row) => !pid || rows.pid[row] === pid;
  }

  /** Scrolls the lanes, and never the page. @param {number} lane */
  bringIntoSight(lane) {
    const frame = byId("lanes-window");
    const { offsetTop, offsetHeight } = this.items[lane];
    frame.scrollTop = Math.min(offsetTop, Math.max(frame.scrollTop, offsetTop + offsetHeight - frame.clientHeight));
  }
}
