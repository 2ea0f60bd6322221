// Adds zoom and search to the picture that svg.c draws.
import { formatShare } from "../../web/assets/format.js";
import { compilePattern } from "../../web/assets/pattern.js";

const COLUMN_PX = 6.7;
const LABEL_INSET_PX = 4;

/** @typedef {{element: Element, name: string, depth: number, start: number, weight: number}} Frame */

/** @param {Element} element @returns {Frame} */
function readFrame(element) {
  const [depth, start, weight] = (element.getAttribute("data-span") ?? "").split(" ").map(Number);
  const name = (element.querySelector("title")?.textContent ?? "").split("\n")[0];
  return { element, name, depth, start, weight };
}

/** @param {Frame} frame @param {number} x @param {number} fullWidth */
function place({ element, name }, x, fullWidth) {
  const width = fullWidth - Math.min(1, fullWidth / 4);
  const columns = Math.floor((width - 2 * LABEL_INSET_PX) / COLUMN_PX);
  const letters = [...name];
  const shortened = columns < 3 ? "" : `${letters.slice(0, columns - 1).join("")}…`;
  const label = element.querySelector("text");
  element.setAttribute("x", String(x));
  element.setAttribute("width", String(width));
  if (label) label.textContent = letters.length <= columns ? name : shortened;
}

/** @param {Frame[]} frames @param {Frame} focus @param {number} width */
function zoomFrames(frames, focus, width) {
  const scale = width / focus.weight;
  for (const frame of frames) {
    const overlaps =
      frame.start < focus.start + focus.weight && focus.start < frame.start + frame.weight;
    const caller = frame.depth < focus.depth;
    frame.element.classList.toggle("away", !overlaps);
    frame.element.classList.toggle("caller", caller);
    if (overlaps && caller) place(frame, 0, width);
    else if (overlaps) place(frame, (frame.start - focus.start) * scale, frame.weight * scale);
  }
}

/** The weight under these frames, counting nested ones once. @param {Frame[]} frames */
function coveredWeight(frames) {
  let covered = 0;
  let reached = 0;
  for (const { start, weight } of frames.sort((a, b) => a.start - b.start)) {
    covered += Math.max(0, start + weight - Math.max(start, reached));
    reached = Math.max(reached, start + weight);
  }
  return covered;
}

/** Marks the matches, and returns what to say. @param {Element} group @param {Frame[]} frames @param {string} text */
function searchFrames(group, frames, text) {
  const { pattern, problem } = compilePattern(text, frames.map(({ name }) => name));
  const matches = frames.filter(({ element, name, depth }) =>
    element.classList.toggle("match", depth > 0 && pattern !== null && pattern.test(name)),
  );
  // Frames that were too narrow to draw cannot be searched.
  const partial = group.getAttribute("data-partial") === "1";
  group.classList.toggle("searching", pattern !== null);
  if (!pattern) return problem && "Invalid regex";
  if (!matches.length) return partial ? "No match drawn" : "No match";
  return `${partial ? "≥ " : ""}${formatShare(coveredWeight(matches), frames[0].weight)} matched`;
}

/** The controls are made here, so that a static picture has none. @param {number} right */
function addTools(right) {
  /** @template {keyof HTMLElementTagNameMap} T @param {T} tag */
  const html = (tag) =>
    /** @type {HTMLElementTagNameMap[T]} */ (
      document.createElementNS("http://www.w3.org/1999/xhtml", tag)
    );
  const holder = document.createElementNS("http://www.w3.org/2000/svg", "foreignObject");
  const tools = { output: html("output"), input: html("input"), reset: html("button") };
  const row = html("div");
  for (const [name, value] of Object.entries({ x: right - 380, y: 10, width: 398, height: 30 }))
    holder.setAttribute(name, String(value));
  row.className = "tools";
  tools.input.placeholder = tools.input.ariaLabel = "Search (regex)";
  tools.reset.textContent = "Reset zoom";
  tools.reset.disabled = true;
  row.append(tools.output, tools.input, tools.reset);
  holder.append(row);
  document.documentElement.append(holder);
  return tools;
}

/** @param {Element} group */
function enliven(group) {
  const frames = [...group.children].map(readFrame);
  const width = Number(group.getAttribute("data-width"));
  const { output, input, reset } = addTools(width);
  /** @param {Frame} focus */
  const zoom = (focus) => {
    zoomFrames(frames, focus, width);
    reset.disabled = focus === frames[0];
  };

  group.classList.add("live");
  group.addEventListener("click", ({ target }) => {
    const element = /** @type {Element} */ (target).closest("svg");
    zoom(frames.find((frame) => frame.element === element) ?? frames[0]);
  });
  reset.addEventListener("click", () => zoom(frames[0]));
  input.addEventListener("input", () => (output.value = searchFrames(group, frames, input.value)));
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") zoom(frames[0]);
    if (event.key === "/" && event.target !== input) {
      event.preventDefault();
      input.focus();
    }
  });
}

enliven(/** @type {Element} */ (document.getElementById("frames")));
