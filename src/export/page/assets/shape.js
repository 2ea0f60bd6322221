// Merges rows into the frames of a tree, for one setting of the switches that change its shape.
import { hasKind } from "./profile.js";

/** @import {About} from "./profile.js" */
/** @import {Rows} from "./rows.js" */
/** @typedef {{threads: boolean, wakers: boolean, inverted: boolean, hidden: Uint8Array}} Shape `hidden` is by label. */

/**
 * All rows' labels from the root down, end to end, and where each row's start.
 * @param {About} about @param {Rows} rows @param {Shape} shape
 */
function spellPaths(about, { links, paths, weight }, { threads, wakers, inverted, hidden }) {
  const start = new Uint32Array(weight.length + 1);
  let labels = new Uint32Array(1024);
  let size = 0;
  /** @param {number} label */
  const add = (label) => {
    if (size === labels.length) {
      const grown = new Uint32Array(2 * size);
      grown.set(labels);
      labels = grown;
    }
    labels[size++] = label;
  };
  /** @param {number} link */
  const addChain = (link) => {
    for (; link; link = links.next[link]) if (!hidden[links.label[link]]) add(links.label[link]);
  };
  for (let row = 0; row < weight.length; row++) {
    add(paths.stateLabel[row]);
    addChain(paths.stack[row]);
    // A stack that is all the kernel's keeps its frames.
    if (size === start[row] + 1)
      for (let link = paths.stack[row]; link; link = links.next[link])
        if (hasKind(about, links.label[link], "kernel")) add(links.label[link]);
    if (threads) add(paths.threadLabel[row]);
    if (!inverted) labels.subarray(start[row], size).reverse();
    if (wakers) addChain(paths.waker[row]);
    start[row + 1] = size;
  }
  return { labels: labels.subarray(0, size), start };
}

/** Each label's place in the order of the names. @param {About} about */
export function rankLabels({ labelNames: names }) {
  const rank = new Uint32Array(names.length);
  [...names.keys()]
    .sort((a, b) => Number(names[a] > names[b]) - Number(names[a] < names[b]))
    .forEach((label, place) => (rank[label] = place));
  return rank;
}

/**
 * Sorted paths are the tree in depth-first order: each adds what it does not share with the last.
 * @param {About} about @param {Rows} rows @param {Shape} shape @param {Uint32Array} rank
 */
export function mergeRows(about, rows, shape, rank) {
  const { labels, start } = spellPaths(about, rows, shape);
  const order = [...rows.weight.keys()].sort((a, b) => {
    let i = start[a];
    let j = start[b];
    for (; i < start[a + 1] && j < start[b + 1]; i++, j++)
      if (labels[i] !== labels[j]) return rank[labels[i]] - rank[labels[j]];
    return start[a + 1] - i - (start[b + 1] - j);
  });
  const label = new Uint32Array(labels.length + 1);
  const parent = new Uint32Array(labels.length + 1);
  const leaf = new Uint32Array(order.length);
  const path = [0];
  let count = 1;
  for (const row of order) {
    let at = start[row];
    let depth = 1;
    for (; at < start[row + 1] && depth < path.length && label[path[depth]] === labels[at]; at++) depth++;
    path.length = depth;
    for (; at < start[row + 1]; at++) {
      label[count] = labels[at];
      parent[count] = path[path.length - 1];
      path.push(count++);
    }
    leaf[row] = path[path.length - 1];
  }
  return { frames: { label: label.slice(0, count), parent: parent.slice(0, count) }, leaf };
}
