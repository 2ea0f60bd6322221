// The lines of code on which a frame of the graph spent its weight.

/** @import {Rows} from "./rows.js" */
/** @import {Span, Tree} from "./tree.js" */
/** @typedef {{source: string, share: number}} FrameLine The share is of the frame's weight. */

const MOST_FRAME_LINES = 3;

/**
 * The largest first.
 * @param {Tree} tree @param {Span} span @param {Rows} rows Those that the tree was made from. @param {boolean} inverted
 * @returns {FrameLine[]}
 */
export function findFrameLines(tree, span, { layer, links, paths }, inverted) {
  if (!span.first || tree.isRun(span) || !layer.files.length) return [];
  const { leaf, weight } = tree.stacks;
  const label = tree.label[span.first];
  // A function that recurses, or that woke itself, is in a row several times.
  const nth = tree.path(span).filter(({ first }) => first && tree.label[first] === label).length - 1;
  /** @param {number} link */
  const occurrences = (link) => {
    const found = [];
    for (; link; link = links.next[link]) if (links.label[link] === label) found.push(link);
    return found;
  };
  /** @type {Map<string, number>} */
  const weights = new Map();
  for (let row = 0; row < leaf.length; row++) {
    if (!weight[row] || leaf[row] < span.first || leaf[row] >= span.stop) continue;
    const own = occurrences(paths.stack[row]);
    const link = own.at(inverted ? nth : -1 - nth) ?? occurrences(paths.waker[row])[nth - own.length];
    if (!links.line[link]) continue;
    const source = `${layer.files[links.file[link]]}:${links.line[link]}`;
    weights.set(source, (weights.get(source) ?? 0) + weight[row]);
  }
  const lines = [...weights].map(([source, part]) => ({ source, share: part / tree.weight(span) }));
  return lines.sort((a, b) => b.share - a.share).slice(0, MOST_FRAME_LINES);
}
