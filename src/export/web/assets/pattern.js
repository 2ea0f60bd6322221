// What the user types into a search box.

/**
 * Case matters only if the text has a capital letter. Empty text gives no pattern and no problem.
 * @param {string} text
 * @returns {{pattern: RegExp | null, problem: string}}
 */
export function compilePattern(text) {
  if (!text) return { pattern: null, problem: "" };
  try {
    const hasCapital = /\p{Lu}/u.test(text.replace(/\\./g, ""));
    return { pattern: new RegExp(text, hasCapital ? "" : "i"), problem: "" };
  } catch (error) {
    // Browsers put the pattern first and the reason last.
    return { pattern: null, problem: `Invalid regex: ${String(error).split(": ").at(-1)}` };
  }
}
