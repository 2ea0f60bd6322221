// Lays the picture out again for the window's width: its text, its legend and its controls.

const MARGIN_PX = 16;
const LINE_PX = 18;
const LEGEND_ROW_PX = 22;
/** A little over the mean width of a letter, as a share of the type's size. */
const LETTER_EM = 0.61;
const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

/** @param {Element} element @param {Record<string, string | number>} values */
function setAttributes(element, values) {
  for (const [name, value] of Object.entries(values)) element.setAttribute(name, String(value));
}

/** @template {keyof HTMLElementTagNameMap} T @param {T} tag */
export function makeHtml(tag) {
  return /** @type {HTMLElementTagNameMap[T]} */ (document.createElementNS("http://www.w3.org/1999/xhtml", tag));
}

/** Wraps a group's lines anew, and returns where they end. @param {Element} group @param {number} top @param {number} width */
function flowProse(group, top, width) {
  const model = group.children[0];
  if (!model) return top;
  const columns = Math.floor(width / (parseFloat(getComputedStyle(model).fontSize) * LETTER_EM));
  const text = [...group.children].map((line) => line.textContent).join("");
  const lines = text.match(new RegExp(`.{1,${columns}}(?: |$)|.{1,${columns}}`, "gsu")) ?? [""];
  group.replaceChildren(
    ...lines.map((words) => {
      const line = /** @type {Element} */ (model.cloneNode());
      line.textContent = words;
      line.setAttribute("y", String((top += words ? LINE_PX : 0)));
      return line;
    }),
  );
  return top;
}

/** @param {number} top @param {number} width */
function flowLegend(top, width) {
  const items = [.../** @type {NodeListOf<SVGGElement>} */ (document.querySelectorAll("#legend > g"))];
  const boxes = items.map((item) => ({ item, box: item.getBBox() })).sort((a, b) => a.box.x - b.box.x);
  let x = 0;
  for (const { item, box } of boxes) {
    if (x && x + box.width > width) [x, top] = [0, top + LEGEND_ROW_PX];
    item.setAttribute("transform", `translate(${MARGIN_PX + x - box.x} ${top + (LINE_PX - box.height) / 2 - box.y})`);
    x += box.width + (item.querySelector(".key") ? 3 : 20);
  }
  return top + LEGEND_ROW_PX;
}

/** Its padding lies in the margin. @param {HTMLElement} block @param {number} top @param {number} width */
function flowHtml(block, top, width) {
  const holder = /** @type {Element} */ (block.parentElement);
  setAttributes(holder, { x: MARGIN_PX - 2, y: top, width: width + 4, height: LINE_PX });
  setAttributes(holder, { height: block.offsetHeight });
  return top + block.offsetHeight;
}

export class Sheet {
  /** @param {Element} group The frames. @param {HTMLElement} above @param {HTMLElement} below */
  constructor(group, above, below) {
    const rows = [group.children[0], group.children[group.children.length - 1]];
    const [rootY, leafY] = rows.map((frame) => Number(frame.getAttribute("y")));
    this.group = group;
    this.above = above;
    this.below = below;
    this.graphTop = leafY;
    this.graphHeight = rootY + Number(rows[0].getAttribute("height")) - leafY;
    for (const block of [above, below])
      document.documentElement.appendChild(document.createElementNS(SVG_NAMESPACE, "foreignObject")).append(block);
    document.documentElement.removeAttribute("viewBox");
    document.documentElement.setAttribute("width", "100%");
    document.documentElement.classList.add("fitted");
  }

  /** Returns the width that is left for the frames. */
  layOut() {
    const root = document.documentElement;
    const width = Math.max(root.getBoundingClientRect().width - 2 * MARGIN_PX, 200);
    let y = 14;
    for (const prose of document.querySelectorAll(".heading > .prose")) y = flowProse(prose, y, width) + 2;
    y = flowLegend(y + 12, width);
    y = flowHtml(this.above, y, width) + 6;
    this.group.setAttribute("transform", `translate(${MARGIN_PX} ${y - this.graphTop})`);
    y += this.graphHeight;
    for (const prose of document.querySelectorAll(".footing > .prose")) y = flowProse(prose, y, width);
    root.setAttribute("height", String(flowHtml(this.below, y + 2, width) + MARGIN_PX));
    return width;
  }
}

/** Replaces a paragraph's text. It needs laying out again. @param {Element} prose @param {string} text */
export function setProse(prose, text) {
  prose.replaceChildren(prose.children[0]);
  prose.children[0].textContent = text;
}
