// The weighted stacks of a report, and when their weight fell, as rows.c writes them.
import { NumberReader } from "./numbers.js";

/** @import {Layer, Report} from "./profile.js" */
/** @import {Range} from "./timeline.js" */

/** Stacks, from their leaves, and wakers are chains of labels. Link 0 ends a chain. @param {NumberReader} numbers */
function readLinks(numbers) {
  const label = new Uint32Array(numbers.next());
  const [next, file, line] = [0, 1, 2].map(() => new Uint32Array(label.length));
  for (let link = 0; link < label.length; link++) {
    const code = numbers.next();
    label[link] = code >>> 2;
    next[link] = code & 1 ? numbers.next() : link + 1;
    if (code & 2) [file[link], line[link]] = [numbers.next(), numbers.next()];
  }
  return { label, next, file, line };
}

/** A count, and then that many records. @param {NumberReader} numbers @param {number} width */
function readColumns(numbers, width) {
  const count = numbers.next();
  const columns = Array.from({ length: width }, () => new Float64Array(count));
  for (let at = 0; at < count; at++) for (const column of columns) column[at] = numbers.next();
  return columns;
}

export class Rows {
  /** @param {Report} report @param {Layer} layer @param {NumberReader} numbers @param {NumberReader} chains */
  constructor(report, layer, numbers, chains) {
    const [threadLabel, stack, stateLabel, waker, state, idle, weight, pid, tid] = readColumns(numbers, 9);
    const [row, first, length, share] = readColumns(numbers, 4);
    this.layer = layer;
    this.links = readLinks(chains);
    this.pid = pid;
    /** 0 for a thread without a lane of its own. */
    this.tid = tid;
    this.paths = { threadLabel, stack, stateLabel, waker };
    this.state = state;
    this.idle = idle;
    this.weight = weight;
    /** Each is a share of a row's weight, spread evenly over a run of steps. */
    this.cells = { row, first, length, share };
    this.byState = report.states.map(() => 0);
    weight.forEach((part, at) => (this.byState[state[at]] += part));
    this.total = this.byState.reduce((sum, part) => sum + part);
  }

  /** A new array of each row's weight. @param {Range | null} range */
  weightsIn(range) {
    if (!range) return this.weight.slice();
    const { row, first, length, share } = this.cells;
    const inside = new Float64Array(this.weight.length);
    const whole = new Float64Array(this.weight.length);
    for (let cell = 0; cell < row.length; cell++) {
      const overlap = Math.min(range.to, first[cell] + length[cell]) - Math.max(range.from, first[cell]);
      whole[row[cell]] += share[cell];
      if (overlap > 0) inside[row[cell]] += (share[cell] * overlap) / length[cell];
    }
    // Carrying keeps the sum, where many rows have a fraction of one occurrence each.
    let carried = 0;
    return inside.map((part, at) => {
      if (!part) return 0;
      const exact = (this.weight[at] * part) / whole[at] + carried;
      carried = exact - Math.round(exact);
      return Math.round(exact);
    });
  }
}

/** @param {Report} report */
export function readLayers(report) {
  const numbers = new NumberReader("stacks");
  const chains = new NumberReader("frames");
  return report.layers.map((layer) => new Rows(report, layer, numbers, chains));
}
