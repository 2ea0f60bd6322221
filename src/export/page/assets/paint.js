// Draws boxes on the canvas, in the colours that the style sheet has for the current theme.
import { ROW_PX } from "./layout.js";
import { fitName } from "../../web/assets/names.js";
import { shadeOf } from "./shade.js";

/** @import {Box} from "./layout.js" */
/** @import {Shade} from "./shade.js" */
/** @import {Tree} from "./tree.js" */

const BOX_PX = ROW_PX - 1;
const BAND_PX = 3;
const INSET_PX = 4;
const SOLID_TONE = 3;

/** @param {CanvasRenderingContext2D} context @param {"dots" | "stripes"} texture @param {string} ink */
function makeTexture(context, texture, ink) {
  const tile = document.createElement("canvas");
  const size = (tile.width = tile.height = texture === "dots" ? 4 : 8);
  const pen = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
  pen.fillStyle = ink;
  pen.globalAlpha = texture === "dots" ? 0.35 : 0.2;
  if (texture === "dots") pen.fillRect(1, 1, 1, 1);
  else for (let y = 0; y < size; y++) for (const x of [0, 1]) pen.fillRect((size - y + x) % size, y, 1, 1);
  return context.createPattern(tile, "repeat") ?? "transparent";
}

export class Painter {
  /** @param {HTMLCanvasElement} canvas @param {string[]} states */
  constructor(canvas, states) {
    const style = getComputedStyle(canvas);
    /** @param {string} name */
    const colour = (name) => style.getPropertyValue(`--${name}`);
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.font = `${style.fontSize} ${style.fontFamily}`;
    this.ink = colour("ink");
    this.solidInk = colour("solid-ink");
    const hues = [...states, "neutral", "shrank", "grew"];
    this.fills = Object.fromEntries(hues.map((hue) => [hue, [0, 1, 2, 3].map((tone) => colour(`${hue}-${tone}`))]));
    this.textures = {
      dots: makeTexture(this.context, "dots", this.ink),
      stripes: makeTexture(this.context, "stripes", this.ink),
    };
    this.context.font = this.font;
    this.columnPx = this.context.measureText("0").width;
  }

  /** Clears the canvas, to show the graph from `top` down. @param {number} width @param {number} height @param {number} top */
  begin(width, height, top) {
    const { context } = this;
    const ratio = devicePixelRatio;
    context.canvas.width = Math.round(width * ratio);
    context.canvas.height = Math.round(height * ratio);
    context.canvas.style.height = `${height}px`;
    context.setTransform(ratio, 0, 0, ratio, 0, -Math.round(top * ratio));
  }

  /** @param {Tree} tree @param {Box} box @param {number} opacity */
  box(tree, box, opacity) {
    const { context } = this;
    const { hue, tone, band } = shadeOf(tree, box);
    const kind = tree.kind(box.first);
    const { x, y, width } = this.edges(box);
    context.globalAlpha = opacity;
    context.fillStyle = this.fills[hue][tone];
    if (tree.isRun(box)) {
      // Half a row: there is more here than can be drawn.
      context.fillRect(box.x, y, box.width, BOX_PX / 2);
      return;
    }
    context.fillRect(x, y, width, BOX_PX);
    if (kind.texture !== "plain") {
      context.fillStyle = this.textures[kind.texture];
      context.fillRect(x, y, width, BOX_PX);
    }
    this.band(band, x, y, width / tree.weight(box));
    if (width < 2 * INSET_PX + this.columnPx) return;
    context.font = `${kind.type} ${this.font}`;
    context.fillStyle = tone === SOLID_TONE && opacity === 1 ? this.solidInk : this.ink;
    context.globalAlpha = Math.min(1, opacity + 0.25);
    this.label(tree.name(box), x + INSET_PX, y, width - 2 * INSET_PX);
  }

  /** On whole device pixels, with a gap where there is room for one. @param {Box} box */
  edges(box) {
    /** @param {number} at */
    const snap = (at) => Math.round(at * devicePixelRatio) / devicePixelRatio;
    const x = snap(box.x);
    const width = snap(box.x + box.width) - x;
    return { x, y: snap(box.row * ROW_PX), width: width > 2 ? width - 1 : width || box.width };
  }

  /** @param {Shade["band"]} parts @param {number} x @param {number} y @param {number} scale */
  band(parts, x, y, scale) {
    parts.forEach(({ hue, weight }) => {
      this.context.fillStyle = hue ? this.fills[hue][SOLID_TONE] : "transparent";
      this.context.fillRect(x, y + BOX_PX - BAND_PX, weight * scale, BAND_PX);
      x += weight * scale;
    });
  }

  /** @param {string} name @param {number} x @param {number} y @param {number} room */
  label(name, x, y, room) {
    // The limit squeezes scripts whose letters are wider than a column.
    this.context.fillText(fitName(name, Math.floor(room / this.columnPx)), x, y + 13.5, room);
  }

  /** @param {Box} box @param {number} thickness */
  outline(box, thickness) {
    const { context } = this;
    const { x, y, width } = this.edges(box);
    const inset = thickness / 2;
    context.globalAlpha = 1;
    context.strokeStyle = this.ink;
    context.lineWidth = thickness;
    context.strokeRect(x + inset, y + inset, Math.max(width - thickness, 0), BOX_PX - thickness);
  }
}
