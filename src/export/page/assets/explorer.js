// The tree that the view's switches, range and chosen thread select.
import { byId } from "./dom.js";
import { formatShare, formatWeight } from "../../web/assets/format.js";
import { Lanes } from "./lanes.js";
import { hasKind } from "./profile.js";
import { mergeRows, rankLabels } from "./shape.js";
import { Switches } from "./switches.js";
import { Timeline } from "./timeline.js";
import { Tree } from "./tree.js";
import { currentView } from "./view.js";

/** @import {Report} from "./profile.js" */
/** @import {Rows} from "./rows.js" */

export class Explorer {
  /** @param {Report} report @param {Rows[]} layers */
  constructor(report, layers) {
    this.report = report;
    this.layers = layers;
    /** The layer on display. */
    this.rows = layers[0];
    this.rank = rankLabels(report);
    this.switches = new Switches(report, layers);
    this.lanes = new Lanes(report);
    this.timeline = new Timeline(report, (clientY) => this.lanes.clickAt(clientY));
    /** @type {{key: string, merged: ReturnType<typeof mergeRows>} | null} */
    this.shaped = null;
    /** @type {{key: string, tree: Tree} | null} */
    this.weighed = null;
  }

  /** Merging is the slow step, and a change of weights does not need it. @param {Rows} rows */
  merge(rows) {
    const { report, switches } = this;
    const [threads, wakers, inverted, kernel, objects] = ["threads", "wakers", "inverted", "kernel", "objects"].map(
      (name) => switches.isOn(name),
    );
    const key = String([rows.layer.name, threads, wakers, inverted, kernel, objects]);
    if (this.shaped?.key !== key) {
      const hidden = Uint8Array.from(report.labelNames, (_, label) =>
        Number((!kernel && hasKind(report, label, "kernel")) || (!objects && hasKind(report, label, "object"))),
      );
      this.shaped = { key, merged: mergeRows(report, rows, { threads, wakers, inverted, hidden }, this.rank) };
    }
    return this.shaped.merged;
  }

  /** @param {Rows} rows */
  weigh(rows) {
    const { lanes, report, switches } = this;
    const weights = rows.weightsIn(this.timeline.range);
    const shown = report.states.map((name) => switches.isOn(name));
    const hideIdle = switches.isOn("idle");
    const isChosen = lanes.choose(rows);
    /** What the graph would have of each thread, were it alone. @type {Map<number, number>} */
    const byTid = new Map();
    let idle = 0;
    let total = 0;
    for (let row = 0; row < weights.length; row++) {
      const weight = shown[rows.state[row]] ? weights[row] : 0;
      const kept = hideIdle && rows.idle[row] ? 0 : weight;
      byTid.set(rows.tid[row], (byTid.get(rows.tid[row]) ?? 0) + kept);
      weights[row] = 0;
      if (!isChosen(row)) continue;
      weights[row] = kept;
      total += weight;
      if (rows.idle[row]) idle += weight;
    }
    lanes.showTotals(byTid);
    switches.showIdle(idle ? `${formatWeight(idle, report.counted)}, ${formatShare(idle, total)}` : null);
    return weights;
  }

  /** Brings the controls into line with the view. The tree is the same one until it must differ. */
  update() {
    const { switches, range, tid, pid } = currentView;
    const key = JSON.stringify([switches, range, tid, pid]);
    if (this.weighed?.key === key) return this.weighed.tree;
    this.switches.update();
    const rows = this.layers.findLast(({ layer }, at) => at && this.switches.isOn(layer.name)) ?? this.layers[0];
    this.rows = rows;
    this.lanes.show(rows.layer);
    this.timeline.show(rows.layer.steps);
    const { frames, leaf } = this.merge(rows);
    const tree = new Tree(this.report, frames, { leaf, state: rows.state, weight: this.weigh(rows), sides: null });
    byId("nothing").hidden = tree.total > 0;
    this.weighed = { key, tree };
    return tree;
  }
}
