// The ticks under the timeline, at round times.
import { byId, make } from "./dom.js";

/** @import {Report} from "./profile.js" */

const TICK_PX = 90;
/** A label this near an end of the axis turns inwards. */
const TICK_EDGE_PX = 28;

/** With enough digits to tell it from a time `apartNs` away. @param {number} ns @param {number} apartNs */
export function formatMoment(ns, apartNs, leastDigits = 1, unitOfNs = ns) {
  if (!ns) return "0";
  const unit = Math.max(0, Math.min(Math.floor(Math.log10(unitOfNs) / 3), 3));
  const value = ns / 1000 ** unit;
  const needed = Math.ceil(3 * unit - Math.log10(apartNs) - 1e-9);
  const decimals = Math.max(0, needed, leastDigits - String(Math.floor(value)).length);
  return `${value.toFixed(Math.min(decimals, 3 * unit))} ${["ns", "us", "ms", "s"][unit]}`;
}

/** @param {Report} report @param {number} width */
function drawTicks({ fromNs, durationNs }, width) {
  const leastNs = Math.max(durationNs / Math.max(width / TICK_PX, 2.5), 1);
  const power = 10 ** Math.floor(Math.log10(leastNs));
  const stepNs = power * ([1, 2, 5].find((factor) => factor * power >= leastNs) ?? 10);
  const ticks = [];
  for (let ns = Math.ceil(fromNs / stepNs) * stepNs; ns <= fromNs + durationNs; ns += stepNs) {
    const x = (width * (ns - fromNs)) / Math.max(durationNs, 1);
    const side = x < TICK_EDGE_PX ? "first" : x > width - TICK_EDGE_PX ? "last" : "";
    const tick = make("span", side, make("span", "", formatMoment(ns, stepNs, 1, fromNs + durationNs)));
    tick.style.left = `${x}px`;
    ticks.push(tick);
  }
  byId("axis").replaceChildren(...ticks);
}

/** @param {Report} report */
export function showAxis(report) {
  new ResizeObserver(([{ contentRect }]) => drawTicks(report, contentRect.width)).observe(byId("track"));
}
