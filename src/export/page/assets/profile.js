// Reads the data that page.c embeds.
import { byId } from "./dom.js";
import { NumberReader } from "./numbers.js";

/** @import {Findings} from "./findings.js" */
/** @import {Sites} from "./sites.js" */
/** @import {Spots} from "./where.js" */
/** @import {Lane} from "./lanes.js" */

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
 * @typedef {object} Layer One way of looking at the recording, from layers.c.
 * @property {"threads" | "path" | "goroutines"} name
 * @property {number} steps How finely the graph can be filtered by time.
 * @property {Lane[]} lanes
 * @property {number} sharingLane How many threads share one more lane.
 * @property {boolean} detailsDropped
 * @property {string[]} files The source files of its frames.
 *
 * @typedef {object} Timing
 * @property {number} fromNs
 * @property {number} durationNs
 * @property {number} buckets How finely the lanes are drawn.
 * @property {Layer[]} layers
 *
 * @typedef {About & Findings & Sites & Spots & Timing & {wakers: boolean, objects: boolean}} Report
 *   What a page that is not a diff is about.
 *
 * @typedef {object} Frames Stacks' common starts, as a tree in depth-first order. The root is 0.
 * @property {Uint32Array} label
 * @property {Uint32Array} parent
 *
 * @typedef {object} Stacks Weighted stacks, in columns, in any order.
 * @property {number[] | Uint32Array} leaf
 * @property {ArrayLike<number>} state
 * @property {ArrayLike<number>} weight In a diff, the larger of the sides.
 * @property {{before: number[], after: number[]} | null} sides Null unless this is a diff.
 */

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

/** @param {NumberReader} numbers @returns {Stacks} */
function readChangedStacks(numbers) {
  /** @type {Record<string, number[]>} */
  const { leaf, state, before, after } = { leaf: [], state: [], before: [], after: [] };
  for (let frame = 0; !numbers.done; ) {
    leaf.push((frame += numbers.next()));
    state.push(numbers.next());
    before.push(numbers.next());
    after.push(numbers.next());
  }
  const weight = before.map((side, stack) => Math.max(side, after[stack]));
  return { leaf, state, weight, sides: { before, after } };
}

/** @param {About} about @param {number} label @param {string} kind */
export function hasKind(about, label, kind) {
  return about.kinds[about.labelKinds[label]].name === kind;
}

export function readAbout() {
  return /** @type {About} */ (JSON.parse(byId("about").textContent ?? ""));
}

export function readDiff() {
  return { frames: readFrames(new NumberReader("frames")), stacks: readChangedStacks(new NumberReader("stacks")) };
}
