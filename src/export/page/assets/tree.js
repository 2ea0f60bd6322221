// The tree on display, built from a list of weighted stacks.

/** @import {Change} from "../../web/assets/format.js" */
/** @import {About, Frames, Stacks} from "./profile.js" */

/**
 * One frame, or a run of siblings, with all that they call: the frames from `first` up to `stop`.
 * @typedef {{first: number, stop: number}} Span
 */

/** @param {Change[]} changes */
export function sumChanges(changes) {
  const add = (/** @type {Change} */ a, /** @type {Change} */ b) => ({
    before: a.before + b.before,
    after: a.after + b.after,
  });
  return changes.reduce(add, { before: 0, after: 0 });
}

/**
 * Frames are in depth-first order, so the stacks through a span are neighbours once sorted by leaf.
 * Running sums over the stacks then give any weight by one subtraction, with none kept per frame.
 */
export class Tree {
  /** @param {About} about @param {Frames} frames @param {Stacks} stacks */
  constructor(about, { label, parent }, stacks) {
    const count = label.length;
    this.about = about;
    this.stacks = stacks;
    this.label = label;
    this.parent = parent;
    this.depth = new Uint32Array(count);
    /** The first frame after each one's subtree. */
    this.end = new Uint32Array(count);
    this.rows = 1;
    for (let frame = 1; frame < count; frame++) {
      this.depth[frame] = this.depth[parent[frame]] + 1;
      this.rows = Math.max(this.rows, this.depth[frame] + 1);
    }
    for (let frame = count - 1; frame >= 0; frame--) {
      this.end[frame] ||= frame + 1;
      this.end[parent[frame]] ||= this.end[frame];
    }

    /** How many distinct leaves come before each frame: its place in the running sums. */
    this.place = new Uint32Array(count + 1);
    for (const leaf of stacks.leaf) this.place[leaf + 1] = 1;
    for (let frame = 0; frame < count; frame++) this.place[frame + 1] += this.place[frame];
    const { sides, weight } = stacks;
    /** @param {ArrayLike<number>} column */
    const sumByState = (column) =>
      about.states.map((_, state) => this.runningSums(stacks, column, (stack) => stacks.state[stack] === state));
    this.sums = this.runningSums(stacks, weight, () => true);
    this.stateSums = sumByState(weight);
    this.beforeSums = sides ? sumByState(sides.before) : [];
    this.afterSums = sides ? sumByState(sides.after) : [];
    this.root = this.span(0);
    this.total = this.weight(this.root);
  }

  /** @param {Stacks} stacks @param {ArrayLike<number>} weight @param {(stack: number) => boolean} counts */
  runningSums({ leaf }, weight, counts) {
    const sums = new Float64Array(this.place[this.label.length] + 1);
    for (let stack = 0; stack < leaf.length; stack++)
      if (counts(stack)) sums[this.place[leaf[stack]] + 1] += weight[stack];
    for (let at = 1; at < sums.length; at++) sums[at] += sums[at - 1];
    return sums;
  }

  /** @param {number} frame @returns {Span} */
  span(frame) {
    return { first: frame, stop: this.end[frame] };
  }

  /** @param {number} first @param {number} stop */
  weightBetween(first, stop, sums = this.sums) {
    return sums[this.place[stop]] - sums[this.place[first]];
  }

  /** @param {Span} span */
  weight({ first, stop }) {
    return this.weightBetween(first, stop);
  }

  /** @param {Span} span */
  byState({ first, stop }) {
    return this.stateSums.map((sums) => this.weightBetween(first, stop, sums));
  }

  /** Empty unless this is a diff. @param {Span} span */
  changeByState({ first, stop }) {
    return this.beforeSums.map((sums, state) => ({
      before: this.weightBetween(first, stop, sums),
      after: this.weightBetween(first, stop, this.afterSums[state]),
    }));
  }

  /** @param {Span} span */
  change(span) {
    return sumChanges(this.changeByState(span));
  }

  /** @param {Span} span */
  isRun({ first, stop }) {
    return stop !== this.end[first];
  }

  /** @param {Span} span */
  name(span) {
    if (!this.isRun(span)) return this.about.labelNames[this.label[span.first]];
    let count = 0;
    for (let frame = span.first; frame < span.stop; frame = this.end[frame]) count++;
    return `${count} narrow frames`;
  }

  /** @param {number} frame */
  kind(frame) {
    return this.about.kinds[this.about.labelKinds[this.label[frame]]];
  }

  /** The spans from the root to this one. @param {Span} span */
  path(span) {
    const path = [span];
    for (let frame = span.first; frame; ) path.push(this.span((frame = this.parent[frame])));
    return path.reverse();
  }
}
