// Where frames go, for one zoom and the rows in sight.

/** @import {Span, Tree} from "./tree.js" */
/** @typedef {Span & {row: number, x: number, width: number}} Box */

export const ROW_PX = 21;
/** Narrower frames are drawn as runs, without their callees. */
const NARROW_PX = 1;
/** Runs are kept short, so that zooming into one always reveals more. */
const RUN_PX = 24;

/**
 * The boxes of rows `fromRow` to `toRow`, each row's from left to right, and the number of rows
 * that the graph has, as far as `toRow`.
 * @param {Tree} tree @param {Span} focus @param {number} fullWidth
 * @param {number} fromRow @param {number} toRow
 */
export function layOut(tree, focus, fullWidth, fromRow, toRow) {
  const { depth, end, parent } = tree;
  const scale = fullWidth / tree.weight(focus);
  const nextX = new Float64Array(tree.rows + 1);
  /** @type {Box[]} */
  const boxes = tree
    .path(focus)
    .slice(0, -1)
    .map((span, row) => ({ ...span, row, x: 0, width: fullWidth }))
    .slice(fromRow, toRow + 1);
  /** @param {number} first @param {number} stop */
  const widthOf = (first, stop) => tree.weightBetween(first, stop) * scale;
  let rows = 0;

  for (let first = focus.first; first < focus.stop; ) {
    const row = depth[first];
    const x = nextX[row];
    let stop = end[first];
    const narrow = widthOf(first, stop) < NARROW_PX;
    if (narrow) {
      const limit = Math.min(end[parent[first]], focus.stop);
      while (stop < limit && widthOf(stop, end[stop]) < NARROW_PX && widthOf(first, stop) < RUN_PX)
        stop = end[stop];
    }
    const width = widthOf(first, stop);
    if (width > 0) rows = Math.max(rows, row + 1);
    if (width > 0 && row >= fromRow && row <= toRow) boxes.push({ first, stop, row, x, width });
    nextX[row] = x + width;
    nextX[row + 1] = x;
    first = narrow || row >= toRow ? stop : first + 1;
  }
  return { boxes, rows };
}

/** @param {Span | null} a @param {Span | null} b */
export function sameSpan(a, b) {
  return a?.first === b?.first && a?.stop === b?.stop;
}
