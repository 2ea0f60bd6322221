// What the user types into a search box.
import { foldName } from "./names.js";

/** @typedef {{test: (name: string) => boolean}} Pattern */

/** Such as "[sleeping]" or "[on /tmp/log]". As a set of letters it would match nearly every name. */
const MARKER_TEXT = /^\[(?:on .*|[a-z ]{4,})\]$/;

/** Finds text as a label shows it, folded or cut short. @param {string} text @returns {Pattern} */
function literalPattern(text) {
  const shown = text.replace(/^…(?=.)|(?<=.)…$/g, "");
  const pattern = new RegExp(shown.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), /\p{Lu}/u.test(text) ? "" : "i");
  return { test: (name) => pattern.test(name) || (text.includes("..") && pattern.test(foldName(name))) };
}

/**
 * Text that one of `names` contains stands for itself, and other text is a regular expression. Case
 * matters only if the text has a capital letter. Empty text gives no pattern and no problem.
 * @param {string} text @param {string[]} names
 * @returns {{pattern: Pattern | null, problem: string}}
 */
export function compilePattern(text, names) {
  if (!text) return { pattern: null, problem: "" };
  const literal = literalPattern(text);
  // Dots, bars and anchors alone keep their meaning, and the text itself is still found below.
  const meansMore = /[\\*+?()[\]{}]|operator\|+=?$/.test(text);
  if (MARKER_TEXT.test(text) || (meansMore && names.some(literal.test))) return { pattern: literal, problem: "" };
  try {
    const regex = new RegExp(text, /\p{Lu}/u.test(text.replace(/\\./g, "")) ? "" : "i");
    return { pattern: { test: (name) => regex.test(name) || literal.test(name) }, problem: "" };
  } catch (error) {
    // Browsers put the pattern first and the reason last.
    return { pattern: null, problem: `Invalid regex: ${String(error).split(": ").at(-1)}. No name has this text.` };
  }
}
