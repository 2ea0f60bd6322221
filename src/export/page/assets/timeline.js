// The range of time that is chosen on the lanes.
import { formatMoment, showAxis } from "./axis.js";
import { byId } from "./dom.js";
import { changeView, currentView } from "./view.js";

/** @import {Report} from "./profile.js" */
/** @typedef {{from: number, to: number}} Range In steps. */

const KEY_STRIDES = 32;
const DRAG_PX = 3;

export class Timeline {
  /** @param {Report} report @param {(clientY: number) => void} onClick For a click while there is no range to undo. */
  constructor(report, onClick) {
    this.report = report;
    this.onClick = onClick;
    this.steps = report.buckets;
    /** Null for the whole recording. @type {Range | null} */
    this.range = null;
    showAxis(report);
    byId("track").addEventListener("pointerdown", (event) => event.button || this.drag(event));
    byId("timeline").addEventListener("keydown", (event) => this.press(event));
    byId("whole").addEventListener("click", () => {
      this.choose(null);
      byId("timeline").focus();
    });
  }

  /** Takes the steps that cover the view's range. @param {number} steps */
  show(steps) {
    const { fromNs, durationNs } = this.report;
    const { range } = currentView;
    /** @param {number} ns */
    const stepAt = (ns) => ((ns - fromNs) * steps) / durationNs;
    // The view's times are rounded to nanoseconds.
    const from = range ? Math.max(Math.floor(stepAt(range.fromNs + 1)), 0) : 0;
    const to = range ? Math.min(Math.max(Math.ceil(stepAt(range.toNs - 1)), Math.floor(stepAt(range.fromNs + 1)) + 1), steps) : 0;
    this.steps = steps;
    this.range = from < to ? { from, to } : null;
    this.mark(this.range);
  }

  /** @param {number} step */
  timeAt(step) {
    return Math.round(this.report.fromNs + (this.report.durationNs * step) / this.steps);
  }

  /** @param {Range | null} range */
  mark(range) {
    const { steps } = this;
    const lengthNs = range ? this.timeAt(range.to) - this.timeAt(range.from) : 0;
    /** @param {number} step */
    const time = (step) => formatMoment(this.timeAt(step), lengthNs / 10, 3);
    byId("selection").hidden = !range;
    byId("whole").toggleAttribute("disabled", !range);
    byId("range").textContent = range && `${time(range.from)} to ${time(range.to)}`;
    if (!range) return;
    byId("selection").style.left = `${(100 * range.from) / steps}%`;
    byId("selection").style.width = `${(100 * (range.to - range.from)) / steps}%`;
  }

  /** @param {Range | null} range @param {boolean} amend */
  choose(range, amend = false) {
    changeView({ range: range && { fromNs: this.timeAt(range.from), toNs: this.timeAt(range.to) } }, amend);
  }

  /** Null for a click. @param {number} fromX @param {number} toX */
  rangeBetween(fromX, toX) {
    if (Math.abs(toX - fromX) < DRAG_PX) return null;
    const { steps } = this;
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
    /** @param {PointerEvent} event */
    const release = (event) => (dragged(event) || this.range ? this.choose(dragged(event)) : this.onClick(event.clientY));
    track.setPointerCapture(down.pointerId);
    track.addEventListener("pointermove", (event) => this.mark(dragged(event)), { signal });
    track.addEventListener("pointerup", release, { signal });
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
      this.choose(this.nudged(event.key === "ArrowLeft" ? -1 : 1, event.shiftKey), this.range !== null);
    }
  }

  /** @param {number} direction @param {boolean} resize */
  nudged(direction, resize) {
    const { steps } = this;
    const stride = Math.ceil(steps / KEY_STRIDES);
    if (!this.range) return direction > 0 ? { from: 0, to: stride } : { from: steps - stride, to: steps };
    const { from, to } = this.range;
    if (resize) return { from, to: Math.max(from + 1, Math.min(to + direction * stride, steps)) };
    const shift = Math.max(-from, Math.min(direction * stride, steps - to));
    return { from: from + shift, to: to + shift };
  }
}
