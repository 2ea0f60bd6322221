// The switches, and the tree that they and the timeline's range select.
import { byId, make, makeSwatch } from "./dom.js";
import { formatShare, formatWeight } from "../../web/assets/format.js";
import { mergeRows, rankLabels } from "./shape.js";
import { Timeline } from "./timeline.js";
import { Tree } from "./tree.js";

/** @import {Report} from "./profile.js" */
/** @import {Rows} from "./rows.js" */

/** @param {string} name @param {boolean} checked @param {boolean} useful @param {(Node | string)[]} text */
function addSwitch(name, checked, useful, ...text) {
  const box = Object.assign(make("input", ""), { type: "checkbox", id: `switch-${name}`, checked });
  if (useful) byId("switches").append(make("label", "", box, ...text));
  return box;
}

export class Explorer {
  /** @param {Report} report @param {Rows} rows @param {() => void} onChange */
  constructor(report, rows, onChange) {
    const anyIdle = rows.idle.includes(1);
    const anyBusy = rows.idle.includes(0);
    const wakers = report.wakersDropped ? "Wakers (too many to keep all)" : "Wakers";
    this.report = report;
    this.rows = rows;
    this.rank = rankLabels(report);
    this.idleText = make("span", "");
    this.states = report.states.map((name, state) =>
      addSwitch(name, true, rows.byState[state] > 0, makeSwatch(name), name),
    );
    this.hideIdle = addSwitch("idle", anyBusy, anyIdle, this.idleText);
    this.threads = addSwitch("threads", true, true, "Threads");
    this.wakers = addSwitch("wakers", report.wakers, rows.paths.waker.some(Boolean), wakers);
    this.inverted = addSwitch("inverted", false, true, "Inverted");
    this.timeline = new Timeline(report, onChange);
    /** @type {{key: string, merged: ReturnType<typeof mergeRows>} | null} */
    this.latest = null;
    byId("switches").addEventListener("change", onChange);
  }

  /** Merging is the slow step, and a change of weights does not need it. */
  merge() {
    const shape = { threads: this.threads.checked, wakers: this.wakers.checked, inverted: this.inverted.checked };
    const key = JSON.stringify(shape);
    if (this.latest?.key !== key) this.latest = { key, merged: mergeRows(this.rows, shape, this.rank) };
    return this.latest.merged;
  }

  weigh() {
    const { rows } = this;
    const weights = rows.weightsIn(this.timeline.range);
    const shown = this.states.map((box) => box.checked);
    const hideIdle = this.hideIdle.checked;
    let idle = 0;
    let total = 0;
    for (let row = 0; row < weights.length; row++) {
      if (!shown[rows.state[row]]) weights[row] = 0;
      total += weights[row];
      if (!rows.idle[row]) continue;
      idle += weights[row];
      if (hideIdle) weights[row] = 0;
    }
    this.idleText.textContent = `Hide idle (${formatWeight(idle, this.report.counted)}, ${formatShare(idle, total)})`;
    return weights;
  }

  makeTree() {
    const { frames, leaf } = this.merge();
    const tree = new Tree(this.report, frames, { leaf, state: this.rows.state, weight: this.weigh(), sides: null });
    byId("nothing").hidden = tree.total > 0;
    return tree;
  }
}
