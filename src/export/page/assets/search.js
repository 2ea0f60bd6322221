// Which frames a pattern matches, and how much of the weight passes through them.
import { formatShare } from "../../web/assets/format.js";
import { describeMatched, describeMatchedChange, startsWaker } from "../../web/assets/matched.js";
import { sumChanges } from "./tree.js";

/** @import {Pattern} from "../../web/assets/pattern.js" */
/** @import {Span, Tree} from "./tree.js" */

export class Matches {
  /** @param {Tree} tree @param {Pattern} pattern */
  constructor(tree, pattern) {
    const { label, end } = tree;
    const { labelNames, labelKinds, kinds } = tree.about;
    const matching = Uint8Array.from(labelNames, (name) => Number(pattern.test(name)));
    const wakerLabel = labelNames.findIndex((name, at) => startsWaker(name, kinds[labelKinds[at]].name));
    this.tree = tree;
    /** How many matches come before each frame. The root is no frame of the program's. */
    this.before = new Uint32Array(label.length + 1);
    /** The matches that no other match calls, so that recursion counts once. @type {number[]} */
    this.outermost = [];
    /** The same in wakers' stacks. @type {number[]} */
    this.waking = [];
    for (let frame = 1, ownEnd = 0, wakingEnd = 0, wakerEnd = 0; frame < label.length; frame++) {
      const matches = matching[label[frame]];
      this.before[frame + 1] = this.before[frame] + matches;
      if (matches && frame < wakerEnd && frame >= wakingEnd) {
        this.waking.push(frame);
        wakingEnd = end[frame];
      } else if (matches && frame >= wakerEnd && frame >= ownEnd) {
        this.outermost.push(frame);
        ownEnd = end[frame];
      }
      if (label[frame] === wakerLabel && frame >= wakerEnd) wakerEnd = end[frame];
    }
  }

  /** @param {number} first @param {number} stop */
  anyBetween(first, stop) {
    return this.before[stop] > this.before[first];
  }

  /** The weight of the span's stacks that have one of `frames`. @param {Span} span */
  weightIn(span, frames = this.outermost) {
    let weight = 0;
    for (const frame of frames) {
      const first = Math.max(frame, span.first);
      const stop = Math.min(this.tree.end[frame], span.stop);
      if (first < stop) weight += this.tree.weightBetween(first, stop);
    }
    return weight;
  }

  any() {
    return [this.outermost, this.waking].some((frames) => this.weightIn(this.tree.root, frames) > 0);
  }

  /** The outermost matches, heaviest first, and then those in wakers' stacks. */
  ranked() {
    const { tree } = this;
    return [this.outermost, this.waking].flatMap((frames) =>
      frames
        .map((frame) => tree.span(frame))
        .filter((span) => tree.weight(span) > 0)
        .sort((a, b) => tree.weight(b) - tree.weight(a)),
    );
  }

  /** @param {Span} focus */
  describe(focus) {
    const { tree } = this;
    const { counted, growthSteps } = tree.about;
    const own = this.weightIn(tree.root);
    const awaited = this.weightIn(tree.root, this.waking);
    /** @param {number[]} frames */
    const change = (frames) => sumChanges(frames.map((frame) => tree.change(tree.span(frame))));
    if (!own && !awaited) return "No match";
    if (growthSteps)
      return describeMatchedChange(change(this.outermost), change(this.waking), tree.change(tree.root), counted);
    const text = describeMatched(own, awaited, tree.total, counted);
    if (!focus.first || !own) return text;
    return `${text} · ${awaited ? "its own is " : ""}${formatShare(this.weightIn(focus), tree.weight(focus))} of this view`;
  }
}
