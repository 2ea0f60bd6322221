// Adds zoom and search to the picture that draw.c draws.
import { searchFrames } from "./find.js";
import { formatChange, formatShare, formatWeight } from "../../web/assets/format.js";
import { neighbour, readFrame, zoomFrames } from "./frames.js";
import { makeHtml, setProse, Sheet } from "./sheet.js";

/** @import {Frame} from "./frames.js" */

const KEY_HELP = "Arrows move, Enter zooms, Backspace zooms out, Esc resets, / searches.";

/** The controls are made here, so that a static picture has none. */
function makeTools() {
  const tools = { row: makeHtml("div"), output: makeHtml("output"), input: makeHtml("input"), reset: makeHtml("button") };
  tools.row.className = "tools";
  tools.input.placeholder = tools.input.ariaLabel = "Search (name or regex)";
  tools.reset.textContent = "Reset zoom";
  tools.row.append(tools.input, tools.reset, tools.output);
  return tools;
}

/** @param {Frame} focus @param {Frame} root @param {string | null} counted */
function describeWidth(focus, root, counted) {
  const width = `The full width is ${formatWeight(focus.weight, counted)}`;
  if (focus === root) return `${width}.`;
  const sides = root.element.hasAttribute("data-sides") ? `: ${formatChange(focus, counted)}` : "";
  return `${width}, ${formatShare(focus.weight, root.weight)} of all${sides}.`;
}

class Picture {
  /** @param {Element} group */
  constructor(group) {
    this.group = group;
    this.frames = [...group.children].map(readFrame);
    this.root = this.focus = this.cursor = this.frames[0];
    this.tools = makeTools();
    this.wholeName = Object.assign(makeHtml("div"), { className: "name" });
    this.sheet = new Sheet(group, this.tools.row, this.wholeName);
    this.caption = /** @type {Element} */ (document.querySelector(".footing > .prose"));
    this.explanation = [...this.caption.children].map((line) => line.textContent).join("").replace(/^.*?\. /, "");
  }

  /** @param {Frame} focus */
  zoom(focus) {
    const { root } = this;
    this.focus = focus;
    this.tools.reset.disabled = focus === root;
    const width = describeWidth(focus, root, this.group.getAttribute("data-counted"));
    setProse(this.caption, `${width} ${this.explanation} ${KEY_HELP}`);
    this.wholeName.textContent = focus === root ? "" : focus.name;
    zoomFrames(this.frames, focus, this.sheet.layOut());
  }

  /** Zooms, and takes the keyboard's cursor along. @param {Frame} focus */
  visit(focus) {
    this.zoom(focus);
    this.select(focus);
  }

  /** @param {Frame} frame */
  select(frame) {
    this.cursor.element.classList.remove("cursor");
    this.cursor = frame;
    frame.element.classList.add("cursor");
  }

  /** Says whether the key is one of the graph's. @param {string} key */
  press(key) {
    const { frames, focus, cursor } = this;
    if (key.startsWith("Arrow")) this.select(neighbour(frames, focus, cursor, key));
    else if (key === "Enter") this.zoom(cursor);
    else if (key === "Backspace") this.visit(neighbour(frames, focus, focus, "ArrowDown"));
    else if (key === "Escape") this.visit(this.root);
    else if (key === "/") this.tools.input.focus();
    else return false;
    if (key !== "/") this.cursor.element.querySelector("rect")?.scrollIntoView({ block: "nearest" });
    return true;
  }
}

/** @param {Picture} picture */
function bindSearchBox(picture) {
  const { input, output } = picture.tools;
  /** The matches that Enter steps through. @type {Frame[]} */
  let tour = [];
  let next = 0;
  const search = () => {
    ({ said: output.value, tour } = searchFrames(picture.group, picture.frames, input.value));
    next = 0;
    picture.sheet.layOut();
  };
  input.addEventListener("input", search);
  input.addEventListener("keydown", (event) => {
    event.stopPropagation();
    if (event.key === "Enter" && tour.length) picture.visit(tour[next++ % tour.length]);
    if (event.key !== "Escape") return;
    input.value = "";
    search();
    input.blur();
  });
}

/** @param {Element} group */
function enliven(group) {
  const picture = new Picture(group);
  const { reset } = picture.tools;
  group.classList.add("live");
  group.addEventListener("click", ({ target }) => {
    const element = /** @type {Element} */ (target).closest("svg");
    picture.visit(picture.frames.find((frame) => frame.element === element) ?? picture.root);
  });
  reset.addEventListener("click", () => {
    reset.blur();
    picture.visit(picture.root);
  });
  bindSearchBox(picture);
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || (event.target === reset && event.key === "Enter")) return;
    if (picture.press(event.key)) event.preventDefault();
  });
  addEventListener("resize", () => picture.zoom(picture.focus));
  picture.zoom(picture.root);
  // The new height may have brought a scroll bar, which takes some of the width.
  picture.zoom(picture.root);
}

enliven(/** @type {Element} */ (document.getElementById("frames")));
