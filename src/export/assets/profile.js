// Reads the data that page.c embeds.
import { byId } from "./dom.js";

/**
 * @typedef {object} Kind A kind of frame and its look, from palette.c.
 * @property {string} name
 * @property {number} tone
 * @property {"plain" | "dots" | "stripes"} texture
 * @property {"normal" | "bold" | "italic"} type
 * @property {boolean} inLegend
 *
 * @typedef {object} GrowthStep A step of a diff's colour scale, from palette.c.
 * @property {string} name
 * @property {number} from The least ratio of after to before.
 * @property {string} hue
 * @property {number} tone
 *
 * @typedef {object} About
 * @property {string} title
 * @property {string} subtitle
 * @property {string[]} notes
 * @property {string | null} counted What weights count, or null for nanoseconds.
 * @property {GrowthStep[] | null} growthSteps Null unless this is a diff.
 * @property {string[]} states
 * @property {Kind[]} kinds
 * @property {string[]} labelNames
 * @property {number[]} labelKinds
 *
 * @typedef {object} Frames Stacks' common starts, as a tree in depth-first order. The root is 0.
 * @property {Uint32Array} label
 * @property {Uint32Array} parent
 *
 * @typedef {object} Stacks Weighted stacks, in columns, in any order.
 * @property {number[]} leaf
 * @property {number[]} state
 * @property {number[]} weight In a diff, the larger of the sides.
 * @property {{before: number[], after: number[]} | null} sides Null unless this is a diff.
 */

/** Undoes write_number of page.c. */
class NumberReader {
  /** @param {string} id */
  constructor(id) {
    this.text = byId(id).textContent ?? "";
    this.at = 0;
  }

  get done() {
    return this.at >= this.text.length;
  }

  next() {
    // Weights pass 32 bits, where shifts would wrap.
    for (let value = 0, scale = 1; ; scale *= 32) {
      const digit = this.text.charCodeAt(this.at++) - 63;
      value += (digit & 31) * scale;
      if (!(digit & 32)) return value;
    }
  }
}

/** @param {NumberReader} numbers @returns {Frames} */
function readFrames(numbers) {
  const count = numbers.next();
  const label = new Uint32Array(count);
  const parent = new Uint32Array(count);
  for (let frame = 0; frame < count; frame++) {
    const code = numbers.next();
    let above = Math.max(frame - 1, 0);
    for (let climb = code & 1 ? numbers.next() : 0; climb > 0; climb--) above = parent[above];
    label[frame] = code >>> 1;
    parent[frame] = above;
  }
  return { label, parent };
}

/** @param {NumberReader} numbers @param {boolean} isDiff */
function readStacks(numbers, isDiff) {
  /** @type {Stacks} */
  const stacks = { leaf: [], state: [], weight: [], sides: isDiff ? { before: [], after: [] } : null };
  for (let leaf = 0; !numbers.done; ) {
    leaf += numbers.next();
    stacks.leaf.push(leaf);
    stacks.state.push(numbers.next());
    const before = isDiff ? numbers.next() : 0;
    const after = numbers.next();
    stacks.weight.push(Math.max(before, after));
    stacks.sides?.before.push(before);
    stacks.sides?.after.push(after);
  }
  return stacks;
}

export function readProfile() {
  const about = /** @type {About} */ (JSON.parse(byId("about").textContent ?? ""));
  return {
    about,
    frames: readFrames(new NumberReader("frames")),
    stacks: readStacks(new NumberReader("stacks"), about.growthSteps !== null),
  };
}
