// Which frames a pattern matches, and how much of the weight passes through them.

/** @import {Span, Tree} from "./tree.js" */

export class Matches {
  /** @param {Tree} tree @param {RegExp} pattern */
  constructor(tree, pattern) {
    const { label, end } = tree;
    const matching = Uint8Array.from(tree.about.labelNames, (name) => Number(pattern.test(name)));
    this.tree = tree;
    /** How many matches come before each frame. The root is no frame of the program's. */
    this.before = new Uint32Array(label.length + 1);
    /** The matches that no other match calls, so that recursion counts once. @type {number[]} */
    this.outermost = [];
    for (let frame = 1, covered = 0; frame < label.length; frame++) {
      const matches = matching[label[frame]];
      this.before[frame + 1] = this.before[frame] + matches;
      if (matches && frame >= covered) {
        this.outermost.push(frame);
        covered = end[frame];
      }
    }
  }

  /** @param {number} first @param {number} stop */
  anyBetween(first, stop) {
    return this.before[stop] > this.before[first];
  }

  /** The weight of the span's stacks that have a match. @param {Span} span */
  weightIn(span) {
    let weight = 0;
    for (const frame of this.outermost) {
      const first = Math.max(frame, span.first);
      const stop = Math.min(this.tree.end[frame], span.stop);
      if (first < stop) weight += this.tree.weightBetween(first, stop);
    }
    return weight;
  }

  /** The outermost matches, heaviest first. */
  ranked() {
    const { tree } = this;
    return this.outermost
      .map((frame) => tree.span(frame))
      .filter((span) => tree.weight(span) > 0)
      .sort((a, b) => tree.weight(b) - tree.weight(a));
  }
}
