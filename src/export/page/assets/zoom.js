// A zoom as names, which outlast the tree that they were taken from.
import { hasKind } from "./profile.js";

/** @import {Span, Tree} from "./tree.js" */

/** Joins the first and last names of a run of narrow frames. No name holds it. */
const RUN_JOINT = "\n";

/** @param {Tree} tree @param {number} first @param {number} stop */
function siblingsBetween(tree, first, stop) {
  const frames = [];
  for (let frame = first; frame < stop; frame = tree.end[frame]) frames.push(frame);
  return frames;
}

/** @param {Tree} tree @param {Span} focus */
export function spellZoom(tree, focus) {
  return tree
    .path(focus)
    .slice(1)
    .map(({ first, stop }) => {
      const frames = siblingsBetween(tree, first, stop);
      const ends = frames.length > 1 ? [first, frames[frames.length - 1]] : frames;
      return ends.map((frame) => tree.name(tree.span(frame))).join(RUN_JOINT);
    });
}

/** @param {Tree} tree @param {number} parent @param {string[]} ends @returns {Span} */
function findRun(tree, parent, [from, to]) {
  const frames = siblingsBetween(tree, parent + 1, tree.end[parent]).filter((frame) => {
    const span = tree.span(frame);
    return tree.weight(span) > 0 && tree.name(span) >= from && tree.name(span) <= to;
  });
  return frames.length ? { first: frames[0], stop: tree.end[frames[frames.length - 1]] } : tree.span(parent);
}

/**
 * The heaviest frame that most of the names lead to. An exact path comes before any other.
 * @param {Tree} tree @param {string[]} names @param {boolean[]} skippable By label.
 */
function followNames(tree, names, skippable) {
  const { about, depth, end, label } = tree;
  /** By depth, how many of the names the path has passed. */
  const passed = new Uint32Array(tree.rows);
  let best = { frame: 0, count: 0, merit: 0 };
  for (let frame = 1; frame < label.length; ) {
    const before = passed[depth[frame] - 1];
    const matches = about.labelNames[label[frame]] === names[before];
    const weight = tree.weightBetween(frame, end[frame]);
    const count = (passed[depth[frame]] = before + Number(matches));
    const merit = weight + (count === depth[frame] ? tree.total : 0);
    if (matches && weight && (count - best.count || merit - best.merit) > 0) best = { frame, count, merit };
    frame = weight && count < names.length && (matches || skippable[label[frame]]) ? frame + 1 : end[frame];
  }
  const next = names[best.count]?.split(RUN_JOINT) ?? [];
  return { count: best.count, span: next.length === 2 ? findRun(tree, best.frame, next) : tree.span(best.frame) };
}

/**
 * The frame that a zoom names, or its nearest caller with any weight. Frames that a switch adds
 * and removes may be missing from either the zoom or the tree.
 * @param {Tree} tree @param {string[]} zoom
 */
export function findZoom(tree, zoom) {
  if (!zoom.length) return tree.root;
  const { about, label } = tree;
  const { labelNames } = about;
  const switched = labelNames.map((_, id) => ["thread", "kernel", "object"].some((kind) => hasKind(about, id, kind)));
  const present = new Uint8Array(switched.length);
  for (let frame = 1; frame < label.length; frame++) present[label[frame]] = 1;
  const absent = new Set(labelNames.filter((_, id) => switched[id] && !present[id] && !hasKind(about, id, "thread")));
  const names = zoom.filter((name) => !absent.has(name));
  const found = followNames(tree, names, switched);
  const mayBeThread = labelNames.some((name, id) => name === names[0] && hasKind(about, id, "thread"));
  if (!mayBeThread || label.length < 2 || hasKind(about, label[1], "thread")) return found.span;
  // A function may have a thread's name, as "main" often has.
  const below = followNames(tree, names.slice(1), switched);
  return (below.count >= found.count ? below : found).span;
}
