// Reads back the frames that draw.c wrote, and moves them.
import { startsWaker } from "../../web/assets/matched.js";
import { fitName } from "../../web/assets/names.js";

const COLUMN_PX = 6.7;
const LABEL_INSET_PX = 4;

/**
 * @typedef {object} Frame
 * @property {Element} element
 * @property {string} name
 * @property {boolean} startsWaker
 * @property {number} depth
 * @property {number} start The weight to its left.
 * @property {number} weight
 * @property {number} before Only in a diff.
 * @property {number} after
 */

/** @param {Element} element @returns {Frame} */
export function readFrame(element) {
  const [depth, start, weight] = (element.getAttribute("data-span") ?? "").split(" ").map(Number);
  const [before, after] = (element.getAttribute("data-sides") ?? "0 0").split(" ").map(Number);
  const [shown, details] = (element.querySelector("title")?.textContent ?? "").split("\n");
  const name = element.getAttribute("data-name") ?? shown;
  return { element, name, startsWaker: startsWaker(name, details.split(":")[0]), depth, start, weight, before, after };
}

/** @param {Frame} a @param {Frame} b */
export function overlap(a, b) {
  return a.start < b.start + b.weight && b.start < a.start + a.weight;
}

/** @param {Frame} frame @param {number} x @param {number} fullWidth */
function place({ element, name }, x, fullWidth) {
  const width = fullWidth - Math.min(1, fullWidth / 4);
  const label = element.querySelector("text");
  element.setAttribute("x", String(x));
  element.setAttribute("width", String(width));
  if (label) label.textContent = fitName(name, Math.floor((width - 2 * LABEL_INSET_PX) / COLUMN_PX));
}

/** @param {Frame[]} frames @param {Frame} focus @param {number} width */
export function zoomFrames(frames, focus, width) {
  const scale = width / focus.weight;
  for (const frame of frames) {
    const overlaps = overlap(frame, focus);
    const caller = frame.depth < focus.depth;
    frame.element.classList.toggle("away", !overlaps);
    frame.element.classList.toggle("caller", caller);
    if (overlaps && caller) place(frame, 0, width);
    else if (overlaps) place(frame, (frame.start - focus.start) * scale, frame.weight * scale);
  }
}

/**
 * Where an arrow key leads among the frames in sight. The root is at the bottom.
 * @param {Frame[]} frames @param {Frame} focus @param {Frame} from @param {string} key
 */
export function neighbour(frames, focus, from, key) {
  /** @param {number} depth @param {Frame} within */
  const row = (depth, within) =>
    frames.filter((frame) => frame.depth === depth && overlap(frame, within) && overlap(frame, focus));
  if (key === "ArrowUp") return row(from.depth + 1, from).sort((a, b) => b.weight - a.weight)[0] ?? from;
  if (key === "ArrowDown") return row(from.depth - 1, from)[0] ?? from;
  const peers = row(from.depth, focus);
  return peers[peers.indexOf(from) + (key === "ArrowLeft" ? -1 : 1)] ?? from;
}
