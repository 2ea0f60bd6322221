// Numbers as src/base/units.c prints them.

/** @param {number} ns */
export function formatDuration(ns) {
  if (!ns) return "0";
  const units = ["ns", "us", "ms", "s"];
  let unit = 0;
  for (; ns >= 999.5 && unit < units.length - 1; unit++) ns /= 1000;
  return `${ns.toFixed(!unit || ns >= 99.95 ? 0 : ns >= 9.995 ? 1 : 2)} ${units[unit]}`;
}

/** @param {number} count */
export function formatCount(count) {
  return count.toLocaleString("en-US");
}

/** @param {number} weight @param {string | null} counted What is counted, or null for time. */
export function formatWeight(weight, counted) {
  if (counted === null) return formatDuration(weight);
  // Anything else that is counted is an event, whose name stays as it is.
  return `${formatCount(weight)} ${counted === "waits" && weight === 1 ? "wait" : counted}`;
}

/** @param {number} part @param {number} whole */
export function formatShare(part, whole) {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  const fine = (percent > 0 && percent < 9.95) || (percent > 99 && percent < 99.95);
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(fine ? 1 : 0)}%`;
}

/** @typedef {{before: number, after: number}} Change */

/** @param {Change} change @param {string | null} counted */
export function formatDifference({ before, after }, counted) {
  if (before === after) return "0";
  return `${after > before ? "+" : "-"}${formatWeight(Math.abs(after - before), counted)}`;
}

/** As change_relative of comparison_numbers.c. @param {Change} change */
export function formatRelative({ before, after }) {
  if (before === after) return "same";
  if (!before || !after) return after ? "new" : "gone";
  if (after >= 10 * before) return `x${formatCount(Math.floor(after / before))}`;
  const share = formatShare(Math.abs(after - before), before);
  return share.startsWith("<") ? share : `${after > before ? "+" : "-"}${share}`;
}

/** @param {Change} change @param {string | null} counted */
export function formatChange(change, counted) {
  const sides = `${formatWeight(change.before, counted)} → ${formatWeight(change.after, counted)}`;
  return `${sides} (${formatRelative(change)})`;
}
