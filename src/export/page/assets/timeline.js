// A lane for each thread, and the range of time that is chosen on them.
import { byId, make } from "./dom.js";
import { formatCount, formatDuration } from "../../web/assets/format.js";
import { NumberReader } from "./numbers.js";

/** @import {Report} from "./profile.js" */

/**
 * @typedef {object} Timing
 * @property {number} fromNs
 * @property {number} durationNs
 * @property {number} buckets How finely the lanes are drawn.
 * @property {number} steps How finely the graph can be filtered.
 * @property {{name: string, tid: number}[]} lanes
 * @property {number} sharingLane How many threads share one more lane.
 *
 * @typedef {{from: number, to: number}} Range In steps.
 */

/** As HEIGHT_PARTS of page_lanes.c, and one for the gap. */
const LANE_PARTS = 32;
const AXIS_TICKS = 4;
const KEY_STRIDES = 32;
const DRAG_PX = 3;

/** A pixel for each bucket, which the style sheet stretches. @param {Report} report @param {number} lanes */
function paintLanes({ states, buckets }, lanes) {
  const canvas = /** @type {HTMLCanvasElement} */ (byId("lane-canvas"));
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const style = getComputedStyle(canvas);
  const fills = [...states.map((state) => `--${state}-3`), "--neutral-1"].map((name) => style.getPropertyValue(name));
  const numbers = new NumberReader("lanes");
  canvas.width = buckets;
  canvas.height = lanes * LANE_PARTS;
  for (let lane = 0; lane < lanes; lane++) {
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

/** @param {Report} report */
function showLanes(report) {
  const { lanes, sharingLane, steps, buckets, durationNs, fromNs } = report;
  const names = lanes.map(({ name, tid }) => make("li", "", `${name} `, make("span", "muted", String(tid))));
  const notes = ["Colours are states; grey is idle."];
  if (sharingLane) {
    names.push(make("li", "muted", `${formatCount(sharingLane)} more`));
    notes.push(`The ${lanes.length} busiest threads have their own lanes, and the others share the last.`);
  }
  if (steps < buckets)
    notes.push(`To keep this page small, ranges move in steps of ${formatDuration(durationNs / steps)}.`);
  byId("lane-names").replaceChildren(...names);
  byId("timeline-note").textContent = notes.join(" ");
  for (let tick = 0; tick <= AXIS_TICKS; tick++)
    byId("axis").append(make("span", "", formatDuration(fromNs + (durationNs * tick) / AXIS_TICKS)));
  paintLanes(report, names.length);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => paintLanes(report, names.length));
}

export class Timeline {
  /** @param {Report} report @param {() => void} onChange */
  constructor(report, onChange) {
    this.report = report;
    this.onChange = onChange;
    /** Null for the whole recording. @type {Range | null} */
    this.range = null;
    showLanes(report);
    byId("track").addEventListener("pointerdown", (event) => event.button || this.drag(event));
    byId("timeline").addEventListener("keydown", (event) => this.press(event));
    byId("whole").addEventListener("click", () => {
      this.choose(null);
      byId("timeline").focus();
    });
  }

  /** @param {Range | null} range */
  mark(range) {
    const { steps, fromNs, durationNs } = this.report;
    /** @param {number} step */
    const time = (step) => formatDuration(fromNs + (durationNs * step) / steps);
    byId("selection").hidden = !range;
    byId("whole").toggleAttribute("disabled", !range);
    byId("range").textContent = range && `${time(range.from)} to ${time(range.to)}`;
    if (!range) return;
    byId("selection").style.left = `${(100 * range.from) / steps}%`;
    byId("selection").style.width = `${(100 * (range.to - range.from)) / steps}%`;
  }

  /** @param {Range | null} range */
  choose(range) {
    this.range = range;
    this.mark(range);
    this.onChange();
  }

  /** Null for a click. @param {number} fromX @param {number} toX */
  rangeBetween(fromX, toX) {
    if (Math.abs(toX - fromX) < DRAG_PX) return null;
    const { steps } = this.report;
    const { left, width } = byId("track").getBoundingClientRect();
    const [low, high] = [Math.min(fromX, toX), Math.max(fromX, toX)].map((x) => Math.round(((x - left) / width) * steps));
    const from = Math.max(0, Math.min(low, steps - 1));
    return { from, to: Math.max(from + 1, Math.min(high, steps)) };
  }

  /** The graph follows on release, so that a large one cannot slow the drag. @param {PointerEvent} down */
  drag(down) {
    const track = byId("track");
    const ended = new AbortController();
    const { signal } = ended;
    /** @param {PointerEvent} event */
    const dragged = (event) => this.rangeBetween(down.clientX, event.clientX);
    track.setPointerCapture(down.pointerId);
    track.addEventListener("pointermove", (event) => this.mark(dragged(event)), { signal });
    track.addEventListener("pointerup", (event) => this.choose(dragged(event)), { signal });
    track.addEventListener("pointercancel", () => this.mark(this.range), { signal });
    track.addEventListener("lostpointercapture", () => ended.abort(), { signal });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "Escape") {
      event.stopPropagation();
      this.choose(null);
    } else if (event.key === "ArrowLeft" || event.key === "ArrowRight") {
      event.preventDefault();
      this.choose(this.nudged(event.key === "ArrowLeft" ? -1 : 1, event.shiftKey));
    }
  }

  /** @param {number} direction @param {boolean} resize */
  nudged(direction, resize) {
    const { steps } = this.report;
    const stride = Math.ceil(steps / KEY_STRIDES);
    if (!this.range) return direction > 0 ? { from: 0, to: stride } : { from: steps - stride, to: steps };
    const { from, to } = this.range;
    if (resize) return { from, to: Math.max(from + 1, Math.min(to + direction * stride, steps)) };
    const shift = Math.max(-from, Math.min(direction * stride, steps - to));
    return { from: from + shift, to: to + shift };
  }
}
