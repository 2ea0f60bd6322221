// Says what a search found.
import { formatChange, formatShare, formatWeight } from "./format.js";

/** @import {Change} from "./format.js" */

/** The frame that parts a wait from its waker's stack. @param {string} name @param {string} kind */
export function startsWaker(name, kind) {
  return name === "--" && kind === "marker";
}

/**
 * A match in a waker's stack is as wide as the wait that it ended, which is another thread's time.
 * @param {number} own @param {number} awaited @param {number} total @param {string | null} counted
 */
export function describeMatched(own, awaited, total, counted) {
  const mine = `${formatShare(own, total)} matched · ${formatWeight(own, counted)}`;
  if (!awaited) return mine;
  const others = `others waited for it: ${formatWeight(awaited, counted)} (${formatShare(awaited, total)})`;
  return `${own ? `${mine} of its own` : "None of its own"} · ${others}`;
}

/** @param {Change} own @param {Change} awaited @param {Change} total @param {string | null} counted */
export function describeMatchedChange(own, awaited, total, counted) {
  const shares = `${formatShare(own.before, total.before)} of before, ${formatShare(own.after, total.after)} of after`;
  const mine = `Matched ${formatChange(own, counted)} · ${shares}`;
  if (!awaited.before && !awaited.after) return mine;
  return `${own.before || own.after ? mine : "None of its own"} · others waited for it: ${formatChange(awaited, counted)}`;
}
