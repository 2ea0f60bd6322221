// Searches the frames that are drawn.
import { describeMatched, describeMatchedChange } from "../../web/assets/matched.js";
import { compilePattern } from "../../web/assets/pattern.js";

/** @import {Frame} from "./frames.js" */

/** The matches that no other match calls, with those in wakers' stacks apart.
 * @param {Frame[]} frames @param {Set<Frame>} matches */
function outermostMatches(frames, matches) {
  /** @type {Record<string, Frame[]>} */
  const { own, waking } = { own: [], waking: [] };
  let wakerEnd = 0;
  for (const frame of frames.toSorted((a, b) => a.start - b.start || a.depth - b.depth)) {
    const list = frame.start < wakerEnd ? waking : own;
    const last = list.at(-1);
    if (matches.has(frame) && (!last || frame.start >= last.start + last.weight)) list.push(frame);
    if (frame.startsWaker) wakerEnd = Math.max(wakerEnd, frame.start + frame.weight);
  }
  return { own, waking };
}

/** @param {Frame[]} frames */
function sumFrames(frames) {
  /** @param {"weight" | "before" | "after"} key */
  const sum = (key) => frames.reduce((total, frame) => total + frame[key], 0);
  return { weight: sum("weight"), before: sum("before"), after: sum("after") };
}

/**
 * Marks the matches. Returns what to say, and the outermost matches, heaviest first.
 * @param {Element} group @param {Frame[]} frames @param {string} text
 */
export function searchFrames(group, frames, text) {
  const [root] = frames;
  const { pattern, problem } = compilePattern(text, frames.map(({ name }) => name));
  const matches = frames.filter(({ element, name, depth }) =>
    element.classList.toggle("match", depth > 0 && pattern !== null && pattern.test(name)),
  );
  // Frames that were too narrow to draw cannot be searched.
  const partial = group.getAttribute("data-partial") === "1";
  const counted = group.getAttribute("data-counted");
  group.classList.toggle("searching", pattern !== null);
  if (!pattern) return { said: problem, tour: [] };
  if (!matches.length) return { said: partial ? "No match drawn" : "No match", tour: [] };

  const { own, waking } = outermostMatches(frames, new Set(matches));
  const said = root.element.hasAttribute("data-sides")
    ? describeMatchedChange(sumFrames(own), sumFrames(waking), root, counted)
    : describeMatched(sumFrames(own).weight, sumFrames(waking).weight, root.weight, counted);
  return {
    said: partial ? `${said} (of the frames drawn)` : said,
    tour: [own, waking].flatMap((list) => list.sort((a, b) => b.weight - a.weight)),
  };
}
