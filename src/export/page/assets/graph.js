// The flame graph: what is zoomed, pointed at and in sight. The root is at the top.
import { byId } from "./dom.js";
import { layOut, ROW_PX, sameSpan } from "./layout.js";
import { Painter } from "./paint.js";
import { announce, hideTooltip, showTooltip } from "./tooltip.js";

/** @import {Box} from "./layout.js" */
/** @import {Matches} from "./search.js" */
/** @import {Span, Tree} from "./tree.js" */

/** Callers kept in sight above a frame that is scrolled to. */
const CONTEXT_ROWS = 3;

/** The canvas is only as tall as the window; a spacer gives the scroll bar the graph's height. */
export class Graph {
  /** @param {Tree} tree @param {() => void} onZoom */
  constructor(tree, onZoom) {
    this.tree = tree;
    this.onZoom = onZoom;
    this.element = byId("graph");
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));
    this.painter = new Painter(this.canvas, tree.about.states);
    this.focus = tree.root;
    /** @type {Span | null} */
    this.cursor = null;
    /** @type {Matches | null} */
    this.matches = null;
    /** @type {Box[]} */
    this.boxes = [];
    /** Where the mouse is, while it leads the cursor. @type {MouseEvent | null} */
    this.pointer = null;
    /** How far down the graph can be scrolled even where it has no frames, in px. */
    this.leastHeight = 0;
    this.listen();
  }

  listen() {
    const { canvas, element } = this;
    canvas.addEventListener("mousemove", (event) => this.point(event));
    canvas.addEventListener("mouseleave", () => this.point(null));
    canvas.addEventListener("click", (event) => {
      const box = this.boxAt(event);
      if (box) this.zoom(box);
    });
    element.addEventListener("blur", () => this.point(null));
    element.addEventListener("reveal", () => this.liftFocus());
    element.addEventListener("scroll", () => this.draw());
    document.addEventListener("scroll", () => this.pointer && this.point(null));
    new ResizeObserver(() => this.refresh()).observe(element);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
      this.painter = new Painter(canvas, this.tree.about.states);
      this.draw();
    });
  }

  /** @param {number} fromRow @param {number} toRow */
  rowsBetween(fromRow, toRow) {
    return layOut(this.tree, this.focus, this.element.clientWidth, fromRow, toRow);
  }

  refresh() {
    byId("spacer").style.height = `${Math.max(this.leastHeight, this.rowsBetween(Infinity, Infinity).rows * ROW_PX)}px`;
    this.draw();
  }

  /** A zoom of the user's. @param {Span} span */
  zoom(span) {
    this.show(this.tree, span);
    this.onZoom();
  }

  /** @param {Tree} tree @param {Span} focus */
  show(tree, { first, stop }) {
    const top = (tree.depth[first] - CONTEXT_ROWS) * ROW_PX;
    const { element } = this;
    if (tree !== this.tree) this.cursor = this.matches = null;
    this.tree = tree;
    this.focus = { first, stop };
    this.leastHeight = 0;
    this.refresh();
    if (top < element.scrollTop || top > element.scrollTop + element.clientHeight / 2)
      element.scrollTop = top;
  }

  /** Scrolls callers away until the zoomed frame is within the window. The page stays where it is. */
  liftFocus() {
    const { element } = this;
    const top = this.tree.depth[this.focus.first] * ROW_PX;
    const room = innerHeight - element.getBoundingClientRect().top;
    const scrollTop = Math.min(top, top + CONTEXT_ROWS * ROW_PX - room);
    if (scrollTop <= element.scrollTop) return;
    this.leastHeight = scrollTop + element.clientHeight;
    this.refresh();
    element.scrollTop = scrollTop;
  }

  /** @param {Matches | null} matches */
  highlight(matches) {
    this.matches = matches;
    this.draw();
  }

  /** @param {MouseEvent} event */
  boxAt({ clientX, clientY }) {
    const bounds = this.canvas.getBoundingClientRect();
    const x = clientX - bounds.left;
    const row = Math.floor((clientY - bounds.top + this.element.scrollTop) / ROW_PX);
    return this.boxes.find((box) => box.row === row && x >= box.x && x < box.x + box.width) ?? null;
  }

  /** @param {MouseEvent | null} event */
  point(event) {
    const before = this.cursor;
    this.pointer = event;
    this.cursor = event && this.boxAt(event);
    if (!sameSpan(before, this.cursor)) this.paint();
    this.explain();
  }

  /** Moves the cursor for the keyboard, and brings it into sight. @param {Span} span */
  select(span) {
    const { element } = this;
    const top = this.tree.depth[span.first] * ROW_PX;
    this.pointer = null;
    this.cursor = span;
    element.scrollTop = Math.min(top, Math.max(element.scrollTop, top + ROW_PX - element.clientHeight));
    this.draw();
    announce(this.tree, span);
  }

  draw() {
    const { scrollTop, clientHeight } = this.element;
    const fromRow = Math.max(0, Math.floor(scrollTop / ROW_PX));
    this.boxes = this.rowsBetween(fromRow, Math.floor((scrollTop + clientHeight) / ROW_PX)).boxes;
    if (this.pointer) this.cursor = this.boxAt(this.pointer);
    this.paint();
    this.explain();
  }

  paint() {
    const { element, matches, painter, tree } = this;
    const focusRow = tree.depth[this.focus.first];
    painter.begin(element.clientWidth, element.clientHeight, element.scrollTop);
    this.boxes.forEach((box) => {
      // A box whose callees are too narrow to draw stands for their matches too.
      const standsForCallees = box.width < 1 || tree.isRun(box);
      const matched = matches?.anyBetween(box.first, standsForCallees ? box.stop : box.first + 1);
      const opacity = matches ? (matched ? 1 : 0.3) : box.row < focusRow ? 0.55 : 1;
      painter.box(tree, box, opacity);
      if (matched && !standsForCallees && box.width > 4) painter.outline(box, 1);
      if (sameSpan(box, this.cursor)) painter.outline(box, 2);
    });
  }

  explain() {
    const box = this.boxes.find((candidate) => sameSpan(candidate, this.cursor));
    this.canvas.style.cursor = box ? "pointer" : "";
    if (!box) return hideTooltip();
    const { left, top } = this.canvas.getBoundingClientRect();
    const x = this.pointer?.clientX ?? left + box.x;
    const y = this.pointer?.clientY ?? top + (box.row + 0.5) * ROW_PX - this.element.scrollTop;
    showTooltip(this.tree, box, this.focus, x, y);
  }
}
