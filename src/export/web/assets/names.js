// Shortens names as src/export/brief.c does, so that the function's own name shows.

/** The brackets in an operator's name, and in an arrow, open and close nothing. */
const NAME_TOKENS = /operator(?:\(\)|<=>|<<=?|>>=?|->\*?|[<>]=?|[-+*/%^&|~!=,]+)(?: (?=<))?|->|[\w$]+|[^]/gu;

/** A label narrower than this has no column to spare for saying that its scopes are gone. */
const NARROW_COLUMNS = 8;

/** The token that closes the bracket at `open`, or -1. @param {string[]} tokens @param {number} open */
function closingToken(tokens, open) {
  const closer = tokens[open] === "<" ? ">" : ")";
  for (let at = open, depth = 0; at < tokens.length; at++) {
    if (tokens[at] === tokens[open]) depth++;
    else if (tokens[at] === closer && !--depth) return at;
  }
  return -1;
}

/**
 * Not so in Rust's "<T as Trait>::f", Java's "Cart.<init>", Go's "http.(*conn).serve",
 * "(anonymous namespace)::f" or "main (app.py:3)".
 * @param {string[]} tokens @param {number} at
 */
function opensArguments(tokens, at) {
  const before = tokens[at - 1] ?? "";
  if (tokens[at] !== "<" && tokens[at] !== "(") return false;
  if (/^[\w$>\]']/.test(before)) return true;
  return tokens[at] === "<" && before === ":" && tokens[at + 1] !== "impl";
}

/** Folds template arguments and parameters: "std::vector<..>::push_back(..)". @param {string} name */
export function foldName(name) {
  if (name.startsWith("[") || !/[<(]/.test(name)) return name;
  const tokens = name.match(NAME_TOKENS) ?? [];
  let folded = "";
  for (let at = 0; at < tokens.length; at++) {
    folded += tokens[at];
    if (!opensArguments(tokens, at)) continue;
    const end = closingToken(tokens, at);
    // A name that was cut short ends within its arguments.
    if (end < 0) return folded + tokens.slice(at + 1).join("");
    if (end > at + 1) folded += "..";
    at = end - 1;
  }
  return folded;
}

/**
 * The name in at most `columns` characters: whole, else folded, else without its outer scopes, and
 * only then without its end.
 * @param {string} name @param {number} columns
 */
export function fitName(name, columns) {
  if (name.length <= columns) return name;
  if (columns < 3) return "";
  let text = foldName(name);
  if (text.length > columns && !name.startsWith("[")) {
    const scopes = [...text.matchAll(/::(?![^<]*[^-.]>::)(?!<)/g)].map(({ index }) => index + 2);
    const start = scopes.find((at) => text.length - at < columns) ?? scopes.at(-1);
    if (start) text = `${columns < NARROW_COLUMNS ? "" : "…"}${text.slice(start)}`;
  }
  return text.length <= columns ? text : `${text.slice(0, columns - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}
