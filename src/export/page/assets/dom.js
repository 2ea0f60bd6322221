// Text enters the document only as text nodes, so no name is ever parsed as markup.

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {string} className @param {(Node | string)[]} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** A patch of one of the palette's hues. @param {string} hue */
export function makeSwatch(hue) {
  const swatch = make("span", "swatch");
  swatch.style.background = `var(--${hue}-3)`;
  return swatch;
}
